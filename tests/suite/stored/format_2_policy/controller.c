/* Written by rav, format 2. `rav verify` rejects any change to what it computes. */
#include "controller.h"

#include <float.h>
#include <math.h>
#include <stdint.h>

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__)
#error "the proof needs IEEE arithmetic: compile without -ffast-math and -funsafe-math-optimizations"
#endif
#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "the proof needs infinities and NaN: compile without -ffinite-math-only"
#endif
#if FLT_EVAL_METHOD < 0 || FLT_EVAL_METHOD == 2
#error "the proof needs each result rounded once: on 32-bit x86, compile with -msse2 -mfpmath=sse"
#endif
#if DBL_MANT_DIG != 53
#error "the proof needs an IEEE double of 64 bits: build the spec with `precision: float32`"
#endif

typedef double real;
/* This fails under -fsingle-precision-constant, if that would round the constants below. */
typedef char rav_needs_constants_in_full_precision[sizeof(1.0) == sizeof(real) ? 1 : -1];

static inline real reduce(real x, real lo, real hi, real least, real most, real period) {
    if ((x >= lo && x <= hi) || !(x >= least && x <= most)) return x;
    if (period > 0) {
        /* Volatile, so that each step is rounded and none is fused. */
        volatile real turns = x - lo;
        turns = turns / period;
        turns = floor(turns) * period;
        x -= turns;
    }
    return x > hi ? hi : x > lo ? x : lo;
}

static inline uint32_t search_float(const float *entries, uint32_t left, real x) {
    uint32_t found = 0;
    for (; left > 1u; left -= left / 2u) {
        const uint32_t middle = found + left / 2u;
        found = x >= (real)entries[middle] ? middle : found;
    }
    return found;
}

static inline uint32_t search_double(const double *entries, uint32_t left, real x) {
    uint32_t found = 0;
    for (; left > 1u; left -= left / 2u) {
        const uint32_t middle = found + left / 2u;
        found = x >= (real)entries[middle] ? middle : found;
    }
    return found;
}

static const float piece_4_starts[8] = {
    0.0f,0x1.0p-1f,1.0f,0x1.8p0f,2.0f,0x1.4p1f,3.0f,0x1.cp1f,
};
static const double piece_5_starts[4] = {
    -0x1.921fb54442d18p1,-0x1.921fb54442d18p0,0.0,0x1.921fb54442d19p0,
};
static const uint8_t pattern_of_cell_7_table_block[8] = {
    0,0,0,0,0,0,0,1,
};
static const uint8_t pattern_of_cell_7_table[8] = {
    2,2,2,2,3,3,3,3,
};
static const uint8_t steers_74_table[3] = {
    0,1,1,
};

int rav_control(const double *state, double *control) {
    const real reading_0 = state[0];
    const real reading_1 = state[1];
    const real state_2 = reduce(reading_0, 0.0, 4.0, (-0x1.0p-4), 0x1.04p2, 0.0);
    const real state_3 = reduce(reading_1, (-0x1.921fb54442d18p1), 0x1.921fb54442d18p1, (-0x1.fffffffffffffp1023), 0x1.fffffffffffffp1023, 0x1.921fb54442d18p2);
    const uint32_t piece_4 = search_float(piece_4_starts, 8u, state_2);
    const uint32_t piece_5 = search_double(piece_5_starts, 4u, state_3);
    const uint32_t cell_6 = 0u + piece_4 * 4u + piece_5 * 1u;
    const uint32_t pattern_of_cell_7 = ((uint32_t)pattern_of_cell_7_table[(uint32_t)pattern_of_cell_7_table_block[cell_6 / 4u] * 4u + cell_6 % 4u]);
    const uint32_t value_8 = 0u;
    const uint32_t inside_9 = (uint32_t)(state_2 >= 0.0 && state_2 <= 4.0);
    const uint32_t value_10 = inside_9 > 0 ? pattern_of_cell_7 : value_8;
    const uint32_t inside_11 = (uint32_t)(state_3 >= (-0x1.921fb54442d18p1) && state_3 <= 0x1.921fb54442d18p1);
    const uint32_t value_12 = inside_11 > 0 ? value_10 : value_8;
    const real value_13 = fabs(state_2);
    const real value_14 = 1.0 + value_13;
    const real value_15 = log(value_14);
    const real value_16 = 0.0 + (-1.0) * value_15;
    const real value_17 = (-1.0) + state_2;
    const real value_18 = (real)(value_17 < 0);
    const real value_19 = 0.0 + (-1.0) * state_3;
    const real value_20 = (real)(value_19 < 0);
    const real value_21 = 1 - value_20;
    const real value_22 = (value_18 < value_21 || isnan(value_18)) ? value_18 : value_21;
    const real value_24 = pow(2.0, state_2);
    const real value_25 = (state_2 < value_24 || isnan(state_2)) ? state_2 : value_24;
    const real value_27 = value_22 > 0 ? 0x1.999999999999ap-4 : value_25;
    const real value_28 = pow(state_2, 3.0);
    const real value_30 = 0x1.6a09e667f3bcdp0 * value_28;
    const real value_31 = cos(state_3);
    const real value_32 = 0x1.999999999999ap-4 + state_2 + (-0x1.3333333333333p-2) * value_31;
    const real value_34 = (0.0 > value_32 || isnan(0.0)) ? 0.0 : value_32;
    const real value_35 = 0x1.eb851eb851eb8p-6 + 0x1.3333333333333p-2 * state_2 + (-0x1.3333333333333p-2) * value_31;
    const real value_36 = (value_35 > 0.0 || isnan(value_35)) ? value_35 : 0.0;
    const real value_37 = 0x1.47ae147ae147bp-6 + 0x1.999999999999ap-3 * state_2 + (-0x1.3333333333333p-2) * value_31;
    const real value_38 = (value_37 > 0.0 || isnan(value_37)) ? value_37 : 0.0;
    const real value_39 = 0x1.999999999999ap-5 + 0x1.0p-1 * state_2 + (-0x1.3333333333333p-2) * value_31;
    const real value_40 = (value_39 > 0.0 || isnan(value_39)) ? value_39 : 0.0;
    const real value_41 = 0x1.47ae147ae147bp-5 + 0x1.999999999999ap-2 * state_2 + (-0x1.3333333333333p-2) * value_31;
    const real value_42 = (0.0 > value_41 || isnan(0.0)) ? 0.0 : value_41;
    const real value_43 = 0x1.1eb851eb851ecp-4 + 0x1.6666666666666p-1 * state_2 + (-0x1.3333333333333p-2) * value_31;
    const real value_44 = (0.0 > value_43 || isnan(0.0)) ? 0.0 : value_43;
    const real value_45 = 0x1.eb851eb851eb8p-5 + 0x1.3333333333333p-1 * state_2 + (-0x1.3333333333333p-2) * value_31;
    const real value_46 = (value_45 > 0.0 || isnan(value_45)) ? value_45 : 0.0;
    const real value_47 = 0x1.47ae147ae147bp-7 + 0x1.999999999999ap-4 * state_2 + (-0x1.3333333333333p-2) * value_31;
    const real value_48 = (0.0 > value_47 || isnan(0.0)) ? 0.0 : value_47;
    const real value_49 = 0.0 + (-1.0) * value_36 + value_38 + (-1.0) * value_40 + value_42 + (-1.0) * value_44 + value_46 + value_48;
    const real value_50 = 1 / (1 + exp(-state_2));
    const real value_52 = atan2(state_2 + 0, 2.0 + 0);
    const real value_53 = 0x1.70a3d70a3d70ap-4 + 0x1.ccccccccccccdp-1 * state_2 + (-0x1.3333333333333p-2) * value_31;
    const real value_54 = (value_53 > 0.0 || isnan(value_53)) ? value_53 : 0.0;
    const real value_55 = 0x1.47ae147ae147bp-4 + 0x1.999999999999ap-1 * state_2 + (-0x1.3333333333333p-2) * value_31;
    const real value_56 = (0.0 > value_55 || isnan(0.0)) ? 0.0 : value_55;
    const real value_57 = 0.0 + 0x1.0p-2 * state_2;
    const real value_58 = tan(value_57);
    const real value_59 = 0.0 + value_34 + value_49 + value_50 + value_52 + (-1.0) * value_54 + value_56 + value_58;
    const real value_60 = (real)((state_3 > 0) - (state_3 < 0));
    const real value_61 = 0.0 + 0x1.0p-3 * state_2;
    const real value_62 = asin(value_61);
    const real value_63 = 0x1.3333333333333p-1 + 0x1.47ae147ae147bp-13 * value_30 + 0x1.47ae147ae147bp-7 * value_59 + 0x1.47ae147ae147bp-7 * value_60 + 0x1.47ae147ae147bp-7 * value_62;
    const real value_64 = (-1.0) + state_2;
    const real value_65 = (real)(value_64 < 0);
    const real value_66 = 0.0 + (-1.0) * state_3;
    const real value_67 = (real)(value_66 < 0);
    const real value_68 = 1 - value_67;
    const real value_69 = (value_65 < value_68 || isnan(value_65)) ? value_65 : value_68;
    const real value_70 = pow(2.0, state_2);
    const real value_71 = (state_2 < value_70 || isnan(state_2)) ? state_2 : value_70;
    const real value_73 = value_69 > 0 ? 0x1.999999999999ap-4 : value_71;
    const uint32_t steers_74 = ((uint32_t)steers_74_table[(value_12 % 3u)]);
    const real wanted_75 = steers_74 > 0 ? value_63 : value_16;
    const real wanted_76 = steers_74 > 0 ? value_73 : value_27;
    const uint32_t finite_77 = (uint32_t)(wanted_75 >= (-0x1.fffffffffffffp1023) && wanted_75 <= 0x1.fffffffffffffp1023);
    const real value_79 = finite_77 > 0 ? wanted_75 : 0.0;
    const real value_81 = (value_79 > (-1.0) || isnan(value_79)) ? value_79 : (-1.0);
    const real control_83 = (value_81 < 1.0 || isnan(value_81)) ? value_81 : 1.0;
    const uint32_t finite_84 = (uint32_t)(wanted_76 >= (-0x1.fffffffffffffp1023) && wanted_76 <= 0x1.fffffffffffffp1023);
    const real value_86 = finite_84 > 0 ? wanted_76 : 0.0;
    const uint32_t value_88 = (uint32_t)(value_86 >= 0x1.3333333333335p-3 && value_86 <= 0x1.fffffffffffffp1023);
    const real control_90 = value_88 > 0 ? 0x1.999999999999ap-3 : 0x1.999999999999ap-4;
    const uint32_t value_91 = (uint32_t)(value_86 >= 0x1.ccccccccccccdp-2 && value_86 <= 0x1.fffffffffffffp1023);
    const real control_93 = value_91 > 0 ? 0x1.6666666666666p-1 : control_90;
    control[0] = control_83;
    control[1] = control_93;
    return (int)value_12;
}
