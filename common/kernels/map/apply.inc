/* Combines a reduction's results, which lie in scratch, with the table that it starts from. One
 * item, one element of a stored row on a GPU, and on a CPU those along the table's last axis. */

typedef struct {
    i64 result, element; /* the first one's row-major numbers, in scratch and in the table */
    u64 out;
    u32 entries;
} Target;

/* False for a stored row that no segment has. */
INLINE bool find_target(const ApplyArgs *a, i64 item, Target *t) {
    t->result = item * a->length;
    i64 column = split_rare(&item, a->columns), row = split(&item, a->stored);
    t->entries = 0;
    if (a->keys.buffer) {
        if (row >= words_of(a->counts)[0])
            return false;
        t->entries = words_of(a->offsets)[row + 1] - words_of(a->offsets)[row];
        row = integer_at(a->keys, row);
    }
    item = (item * a->rows + row) * a->columns.by + column;
    t->element = item * a->length;
    t->out = a->out.at;
    UNROLL
    for (int axis = 0; axis < MAX_AXES; axis++) {
        if (axis >= a->rank)
            break;
        t->out += (axis + 1 < a->rank ? split(&item, a->extent[axis]) : item) * a->stride[axis];
    }
    return true;
}

INLINE u32 count_with_start(const ApplyArgs *a, const Target *t) {
    return t->entries + (a->a_is == A_IS_ENTRY);
}

/* Sums of any dtype, and means of floats. The results are accumulators. */
KERNEL(apply_sums, ApplyArgs) {
    Acc alpha = alpha_of(&a->store);
    FOR_EACH (item, failed(a->fault) ? 0 : a->items) {
        Target t;
        if (!find_target(a, item, &t))
            continue;
        for (i64 i = 0; i < a->length; i++) {
            u64 out = t.out + i * a->out.inner;
            u64 at = a->results.at + (t.result + i) * SIZE_OF(ACC_DTYPE);
            Acc sum = a->results.buffer ? load_value(at, ACC_DTYPE) : 0;
            bool adds = a->results.buffer && !(a->is_exact && sum == 0);
            if (a->store.averages) {
                Acc start = a->a_is == A_IS_FILL ? 0 : load_value(out, a->out.dtype);
                Acc mean = mean_of(adds ? combine(start, sum) : start, count_with_start(a, &t));
                store_element(mean, 1, false, out, a->out.dtype);
            } else if (adds) {
                store_element(sum, alpha, true, out, a->out.dtype);
            }
        }
    }
}

#if !IS_FLOAT
INLINE void store_mean_of_pair(WordPair sum, u32 entries, u64 out, int dtype) {
    if (dtype > DTYPE_f64) {
        store_bits(out, 0, SIZE, (Bits)floor_of_mean(sum, entries));
        return;
    }
    u64 bits = nearest_to_mean(sum, entries, dtype == DTYPE_f64);
    if (dtype == DTYPE_f64)
        *AT(u64, out) = bits;
    else if (dtype == DTYPE_f32)
        *AT(u32, out) = (u32)bits;
    else
        *AT(u16, out) = (u16)narrow_from_f32(float_of_bits((u32)bits), dtype);
}

/* Means of integers. */
KERNEL(apply_pairs, ApplyArgs) {
    FOR_EACH (item, failed(a->fault) ? 0 : a->items) {
        Target t;
        if (!find_target(a, item, &t))
            continue;
        for (i64 i = 0; i < a->length; i++) {
            u64 out = t.out + i * a->out.inner;
            WordPair sum =
                pair_of(a->a_is == A_IS_FILL ? 0 : load_bits(out, 0, SIZE), a->is_unsigned);
            if (a->results.buffer)
                sum = add_pairs(sum, AT(WordPair, a->results.at)[t.result + i]);
            store_mean_of_pair(sum, count_with_start(a, &t), out, a->out.dtype);
        }
    }
}
#endif

#if MOVES_BITS
/* The table's own element wins a tie. */
KERNEL(apply_extremes, ApplyArgs) {
    FOR_EACH (item, failed(a->fault) ? 0 : a->items) {
        Target t;
        if (!find_target(a, item, &t))
            continue;
        for (i64 i = 0; i < a->length; i++) {
            u64 out = t.out + i * a->out.inner;
            Bits bits = load_bits(a->results.at, t.result + i, SIZE), old = load_bits(out, 0, SIZE);
            i64 position = AT(i64, a->winners.at)[t.result + i];
            bool wins = position >= 0 && (a->a_is == A_IS_FILL ||
                                          grade_of(a->grading, bits) > grade_of(a->grading, old));
            store_bits(out, 0, SIZE, wins ? bits : old);
            if (a->positions.buffer)
                AT(i64, a->positions.at)[t.element + i] = wins ? position : -1;
        }
    }
}
#endif
