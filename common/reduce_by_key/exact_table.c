/* A CPU's exact sum with no sort, in a table of each element's terms. */
#include "common/reduce_by_key/paths.h"

#define NARROW_ELEMENTS 4    /* of a row, up to which the table beats grouping the entries */
#define WIDE_ENTRIES_EACH 32 /* for each wider row, from which a run would not hold them, */
#define WIDE_BYTES (1 << 24) /* if the table is no larger than a cache */
#define FEW_ELEMENTS 256     /* whose table is cheap anyway */
#define SORT_THREADS 4       /* a sort wins where it has so many times the threads */
#define MOST_PASSES 16       /* for the elements that need limbs */

static i64 count_groups(const Reduction *r) {
    return r->extents.outer * r->extents.mid * ceil_div(r->extents.inner, SPAN);
}

Fit fit_exact_table(const Call *call, const Problem *p) {
    const Index *index = p->index;
    i64 width = width_of(&p->r), elements = p->r.extents.outer * width;
    if (index->rows > index->n && index->rows > FEW_ELEMENTS / elements)
        return IMPOSSIBLE;
    i64 row_bytes = CELL_TERMS * width * size_of(accumulator_of(p->r.values.dtype));
    bool is_near = index->rows <= smaller(index->n / WIDE_ENTRIES_EACH, WIDE_BYTES / row_bytes);
    i64 threads = smaller(groups_for(call, index->n, elements), call->tuning->units);
    return preferred_if(call->packs && (width <= NARROW_ELEMENTS || is_near) &&
                        threads <= SORT_THREADS * copies_for(call, p) * count_groups(&p->r));
}

TermArgs fill_exact_table(Call *call, const Problem *p) {
    const Index *index = p->index;
    TermArgs args = {is_plain(index) ? by_unchecked_keys(call, p) : by_checked_keys(call, p),
                     .spans = divider(ceil_div(p->r.extents.inner, SPAN)),
                     .groups = count_groups(&p->r)};
    ScatterArgs *s = &args.scatter;
    i64 span = smaller(p->r.extents.inner, SPAN);
    int dtype = p->r.values.dtype;
    s->copies = (i32)copies_for(call, p);
    s->chunk = ceil_div(s->n, s->copies);
    i64 tables = args.groups * s->copies;
    args.table_words = (s->rows + 1) * CELL_TERMS * span;
    s->tables = list_of(scratch_list(call, accumulator_of(dtype), tables * args.table_words));
    if (p->r.store.averages)
        s->counts = scratch_words(call, tables * (s->rows + 1));
    args.stripes = smaller(groups_for(call, s->rows, 16 * span * s->copies), call->tuning->units);
    args.stripe = ceil_div(s->rows, args.stripes);
    LAUNCH(call, KERNEL_fill_terms, dtype, args, groups_for(call, tables, s->chunk * span));
    if (s->bounds != BOUNDS_SKIP)
        raise_bad_index(call, index);
    return args;
}

void settle_exact_table(Call *call, const TermArgs *args) {
    const Reduction *r = &args->scatter.r;
    LAUNCH(call, KERNEL_settle_terms, r->values.dtype, *args,
           groups_for(call, args->groups * args->stripes,
                      16 * args->stripe * smaller(r->extents.inner, SPAN)));
}

void run_exact_table(Call *call, Problem *p) {
    TermArgs args = fill_exact_table(call, p);
    i64 words = LIMBS_OF(size_of(accumulator_of(p->r.values.dtype))) + 1;
    args.slots = ceil_div(args.stripe, MOST_PASSES) * smaller(p->r.extents.inner, SPAN);
    args.limbs =
        list_of(scratch_list(call, SAMESUM_I64, args.groups * args.stripes * args.slots * words));
    settle_exact_table(call, &args);
}
