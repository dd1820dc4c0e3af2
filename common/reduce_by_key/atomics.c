#include "common/primitives/scatter.h"

#include "common/primitives/last_axis.h"
#include "common/primitives/map.h"

static i64 width_of(const Sum *sum) {
    return sum->extents.mid * sum->extents.inner;
}

static ScatterArgs args_for(const Call *call, const Sum *sum, View keys, i64 n, i64 rows) {
    return (ScatterArgs){.fault = call->ctx->fault,
                         .out = sum->out,
                         .values = sum->values,
                         .weights = sum->weights,
                         .alpha = sum->scaling.alpha,
                         .keys = keys,
                         .take = sum->take,
                         .n = n,
                         .rows = rows,
                         .outer = sum->extents.outer,
                         .mid = divider(sum->extents.mid),
                         .inner = divider(sum->extents.inner),
                         .store = sum->scaling.store,
                         .bounds = BOUNDS_SKIP};
}

bool suits_atomics(const Call *call, const Sum *sum, i64 n) {
    int size = size_of(sum->values.dtype);
    bool exist = size == 4 || (size == 8 && !(call->ctx->device.lacks & SAMESUM_LACKS_ATOMICS_64));
    return call->tuning->gpu_shape && exist && sum->out.dtype == sum->values.dtype &&
           (call->tuning->atomics || width_of(sum) * size <= ATOMIC_ROW_BYTES ||
            n <= ATOMIC_FEW_ADDENDS / sum->extents.outer / width_of(sum));
}

static void start_from_zero(Call *call, const Sum *sum, ScatterArgs *args) {
    if (!args->store.accumulate)
        zero_rows(call, sum->out, args->rows, sum->extents);
    args->store.accumulate = true;
}

/* Work-groups for each outer row: enough to fill the device, while each table stays worth its
 * zeroing and merging. No more than a thread's loop may take. */
static i64 chunks_for(const Call *call, const ScatterArgs *args, i64 width) {
    const Tuning *tuning = call->tuning;
    i64 to_fill = ceil_div((i64)tuning->units * GPU_RARE_WAVES * 2, args->outer);
    i64 worthwhile = args->n / larger(args->rows * TABLE_TRAFFIC, (i64)tuning->group * BATCH);
    return larger(larger(smaller(to_fill, worthwhile), 1), args->n * width / (tuning->group << 12));
}

static void scatter_through_tables(Call *call, const Sum *sum, ScatterArgs args, i64 table_bytes) {
    args.chunks = divider(chunks_for(call, &args, width_of(sum)));
    args.chunk = round_up(ceil_div(args.n, args.chunks.by), RUN);
    args.copies = 1;
    while (args.copies < 32 && args.copies * args.rows * TABLE_TRAFFIC < args.chunk &&
           2 * table_bytes * args.copies <= smaller(TABLE_COPY_BYTES, call->tuning->local_bytes))
        args.copies *= 2;
    if (args.chunks.by > 1)
        start_from_zero(call, sum, &args);
    LAUNCH_SHARING(call, KERNEL_scatter_local, args.values.dtype, args, args.outer * args.chunks.by,
                   (size_t)(table_bytes * args.copies));
}

static void launch_scatter(Call *call, const Sum *sum, ScatterArgs args) {
    i64 n = args.n, rows = args.rows;
    i64 table_bytes = rows * width_of(sum) * size_of(sum->values.dtype);
    /* A table that is mostly empty only pays where it has to be written anyway. */
    if (table_bytes <= call->tuning->local_bytes && width_of(sum) <= call->tuning->group &&
        (n >= rows || !args.store.accumulate) && larger(n, rows) >= call->tuning->group &&
        args.outer <= INT32_MAX / chunks_for(call, &args, width_of(sum))) {
        scatter_through_tables(call, sum, args, table_bytes);
        return;
    }
    start_from_zero(call, sum, &args);
    args.batches = divider(ceil_div(n, BATCH));
    LAUNCH(call, KERNEL_scatter_global, args.values.dtype, args,
           groups_for(call, args.outer * args.batches.by * width_of(sum), BATCH));
}

void scatter(Call *call, const Sum *sum, View keys, i64 n, i64 rows) {
    if (suits_scattering_lines(call, sum, n, rows))
        scatter_last_axis(call, sum, keys, n, rows);
    else
        launch_scatter(call, sum, args_for(call, sum, keys, n, rows));
}

/* A small table is cheaper to build in scratch than the index is to read twice. */
static bool suits_checking_late(const Sum *sum, const Index *index) {
    i64 index_bytes = index->n * size_of(index->coordinates.dtype);
    i64 most_rows = index_bytes / TABLE_TRAFFIC / size_of(sum->out.dtype) / width_of(sum);
    return is_plain(index) && index->bounds == BOUNDS_ERROR && sum->extents.outer == 1 &&
           index->n >= LATE_CHECK_LEAST && index->rows <= most_rows;
}

/* The sum finds bad entries as it goes, and its table reaches the output only if there are none. */
static void scatter_checking_late(Call *call, const Sum *sum, const Index *index) {
    int dtype = sum->out.dtype;
    Sum aside = *sum;
    aside.out = scratch_rows(call, dtype, index->rows, sum->extents);
    aside.scaling.store.accumulate = false;
    ScatterArgs args = args_for(call, &aside, index->coordinates, index->n, index->rows);
    args.bounds = BOUNDS_ERROR;
    launch_scatter(call, &aside, args);
    raise_bad_index(call, index);

    Map store = {.kind = MAP_PRODUCT,
                 .out = sum->out,
                 .a = aside.out,
                 .rows = index->rows,
                 .extents = sum->extents,
                 .scaling = unscaled(dtype)};
    store.scaling.store.accumulate = sum->scaling.store.accumulate;
    map(call, &store);
}

void check_and_scatter(Call *call, Sum *sum, const Index *index) {
    if (suits_checking_late(sum, index)) {
        scatter_checking_late(call, sum, index);
        return;
    }
    Located located = locate_in_place(call, index);
    sum->take = located.take;
    scatter(call, sum, located.keys, index->n, index->rows);
}

bool suits_one_launch(const Call *call, const Sum *sum, const Index *index) {
    return call->tuning->small && sum->scaling.store.accumulate && is_plain(index) &&
           index->rank == 1 && index->n <= SMALL_ENTRIES &&
           sum->extents.outer * width_of(sum) <= SMALL_WIDTH;
}

void sum_in_one_launch(Call *call, const Sum *sum, const Index *index) {
    ScatterArgs args = args_for(call, sum, index->coordinates, index->n, index->rows);
    args.bounds = index->bounds;
    args.names = fault_names(call, index->name);
    LAUNCH_SHARING(call, KERNEL_sum_one_launch, args.values.dtype, args,
                   ceil_div(args.n, SMALL_OWNED), SMALL_LOCAL_BYTES);
    call->checks_data |= index->bounds != BOUNDS_SKIP;
}
