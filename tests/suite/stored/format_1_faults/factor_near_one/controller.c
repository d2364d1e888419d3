/* Written by rav, format 1. `rav verify` rejects any change. */
#include "controller.h"

#include <math.h>
#include <stdint.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "the proof needs IEEE arithmetic: compile without -ffast-math and -ffinite-math-only"
#endif

typedef double real;

static const double starts0[20] = {
    0x1.7d784p26,0x1.7d78402p26,0x1.7d78404p26,0x1.7d78406p26,0x1.7d78408p26,0x1.7d7840ap26,0x1.7d7840cp26,0x1.7d7840ep26,
    0x1.7d7841p26,0x1.7d78412p26,0x1.7d78414p26,0x1.7d78416p26,0x1.7d78418p26,0x1.7d7841ap26,0x1.7d7841cp26,0x1.7d7841ep26,
    0x1.7d7842p26,0x1.7d78422p26,0x1.7d78424p26,0x1.7d78426p26,
};
static const uint8_t kinds_block[5] = {
    0,0,0,1,1,
};
static const uint8_t kinds[8] = {
    0,0,0,0,1,1,1,1,
};
static const uint8_t patterns[2] = {
    1,0,
};

static int on_cells(const real *state, real *x) {
    int inside = 1;
    x[0] = state[0];
    if (!(x[0] >= 0x1.7d784p26 && x[0] <= 0x1.7d78428p26)) {
        inside = 0;
    }
    return inside;
}

/* Makes each input finite, and one that the spec allows. */
static void legalise(const real *wanted, real *control) {
    real u;
    u = isfinite(wanted[0]) ? wanted[0] : 0;
    control[0] = u > 5.0 ? 5.0 : u > (-5.0) ? u : (-5.0);
    (void)u;
}

static void fallback(const real *x, real *y) {
    (void)x;
    y[0] = 0.0;
}

static void policy(const real *x, real *y) {
    (void)x;
    const real t0 = x[0];
    const real t1 = 0.0 + 0x1.00000055e63b9p0 * t0;
    const real t2 = fabs(t1);
    const real t3 = 0x1.7d7841cp26 + (-1.0) * t2;
    y[0] = t3;
}

int rav_control(const double *state, double *control) {
    real x[1];
    int status = RAV_UNCERTIFIED;
    real wanted[RAV_INPUTS];
    if (on_cells(state, x)) {
        uint32_t piece0 = 0;
        piece0 += (uint32_t)(x[0] >= (real)starts0[piece0 + 10u]) * 10u;
        piece0 += (uint32_t)(x[0] >= (real)starts0[piece0 + 5u]) * 5u;
        piece0 += (uint32_t)(x[0] >= (real)starts0[piece0 + 2u]) * 2u;
        piece0 += (uint32_t)(x[0] >= (real)starts0[piece0 + 1u]) * 1u;
        piece0 += (uint32_t)(x[0] >= (real)starts0[piece0 + 1u]) * 1u;
        const uint32_t cell0 = piece0 / 1u;
        const uint32_t cell = cell0 * 1u;
        const uint32_t kind = (uint32_t)kinds[(uint32_t)kinds_block[cell / 4u] * 4u + cell % 4u];
        (void)kind;
        status = (int)(uint32_t)patterns[kind];
        if (status == RAV_SAFE || status == RAV_REACHING) {
            policy(x, wanted);
            legalise(wanted, control);
            return status;
        }
    }
    fallback(x, wanted);
    legalise(wanted, control);
    return status;
}
