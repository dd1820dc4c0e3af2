/* The entries of a sketch's column, whichever kind of hashes it has. */

typedef struct {
    i64 bucket;
    Acc weight;
} SketchEntry;

INLINE SketchEntry sketch_entry(const Hashes *hashes, u64 stream, i64 column, i64 k) {
    SketchEntry entry;
    if (hashes->buckets.buffer) {
        View weights = hashes->weights;
        entry.bucket = integer_at(hashes->buckets, column);
        entry.weight = load_value(weights.at + column * weights.row, weights.dtype);
    } else {
        u64 bits = hashed_bits(&hashes->seeded, stream, column, k);
        entry.bucket = hashed_bucket(&hashes->seeded, bits, k);
        entry.weight = constant_of(hashed_weight(&hashes->seeded, bits, ACC_DTYPE));
    }
    return entry;
}
