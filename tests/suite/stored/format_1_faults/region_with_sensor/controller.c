/* Written by rav, format 1. `rav verify` rejects any change. */
#include "controller.h"

#include <math.h>
#include <stdint.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "the proof needs IEEE arithmetic: compile without -ffast-math and -ffinite-math-only"
#endif

typedef double real;

static const double starts0[12] = {
    -1.0,-0x1.aaaaaaaaaaaaap-1,-0x1.5555555555555p-1,-0x1.0p-1,-0x1.5555555555555p-2,-0x1.5555555555555p-3,0.0,
    0x1.5555555555556p-3,0x1.5555555555556p-2,0x1.0p-1,0x1.5555555555556p-1,0x1.aaaaaaaaaaaabp-1,
};
static const uint8_t kinds[12] = {
    0,1,2,3,4,4,4,4,0,0,0,0,
};
static const uint8_t patterns[5] = {
    0,2,2,2,3,
};
static const uint8_t networks[5] = {
    0,0,1,2,0,
};
static const double centres0[12] = {
    -0x1.d555555555555p-1,-0x1.8p-1,-0x1.2aaaaaaaaaaaap-1,-0x1.aaaaaaaaaaaaap-2,-0x1.0p-2,-0x1.5555555555556p-4,
    0x1.5555555555556p-4,0x1.0p-2,0x1.aaaaaaaaaaaabp-2,0x1.2aaaaaaaaaaabp-1,0x1.8p-1,0x1.d555555555556p-1,
};
static const double scales0[12] = {
    0x1.7ffffffffffffp3,0x1.7ffffffffffffp3,0x1.7ffffffffffffp3,0x1.7ffffffffffffp3,0x1.7ffffffffffffp3,0x1.7ffffffffffffp3,
    0x1.7ffffffffffffp3,0x1.7ffffffffffffp3,0x1.7ffffffffffffp3,0x1.7ffffffffffffp3,0x1.7ffffffffffffp3,0x1.7ffffffffffffp3,
};
static const float layer0[2] = {
    1.0f,0x1.09217cp-2f,
};
static const uint8_t layer0_of[3] = {
    0,0,0,
};
static const float layer1[6] = {
    0.0f,0x1.aaaaaap-1f,0.0f,0x1.555556p-1f,0.0f,0x1.0p-1f,
};

static int on_cells(const real *state, real *x) {
    int inside = 1;
    x[0] = state[0];
    if (!(x[0] >= (-1.0) && x[0] <= 1.0)) {
        inside = 0;
    }
    return inside;
}

/* Makes each input finite, and one that the spec allows. */
static void legalise(const real *wanted, real *control) {
    real u;
    u = isfinite(wanted[0]) ? wanted[0] : 0;
    control[0] = u > 1.0 ? 1.0 : u > (-1.0) ? u : (-1.0);
    (void)u;
}

static void fallback(const real *x, real *y) {
    (void)x;
    y[0] = 0.0;
}

static int in_range(const real *state, real *x) {
    int inside = 1;
    x[0] = state[0];
    if (!(x[0] >= (-1.0) && x[0] <= 1.0)) {
        inside = 0;
    }
    return inside;
}

static void region0(const real *x, real *y) {
    (void)x;
    const real t0 = x[0];
    const real t5 = 0.0 + 0x1.8fe2812a529eep0 * t0 + (-1.0) * 0.0;
    const real t6 = t5 * t5;
    const real t7 = t6;
    const real t8 = (-0x1.f9d93ep-2) + t7;
    const real t9 = (real)(t8 <= 0);
    const real t10 = 0.0 + (-0x1.3333333333333p0) * t0;
    y[0] = t9;
    y[1] = t10;
}

int rav_control(const double *state, double *control) {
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
        piece0 += (uint32_t)(x[0] >= (real)starts0[piece0 + 6u]) * 6u;
        piece0 += (uint32_t)(x[0] >= (real)starts0[piece0 + 3u]) * 3u;
        piece0 += (uint32_t)(x[0] >= (real)starts0[piece0 + 1u]) * 1u;
        piece0 += (uint32_t)(x[0] >= (real)starts0[piece0 + 1u]) * 1u;
        const uint32_t cell0 = piece0 / 1u;
        const uint32_t cell = cell0 * 1u;
        const uint32_t kind = (uint32_t)kinds[cell];
        (void)kind;
        status = (int)(uint32_t)patterns[kind];
        const uint32_t network = (uint32_t)networks[kind];
        if (status == RAV_SAFE || status == RAV_REACHING) {
            const real values0[] = {
                (x[0] - (real)centres0[cell0]) * (real)scales0[cell0]
            };
            real values1[1];
            for (uint32_t unit = 0; unit < 1u; unit++) {
                const uint32_t first = ((uint32_t)layer0_of[network] * 1u + unit) * 2u;
                real sum = (real)layer0[first + 1u];
                for (uint32_t i = 0; i < 1u; i++) sum += (real)layer0[first + i] * values0[i];
                values1[unit] = sum > 0 ? sum : 0;
            }
            for (uint32_t unit = 0; unit < 1u; unit++) {
                const uint32_t first = (network * 1u + unit) * 2u;
                real sum = (real)layer1[first + 1u];
                for (uint32_t i = 0; i < 1u; i++) sum += (real)layer1[first + i] * values1[i];
                wanted[unit] = sum;
            }
            legalise(wanted, control);
            return status;
        }
    }
    fallback(x, wanted);
    legalise(wanted, control);
    return status;
}
