/* One CPU thread reads the entries in input order, with no sort, and each row of the output keeps
 * its unfinished tree. That suits outputs which fit a cache, and have several addends in each row.
 */
#include "common/reduce_by_key/paths.h"

#define MOST_THREADS 2         /* beyond these a sort wins, since they share its work */
#define INDEX_BYTES 40         /* of scratch that the trees may take for each entry */
#define NEAR_BYTES 524288      /* of cells or waiting rows, which stay in a core's own cache */
#define CACHED_BYTES (1 << 22) /* of longer rows, which are as quickly gathered */
#define FAR_BYTES 4194304      /* of scalars' cells, which stay in the shared one */

/* Kernels add narrow integers as words. */
static i64 column_bytes(const Problem *p) {
    return (p->index->rows + 1) * larger(size_of(p->r.values.dtype), 4);
}

/* Completing a cell is a branch that cannot be predicted, so few scalars get large ones. */
static int cell_bits(const Problem *p) {
    bool large = p->r.extents.inner == 1 && p->index->rows <= p->index->n / RUN &&
                 column_bytes(p) * RUN <= NEAR_BYTES;
    return large ? RUN_BITS : OCTET_BITS;
}

/* The cells, and the levels as if each row were to get every addend. */
static i64 trees_bytes(const Problem *p) {
    int bits = cell_bits(p);
    return column_bytes(p) *
           (((i64)1 << bits) + p->r.extents.inner * bits_for((p->index->n >> bits) + 1));
}

Fit fit_trees(const Call *call, const Problem *p) {
    Extents e = p->r.extents;
    if (e.outer * e.mid > 1 || e.inner > SPAN || p->index->rows > p->index->n ||
        p->r.store.averages)
        return IMPOSSIBLE;
    i64 waiting = column_bytes(p) * e.inner * OCTET;
    i64 streamed = p->index->source_rows * e.inner * size_of(p->r.values.dtype);
    bool plan_wins = has_segments(p->index) && streamed <= FAR_BYTES;
    bool is_faster = e.inner == 1 ? waiting <= FAR_BYTES && !plan_wins
                                  : waiting <= NEAR_BYTES && streamed > CACHED_BYTES;
    return preferred_if(is_faster && call->packs && call->tuning->units <= MOST_THREADS &&
                        trees_bytes(p) <= p->index->n * INDEX_BYTES);
}

void run_trees(Call *call, Problem *p) {
    ScatterArgs args = is_plain(p->index) ? by_unchecked_keys(call, p) : by_checked_keys(call, p);
    args.tables = list_of(scratch_bytes(call, (size_t)trees_bytes(p)));
    args.cell_bits = cell_bits(p);
    if (args.cell_bits == RUN_BITS)
        args.counts = list_of(scratch_list(call, SAMESUM_I32, args.rows + 1));
    LAUNCH(call, KERNEL_sum_trees, p->r.values.dtype, args, 1);
    if (args.bounds != BOUNDS_SKIP)
        raise_bad_index(call, p->index);
}
