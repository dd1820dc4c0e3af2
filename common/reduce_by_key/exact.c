/* The paths of an exact sum: by planes of integers with no sort, or by levels of runs.
 *
 * On an H100 the planes are 1.5 times as fast as the next path on 1.5 million scalars. */
#include "common/reduce_by_key/paths.h"

#include <float.h>

#define MOST_ELEMENTS 8       /* of a row, up to which planes beat grouping the entries */
#define ENTRIES_EACH 4        /* for each row, from which planes are worth their scratch, */
#define SMALL_WORDS 16384     /* or in a plane that is cheap anyway */
#define CROWDED_ROWS 1024     /* up to which a GPU's atomics collide, */
#define CROWDED_ENTRIES 65536 /* if there are more entries than this */
#define MOST_BINADES 24       /* of a plane */
#define SECTOR_WORDS 4

Fit fit_exact_planes(const Call *call, const Problem *p) {
    const Index *index = p->index;
    bool on_gpu = call->tuning->gpu_shape;
    i64 row_words = p->r.extents.outer * width_of(&p->r);
    bool is_small = index->rows <= SMALL_WORDS / row_words;
    if (size_of(p->r.values.dtype) > 4 || p->r.store.averages ||
        (on_gpu && call->ctx->device.lacks & SAMESUM_LACKS_ATOMICS_64) ||
        (!is_small && index->rows > index->n))
        return IMPOSSIBLE;
    bool is_crowded =
        on_gpu && index->rows * p->r.extents.outer <= CROWDED_ROWS && index->n > CROWDED_ENTRIES;
    return preferred_if(width_of(&p->r) <= MOST_ELEMENTS && !is_crowded &&
                        !takes_one_launch(call, p) &&
                        (is_small || index->rows <= index->n / ENTRIES_EACH));
}

/* An atomic costs by the sector that it touches, so a GPU's rows do not straddle more than needed.
 * A CPU has a spare row for skipped entries. */
static PlaneArgs carve_planes(Call *call, const Problem *p) {
    const Index *index = p->index;
    bool on_gpu = call->tuning->gpu_shape,
         checks_late = is_plain(index) && index->bounds != BOUNDS_WRAP;
    PlaneArgs args = {checks_late ? by_unchecked_keys(call, p) : by_checked_keys(call, p),
                      .rows = divider(index->rows)};
    ScatterArgs *s = &args.scatter;
    i64 width = width_of(&p->r);
    s->copies = (i32)copies_for(call, p);
    s->chunk = ceil_div(s->n, s->copies);
    s->batches = divider(ceil_div(s->n, BATCH));
    args.binades = (i32)smaller(63 - bits_for(s->n + 1) - (FLT_MANT_DIG - 1), MOST_BINADES);
    args.inverse = 65536 / args.binades + 1;
    args.planes = 2 * FLT_MAX_EXP / args.binades + 3;
    args.pitch = on_gpu && width > 2 ? round_up(width, SECTOR_WORDS) : width;
    args.table_words = (s->rows + !on_gpu) * args.pitch;
    args.plane_words = p->r.extents.outer * s->copies * args.table_words;
    args.window = list_of(scratch_list(call, SAMESUM_I32, 3));
    s->tables = list_of(scratch_list(call, SAMESUM_I64, (args.planes + 1) * args.plane_words));
    return args;
}

/* For launches that take a sample in each work-group, or mostly find nothing to do. */
static i64 few_groups(const Call *call, i64 items, i64 cost) {
    i64 groups = groups_for(call, items, cost), few = (i64)call->tuning->units * GPU_RARE_WAVES;
    return call->tuning->gpu_shape ? smaller(groups, larger(few, groups / 64)) : groups;
}

PlaneArgs fill_exact_planes(Call *call, const Problem *p) {
    PlaneArgs args = carve_planes(call, p);
    const ScatterArgs *s = &args.scatter;
    int dtype = p->r.values.dtype;
    i64 outer = p->r.extents.outer, width = width_of(&p->r);
    for (args.round = 0; args.round < 2; args.round++) {
        LAUNCH_SHARING(call, KERNEL_clear_planes, dtype, args,
                       few_groups(call, args.plane_words, 3), sizeof(u64));
        i64 batches = outer * s->batches.by * width;
        LAUNCH(call, KERNEL_fill_planes, dtype, args,
               !call->tuning->gpu_shape ? groups_for(call, outer * s->copies, s->chunk * width)
               : args.round             ? few_groups(call, batches, BATCH)
                                        : groups_for(call, batches, BATCH));
        if (args.round == 0 && s->bounds != BOUNDS_SKIP)
            raise_bad_index(call, p->index);
    }
    return args;
}

void store_exact_planes(Call *call, const PlaneArgs *args) {
    const ScatterArgs *s = &args->scatter;
    LAUNCH(call, KERNEL_store_planes, s->r.values.dtype, *args,
           groups_for(call, s->r.extents.outer * s->rows * width_of(&s->r), (i64)8 * s->copies));
}

void run_exact_planes(Call *call, Problem *p) {
    PlaneArgs args = fill_exact_planes(call, p);
    store_exact_planes(call, &args);
}

void launch_exact_level(Call *call, SumArgs *args) {
    const Reduction *r = &args->r;
    Coverage coverage = coverage_of(call, r->extents, r->values, r->out);
    if (args->level.number > 0 || args->segments.spread > 1 || coverage == ACROSS_OUTER ||
        (coverage == BY_SPAN && r->extents.inner < SPAN_LEAST))
        coverage = BY_ELEMENT;
    KernelId kernel = args->level.number > 0 ? KERNEL_exact_records
                      : coverage == BY_PACK  ? KERNEL_exact_packed
                      : coverage == BY_SPAN  ? KERNEL_exact_spans
                                             : KERNEL_exact_single;
    Items items = items_of(coverage, r->extents, r->values.dtype);
    args->columns = divider(items.columns);
    LAUNCH(call, kernel, r->values.dtype, *args,
           groups_for_level(call, &args->segments, &args->level, items, r->extents.mid));
}
