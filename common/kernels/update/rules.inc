/* The arithmetic of an optimiser's update, and the only place for it. Each operation is correctly
 * rounded by itself. */

#if DTYPE == DTYPE_f64
#define quotient_of(x, y) ((x) / (y))
#define root_of sqrt
#else
#define quotient_of divide_f32
#define root_of root_f32
#endif

/* The rounding of the gradient's sum, as if it had been stored. */
INLINE Acc as_summed(State x, int dtype) {
    return decode(encode(x, dtype), dtype);
}

INLINE Acc with_decay(const Optimiser *o, Acc gradient, Acc weight) {
    return gradient + constant_of(o->decay) * weight;
}

/* Adds to a row's state under row-wise Adagrad, and returns what multiplies its gradient. */
INLINE Acc rate_of_row(const UpdateArgs *a, i64 row, State squares) {
    u64 at = a->first.at + row * a->first.row;
    Acc total = decode(load_bits(at, 0, ACC_SIZE), ACC_DTYPE) + quotient_of(squares, (Acc)a->width);
    store_bits(at, 0, ACC_SIZE, encode(total, ACC_DTYPE));
    return quotient_of(constant_of(a->optimiser.rate),
                       root_of(total) + constant_of(a->optimiser.eps));
}

/* The states that have a value for each element. */
INLINE int states_of(int rule) {
    return rule == RULE_ADAM ? 2 : rule == RULE_ADAGRAD;
}

/* Moves those states of one element on, and returns what its weight loses. */
INLINE Acc change_of(const Optimiser *o, int rule, Acc rate, Acc gradient, Acc *first,
                     Acc *second) {
    Acc top = gradient, squares;
    if (rule == RULE_ADAM) {
        top = *first = constant_of(o->keeps[0]) * *first + constant_of(o->takes[0]) * gradient;
        squares = *second =
            constant_of(o->keeps[1]) * *second + constant_of(o->takes[1]) * (gradient * gradient);
    } else if (rule == RULE_ADAGRAD) {
        squares = *first = *first + gradient * gradient;
    } else {
        return rate * gradient;
    }
    return rate * quotient_of(top, root_of(squares) + constant_of(o->eps));
}

/* Stochastic rounding. docs/tables.md states the noise, which never changes. */
#define NOISE_BITS 24

INLINE u64 noise_of_row(const Optimiser *o, i64 row) {
    u64 stream = scramble(scramble(o->seed + GOLDEN) + GOLDEN * o->step);
    return scramble(stream + GOLDEN * (u64)(row + 1));
}

/* In words of 32 bits, which every device multiplies quickly. */
INLINE u32 noise_of_column(u64 row_noise, u32 column) {
    u32 x = (u32)row_noise + 0x9E3779B9u * column;
    x = (x ^ x >> 16) * 0x85EBCA6Bu;
    x = (x ^ x >> 13 ^ (u32)(row_noise >> 32)) * 0xC2B2AE35u;
    return x >> (32 - NOISE_BITS);
}

/* The magnitude goes up if the noise, added to the bits that are cut off, carries. */
INLINE Bits rounded_by_noise(Acc x, u32 noise) {
#if DTYPE == DTYPE_bf16
    return x != x ? 0x7fc0 : (bits_of_float(x) + (noise >> (NOISE_BITS - 16))) >> 16;
#elif DTYPE == DTYPE_f16
    u32 bits = bits_of_float(x);
    i32 magnitude = (i32)(bits & 0x7fffffff);
    bool is_subnormal = magnitude < 0x38800000;
    float units = float_of_bits(is_subnormal ? (u32)magnitude : 0) * 0x1p24f;
    i32 whole = (i32)units, fraction = (i32)((units - (float)whole) * 0x1p24f);
    u32 subnormal = (u32)whole + (((u32)fraction + noise) >> NOISE_BITS);
    u32 normal = ((u32)magnitude - (112u << 23) + (noise >> (NOISE_BITS - 13))) >> 13;
    u32 rounded = magnitude >= 0x47800000 ? 0x7c00 : is_subnormal ? subnormal : normal;
    return magnitude > 0x7f800000 ? 0x7e00 : rounded | (bits >> 16 & 0x8000);
#else
    (void)noise;
    return encode(x, DTYPE);
#endif
}
