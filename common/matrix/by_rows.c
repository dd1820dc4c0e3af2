/* A CPU's method: each thread sketches whole rows of the matrix, in tables that stay in its caches.
 * A matrix that is not compressed by rows is first made so. */
#include "common/matrix/matrix.h"
#include "common/primitives/map.h"

#define MOST_BUCKETS (1 << 27) /* so that a u32 counts the places in a row's octets */
#define ENTRY_COST 8           /* of an entry, in elements of a plain loop */

bool suits_rows(const Call *call, const MatrixSketch *m) {
    return !call->tuning->gpu_shape && call->tuning->forced.small &&
           size_of(m->values.dtype) >= 4 && m->rows.extent < INT32_MAX &&
           m->columns.extent <= INT32_MAX && m->hashes.seeded.out_dim <= MOST_BUCKETS;
}

/* Each tile has a count for every row, so there are no more tiles than entries for each row. */
static void compress_rows(Call *call, const MatrixSketch *m, RowSketchArgs *to) {
    i64 n = m->n, height = m->rows.extent, size = size_of(m->values.dtype);
    i64 threads = smaller(groups_for(call, n, 2), call->tuning->units);
    i64 tile = ceil_div(n, larger(smaller(threads, n / height), 1)), tiles = ceil_div(n, tile);
    View records = scratch_list(call, m->values.dtype, (m->parts + 1) * n);
    CompressArgs args = {.fault = call->ctx->fault,
                         .rows = m->rows.numbers,
                         .columns = m->columns.numbers,
                         .values = m->values,
                         .records = list_of(records),
                         .n = n,
                         .height = height,
                         .parts = m->parts,
                         .offset_count = m->columns.is_compressed ? m->columns.extent + 1 : 0,
                         .tile = tile,
                         .tiles = tiles};
    args.counts = scratch_words(call, tiles * height);
    args.offsets = scratch_words(call, height + 1);
    LAUNCH(call, KERNEL_count_rows, UNTYPED, args, tiles);
    LAUNCH(call, KERNEL_scan_rows, UNTYPED, args, 1);
    LAUNCH(call, KERNEL_place_in_rows, UNTYPED, args, tiles);
    records.row = (m->parts + 1) * size;
    to->offsets = view_of_list(args.offsets, SAMESUM_I32);
    to->values = to->columns = records;
    to->columns.at += (u64)(m->parts * size);
    to->columns.dtype = copy_dtype(records.dtype);
}

void sketch_by_rows(Call *call, const MatrixSketch *m, const samesum_tensor *whole) {
    int dtype = m->values.dtype;
    i64 height = m->rows.extent, buckets = m->out.shape[1];
    i64 row_cost = m->n * m->hashes.seeded.nnz.by * ENTRY_COST / height + buckets / 2;
    i64 threads = call->tuning->units > 1 ? groups_for(call, height, row_cost) : 1;
    RowSketchArgs args = {.fault = call->ctx->fault,
                          .out = list_view(call, &m->out),
                          .offsets = m->rows.numbers,
                          .columns = m->columns.numbers,
                          .values = m->values,
                          .hashes = m->hashes,
                          .store = store_for(call, m->options, dtype),
                          .height = height,
                          .width = m->columns.extent,
                          .column_bits = (i32)larger(bits_for(m->columns.extent), 1),
                          .is_exact = m->options->exact,
                          .parts = m->parts};
    if (!m->rows.is_compressed)
        compress_rows(call, m, &args);
    i64 octets = OCTETS_BEFORE(threads, m->n, buckets, smaller);
    args.ordered_columns = scratch_words(call, m->n);
    args.ordered_values = list_of(scratch_list(call, dtype, m->n));
    args.words = list_of(scratch_list(call, SAMESUM_I64, 3 * m->n + 2 * threads * SPARE_MARKS));
    args.places = scratch_words(call, threads * (buckets + 1));
    args.octets = list_of(scratch_list(call, dtype, octets * OCTET));
    args.owners = scratch_words(call, octets);
    args.sums = list_of(scratch_list(call, dtype, octets));
    args.rest_columns = scratch_words(call, octets);
    args.rest_values = list_of(scratch_list(call, dtype, octets));
    /* Rows that are zeroed just before their sums are still in a cache for them. */
    args.clears = !m->options->accumulate && args.out.inner == size_of(whole->dtype) &&
                  args.out.row == buckets * args.out.inner;
    if (!args.clears)
        store_nothing(call, whole, m->options);
    LAUNCH(call, KERNEL_sketch_rows, dtype, args, threads);
}
