/* The path that takes any problem: a thread for each run and column, level after level. */
#include "common/reduce_by_key/paths.h"

#define LOOKUP_ROWS_EACH 2     /* a written sum lists every row, up to this many for each entry */
#define LOOKUP_ROWS_FREE 65536 /* plus these; beyond that it zeroes the output first */
#define ZEROED_ROW_BYTES                                                                           \
    16                  /* where that takes a launch of its own, it zeroes all rows this short, */
#define ZEROED_SHARE 32 /* or one row for so many entries, */
#define ZEROED_BYTES (1 << 23) /* and this much more */
#define ACROSS_SHORT_BITS 5    /* log2 of a thread's outer rows, where runs are short */
/* From so many narrow elements, packs beat a GPU's deeper batches of adjacent addends. */
#define PACKED_ELEMENTS (1 << 25)

/* A table of the rows' segments lets a written sum write each row once, but is as long as the
 * output. An output that is also an input has no more rows than there are entries. */
static List list_or_zero_rows(Call *call, const Reduction *r, const Segments *s,
                              bool reaches_all_rows) {
    bool zeroes_faster = !call->tuning->gpu_shape && r->extents.inner < SPAN_LEAST;
    i64 listed = zeroes_faster ? s->n : LOOKUP_ROWS_EACH * s->n + LOOKUP_ROWS_FREE;
    i64 row_bytes = r->extents.outer * width_of(r) * size_of(r->out.dtype);
    bool is_cheap =
        row_bytes <= ZEROED_ROW_BYTES || s->rows <= s->n / ZEROED_SHARE + ZEROED_BYTES / row_bytes;
    if (s->rows > smaller(listed, INT32_MAX) ||
        (is_cheap && (zeroes_faster || !reaches_all_rows) && !r->reads_output)) {
        zero_rows(call, r->out, s->rows, r->extents);
        return (List){0};
    }
    View lookup = scratch_list(call, SAMESUM_I32, s->rows);
    list_segments(call, s, lookup, false);
    if (reaches_all_rows)
        return list_of(lookup);
    map(call, &(Map){.kind = MAP_CLEAR,
                     .out = r->out,
                     .take = lookup,
                     .rows = s->rows,
                     .extents = r->extents});
    return (List){0};
}

static Level sum_level(Call *call, const SumArgs *args, int number, List lookup, Rule rule) {
    const Segments *s = &args->segments;
    Level level = level_of(s, number, lookup);
    int dtype = accumulator_of(args->r.values.dtype);
    i64 words = rule == EXACT ? RECORD_WORDS_OF(size_of(dtype)) : 1;
    if (number + 1 < s->levels)
        level.partials = scratch_rows(call, dtype, words * count_slots(s, number), args->r.extents);
    return level;
}

SumArgs first_level(Call *call, Problem *p, bool reaches_all_rows) {
    SumArgs args = {.fault = call->ctx->fault, .mid = divider(p->r.extents.mid)};
    args.segments = p->index ? segments_of_index(call, p->index, &p->r.take) : *p->segments;
    args.r = p->r;
    if (p->index && p->index->source_rows <= INT32_MAX)
        args.tiling.value_rows = (i32)p->index->source_rows;
    note_entries(call, args.segments.n);
    copy_start(call, p);
    if (p->spread)
        args.spread = *p->spread;
    bool misses_rows = args.segments.keys.buffer && !p->r.store.accumulate;
    args.level = sum_level(
        call, &args, 0,
        misses_rows ? list_or_zero_rows(call, &p->r, &args.segments, reaches_all_rows) : (List){0},
        p->rule);
    return args;
}

static void launch_ordered_level(Call *call, SumArgs *args) {
    static const KernelId kernels[] = {[BY_ELEMENT] = KERNEL_sum_single,
                                       [BY_PACK] = KERNEL_sum_packed,
                                       [BY_SPAN] = KERNEL_sum_spans,
                                       [ACROSS_OUTER] = KERNEL_sum_across};
    const Reduction *r = &args->r;
    const Segments *s = &args->segments;
    Level *level = &args->level;
    bool on_gpu = call->tuning->gpu_shape, is_first = level->number == 0;
    bool adjoin = !s->order.buffer && !r->take.buffer && !r->weights.buffer;
    Coverage coverage = coverage_of(call, r->extents, r->values, r->out);
    KernelId kernel = kernels[coverage];
    bool needs_packs = coverage == BY_PACK && size_of(r->values.dtype) < 4 &&
                       s->n >= PACKED_ELEMENTS / width_of(r);
    if (is_first && s->spread > 1)
        kernel = KERNEL_sum_spread, coverage = BY_ELEMENT;
    else if (!is_first && coverage == BY_PACK && size_of(r->values.dtype) >= 4 &&
             level->number == 1)
        kernel = KERNEL_sum_partials;
    else if (on_gpu && adjoin && coverage != ACROSS_OUTER && !needs_packs)
        kernel = KERNEL_sum_adjacent, coverage = BY_ELEMENT;

    Items items = items_of(coverage, r->extents, r->values.dtype);
    if (coverage == ACROSS_OUTER) {
        level->across_bits = on_gpu && is_first && addends_of_run(s, level) <= 2 ? ACROSS_SHORT_BITS
                                                                                 : bits_for(BATCH);
        items.elements = (i64)1 << level->across_bits;
        items.outer = ceil_div(r->extents.outer, items.elements);
    }
    args->columns = divider(items.columns);
    LAUNCH(call, kernel, r->values.dtype, *args,
           groups_for_level(call, s, level, items, r->extents.mid));
}

static void launch_level(Call *call, SumArgs *args, Rule rule) {
    if (rule == EXACT)
        launch_exact_level(call, args);
    else
        launch_ordered_level(call, args);
}

bool next_level(Call *call, SumArgs *args, Rule rule) {
    int number = args->level.number + 1;
    if (number >= args->segments.levels)
        return false;
    args->r.weights = args->r.take = (View){0};
    args->r.squares = false;
    args->tiling.value_rows = 0;
    args->segments.order = (List){0};
    args->r.values = args->level.partials;
    args->level = sum_level(call, args, number, (List){0}, rule);
    return true;
}

void reduce_later_levels(Call *call, SumArgs *args, Rule rule) {
    while (next_level(call, args, rule))
        launch_level(call, args, rule);
}

Fit fit_runs(const Call *call, const Problem *p) {
    (void)call, (void)p;
    return PREFERRED;
}

/* A CPU's queue can, for rows of one span and for scalars that it gathers. */
static bool sums_whole_segments(const Call *call, const SumArgs *args, Rule rule) {
    const Segments *s = &args->segments;
    Extents e = args->r.extents;
    bool gathers = s->order.buffer || args->r.take.buffer || args->r.weights.buffer;
    return !call->tuning->gpu_shape && call->packs && rule != EXACT && !s->are_equal &&
           s->spread == 1 && e.outer * e.mid == 1 &&
           (e.inner == 1 ? gathers : e.inner >= SPAN_LEAST && e.inner <= SPAN);
}

void run_runs(Call *call, Problem *p) {
    SumArgs args = first_level(call, p, true);
    if (sums_whole_segments(call, &args, p->rule))
        args.tiling.positions = WHOLE_SEGMENT;
    launch_level(call, &args, p->rule);
    reduce_later_levels(call, &args, p->rule);
}
