#include "common/segments/segments.h"

#include "common/primitives/map.h"
#include "common/segments/sort.h"
#include "common/segments/tally.h"

#define MERGE_MOST_PARTS 4    /* up to which a GPU's searching beats its sorting */
#define CPU_MERGE_PARTS 16    /* up to which rounds of merging beat a CPU's radix sort */
#define LEAST_TABLE_TILE 2048 /* positions */
#define FAR_KEYS (1 << 21)    /* from which a GPU should read them only once */
#define MOST_TABLE_TILE 262144
#define TABLE_WAVES 6             /* tiles for each unit of a GPU; each sums the counts of all */
#define TWICE_THE_WAVES (1 << 25) /* positions */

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

static Segments with_long_runs(Call *call, i64 n, i64 rows, i64 spread) {
    Segments s = {.n = n, .rows = rows, .spread = spread, .levels = levels_for(n * spread)};
    s.counts = scratch_words(call, 1 + MAX_LEVELS);
    s.long_runs = list_of(scratch_list(call, SAMESUM_I64, first_long_run(&s, s.levels)));
    return s;
}

/* With all the tables but those that can take the place of a sort's buffers. */
static Segments listed_segments(Call *call, i64 n, i64 rows, i64 spread) {
    Segments s = with_long_runs(call, n, rows, spread);
    s.start_bits = scratch_words(call, ceil_div(n, START_WORD));
    s.numbers = scratch_words(call, ceil_div(n, START_WORD));
    return s;
}

/* Skipped entries at the end are listed as one more segment, and then left out of the count. */
static Segments with_own_tables(Call *call, Segments s, bool is_sorted) {
    if (!is_sorted)
        s.order = scratch_words(call, s.n);
    s.keys = scratch_list(call, index_dtype_for(s.rows), most_segments(&s) + 1);
    s.offsets = scratch_words(call, most_segments(&s) + 2);
    return s;
}

Segments carve_segments(Call *call, i64 n, i64 rows, bool is_sorted) {
    return with_own_tables(call, listed_segments(call, n, rows, 1), is_sorted);
}

/* Marks the positions that begin a segment, lists the segments, and cuts long ones. `unchecked` is
 * an index whose bad entries have been noted or, if it is said to be sorted, are to be; or NULL.
 * Segments with no offsets serve only for that check. */
static void fill_any_tables(Call *call, const Segments *s, Keys sorted, const Index *unchecked,
                            bool ascends) {
    const Tuning *tuning = call->tuning;
    TableArgs args = {call->ctx->fault, sorted, *s, .checks = unchecked && unchecked->is_sorted,
                      .spread = divider(s->spread)};
    for (int level = 0; level < s->levels; level++)
        args.first_long_run[level] = first_long_run(s, level);
    i64 waves = s->n < TWICE_THE_WAVES ? TABLE_WAVES : 2 * TABLE_WAVES;
    i64 tiles = tuning->gpu_shape ? larger(tuning->units * waves, s->n / MOST_TABLE_TILE)
                                  : larger(groups_for(call, s->n, 1), 1);
    args.tile = round_up(larger(ceil_div(s->n, tiles), 1), LEAST_TABLE_TILE);
    args.tiles = ceil_div(s->n, args.tile);
    args.tile_starts = scratch_words(call, args.tiles);
    bool may_have_gaps = args.checks && sorted.bounds == BOUNDS_SKIP; /* which only its keys show */
    if (tuning->gpu_shape && s->n >= FAR_KEYS && s->rows < INT32_MAX && ascends && !may_have_gaps)
        args.last_keys = scratch_words(call, ceil_div(s->n, START_WORD));
    i64 marks = s->levels > 1 ? ceil_div(s->n * s->spread, RUN) : 1,
        cutters = groups_for(call, marks, RUN);
    args.marks_each = round_up(ceil_div(marks, cutters), tuning->group);
    size_t group = (size_t)tuning->group;
    LAUNCH_SHARING(call, KERNEL_mark_starts, UNTYPED, args, args.tiles, SCAN_LOCAL_BYTES(group));
    if (!s->offsets.buffer) {
        raise_bad_index(call, unchecked);
        return;
    }
    LAUNCH_SHARING(call, KERNEL_write_offsets, UNTYPED, args, larger(args.tiles, 1),
                   STARTS_LOCAL_BYTES(group));
    if (unchecked) {
        call->goes_beside = !may_have_gaps;
        raise_bad_index(call, unchecked);
    }
    LAUNCH_SHARING(call, KERNEL_cut_runs, UNTYPED, args, cutters, SCAN_LOCAL_BYTES(group) + 8);
}

static void fill_tables(Call *call, const Segments *s, Keys sorted, const Index *unchecked) {
    fill_any_tables(call, s, sorted, unchecked, true);
}

Segments segments_of_groups(Call *call, View keys, i64 n, i64 rows) {
    Segments s = carve_segments(call, n, rows, true);
    fill_any_tables(call, &s, checked_keys(keys, rows), NULL, false);
    return s;
}

static Segments segments_of_sorted(Call *call, SortBuffers sorted, Segments s,
                                   const Index *unchecked) {
    s.order = list_of(sorted.payload);
    s.keys = sorted.spare_keys;
    s.offsets = list_of(sorted.spare_payload);
    fill_tables(call, &s, checked_keys(sorted.keys, s.rows), unchecked);
    return s;
}

static Segments segments_by_tallies(Call *call, Keys keys, View payload, i64 n, i64 spread,
                                    const Index *unchecked) {
    Segments s = with_own_tables(call, listed_segments(call, n, keys.rows, spread), false);
    fill_by_tallies(call, &s, keys, payload, unchecked);
    return s;
}

unsigned order_if_needed(const Call *call, i64 n, i64 rows) {
    return call->tuning->gpu_shape || suits_tallies(call, n, rows) ? 0 : WANT_ORDER;
}

Segments segments_by_sort(Call *call, View keys, View payload, i64 n, i64 rows, bool skips,
                          i64 spread) {
    if (suits_tallies(call, n, rows))
        return segments_by_tallies(call, checked_keys(keys, rows), payload, n, spread, NULL);
    SortBuffers sorted =
        sort_by_key(call, (SortBuffers){.keys = keys, .payload = payload}, checked_keys(keys, rows),
                    (View){0}, n, skips ? rows : rows - 1);
    return segments_of_sorted(call, sorted, listed_segments(call, n, rows, spread), NULL);
}

static Keys own_keys(const Index *index) {
    return (Keys){index->coordinates, index->rows, index->bounds};
}

bool groups_in_place(const Call *call, const Index *index) {
    return is_plain(index) && !order_if_needed(call, index->n, index->rows);
}

Segments segments_in_place(Call *call, const Index *index, View payload) {
    i64 n = index->n, rows = index->rows;
    if (suits_tallies(call, n, rows))
        return segments_by_tallies(call, own_keys(index), payload, n, 1, index);
    SortBuffers sorted =
        sort_by_key(call, (SortBuffers){0}, own_keys(index), payload, n, rows - !may_skip(index));
    return segments_of_sorted(call, sorted, listed_segments(call, n, rows, 1),
                              may_skip(index) ? NULL : index);
}

Segments segments_of_index(Call *call, const Index *index, View *take) {
    i64 n = index->n, rows = index->rows;
    bool is_read_in_place = index->is_sorted ? is_plain(index) : groups_in_place(call, index);
    unsigned wanted = has_segments(index)
                          ? 0
                          : WANT_KEYS | (index->is_sorted ? 0 : order_if_needed(call, n, rows));
    /* A CPU takes rows by the source itself, once that has been checked. */
    bool takes_by_source = !call->tuning->gpu_shape && index->source.buffer && !index->lines &&
                           index->source_bounds == BOUNDS_ERROR;
    wanted |= takes_by_source ? 0 : take_if_any(index);
    Located located = is_read_in_place ? (Located){0} : locate(call, index, wanted);
    *take = takes_by_source ? index->source : located.take;
    if (has_segments(index))
        return *index->planned;
    if (index->is_sorted) {
        Segments s = carve_segments(call, n, rows, true);
        fill_tables(call, &s, is_read_in_place ? own_keys(index) : checked_keys(located.keys, rows),
                    index->lines ? NULL : index);
        return s;
    }
    if (!is_read_in_place)
        return segments_by_sort(call, located.keys, located.order, n, rows, may_skip(index), 1);
    return segments_in_place(call, index, (View){0});
}

void check_alone(Call *call, const Index *index) {
    View take;
    if (index->is_sorted && is_plain(index) && !may_skip(index) && index->n > 0) {
        Segments marks = {.n = index->n, .rows = index->rows, .spread = 1};
        marks.start_bits = scratch_words(call, ceil_div(index->n, START_WORD));
        fill_tables(call, &marks, own_keys(index), index);
    } else if (index->is_sorted && !index->lines) {
        segments_of_index(call, index, &take);
    } else {
        locate(call, index, 0);
    }
}

Segments segments_of_parts(Call *call, View parts, i64 count, i64 n, i64 rows, bool skips,
                           int take_bits, View *take) {
    bool on_gpu = call->tuning->gpu_shape;
    bool sorts =
        on_gpu ? count > MERGE_MOST_PARTS : count > CPU_MERGE_PARTS || suits_tallies(call, n, rows);
    Located located = locate_parts(call, parts, count, n, rows, take_bits,
                                   sorts && order_if_needed(call, n, rows));
    *take = located.take;
    if (sorts)
        return segments_by_sort(call, located.keys, located.order, n, rows, skips, 1);
    SortBuffers sorted = {.keys = located.keys};
    sorted.payload = sortable_list(call, SAMESUM_I32, n);
    sorted.spare_keys = sortable_list(call, located.keys.dtype, n);
    sorted.spare_payload = sortable_list(call, SAMESUM_I32, n);
    MergeArgs args = {call->ctx->fault, parts, .n = n, .part_count = count, .width = 1};
    do {
        args.keys = sorted.keys, args.sorted = sorted.spare_keys, args.order = sorted.spare_payload;
        LAUNCH(call, KERNEL_merge_parts, UNTYPED, args, groups_for(call, n, 1));
        sorted =
            (SortBuffers){sorted.spare_keys, sorted.spare_payload, sorted.keys, sorted.payload};
        args.earlier = list_of(sorted.payload);
    } while (!on_gpu && (args.width *= 2) < count);
    return segments_of_sorted(call, sorted, listed_segments(call, n, rows, 1), NULL);
}

static void keep_keys(Call *call, const Segments *segments, KeptKeys kept, View keys) {
    KeepArgs args = {call->ctx->fault, keys,        kept.keys,
                     kept.is_broken,   segments->n, segments->rows};
    LAUNCH(call, KERNEL_keep_keys, UNTYPED, args, groups_for(call, larger(segments->n, 1), 2));
}

void fill_segments(Call *call, const Segments *segments, KeptKeys kept, const Index *index) {
    i64 n = index->n, rows = index->rows;
    Located located =
        locate(call, index, WANT_KEYS | (index->is_sorted ? 0 : order_if_needed(call, n, rows)));
    if (index->is_sorted) {
        fill_tables(call, segments, checked_keys(located.keys, rows), index);
        keep_keys(call, segments, kept, located.keys);
        return;
    }
    keep_keys(call, segments, kept, located.keys);
    if (suits_tallies(call, n, rows)) {
        fill_by_tallies(call, segments, checked_keys(located.keys, rows), (View){0}, NULL);
        return;
    }
    SortBuffers sorted =
        sort_by_key(call, (SortBuffers){.keys = located.keys, .payload = located.order},
                    checked_keys(located.keys, rows), (View){0}, n, rows);
    fill_tables(call, segments, checked_keys(sorted.keys, rows), NULL);
    copy_list(call, view_of_list(segments->order, SAMESUM_I32), sorted.payload, n);
}

void fill_from_offsets(Call *call, const Segments *segments, KeptKeys kept, View offsets,
                       int bounds) {
    i64 n = segments->n, rows = segments->rows;
    note_entries(call, n);
    expand_offsets(call, "offsets", offsets, kept.keys, n, rows,
                   bounds == BOUNDS_SKIP ? FAULT_NONE : FAULT_UNCOVERED);
    fill_tables(call, segments, checked_keys(kept.keys, rows), NULL);
    keep_keys(call, segments, kept, kept.keys);
}

void list_segments(Call *call, const Segments *segments, View out, bool sizes) {
    ListingArgs args = {call->ctx->fault, out, *segments, sizes};
    LAUNCH(call, KERNEL_zero_list, UNTYPED, args,
           groups_for(call, ceil_div(segments->rows, DEEP_BATCH), DEEP_BATCH));
    LAUNCH(call, KERNEL_list_segments, UNTYPED, args,
           groups_for(call, ceil_div(most_segments(segments), 2), 8));
}

void move_keys_to(Call *call, Segments *segments, const samesum_sparse *out) {
    set_row_ids(call, out, segments->keys, view_of_list(segments->counts, SAMESUM_I32),
                most_segments(segments));
    segments->keys = (View){0};
}
