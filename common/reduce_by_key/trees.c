/* A few CPU threads read the entries in input order, with no sort, and each row of the output keeps
 * its unfinished tree. That suits outputs which fit a cache, and have several addends in each row.
 */
#include "common/reduce_by_key/paths.h"

#define MOST_THREADS 4    /* beyond these a sort wins, since they share its work */
#define INDEX_BYTES 40    /* of scratch that the trees may take for each entry */
#define NEAR_BYTES 524288 /* of cells, which stay in a core's own cache */
#define FAR_BYTES 4194304 /* of narrow rows' cells, which stay in the shared one */

/* Kernels add narrow integers as words. */
static i64 table_bytes(const Problem *p) {
    return p->index->rows * p->r.extents.inner * larger(size_of(p->r.values.dtype), 4);
}

/* Completing a cell is a branch that cannot be predicted, so single columns get large ones. */
static int cell_bits(const Problem *p) {
    bool large = p->r.extents.inner == 1 && p->index->rows <= p->index->n / RUN &&
                 table_bytes(p) * RUN <= NEAR_BYTES;
    return large ? RUN_BITS : bits_for(OCTET);
}

/* As if each row were to get every addend. */
static i64 trees_bytes(const Problem *p) {
    int bits = cell_bits(p);
    return table_bytes(p) * (((i64)1 << bits) + bits_for((p->index->n >> bits) + 1));
}

Fit fit_trees(const Call *call, const Problem *p) {
    Extents e = p->r.extents;
    if (e.outer * e.mid > 1 || e.inner > SPAN || p->index->rows > p->index->n)
        return IMPOSSIBLE;
    return preferred_if(call->packs && call->tuning->units <= MOST_THREADS &&
                        table_bytes(p) * OCTET <= (e.inner < SPAN_LEAST ? FAR_BYTES : NEAR_BYTES) &&
                        trees_bytes(p) <= p->index->n * INDEX_BYTES);
}

void run_trees(Call *call, Problem *p) {
    ScatterArgs args = by_checked_keys(call, p);
    args.tables = list_of(scratch_bytes(call, (size_t)trees_bytes(p)));
    args.cell_bits = cell_bits(p);
    LAUNCH(
        call, KERNEL_sum_trees, p->r.values.dtype, args,
        smaller(groups_for(call, args.n, args.inner.by), smaller(call->tuning->units, args.rows)));
}
