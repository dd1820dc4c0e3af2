/* The entries of a sketch's column, whichever kind of hashes it has. */

typedef struct {
    i64 bucket;
    Acc weight;
} SketchEntry;

INLINE SketchEntry hashed_entry(const SeededHash *hash, u64 stream, i64 column, i64 k) {
    u64 bits = hashed_bits(hash, stream, column, k);
    SketchEntry entry = {hashed_bucket(hash, bits, k),
                         constant_of(hashed_weight(hash, bits, ACC_DTYPE))};
    return entry;
}

INLINE SketchEntry listed_entry(View buckets, View weights, i64 column, i64 k) {
    buckets.at += k * buckets.inner;
    SketchEntry entry = {integer_at(buckets, column),
                         load_value(address_of(weights, 0, column, 0, k), weights.dtype)};
    return entry;
}
