#include "common/primitives/last_axis.h"

#include "common/primitives/map.h"

/* A code has 29 bits for its key. */
#define MOST_LINE_ROWS ((i64)1 << 29)

static bool has_lines(const Sum *sum) {
    return sum->extents.mid * sum->extents.inner == 1 && sum->extents.outer >= LINES_LEAST &&
           sum->values.row == size_of(sum->values.dtype) && sum->out.row == size_of(sum->out.dtype);
}

static bool suits_codes(const Call *call, const Sum *sum, i64 n, i64 rows) {
    return call->tuning->gpu_shape && has_lines(sum) && sum->out.dtype == sum->values.dtype &&
           !sum->take.buffer && n >= call->tuning->group && rows <= MOST_LINE_ROWS;
}

static i64 table_bytes(const Sum *sum, i64 rows) {
    return rows * larger(size_of(sum->values.dtype), 4);
}

/* Entries of a work-group that has a local table: few enough to fill the device, as long as the
 * table stays worth its traffic. */
static i64 chunk_for_table(const Call *call, const Sum *sum, i64 n, i64 rows) {
    i64 to_fill = larger((i64)call->tuning->units * LINE_WAVES / sum->extents.outer, 1);
    return larger(ceil_div(n, to_fill), rows * TABLE_TRAFFIC);
}

/* Packs the entries, and cuts them into chunks. The caller says which operand is the table. */
static LastAxisArgs prepare_lines(Call *call, const Sum *sum, View keys, i64 n, i64 rows,
                                  i64 chunk) {
    i64 step = (i64)call->tuning->group * DEEP_BATCH;
    chunk = round_up(smaller(chunk, step * LINE_MOST_TURNS), step);
    LastAxisArgs args = {.fault = call->ctx->fault,
                         .weights = sum->weights,
                         .alpha = sum->scaling.alpha,
                         .keys = keys,
                         .codes = scratch_list(call, SAMESUM_I32, n),
                         .n = n,
                         .rows = rows,
                         .outer = divider(sum->extents.outer),
                         .chunks = divider(ceil_div(n, chunk)),
                         .chunk = chunk,
                         .store = sum->scaling.store};
    LAUNCH(call, KERNEL_encode_entries, sum->values.dtype, args, groups_for(call, n, 1));
    return args;
}

static void launch_lines(Call *call, KernelId kernel, const LastAxisArgs *args, i64 local_bytes) {
    LAUNCH_SHARING(call, kernel, args->table.dtype, *args, args->outer.by * args->chunks.by,
                   (size_t)local_bytes);
}

bool suits_gathering_lines(const Call *call, const Sum *sum, i64 n, i64 rows) {
    return suits_codes(call, sum, n, rows) && !sum->scaling.store.accumulate;
}

void gather_last_axis(Call *call, const Sum *sum, View keys, i64 n, i64 rows) {
    bool cached = n >= rows && table_bytes(sum, rows) <= call->tuning->local_bytes;
    i64 chunk = cached ? chunk_for_table(call, sum, n, rows) : LINE_CHUNK;
    LastAxisArgs args = prepare_lines(call, sum, keys, n, rows, chunk);
    args.table = sum->values;
    args.entries = sum->out;
    launch_lines(call, cached ? KERNEL_gather_last_axis_cached : KERNEL_gather_last_axis, &args,
                 cached ? table_bytes(sum, rows) : 0);
}

/* In a small table the threads would collide. One that is mostly empty only pays where it has
 * to be written anyway. */
bool suits_scattering_lines(const Call *call, const Sum *sum, i64 n, i64 rows) {
    return suits_codes(call, sum, n, rows) && rows >= call->tuning->group &&
           table_bytes(sum, rows) <= call->tuning->local_bytes &&
           (n >= rows || !sum->scaling.store.accumulate);
}

void scatter_last_axis(Call *call, const Sum *sum, View keys, i64 n, i64 rows) {
    LastAxisArgs args =
        prepare_lines(call, sum, keys, n, rows, chunk_for_table(call, sum, n, rows));
    args.table = sum->out;
    args.entries = sum->values;
    if (args.chunk < n && !args.store.accumulate) {
        zero_rows(call, sum->out, rows, sum->extents);
        args.store.accumulate = true;
    }
    launch_lines(call, KERNEL_scatter_last_axis, &args, table_bytes(sum, rows));
}

/* The outer rows of a slab: whole sectors, within the scratch that an indexed call may take. */
static i64 slab_width(const Call *call, const Sum *sum, const Segments *groups, i64 length) {
    i64 size = size_of(sum->values.dtype), sector = SLAB_LEAST_BYTES / size;
    i64 accumulator = size_of(accumulator_of(sum->values.dtype));
    i64 each = length * size + groups->rows * size_of(sum->out.dtype) +
               (groups->n / RUN + smaller(groups->rows, groups->n / RUN)) * accumulator;
    i64 allowed = groups->n * (sum->extents.outer * size / SLAB_SHARE + SLAB_INDEX_BYTES);
    if (!call->tuning->gpu_shape) {
        i64 cached = smaller(CPU_SLAB_BYTES / each, BLOCK_WIDTH);
        allowed = smaller(allowed, larger(cached, CACHE_LINE / size) * each);
    }
    return smaller(allowed / each, sum->extents.outer) / sector * sector;
}

/* A slab copies every element of the values and of the output, so neither may outnumber the
 * addends. */
bool suits_slabs(const Call *call, const Sum *sum, const Segments *groups, i64 length) {
    i64 least = call->tuning->gpu_shape ? SLAB_LEAST_ENTRIES : CPU_SLAB_ENTRIES;
    return has_lines(sum) && groups->n >= larger(larger(groups->rows, length), least) &&
           slab_width(call, sum, groups, length) > 0;
}

/* The outer rows from `first` on, as columns. */
static View as_columns(View lines, i64 first) {
    lines.at += (u64)(first * lines.outer);
    lines.inner = lines.outer;
    lines.outer = lines.mid = 0;
    return lines;
}

static View transposed(View matrix) {
    View turned = matrix;
    turned.row = matrix.inner;
    turned.inner = matrix.row;
    return turned;
}

static void copy_matrix(Call *call, View to, View from, i64 rows, i64 width) {
    map(call,
        &(Map){.kind = MAP_COPY, .out = to, .a = from, .rows = rows, .extents = {1, 1, width}});
}

static void sum_slab(Call *call, const Sum *sum, const Segments *groups, i64 length, i64 first,
                     i64 width) {
    int dtype = sum->values.dtype;
    View out = as_columns(sum->out, first);
    Sum wide = *sum;
    wide.extents = (Extents){1, 1, width};
    wide.values = scratch_rows(call, dtype, length, wide.extents);
    wide.out = scratch_rows(call, out.dtype, groups->rows, wide.extents);
    Map turn = {.kind = MAP_COPY,
                .out = wide.values,
                .a = as_columns(sum->values, first),
                .rows = length,
                .extents = wide.extents};
    /* Where the slab can hold the addends unrounded, the weights are read in order. */
    if (sum->weights.buffer && !sum->take.buffer && accumulator_of(dtype) == dtype) {
        turn.kind = MAP_PRODUCT;
        turn.b = sum->weights;
        turn.scaling = unscaled(dtype);
        wide.weights = (View){0};
    }
    map(call, &turn);
    if (sum->scaling.store.accumulate)
        copy_matrix(call, wide.out, out, groups->rows, width);
    sum_groups(call, &wide, groups, NULL);
    copy_matrix(call, transposed(out), transposed(wide.out), width, groups->rows);
}

/* The slabs take turns in one stretch of scratch. */
void sum_in_slabs(Call *call, const Sum *sum, const Segments *groups, i64 length) {
    i64 width = slab_width(call, sum, groups, length), outer = sum->extents.outer;
    size_t start = call->scratch_used, end = start;
    for (i64 first = 0; first < outer; first += width) {
        call->scratch_used = start;
        sum_slab(call, sum, groups, length, first, smaller(width, outer - first));
        end = call->scratch_used > end ? call->scratch_used : end;
    }
    call->scratch_used = end;
}
