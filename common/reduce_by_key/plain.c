/* The unordered sum of narrow rows on a CPU, with no sort. Each thread adds into a table of its
 * own, so that one pass both checks and sums. Where tables would not pay, one thread adds into the
 * output. */
#include "common/primitives/last_axis.h"
#include "common/reduce_by_key/paths.h"

/* A sort wins where it has so many times the threads, and the table lies beyond a core's cache. */
#define SORT_THREADS 4
#define NEAR_BYTES 2097152

static i64 threads_for(const Call *call, const Problem *p) {
    return smaller(groups_for(call, p->index->n, p->r.extents.inner), call->tuning->units);
}

static i64 tables_for(const Call *call, const Problem *p) {
    return smaller(threads_for(call, p), p->index->n / TABLE_TRAFFIC / p->index->rows);
}

Fit fit_plain(const Call *call, const Problem *p) {
    Extents e = p->r.extents;
    i64 tables = tables_for(call, p), size = size_of(p->r.out.dtype);
    bool takes_sums = size >= 4 && (e.inner == 1 || p->r.out.inner == size);
    if (e.outer * e.mid > 1 || e.inner > PLAIN_WIDTH || (tables == 0 && !takes_sums))
        return IMPOSSIBLE;
    return preferred_if(threads_for(call, p) <= SORT_THREADS * larger(tables, 1) ||
                        p->index->rows <= NEAR_BYTES / (e.inner * size));
}

void run_plain(Call *call, Problem *p) {
    i64 tables = tables_for(call, p), width = p->r.extents.inner;
    bool checks_late = tables > 0 && is_plain(p->index);
    ScatterArgs args = checks_late ? by_unchecked_keys(call, p) : by_checked_keys(call, p);
    int dtype = args.r.values.dtype;
    args.copies = (i32)tables;
    args.chunk = ceil_div(args.n, larger(tables, 1));
    if (tables > 0)
        args.tables = list_of(
            scratch_bytes(call, (size_t)(tables * args.rows * width * larger(size_of(dtype), 4))));
    else
        start_from_zero(call, &args.r, args.rows);
    LAUNCH(call, KERNEL_scatter_plainly, dtype, args, larger(tables, 1));
    if (args.bounds != BOUNDS_SKIP)
        raise_bad_index(call, p->index);
    if (tables > 0)
        LAUNCH(call, KERNEL_merge_tables, dtype, args,
               groups_for(call, ceil_div(args.rows, SPAN / width), SPAN * tables));
}
