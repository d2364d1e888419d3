/* Written by rav, format 1. `rav verify` rejects any change. */
#include "controller.h"

#include <math.h>
#include <stdint.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "the proof needs IEEE arithmetic: compile without -ffast-math and -ffinite-math-only"
#endif

typedef double real;

static const float starts0[8] = {
    0.0f,0x1.0p-1f,1.0f,0x1.8p0f,2.0f,0x1.4p1f,3.0f,0x1.cp1f,
};
static const double starts1[4] = {
    -0x1.921fb54442d18p1,-0x1.921fb54442d18p0,0.0,0x1.921fb54442d19p0,
};
static const uint8_t kinds_block[8] = {
    0,0,0,0,0,0,0,1,
};
static const uint8_t kinds[8] = {
    0,0,0,0,1,1,1,1,
};
static const uint8_t patterns[2] = {
    2,3,
};

static int on_cells(const real *state, real *x) {
    int inside = 1;
    x[0] = state[0];
    if (!(x[0] >= 0.0 && x[0] <= 4.0)) {
        if (x[0] >= (-0x1.0p-4) && x[0] <= 0x1.04p2) {
            x[0] = x[0] > 4.0 ? 4.0 : x[0] > 0.0 ? x[0] : 0.0;
        } else {
            inside = 0;
        }
    }
    x[1] = state[1];
    if (!(x[1] >= (-0x1.921fb54442d18p1) && x[1] <= 0x1.921fb54442d18p1)) {
        if (x[1] >= (-0x1.fffffffffffffp1023) && x[1] <= 0x1.fffffffffffffp1023) {
            /* Volatile, so that each step is rounded and none is fused. */
            volatile real turns = x[1] - (-0x1.921fb54442d18p1);
            turns = turns / 0x1.921fb54442d18p2;
            turns = floor(turns) * 0x1.921fb54442d18p2;
            x[1] -= turns;
            x[1] = x[1] > 0x1.921fb54442d18p1 ? 0x1.921fb54442d18p1 : x[1] > (-0x1.921fb54442d18p1) ? x[1] : (-0x1.921fb54442d18p1);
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
    u = isfinite(wanted[1]) ? wanted[1] : 0;
    control[1] = u > 0x1.cccccccccccccp-2 ? 0x1.6666666666666p-1 : u > 0x1.3333333333334p-3 ? 0x1.999999999999ap-3 : 0x1.999999999999ap-4;
    (void)u;
}

static void fallback(const real *x, real *y) {
    (void)x;
    const real t0 = x[0];
    const real t1 = fabs(t0);
    const real t2 = 1.0 + t1;
    const real t3 = log(t2);
    const real t4 = 0.0 + (-1.0) * t3;
    y[0] = t4;
    y[1] = 0x1.999999999999ap-4;
}

static void policy(const real *x, real *y) {
    (void)x;
    const real t2 = x[0];
    const real t3 = pow(t2, 3.0);
    const real t4 = 0x1.6a09e667f3bcdp0 * t3;
    const real t6 = x[1];
    const real t7 = cos(t6);
    const real t8 = 0x1.999999999999ap-4 + t2 + (-0x1.3333333333333p-2) * t7;
    const real t9 = (0.0 > t8 || isnan(0.0)) ? 0.0 : t8;
    const real t10 = 0x1.eb851eb851eb8p-6 + 0x1.3333333333333p-2 * t2 + (-0x1.3333333333333p-2) * t7;
    const real t11 = (t10 > 0.0 || isnan(t10)) ? t10 : 0.0;
    const real t12 = 0x1.47ae147ae147bp-6 + 0x1.999999999999ap-3 * t2 + (-0x1.3333333333333p-2) * t7;
    const real t13 = (t12 > 0.0 || isnan(t12)) ? t12 : 0.0;
    const real t14 = 0x1.999999999999ap-5 + 0x1.0p-1 * t2 + (-0x1.3333333333333p-2) * t7;
    const real t15 = (t14 > 0.0 || isnan(t14)) ? t14 : 0.0;
    const real t16 = 0x1.47ae147ae147bp-5 + 0x1.999999999999ap-2 * t2 + (-0x1.3333333333333p-2) * t7;
    const real t17 = (0.0 > t16 || isnan(0.0)) ? 0.0 : t16;
    const real t18 = 0x1.1eb851eb851ecp-4 + 0x1.6666666666666p-1 * t2 + (-0x1.3333333333333p-2) * t7;
    const real t19 = (0.0 > t18 || isnan(0.0)) ? 0.0 : t18;
    const real t20 = 0x1.eb851eb851eb8p-5 + 0x1.3333333333333p-1 * t2 + (-0x1.3333333333333p-2) * t7;
    const real t21 = (t20 > 0.0 || isnan(t20)) ? t20 : 0.0;
    const real t22 = 0x1.47ae147ae147bp-7 + 0x1.999999999999ap-4 * t2 + (-0x1.3333333333333p-2) * t7;
    const real t23 = (0.0 > t22 || isnan(0.0)) ? 0.0 : t22;
    const real t24 = 0.0 + (-1.0) * t11 + t13 + (-1.0) * t15 + t17 + (-1.0) * t19 + t21 + t23;
    const real t25 = 1 / (1 + exp(-t2));
    const real t26 = atan2(t2 + 0, 2.0 + 0);
    const real t27 = 0x1.70a3d70a3d70ap-4 + 0x1.ccccccccccccdp-1 * t2 + (-0x1.3333333333333p-2) * t7;
    const real t28 = (t27 > 0.0 || isnan(t27)) ? t27 : 0.0;
    const real t29 = 0x1.47ae147ae147bp-4 + 0x1.999999999999ap-1 * t2 + (-0x1.3333333333333p-2) * t7;
    const real t30 = (0.0 > t29 || isnan(0.0)) ? 0.0 : t29;
    const real t31 = 0.0 + 0x1.0p-2 * t2;
    const real t32 = tan(t31);
    const real t33 = 0.0 + t9 + t24 + t25 + t26 + (-1.0) * t28 + t30 + t32;
    const real t34 = (real)((t6 > 0) - (t6 < 0));
    const real t35 = 0.0 + 0x1.0p-3 * t2;
    const real t36 = asin(t35);
    const real t37 = 0x1.3333333333333p-1 + 0x1.47ae147ae147bp-13 * t4 + 0x1.47ae147ae147bp-7 * t33 + 0x1.47ae147ae147bp-7 * t34 + 0x1.47ae147ae147bp-7 * t36;
    const real t38 = (-1.0) + t2;
    const real t39 = (real)(t38 < 0);
    const real t40 = 0.0 + (-1.0) * t6;
    const real t41 = (real)(t40 < 0);
    const real t42 = 1 - t41;
    const real t43 = (t39 < t42 || isnan(t39)) ? t39 : t42;
    const real t45 = pow(2.0, t2);
    const real t46 = (t2 < t45 || isnan(t2)) ? t2 : t45;
    const real t47 = t43 > 0 ? 0x1.999999999999ap-4 : t46;
    y[0] = t37;
    y[1] = t47;
}

int rav_control(const double *state, double *control) {
    real x[2];
    int status = RAV_UNCERTIFIED;
    real wanted[RAV_INPUTS];
    if (on_cells(state, x)) {
        uint32_t piece0 = 0;
        piece0 += (uint32_t)(x[0] >= (real)starts0[piece0 + 4u]) * 4u;
        piece0 += (uint32_t)(x[0] >= (real)starts0[piece0 + 2u]) * 2u;
        piece0 += (uint32_t)(x[0] >= (real)starts0[piece0 + 1u]) * 1u;
        const uint32_t cell0 = piece0 / 1u;
        uint32_t piece1 = 0;
        piece1 += (uint32_t)(x[1] >= (real)starts1[piece1 + 2u]) * 2u;
        piece1 += (uint32_t)(x[1] >= (real)starts1[piece1 + 1u]) * 1u;
        const uint32_t cell1 = piece1 / 1u;
        const uint32_t cell = cell0 * 4u + cell1 * 1u;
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
