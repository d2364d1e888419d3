/* Written by rav, format 1. `rav verify` rejects any change. */
#include "controller.h"

#include <math.h>
#include <stdint.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "the proof needs IEEE arithmetic: compile without -ffast-math and -ffinite-math-only"
#endif

typedef float real;

static const float starts0[8] = {
    -1.0f,-0x1.8p-1f,-0x1.0p-1f,-0x1.0p-2f,0.0f,0x1.0p-2f,0x1.0p-1f,0x1.8p-1f,
};
static const uint8_t kinds_block[2] = {
    0,0,
};
static const uint8_t kinds[4] = {
    0,0,0,0,
};
static const uint8_t patterns[1] = {
    3,
};

static int on_cells(const real *state, real *x) {
    int inside = 1;
    x[0] = state[0];
    if (!(x[0] >= (-1.0f) && x[0] <= 1.0f)) {
        inside = 0;
    }
    return inside;
}

/* Makes each input finite, and one that the spec allows. */
static void legalise(const real *wanted, real *control) {
    real u;
    u = isfinite(wanted[0]) ? wanted[0] : 0;
    control[0] = u > 2.0f ? 2.0f : u > (-2.0f) ? u : (-2.0f);
    (void)u;
}

static void fallback(const real *x, real *y) {
    (void)x;
    y[0] = 0.0f;
}

static int in_range(const real *state, real *x) {
    int inside = 1;
    x[0] = state[0];
    if (!(x[0] >= (-1.0f) && x[0] <= 1.0f)) {
        inside = 0;
    }
    return inside;
}

static void region0(const real *x, real *y) {
    (void)x;
    const real t0 = x[0];
    const real t5 = 0.0f + 0x1.241e62p0f * t0 + (-1.0f) * 0.0f;
    const real t6 = t5 * t5;
    const real t7 = t6;
    const real t8 = (-0x1.4c5446p1f) + t7;
    const real t9 = (real)(t8 <= 0);
    const real t10 = 0.0f + 0x1.47ae14p-7f * t0;
    const real t11 = sinf(t0);
    const real t12 = t10 * t11;
    const real t13 = cosf(t0);
    const real t14 = 0x1.7d784p26f + t0;
    const real t15 = fabsf(t14);
    const real t16 = 0x1.7d784p26f + (-1.0f) * t15;
    const real t17 = t13 * t16;
    const real t18 = 0.0f + (-1.0f) * t12 + t17;
    y[0] = t9;
    y[1] = t18;
}

int rav_control_f32(const float *state, float *control) {
    real x[1];
    if (in_range(state, x)) {
        real law[1 + RAV_INPUTS];
        region0(x, law);
        if (law[0] > 0) {
            legalise(law + 1, control);
            return RAV_IN_GOAL;
        }
    }
    int status = RAV_UNCERTIFIED;
    real wanted[RAV_INPUTS];
    if (on_cells(state, x)) {
        uint32_t piece0 = 0;
        piece0 += (uint32_t)(x[0] >= (real)starts0[piece0 + 4u]) * 4u;
        piece0 += (uint32_t)(x[0] >= (real)starts0[piece0 + 2u]) * 2u;
        piece0 += (uint32_t)(x[0] >= (real)starts0[piece0 + 1u]) * 1u;
        const uint32_t cell0 = piece0 / 1u;
        const uint32_t cell = cell0 * 1u;
        const uint32_t kind = (uint32_t)kinds[(uint32_t)kinds_block[cell / 4u] * 4u + cell % 4u];
        (void)kind;
        status = (int)(uint32_t)patterns[kind];
    }
    fallback(x, wanted);
    legalise(wanted, control);
    return status;
}

int rav_control(const double *state, double *control) {
    float x[RAV_STATES], u[RAV_INPUTS];
    for (int i = 0; i < RAV_STATES; i++) x[i] = (float)state[i];
    const int status = rav_control_f32(x, u);
    for (int i = 0; i < RAV_INPUTS; i++) control[i] = (double)u[i];
    return status;
}
