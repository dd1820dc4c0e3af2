/* How one pair of elements differs. Operands of two dtypes are first promoted to this one. */

#define PROMOTES (DTYPE == DTYPE_f32 || DTYPE == DTYPE_f64 || DTYPE == DTYPE_i64)

/* The bits of a relative difference. */
#if DTYPE <= DTYPE_f32
typedef u32 RatioBits;
#else
typedef u64 RatioBits;
#endif

/* The three sizes are 0 unless both elements are finite. Their bits order as their values do. */
typedef struct {
    bool lone_nan, lone_infinity;
    Bits absolute, ulps;
    RatioBits relative;
} Difference;

INLINE bool is_mixed(const CompareArgs *a) {
    return PROMOTES && a->a.dtype != a->b.dtype;
}

#if IS_FLOAT

#define SMALLEST_NORMAL_BITS ((Bits)1 << FRACTION_BITS)

INLINE bool is_finite(Acc x) {
    return magnitude_of(x) < constant_of(INFINITE_BITS);
}

/* NaNs become alike, since devices do not agree on what widening does to a payload. */
INLINE Bits promote(u64 at, int dtype) {
    if (dtype == DTYPE_f64)
        return encode(decode(load_bits(at, 0, SIZE), DTYPE), DTYPE);
    return encode(widen_to_f32(dtype == DTYPE_f32 ? *AT(u32, at) : *AT(u16, at), dtype), DTYPE);
}

INLINE bool is_close(const CompareArgs *a, Bits x_bits, Bits y_bits) {
    Acc x = decode(x_bits, DTYPE), y = decode(y_bits, DTYPE);
    bool within =
        magnitude_of(x - y) <= constant_of(a->atol) + constant_of(a->rtol) * magnitude_of(y);
    return (x == y) | (within & is_finite(x) & is_finite(y)) |
           ((x != x) & (y != y) & (a->equal_nan != 0));
}

/* Equal bits are close unless they are a NaN's. */
INLINE bool is_plainly_close(Bits x_bits, Bits y_bits) {
    Acc x = decode(x_bits, DTYPE);
    return (x_bits == y_bits) & (x == x);
}

INLINE Bits coarse_bits(Acc x, int dtype) {
    float narrow = (float)x;
#if DTYPE == DTYPE_f64
    /* Rounding to odd first makes the second rounding the right one. */
    if (dtype != DTYPE_f32 && narrow != x)
        narrow =
            float_of_bits((bits_of_float(narrow) - (magnitude_of(narrow) > magnitude_of(x))) | 1);
#endif
    return narrow_from_f32(narrow, dtype);
}

INLINE Bits steps_between(Bits x, Bits y, int size) {
    Bits sign_bit = (Bits)1 << (size * 8 - 1);
    Bits from = x & ~sign_bit, to = y & ~sign_bit;
    Bits same_side = from > to ? from - to : to - from;
    return (x ^ y) & sign_bit ? from + to : same_side;
}

INLINE Bits ulps_between(const CompareArgs *a, Bits x_bits, Bits y_bits, bool mixed) {
    Acc x = decode(x_bits, DTYPE), y = decode(y_bits, DTYPE);
    return mixed ? steps_between(coarse_bits(x, a->coarse), coarse_bits(y, a->coarse),
                                 SIZE_OF(a->coarse))
                 : steps_between(x_bits, y_bits, SIZE);
}

INLINE bool is_within_ulps(const CompareArgs *a, Bits x_bits, Bits y_bits) {
    return is_finite(decode(x_bits, DTYPE)) & is_finite(decode(y_bits, DTYPE)) &
           (ulps_between(a, x_bits, y_bits, is_mixed(a)) <= a->ulps);
}

INLINE Difference difference_of(const CompareArgs *a, Bits x_bits, Bits y_bits, bool mixed) {
    Acc x = decode(x_bits, DTYPE), y = decode(y_bits, DTYPE);
    bool unequal = x != y;
    bool counts = unequal & is_finite(x) & is_finite(y);
    Acc gap = magnitude_of(x - y);
    /* Other pairs divide 1 by 1, which keeps them off a divider's slow path. */
    Acc ratio = (counts ? gap : 1) / (counts ? magnitude_of(y) : 1);
    Bits ulps = ulps_between(a, x_bits, y_bits, mixed);
    Difference d;
    d.lone_nan = (x != x) != (y != y);
    d.lone_infinity = unequal & !counts & (x == x) & (y == y);
    d.absolute = counts ? BITS_OF(gap) : 0;
    d.relative = counts ? BITS_OF(ratio) : 0;
    d.ulps = counts ? ulps : 0;
    return d;
}

#else

INLINE i64 integer_of(const CompareArgs *a, Bits bits) {
    Bits sign = SIZE == 1 && a->a.dtype == DTYPE_i8 ? 0x80 : 0;
    return SIZE == 8 ? (i64)bits : (i32)((bits ^ sign) - sign);
}

INLINE Bits promote(u64 at, int dtype) {
    if (dtype == DTYPE_i64)
        return load_bits(at, 0, SIZE);
    return (Bits)(dtype == DTYPE_i32  ? *AT(i32, at)
                  : dtype == DTYPE_i8 ? *AT(i8, at)
                                      : *AT(u8, at));
}

INLINE Bits gap_between(const CompareArgs *a, Bits x_bits, Bits y_bits) {
    i64 x = integer_of(a, x_bits), y = integer_of(a, y_bits);
    return (Bits)(x > y ? (u64)x - (u64)y : (u64)y - (u64)x);
}

#if HAS_F64
/* Converted first, since oclgrind cannot run what an integer's absolute value compiles to. */
INLINE double size_of_integer(const CompareArgs *a, Bits bits) {
    return double_of_bits(bits_of_double((double)integer_of(a, bits)) & ~(u64)0 >> 1);
}
#endif

INLINE bool is_plainly_close(Bits x_bits, Bits y_bits) {
    return x_bits == y_bits;
}

/* A device without f64 gets here only with both tolerances 0, and never for a report. */
INLINE bool is_close(const CompareArgs *a, Bits x_bits, Bits y_bits) {
#if HAS_F64
    double bound = double_of_bits(a->atol) + double_of_bits(a->rtol) * size_of_integer(a, y_bits);
    u64 gap = gap_between(a, x_bits, y_bits);
    if (SIZE < 8)
        return (gap == 0) | ((double)(u32)gap <= bound);
    return gap == 0 || bound >= 0x1p64 || (bound >= 1 && gap <= (u64)bound);
#else
    return x_bits == y_bits;
#endif
}

INLINE Difference difference_of(const CompareArgs *a, Bits x_bits, Bits y_bits, bool mixed) {
    Bits gap = gap_between(a, x_bits, y_bits);
    Difference d = {false, false, gap, gap, 0};
    (void)mixed;
#if HAS_F64
    d.relative = gap ? bits_of_double((double)gap / size_of_integer(a, y_bits)) : 0;
#endif
    return d;
}

#endif

/* With a bound in ULPs too, which only the kernels for any layout take. */
INLINE bool is_close_or_near(const CompareArgs *a, Bits x_bits, Bits y_bits) {
#if IS_FLOAT
    if (a->ulps && is_within_ulps(a, x_bits, y_bits))
        return true;
#endif
    return is_close(a, x_bits, y_bits);
}
