/* Rounding to nearest even: between f32 and the two half types, and of a quotient or a root. A NaN
 * narrows to the positive quiet NaN. */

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

#if HAS_EXACT_DIVISION
INLINE float divide_f32(float x, float divisor) {
    return x / divisor;
}

INLINE float root_f32(float x) {
    return sqrtf(x);
}
#else
/* Only OpenCL devices lack them, and then compute both from integers. */
INLINE bool is_ordinary(u32 bits) {
    return (bits & 0x7fffffff) - 1 < 0x7f7fffff;
}

/* Of a number that is finite and not 0: 24 bits, and their biased exponent, which may be below 1.
 */
INLINE u32 significand_of(u32 bits, int *exponent) {
    int stored = (int)(bits >> 23 & 255);
    u32 significand = (bits & 0x7fffff) | (stored ? 0x800000 : 0);
    int up = (int)clz(significand) - 8;
    *exponent = (stored ? stored : 1) - up;
    return significand << up;
}

/* Of 24 bits and `spare` more, and of a rest beyond those. */
INLINE u32 rounded_f32(u32 bits, int spare, bool has_rest, int exponent) {
    if (exponent < 1)
        spare = min(spare + 1 - exponent, 30), exponent = 1;
    u32 rounded = (bits + (1u << (spare - 1)) - 1 + ((bits >> spare & 1) | has_rest)) >> spare;
    return exponent > 254 ? 0x7f800000 : ((u32)(exponent - 1) << 23) + rounded;
}

INLINE float divide_f32(float x, float divisor) {
    u32 bits = bits_of_float(x), by = bits_of_float(divisor);
    if (!is_ordinary(bits) || !is_ordinary(by))
        return (is_ordinary(bits) ? copysign(1.0f, x) : x) /
               (is_ordinary(by) ? copysign(1.0f, divisor) : divisor);
    int above, below;
    u64 top = (u64)significand_of(bits, &above) << 26, bottom = significand_of(by, &below);
    u64 quotient = top / bottom;
    int spare = quotient >> 26 ? 3 : 2;
    return float_of_bits(
        rounded_f32((u32)quotient, spare, quotient * bottom != top, above - below + 124 + spare) |
        ((bits ^ by) & 0x80000000));
}

INLINE float root_f32(float x) {
    u32 bits = bits_of_float(x), root = 0;
    if (!is_ordinary(bits) || bits >> 31)
        return sqrtf(is_ordinary(bits) ? -1.0f : x);
    int exponent;
    u64 square = significand_of(bits, &exponent);
    square <<= exponent & 1 ? 25 : 26;
    UNROLL
    for (int bit = 24; bit >= 0; bit--) {
        u32 more = root | 1u << bit;
        root = (u64)more * more <= square ? more : root;
    }
    return float_of_bits(rounded_f32(root, 1, (u64)root * root != square, (exponent + 127) >> 1));
}
#endif
