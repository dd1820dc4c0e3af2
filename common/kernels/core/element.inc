/* The dtype that ELEMENT names: its bits and its accumulator. The kernels of u8 serve i8 too. */

#define DTYPE PASTE(DTYPE_, ELEMENT)
#define IS_FLOAT (DTYPE <= DTYPE_f64)
#define SIZE_OF(dtype)                                                                             \
    ((dtype) == DTYPE_f64 || (dtype) == DTYPE_i64   ? 8                                            \
     : (dtype) == DTYPE_f32 || (dtype) == DTYPE_i32 ? 4                                            \
     : (dtype) <= DTYPE_bf16                        ? 2                                            \
                                                    : 1)
#define SIZE SIZE_OF(DTYPE)
#define HAS_ATOMICS (SIZE == 4 || (SIZE == 8 && HAS_ATOMICS_64))
/* Kernels that do no arithmetic serve all the dtypes of a size; see copy_dtype. */
#define MOVES_BITS (DTYPE == DTYPE_bf16 || DTYPE >= DTYPE_u8)
#define HAS_CELLS (MOVES_BITS && (!SHAPE_GPU || (SIZE <= 4 && HAS_ATOMICS_64)))
#define HAS_PLANES (DTYPE <= DTYPE_f32 && (!SHAPE_GPU || HAS_ATOMICS_64))

#if SIZE == 8
typedef u64 Bits;
#else
typedef u32 Bits;
#endif

/* An element as it is stored. */
#if SIZE == 1
typedef u8 Element;
#elif SIZE == 2
typedef u16 Element;
#else
typedef Bits Element;
#endif

/* Integers add as unsigned words, which wrap; a store keeps the low bits. */
#if DTYPE <= DTYPE_f32
typedef float Acc;
#elif DTYPE == DTYPE_f64
typedef double Acc;
#else
typedef Bits Acc;
#endif

#define ACC_DTYPE (DTYPE < DTYPE_f32 ? DTYPE_f32 : DTYPE)

/* Outputs, weights and gradients may have any dtype that shares this accumulator. The statement
 * after this runs once, with `known` equal to `dtype`. Unrolling makes that a constant, so that no
 * loop within branches on it. */
#if DTYPE == DTYPE_f32
#define SHARING_DTYPES 3
#elif DTYPE < DTYPE_f32
#define SHARING_DTYPES 2
#else
#define SHARING_DTYPES 1
#endif
#define IS_OWN(dtype) (SHARING_DTYPES == 1 || (dtype) == DTYPE)
#define SHARING_DTYPE(i) ((i) == 0 ? DTYPE : SHARING_DTYPES == 2 ? DTYPE_f32 : (i)-1)
#define WITH_DTYPE(known, dtype)                                                                   \
    UNROLL                                                                                         \
    for (int nth = 0, known = DTYPE; nth < SHARING_DTYPES; nth++, known = SHARING_DTYPE(nth))      \
        if (SHARING_DTYPES == 1 || known == (dtype))

INLINE Bits load_bits(u64 at, i64 i, int size) {
    if (size == 1)
        return AT(u8, at)[i];
    if (size == 2)
        return AT(u16, at)[i];
    return size == 4 ? AT(u32, at)[i] : AT(Bits, at)[i];
}

INLINE void store_bits(u64 at, i64 i, int size, Bits bits) {
    if (size == 1)
        AT(u8, at)[i] = (u8)bits;
    else if (size == 2)
        AT(u16, at)[i] = (u16)bits;
    else
        AT(Bits, at)[i] = bits;
}

INLINE Acc decode(Bits bits, int dtype) {
#if DTYPE <= DTYPE_f32
    return widen_to_f32(bits, dtype);
#elif DTYPE == DTYPE_f64
    (void)dtype;
    return double_of_bits(bits);
#else
    (void)dtype;
    return bits;
#endif
}

/* Rounds once, and makes a NaN the positive quiet one. */
INLINE Bits encode(Acc x, int dtype) {
#if DTYPE <= DTYPE_f32
    return narrow_from_f32(x, dtype);
#elif DTYPE == DTYPE_f64
    (void)dtype;
    return x != x ? 0x7ff8000000000000UL : bits_of_double(x);
#else
    return SIZE_OF(dtype) == 1 ? x & 0xff : x;
#endif
}

/* The accumulator with these bits, as the host passes its constants. */
INLINE Acc constant_of(u64 bits) {
    return decode((Bits)bits, ACC_DTYPE);
}

#if DTYPE == DTYPE_f64
#define BITS_OF bits_of_double
#define FRACTION_BITS 52
#define TOP_EXPONENT 2047 /* of infinities and NaNs, as it is stored */
#elif IS_FLOAT
#define BITS_OF bits_of_float
#define FRACTION_BITS 23
#define TOP_EXPONENT 255
#else
#define BITS_OF(x) (x)
#endif

#if IS_FLOAT
#define ACC_SIZE SIZE_OF(ACC_DTYPE)
#define ACC_SIGN ((Bits)1 << (8 * ACC_SIZE - 1))
#define INFINITE_BITS ((Bits)TOP_EXPONENT << FRACTION_BITS)

INLINE Acc magnitude_of(Acc x) {
#if SHAPE_GPU /* where it is free, and nvcc does not take the result for an integer */
    return fabs(x);
#else
    return constant_of(BITS_OF(x) & ~ACC_SIGN);
#endif
}
#endif

INLINE Acc load_value(u64 at, int dtype) {
    Acc x = 0;
    WITH_DTYPE (known, dtype) {
        x = decode(load_bits(at, 0, SIZE_OF(known)), known);
    }
    return x;
}

INLINE void load_batch(Acc *x, const u64 *at, int dtype) {
    WITH_DTYPE (known, dtype) {
        UNROLL
        for (int k = 0; k < BATCH; k++)
            x[k] = decode(load_bits(at[k], 0, SIZE_OF(known)), known);
    }
}
