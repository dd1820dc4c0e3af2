/* The oracle's arithmetic: one element at a time, in any dtype. */
#ifndef CASES_NUMBER_H
#define CASES_NUMBER_H

#include <stdbool.h>

#include "samesum/tensor.h"

enum { DTYPE_COUNT = SAMESUM_I64 + 1 };

/* A double holds every float type exactly. Integers are sign-extended and wrap at 64 bits, which
 * leaves the right low bits for every narrower type. */
typedef union {
    double real;
    uint64_t whole;
} number;

typedef struct {
    int bits;
    int fraction_bits; /* 0 for an integer type */
    int bias;
    uint64_t sign;
    uint64_t infinity;
} number_format;

static inline const number_format *format_of(samesum_dtype dtype) {
    static const number_format formats[DTYPE_COUNT] = {
        [SAMESUM_F16] = {16, 10, 15, 0x8000, 0x7C00},
        [SAMESUM_BF16] = {16, 7, 127, 0x8000, 0x7F80},
        [SAMESUM_F32] = {32, 23, 127, 0x80000000, 0x7F800000},
        [SAMESUM_F64] = {64, 52, 1023, UINT64_C(1) << 63, UINT64_C(0x7FF) << 52},
        [SAMESUM_I8] = {.bits = 8, .sign = 0x80},
        [SAMESUM_U8] = {.bits = 8},
        [SAMESUM_I32] = {.bits = 32, .sign = 0x80000000},
        [SAMESUM_I64] = {.bits = 64, .sign = UINT64_C(1) << 63},
    };
    return &formats[dtype];
}

static inline bool is_real_type(samesum_dtype dtype) {
    return format_of(dtype)->fraction_bits > 0;
}

static inline bool is_half_type(samesum_dtype dtype) {
    return dtype == SAMESUM_F16 || dtype == SAMESUM_BF16;
}

static inline samesum_dtype accumulator_type(samesum_dtype dtype) {
    return is_half_type(dtype) ? SAMESUM_F32 : dtype;
}

number number_from_bits(samesum_dtype dtype, uint64_t bits);

/* Rounds to nearest even, or wraps. Every NaN becomes the positive quiet one. */
uint64_t number_to_bits(samesum_dtype dtype, number value);

/* These round to the accumulator of `dtype`. */
number number_from_double(samesum_dtype dtype, double value);
number number_sum(samesum_dtype dtype, number a, number b);
number number_product(samesum_dtype dtype, number a, number b);

/* For floats; and for integers, whose sum does not wrap and whose quotient is rounded down. */
number number_mean(samesum_dtype dtype, number sum, int64_t count);
number whole_mean(const number *addends, int64_t count);

/* The sum rule, for count >= 1. Overwrites the addends. */
number pairwise_sum(samesum_dtype dtype, number *addends, int64_t count);

/* The exact rule, for a float type. It gives 0 only if the exact sum is. */
number exact_sum(samesum_dtype dtype, const number *addends, int64_t count);

#endif
