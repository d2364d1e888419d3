/* Written by rav, format 1. `rav verify` rejects any change. */
#include "controller.h"

#include <math.h>
#include <stdint.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "the proof needs IEEE arithmetic: compile without -ffast-math and -ffinite-math-only"
#endif

typedef double real;

static const double starts0[16] = {
    -0x1.921fb54442d18p1,-0x1.5fdbbe9bba775p1,-0x1.2d97c7f3321d2p1,-0x1.f6a7a2955385ep0,-0x1.921fb54442d18p0,-0x1.2d97c7f3321d2p0,
    -0x1.921fb54442d18p-1,-0x1.921fb54442d18p-2,0.0,0x1.921fb54442d19p-2,0x1.921fb54442d19p-1,0x1.2d97c7f3321d3p0,
    0x1.921fb54442d19p0,0x1.f6a7a2955385fp0,0x1.2d97c7f3321d3p1,0x1.5fdbbe9bba776p1,
};
static const uint8_t kinds[16] = {
    0,1,2,1,2,3,4,4,4,4,5,5,6,5,6,6,
};
static const uint8_t patterns[7] = {
    0,2,2,2,3,2,2,
};
static const uint8_t networks[7] = {
    0,0,1,2,0,3,4,
};
static const double centres0[16] = {
    -0x1.78fdb9effea47p1,-0x1.46b9c347764a4p1,-0x1.1475cc9eedf01p1,-0x1.c463abeccb2bcp0,-0x1.5fdbbe9bba776p0,-0x1.f6a7a2955385fp-1,
    -0x1.2d97c7f3321d2p-1,-0x1.921fb54442d18p-3,0x1.921fb54442d18p-3,0x1.2d97c7f3321d2p-1,0x1.f6a7a2955385ep-1,
    0x1.5fdbbe9bba776p0,0x1.c463abeccb2bcp0,0x1.1475cc9eedfp1,0x1.46b9c347764a4p1,0x1.78fdb9effea47p1,
};
static const double scales0[16] = {
    0x1.45f306dc9c883p2,0x1.45f306dc9c883p2,0x1.45f306dc9c883p2,0x1.45f306dc9c883p2,0x1.45f306dc9c883p2,0x1.45f306dc9c883p2,
    0x1.45f306dc9c883p2,0x1.45f306dc9c883p2,0x1.45f306dc9c883p2,0x1.45f306dc9c883p2,0x1.45f306dc9c883p2,0x1.45f306dc9c883p2,
    0x1.45f306dc9c883p2,0x1.45f306dc9c883p2,0x1.45f306dc9c883p2,0x1.45f306dc9c883p2,
};
static const float layer0[4] = {
    1.0f,0x1.09217cp-2f,0x1.5a6f12p-2f,-0x1.0a6558p-2f,
};
static const uint8_t layer0_of[5] = {
    0,1,0,1,0,
};
static const float layer1[10] = {
    0.0f,1.0f,0x1.647344p-8f,0x1.ea318p-1f,0.0f,0x1.555556p-1f,-0x1.647344p-8f,-0x1.ea318p-1f,0.0f,-1.0f,
};

static int on_cells(const real *state, real *x) {
    int inside = 1;
    x[0] = state[0];
    if (!(x[0] >= (-0x1.921fb54442d18p1) && x[0] <= 0x1.921fb54442d18p1)) {
        if (x[0] >= (-0x1.fffffffffffffp1023) && x[0] <= 0x1.fffffffffffffp1023) {
            /* Volatile, so that each step is rounded and none is fused. */
            volatile real turns = x[0] - (-0x1.921fb54442d18p1);
            turns = turns / 0x1.921fb54442d18p2;
            turns = floor(turns) * 0x1.921fb54442d18p2;
            x[0] -= turns;
            x[0] = x[0] > 0x1.921fb54442d18p1 ? 0x1.921fb54442d18p1 : x[0] > (-0x1.921fb54442d18p1) ? x[0] : (-0x1.921fb54442d18p1);
        } else {
            inside = 0;
        }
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
        piece0 += (uint32_t)(x[0] >= (real)starts0[piece0 + 8u]) * 8u;
        piece0 += (uint32_t)(x[0] >= (real)starts0[piece0 + 4u]) * 4u;
        piece0 += (uint32_t)(x[0] >= (real)starts0[piece0 + 2u]) * 2u;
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
