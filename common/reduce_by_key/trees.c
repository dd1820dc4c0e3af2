/* One CPU thread reads the entries in input order, with no sort, and each row of the output keeps
 * its unfinished tree. That suits outputs which fit a cache, and have several addends in each row.
 * A few columns are summed one by one, and each may then have a thread. */
#include "common/reduce_by_key/paths.h"

#define MOST_THREADS 2         /* for each that it can use; beyond these a sort wins, */
#define FEW_ENTRIES 131072     /* unless its launches take longer than so few entries */
#define INDEX_BYTES 40         /* of scratch that the trees may take for each entry */
#define NEAR_BYTES 524288      /* of cells or waiting rows, which stay in a core's own cache */
#define CACHED_BYTES (1 << 22) /* of longer rows, which are as quickly gathered */
#define FAR_BYTES (1 << 25)    /* of scalars' cells, most of which stay in the shared one */
#define NEAR_COLUMNS 2         /* side by side, up to which a pass for each is quickest, */
#define FAR_COLUMNS 8          /* and of those that lie apart */

static i64 count_columns(const Problem *p) {
    return p->r.extents.outer * width_of(&p->r);
}

static bool is_by_column(const Problem *p) {
    bool are_apart = p->r.values.row == size_of(p->r.values.dtype);
    return count_columns(p) <= (are_apart ? FAR_COLUMNS : NEAR_COLUMNS);
}

static i64 threads_for(const Call *call, const Problem *p) {
    i64 worthwhile = groups_for(call, count_columns(p), p->index->n);
    return is_by_column(p) ? smaller(worthwhile, call->tuning->units) : 1;
}

/* Kernels add narrow integers as words. */
static i64 column_bytes(const Problem *p) {
    return (p->index->rows + 1) * larger(size_of(p->r.values.dtype), 4);
}

/* Completing a cell is a branch that cannot be predicted, so few scalars get large ones. */
static int cell_bits(const Problem *p) {
    bool large = is_by_column(p) && p->index->rows <= p->index->n / RUN &&
                 column_bytes(p) * RUN <= NEAR_BYTES;
    return large ? RUN_BITS : OCTET_BITS;
}

/* One thread's cells, and its levels as if each row were to get every addend. */
static i64 trees_bytes(const Problem *p) {
    int bits = cell_bits(p);
    i64 levels = (is_by_column(p) ? 1 : p->r.extents.inner) * bits_for((p->index->n >> bits) + 1);
    return round_up(column_bytes(p) * (((i64)1 << bits) + levels), CACHE_LINE);
}

Fit fit_trees(const Call *call, const Problem *p) {
    Extents e = p->r.extents;
    bool by_column = is_by_column(p);
    if ((!by_column && (e.outer * e.mid > 1 || e.inner > SPAN)) || p->index->rows > p->index->n)
        return IMPOSSIBLE;
    i64 threads = threads_for(call, p), waiting = column_bytes(p) * OCTET;
    i64 streamed = p->index->source_rows * e.inner * size_of(p->r.values.dtype);
    bool gathers_win = streamed <= CACHED_BYTES && (has_segments(p->index) || e.inner > 1);
    bool sort_wins = call->tuning->units > MOST_THREADS * threads && p->index->n > FEW_ENTRIES;
    bool is_near = by_column ? waiting <= FAR_BYTES : waiting * e.inner <= NEAR_BYTES;
    return preferred_if(is_near && !gathers_win && (by_column || !is_transposed(&p->r)) &&
                        call->packs && !sort_wins &&
                        trees_bytes(p) * threads <= p->index->n * INDEX_BYTES);
}

void run_trees(Call *call, Problem *p) {
    ScatterArgs args = is_plain(p->index) ? by_unchecked_keys(call, p) : by_checked_keys(call, p);
    i64 threads = threads_for(call, p);
    args.chunk = trees_bytes(p);
    args.tables = list_of(scratch_bytes(call, (size_t)(threads * args.chunk)));
    args.cell_bits = cell_bits(p);
    args.is_by_column = is_by_column(p);
    if (args.cell_bits == RUN_BITS)
        args.counts = list_of(scratch_list(call, SAMESUM_I32, threads * (args.rows + 1)));
    LAUNCH(call, KERNEL_sum_trees, p->r.values.dtype, args, threads);
    if (args.bounds != BOUNDS_SKIP)
        raise_bad_index(call, p->index);
}
