#include "common/primitives/last_axis.h"

#include "common/primitives/map.h"

#define LEAST_OUTER 4            /* outer rows from which the last axis has ways of its own */
#define MOST_ROWS ((i64)1 << 29) /* a code has 29 bits for its key */
#define WAVES 15
#define PLAIN_CHUNK 8192 /* entries of a work-group that has no local table */
#define MOST_TURNS 1024

bool is_along_last_axis(const Reduction *r) {
    return r->extents.mid * r->extents.inner == 1 && r->extents.outer >= LEAST_OUTER &&
           r->values.row == size_of(r->values.dtype) && r->out.row == size_of(r->out.dtype);
}

static i64 each_of(const Index *index) {
    return index->hashing ? index->hashing->sketch->nnz : 1;
}

bool suits_codes(const Call *call, const Reduction *r, const Index *index) {
    return call->tuning->gpu_shape && is_along_last_axis(r) && r->out.dtype == r->values.dtype &&
           !index->source.buffer && each_of(index) <= RUN && index->n >= call->tuning->group &&
           index->rows <= MOST_ROWS;
}

static i64 table_bytes(const Reduction *r, const Index *index) {
    return index->rows * larger(size_of(r->values.dtype), 4);
}

bool row_fits_locally(const Call *call, const Reduction *r, const Index *index) {
    return table_bytes(r, index) <= call->tuning->local_bytes;
}

/* Checks and packs the entries, and cuts them into chunks. With a local table those are few enough
 * to fill the device, as long as the table stays worth its traffic. */
static LastAxisArgs encode(Call *call, const Reduction *r, const Index *index, bool has_table,
                           i64 each) {
    i64 n = index->n / each, step = (i64)call->tuning->group * DEEP_BATCH;
    i64 to_fill = larger((i64)call->tuning->units * WAVES / r->extents.outer, 1);
    i64 chunk = has_table ? larger(ceil_div(n, to_fill), index->rows * TABLE_TRAFFIC) : PLAIN_CHUNK;
    chunk = round_up(smaller(chunk, step * MOST_TURNS), step);
    View keys =
        (index->hashing ? locate(call, index, WANT_KEYS) : locate_in_place(call, index)).keys;
    LastAxisArgs args = {.fault = call->ctx->fault,
                         .keys = keys,
                         .codes = list_of(scratch_list(call, SAMESUM_I32, index->n)),
                         .r = *r,
                         .n = n,
                         .rows = index->rows,
                         .outer = divider(r->extents.outer),
                         .chunks = divider(ceil_div(n, chunk)),
                         .chunk = chunk,
                         .each = (i32)each,
                         .is_cached = has_table};
    LAUNCH(call, KERNEL_encode_entries, r->values.dtype, args, groups_for(call, index->n, 1));
    return args;
}

void gather_last_axis(Call *call, const Reduction *r, const Index *index) {
    bool cached = index->n >= index->rows && row_fits_locally(call, r, index);
    LastAxisArgs args = encode(call, r, index, cached, each_of(index));
    LAUNCH_SHARING(call,
                   args.each > 1 ? KERNEL_sum_last_axis
                   : cached      ? KERNEL_gather_last_axis_cached
                                 : KERNEL_gather_last_axis,
                   r->values.dtype, args, args.outer.by * args.chunks.by,
                   cached ? (size_t)table_bytes(r, index) : 0);
}

void scatter_last_axis(Call *call, const Reduction *r, const Index *index) {
    LastAxisArgs args = encode(call, r, index, true, 1);
    if (args.chunks.by > 1)
        start_from_zero(call, &args.r, index->rows);
    LAUNCH_SHARING(call, KERNEL_scatter_last_axis, r->values.dtype, args,
                   args.outer.by * args.chunks.by, (size_t)table_bytes(r, index));
}
