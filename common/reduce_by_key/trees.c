#include "common/primitives/stream_sum.h"

/* Kernels add narrow integers as words. */
static int tree_dtype(const Sum *sum) {
    return size_of(sum->values.dtype) == 8 ? SAMESUM_I64 : SAMESUM_I32;
}

static i64 table_bytes(const Sum *sum, i64 rows) {
    return rows * sum->extents.inner * size_of(tree_dtype(sum));
}

/* Completing a cell is a branch that cannot be predicted, so single columns get large ones. */
static int cell_bits(const Sum *sum, i64 n, i64 rows) {
    bool large = sum->extents.inner == 1 && rows <= n / RUN &&
                 table_bytes(sum, rows) * RUN <= STREAM_NEAR_BYTES;
    return large ? RUN_BITS : bits_for(OCTET);
}

/* Accumulators for each element of the output, were it to get every addend. */
static i64 tree_size(i64 n, int bits) {
    return ((i64)1 << bits) + bits_for((n >> bits) + 1);
}

bool suits_streaming(const Call *call, const Sum *sum, i64 n, i64 rows) {
    Extents e = sum->extents;
    if (call->tuning->gpu_shape || !call->packs || call->tuning->units > STREAM_THREADS ||
        e.outer * e.mid > 1 || e.inner > SPAN || rows > n)
        return false;
    i64 bytes = table_bytes(sum, rows);
    return bytes * OCTET <= (e.inner < SPAN_LEAST ? STREAM_FAR_BYTES : STREAM_NEAR_BYTES) &&
           bytes * tree_size(n, cell_bits(sum, n, rows)) <= n * STREAM_INDEX_BYTES;
}

void stream_sum(Call *call, const Sum *sum, View keys, i64 n, i64 rows) {
    i64 width = sum->extents.inner;
    int bits = cell_bits(sum, n, rows);
    StreamArgs args = {.fault = call->ctx->fault,
                       .out = sum->out,
                       .values = sum->values,
                       .weights = sum->weights,
                       .alpha = sum->scaling.alpha,
                       .keys = keys,
                       .take = sum->take,
                       .trees =
                           scratch_list(call, tree_dtype(sum), rows * width * tree_size(n, bits)),
                       .n = n,
                       .rows = rows,
                       .inner = width,
                       .cell_bits = bits,
                       .store = sum->scaling.store};
    LAUNCH(call, KERNEL_sum_trees, sum->values.dtype, args,
           smaller(groups_for(call, n, width), smaller(call->tuning->units, rows)));
}
