/* The seeded sketch's buckets and signs. samesum/sketch.h states the hash, which never changes. */

#define GOLDEN 0x9E3779B97F4A7C15UL

INLINE u64 scramble(u64 z) {
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9UL;
    z = (z ^ z >> 27) * 0x94D049BB133111EBUL;
    return z ^ z >> 31;
}

INLINE u64 stream_of(const SeededHash *hash) {
    return scramble(hash->seed + GOLDEN);
}

/* Of entry k of column j, which counts from the offset. The lowest bit is the sign. */
INLINE u64 hashed_bits(const SeededHash *hash, u64 stream, i64 j, i64 k) {
    u64 column = (u64)hash->offset + (u64)j;
    return scramble(scramble(stream + GOLDEN * (column + 1)) + GOLDEN * (u64)(k + 1));
}

INLINE i64 hashed_bucket(const SeededHash *hash, u64 bits, i64 k) {
    return k * hash->band + least(k, hash->wide_bands) +
           (i64)multiply_high(bits, (u64)hash->band + (k < hash->wide_bands));
}

/* The bits of an f64 or an f32. */
INLINE u64 hashed_weight(const SeededHash *hash, u64 bits, int dtype) {
    return hash->weight | (bits & 1) << (dtype == DTYPE_f64 ? 63 : 31);
}
