/* What the two shapes of an update share: its runs, and their addends. */

INLINE i64 count_update_runs(const UpdateArgs *a) {
    return failed(a->fault) ? 0 : stored_rows(a->count, count_runs(&a->segments, &a->level));
}

INLINE i64 entry_in_order(const UpdateArgs *a, i64 position) {
    return a->segments.order.buffer ? words_of(a->segments.order)[position] : position;
}

INLINE u64 element_at(View v, i64 row, i64 column) {
    return address_of(v, 0, row, 0, column);
}
