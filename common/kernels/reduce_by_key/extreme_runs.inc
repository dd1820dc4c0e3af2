/* The extreme of each segment, one level of runs at a time. A run's entries ascend, so the first of
 * the highest grade wins. A partial result is that element's bits, and its entry. */

/* An item's run, and its first element in row 0 of the values and in its row of each result. */
typedef struct {
    Run run;
    i64 column;
    u64 values, out, positions;
} ExtremeItem;

INLINE i64 count_extreme_items(const ExtremeArgs *a) {
    i64 runs = (a->extents.outer - 1) * a->level.most_runs.by + count_runs(&a->segments, &a->level);
    return failed(a->fault) ? 0 : runs * a->mid.by * a->columns.by;
}

INLINE bool find_extreme_item(const ExtremeArgs *a, i64 item, int width, ExtremeItem *it) {
    it->column = split_rare(&item, a->columns) * width;
    i64 mid = split_rare(&item, a->mid), place = split(&item, a->level.most_runs), outer = item;
    if (place >= count_runs(&a->segments, &a->level) ||
        !find_run(&a->segments, &a->level, place, &it->run))
        return false;
    i64 row = it->run.target;
    it->values = address_of(a->values, outer, 0, mid, it->column);
    it->out = it->run.last ? address_of(a->out, outer, row, mid, it->column)
                           : address_of(a->level.partials, outer, row, mid, it->column);
    it->positions = address_of(a->extreme.positions, outer, row, mid, it->column);
    return true;
}

/* An entry at the first level, and a slot above it. */
INLINE u32 member_at(const ExtremeArgs *a, i64 position) {
    return a->segments.order.buffer ? words_of(a->segments.order)[position] : (u32)position;
}

INLINE u64 address_of_member(const ExtremeArgs *a, const ExtremeItem *it, u32 member) {
    return it->values + entry_or_self(a->take, member) * a->values.row;
}

/* Lists of entries are laid out as the partial results are. */
INLINE u32 entry_of_member(const ExtremeArgs *a, const ExtremeItem *it, u32 member, i64 lane) {
    if (a->level.number == 0)
        return member;
    return words_of(a->entries)[(it->values - a->values.at + member * a->values.row) / SIZE + lane];
}

INLINE GLOBAL u32 *partial_entries(const ExtremeArgs *a, const ExtremeItem *it) {
    return words_of(a->partial_entries) + (it->out - a->level.partials.at) / SIZE;
}

INLINE i64 position_of_member(const ExtremeArgs *a, const ExtremeItem *it, u32 member, i64 lane) {
    return it->run.count ? position_of(a->extreme.after, a->extreme.length,
                                       entry_of_member(a, it, member, lane))
                         : (i64)-1;
}

/* A grade tells the bits, unless it is a NaN's. */
INLINE Bits bits_of_member(const ExtremeArgs *a, const ExtremeItem *it, u32 member, Bits grade,
                           i64 lane) {
    if (grade == NAN_GRADE)
        return load_bits(address_of_member(a, it, member) + lane * a->values.inner, 0, SIZE);
    return it->run.count ? bits_of_grade(a->extreme.grading, grade) : 0;
}
