/* The unordered sum of narrow rows on a CPU, with no sort. Each thread adds into a table of its
 * own, so that one pass both checks and sums. Where tables would not pay, one thread adds into the
 * output. */
#include "common/primitives/last_axis.h"
#include "common/reduce_by_key/paths.h"

#define ALONE_MOST_THREADS 4     /* beyond these a sort wins against one thread */
#define ALONE_MOST_ENTRIES 65536 /* unless it is too short to share */

static i64 tables_for(const Call *call, const Problem *p) {
    i64 n = p->index->n,
        threads = smaller(groups_for(call, n, p->r.extents.inner), call->tuning->units);
    return smaller(threads, n / TABLE_TRAFFIC / p->index->rows);
}

Fit fit_plain(const Call *call, const Problem *p) {
    Extents e = p->r.extents;
    int dtype = p->r.out.dtype, size = size_of(dtype);
    if (e.outer * e.mid > 1 || e.inner > PLAIN_WIDTH)
        return IMPOSSIBLE;
    if (tables_for(call, p) > 0)
        return PREFERRED;
    if (size < 4 || (e.inner > 1 && p->r.out.inner != size))
        return IMPOSSIBLE;
    return preferred_if(call->tuning->units <= ALONE_MOST_THREADS ||
                        p->index->n <= ALONE_MOST_ENTRIES);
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
