#include "common/segments/segments.h"

#include "common/primitives/map.h"

#define MERGE_MOST_PARTS 4 /* up to which a GPU's searching beats its sorting */

static int levels_for(i64 addends) {
    return (int)larger(ceil_div(bits_for(addends), RUN_BITS), 1);
}

Segments equal_segments(i64 count, i64 length) {
    return (Segments){.n = count * length,
                      .rows = count,
                      .length = length,
                      .spread = 1,
                      .levels = levels_for(length),
                      .are_equal = true};
}

/* Each long segment has its full runs and at most one more. */
i64 first_long_run(const Segments *segments, int level) {
    i64 addends = segments->n * segments->spread, first = 0;
    for (int below = 0; below < level; below++)
        first += (addends >> RUN_BITS * (below + 1)) +
                 smaller(most_segments(segments), addends >> RUN_BITS * larger(below, 1));
    return first;
}

static List scratch_words(Call *call, i64 n) {
    return list_of(scratch_list(call, SAMESUM_I32, n));
}

/* With all the tables but those that can take the place of a sort's buffers. */
static Segments listed_segments(Call *call, i64 n, i64 rows, i64 spread) {
    Segments s = {.n = n, .rows = rows, .spread = spread, .levels = levels_for(n * spread)};
    s.counts = scratch_words(call, 1 + MAX_LEVELS);
    s.start_bits = scratch_words(call, ceil_div(n, START_WORD));
    s.starts_before = scratch_words(call, ceil_div(n, START_WORD));
    s.long_runs = list_of(scratch_list(call, SAMESUM_I64, first_long_run(&s, s.levels)));
    return s;
}

static SortBuffers sort_by_key(Call *call, View keys, View payload, i64 n, i64 highest) {
    SortBuffers buffers = {.keys = keys, .payload = payload};
    buffers.spare_keys = sortable_list(call, keys.dtype, n);
    buffers.spare_payload = sortable_list(call, SAMESUM_I32, n);
    if (n > 1 && highest > 0)
        call->ctx->backend->sort(call, &buffers, n, 64 - __builtin_clzll((u64)highest));
    return buffers;
}

/* Marks the keys that begin a segment, scans their counts, lists the segments, and cuts long ones.
 */
static void fill_tables(Call *call, const Segments *s, View sorted_keys) {
    TableArgs args = {call->ctx->fault, sorted_keys, *s, .spread = divider(s->spread)};
    for (int level = 0; level < s->levels; level++)
        args.first_long_run[level] = first_long_run(s, level);
    i64 words = ceil_div(s->n, START_WORD), step = START_STEP(call->tuning->gpu_shape);
    LAUNCH(call, KERNEL_mark_starts, UNTYPED, args, groups_for(call, words, START_WORD));
    if (words > 0)
        call->ctx->backend->scan(call, view_of_list(s->starts_before, SAMESUM_I32), words);
    LAUNCH(call, KERNEL_write_offsets, UNTYPED, args,
           groups_for(call, larger(ceil_div(s->n, step), 1), step));
    if (s->levels > 1)
        LAUNCH(call, KERNEL_cut_runs, UNTYPED, args,
               groups_for(call, ceil_div(s->n * s->spread, RUN), RUN));
}

static Segments segments_of_sorted(Call *call, SortBuffers sorted, i64 n, i64 rows, i64 spread) {
    Segments s = listed_segments(call, n, rows, spread);
    s.order = list_of(sorted.payload);
    s.keys = sorted.spare_keys;
    s.offsets = list_of(sorted.spare_payload);
    fill_tables(call, &s, sorted.keys);
    return s;
}

Segments segments_by_sort(Call *call, View keys, View payload, i64 n, i64 rows, bool skips,
                          i64 spread) {
    SortBuffers sorted = sort_by_key(call, keys, payload, n, skips ? rows : rows - 1);
    return segments_of_sorted(call, sorted, n, rows, spread);
}

Segments segments_of_index(Call *call, const Index *index, View *take) {
    unsigned to_sort = has_segments(index) ? 0 : WANT_KEYS | WANT_ORDER;
    Located located = locate(call, index, to_sort | take_if_any(index));
    *take = located.take;
    if (has_segments(index))
        return *index->planned;
    return segments_by_sort(call, located.keys, located.order, index->n, index->rows,
                            may_skip(index), 1);
}

Segments segments_of_parts(Call *call, View parts, i64 count, i64 n, i64 rows, bool skips,
                           int take_bits, View *take) {
    bool sorts = !call->tuning->gpu_shape || count > MERGE_MOST_PARTS;
    Located located = locate_parts(call, parts, count, n, rows, take_bits, sorts);
    *take = located.take;
    if (sorts)
        return segments_by_sort(call, located.keys, located.order, n, rows, skips, 1);
    SortBuffers sorted = {.spare_keys = located.keys};
    sorted.payload = sortable_list(call, SAMESUM_I32, n);
    sorted.keys = sortable_list(call, located.keys.dtype, n);
    sorted.spare_payload = sortable_list(call, SAMESUM_I32, n);
    MergeArgs args = {call->ctx->fault, parts, located.keys, sorted.keys, sorted.payload, n, count};
    LAUNCH(call, KERNEL_merge_parts, UNTYPED, args, groups_for(call, n, 1));
    return segments_of_sorted(call, sorted, n, rows, 1);
}

/* Skipped entries are listed as one more segment, and then left out of the count. */
Segments carve_segments(Call *call, i64 n, i64 rows) {
    Segments s = listed_segments(call, n, rows, 1);
    s.order = scratch_words(call, n);
    s.keys = scratch_list(call, index_dtype_for(rows), most_segments(&s) + 1);
    s.offsets = scratch_words(call, most_segments(&s) + 2);
    return s;
}

void fill_segments(Call *call, const Segments *segments, View kept_keys, const Index *index) {
    Located located = locate(call, index, WANT_KEYS | WANT_ORDER);
    KeepArgs args = {call->ctx->fault, located.keys, kept_keys, index->n, index->rows};
    LAUNCH(call, KERNEL_keep_keys, UNTYPED, args, groups_for(call, index->n, 2));
    SortBuffers sorted = sort_by_key(call, located.keys, located.order, index->n, index->rows);
    copy_list(call, view_of_list(segments->order, SAMESUM_I32), sorted.payload, index->n);
    fill_tables(call, segments, sorted.keys);
}

void list_segments(Call *call, const Segments *segments, View out, bool sizes) {
    ListingArgs args = {call->ctx->fault, out, *segments, sizes};
    LAUNCH(call, KERNEL_list_segments, UNTYPED, args, groups_for(call, most_segments(segments), 4));
}

void move_keys_to(Call *call, Segments *segments, const samesum_sparse *out) {
    set_row_ids(call, out, segments->keys, view_of_list(segments->counts, SAMESUM_I32),
                most_segments(segments));
    segments->keys = (View){0};
}
