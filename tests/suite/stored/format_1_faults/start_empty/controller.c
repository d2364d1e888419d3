/* Written by rav, format 1. `rav verify` rejects any change. */
#include "controller.h"

#include <math.h>
#include <stdint.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "the proof needs IEEE arithmetic: compile without -ffast-math and -ffinite-math-only"
#endif

typedef double real;

static const float starts0[10] = {
    0.0f,1.0f,2.0f,3.0f,4.0f,5.0f,6.0f,7.0f,8.0f,9.0f,
};
static const uint8_t kinds[10] = {
    0,0,0,0,0,0,1,2,2,3,
};
static const uint8_t patterns[4] = {
    0,2,3,2,
};
static const uint8_t networks[4] = {
    0,0,0,1,
};
static const float centres0[10] = {
    0x1.0p-1f,0x1.8p0f,0x1.4p1f,0x1.cp1f,0x1.2p2f,0x1.6p2f,0x1.ap2f,0x1.ep2f,0x1.1p3f,0x1.3p3f,
};
static const float scales0[10] = {
    2.0f,2.0f,2.0f,2.0f,2.0f,2.0f,2.0f,2.0f,2.0f,2.0f,
};
static const float layer0[4] = {
    0x1.5fcd04p0f,0x1.842b1ep-3f,0x1.ced784p-1f,0x1.92bbb8p-1f,
};
static const float layer1[4] = {
    -0x1.3a2972p-5f,0x1.fffd14p-1f,-0x1.2061e8p-5f,-0x1.e917d8p-1f,
};

static int on_cells(const real *state, real *x) {
    int inside = 1;
    x[0] = state[0];
    if (!(x[0] >= 0.0 && x[0] <= 10.0)) {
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

int rav_control(const double *state, double *control) {
    real x[1];
    int status = RAV_UNCERTIFIED;
    real wanted[RAV_INPUTS];
    if (on_cells(state, x)) {
        uint32_t piece0 = 0;
        piece0 += (uint32_t)(x[0] >= (real)starts0[piece0 + 5u]) * 5u;
        piece0 += (uint32_t)(x[0] >= (real)starts0[piece0 + 2u]) * 2u;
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
                const uint32_t first = (network * 1u + unit) * 2u;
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
