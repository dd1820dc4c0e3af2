/* Rounding to nearest even: between f32 and the two half types, and of a quotient. A NaN narrows to
 * the positive quiet NaN. */

#if !SHAPE_GPU
/* GPU preludes have instructions for these two. Selects, not branches, so that loops vectorise. */
INLINE float f16_to_float(u32 bits) {
    u32 magnitude = bits & 0x7fff;
    u32 normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 224u << 23 : 112u << 23);
    u32 subnormal = bits_of_float((float)(i32)magnitude * 0x1p-24f);
    return float_of_bits((magnitude < 0x400 ? subnormal : normal) | (bits & 0x8000) << 16);
}

INLINE u32 float_to_f16(float x) {
    u32 bits = bits_of_float(x);
    i32 magnitude = (i32)(bits & 0x7fffffff);
    /* Adding a half leaves units of 2^-24 in the low bits, rounded by the addition. */
    u32 subnormal = bits_of_float(float_of_bits((u32)magnitude) + 0.5f) - 0x3f000000;
    u32 normal = ((u32)magnitude - (112u << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
    u32 finite = magnitude < 0x38800000 ? subnormal : normal;
    return (magnitude >= 0x47800000 ? 0x7c00 : finite) | (bits >> 16 & 0x8000);
}
#endif

INLINE float widen_to_f32(u32 bits, int dtype) {
    if (dtype == DTYPE_f16)
        return f16_to_float(bits);
    return float_of_bits(dtype == DTYPE_bf16 ? bits << 16 : bits);
}

INLINE u32 narrow_from_f32(float x, int dtype) {
    u32 bits = bits_of_float(x);
    bool is_nan = (i32)(bits & 0x7fffffff) > 0x7f800000;
    if (dtype == DTYPE_f16) {
        u32 rounded = float_to_f16(x);
        return is_nan ? 0x7e00 : rounded;
    }
    if (dtype == DTYPE_bf16)
        return is_nan ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    return (SHAPE_GPU ? is_nan : x != x) ? 0x7fc00000 : bits;
}

/* Correctly rounded, for a finite divisor of at least 1. */
INLINE float divide_f32(float x, float divisor) {
#if HAS_EXACT_DIVISION
    return x / divisor;
#else
    u32 bits = bits_of_float(x), magnitude = bits & 0x7fffffff, by = bits_of_float(divisor);
    int exponent = (int)(magnitude >> 23);
    u64 top = (u64)((magnitude & 0x7fffff) | (exponent ? 0x800000 : 0)) << 26;
    u64 bottom = (by & 0x7fffff) | 0x800000, quotient = top / bottom;
    int spare = quotient >> 26 ? 3 : 2; /* bits below the result's last */
    int biased = (exponent ? exponent : 1) - (int)(by >> 23) + 124 + spare;
    if (biased < 1)
        spare += 1 - biased, biased = 1;
    u64 ties_up = (quotient >> spare & 1) | (quotient * bottom != top);
    u32 rounded = (u32)((quotient + ((u64)1 << (spare - 1)) - 1 + ties_up) >> spare);
    u32 result = (((u32)(biased - 1) << 23) + rounded) | (bits & 0x80000000);
    return exponent == 255 ? x : float_of_bits(result);
#endif
}
