/* The method for any device, dtype and extent: sort the entries, merge those at one place, and hand
 * the elements to an indexed sum. */
#include "common/matrix/matrix.h"
#include "common/primitives/map.h"
#include "common/segments/sort.h"

/* Positions. A thread has up to 16 items, and each may add a stretch within a cut loop's turns. */
#define SHORT_STRETCH 2048
#define WHOLE_STRETCH ((i64)1 << 31)

/* Stably, by checked places. An absent `order` is that in which the entries are stored. */
static View sort_entries(Call *call, const Places *by, i64 n, View order) {
    Index index = index_of_places(by, n);
    index.bounds = BOUNDS_SKIP;
    index.source_rows = n;
    Located located = locate(call, &index, WANT_KEYS | (order.buffer ? 0 : WANT_ORDER));
    SortBuffers lists = {.keys = located.keys, .payload = located.order};
    if (order.buffer) {
        lists = (SortBuffers){.keys = sortable_list(call, located.keys.dtype, n), .payload = order};
        map(call, &(Map){.kind = MAP_COPY,
                         .out = lists.keys,
                         .a = located.keys,
                         .take = order,
                         .limit = n,
                         .rows = n,
                         .extents = {1, 1, 1}});
    }
    return sort_by_key(call, lists, checked_keys(lists.keys, by->extent), (View){0}, n,
                       by->extent - 1)
        .payload;
}

/* Either axis may lead, so one that is compressed needs no sort. */
static SortedEntries sorted_entries(Call *call, const MatrixSketch *m) {
    View order = {0};
    if (!m->columns.is_compressed)
        order = sort_entries(call, &m->columns, m->n, order);
    if (!m->rows.is_compressed)
        order = sort_entries(call, &m->rows, m->n, order);
    return (SortedEntries){call->ctx->fault, m->rows.numbers, m->columns.numbers,
                           m->values,        list_of(order),  m->n};
}

/* `coordinates` has a list for each axis of the table, and an entry outside that is skipped. */
static void sum_by_coordinates(Call *call, Indexed *sum, const samesum_tensor *coordinates) {
    note_status(call, describe_coordinates(call, &sum->index, "x", coordinates, false));
    set_extents(&sum->index, sum->table.shape);
    sum->index.bounds = BOUNDS_SKIP;
    sum->index.source_rows = sum->index.n;
    sum->indexed_axes = sum->table.rank;
    sum->options.axis = 0;
    sum_into_table(call, sum, NULL);
}

static View merged_elements(Call *call, SortedEntries x, bool is_exact) {
    int dtype = x.values.dtype;
    samesum_tensor elements = scratch_tensor(call, dtype, 1, &x.n), firsts;
    DuplicateArgs args = {x, .elements = list_view(call, &elements),
                          .stretch = call->tuning->cuts_loops ? SHORT_STRETCH : WHOLE_STRETCH};
    if (is_exact) {
        firsts = scratch_tensor(call, SAMESUM_I32, 1, &x.n);
        args.firsts = list_view(call, &firsts);
    }
    LAUNCH(call, KERNEL_merge_duplicates, dtype, args, groups_for(call, x.n, 8));
    if (!is_exact) {
        for (args.resumed = args.stretch; args.resumed < x.n; args.resumed += args.stretch)
            LAUNCH(call, KERNEL_merge_duplicates, dtype, args, 1);
        return args.elements;
    }
    Indexed sum = {.options = {.alpha = 1, .exact = true},
                   .index = {.is_sorted = true},
                   .table = scratch_tensor(call, dtype, 1, &x.n),
                   .entries = elements};
    sum_by_coordinates(call, &sum, &firsts);
    return list_view(call, &sum.table);
}

static View coordinate_list(const Call *call, samesum_tensor coordinates, int which) {
    coordinates.offset += which * byte_stride(&coordinates, 0);
    samesum_tensor list = drop_axis(coordinates, 0);
    return list_view(call, &list);
}

static void sum_elements(Call *call, const MatrixSketch *m, SortedEntries x,
                         const samesum_tensor *out) {
    int dtype = m->values.dtype;
    i64 n = m->n * m->hashes.seeded.nnz.by;
    AddendArgs args = {x, .hashes = m->hashes};
    args.elements = merged_elements(call, args.x, rule_for(m->options, dtype) == EXACT);

    /* With its longer stride first, a dense output is one axis of keys, and is not packed. */
    bool turns = magnitude(byte_stride(out, 0)) < magnitude(byte_stride(out, 1));
    samesum_tensor coordinates = scratch_tensor(
        call, index_dtype_for(larger(out->shape[0], out->shape[1])), 2, (const i64[]){2, n});
    samesum_tensor weights = scratch_tensor(call, accumulator_of(dtype), 1, &n);
    Indexed sum = {.options = *m->options,
                   .table = turns ? transposed(*out) : *out,
                   .entries = scratch_tensor(call, dtype, 1, &n),
                   .weights = &weights};
    args.to_rows = coordinate_list(call, coordinates, turns);
    args.to_buckets = coordinate_list(call, coordinates, !turns);
    args.to_values = list_view(call, &sum.entries);
    args.to_weights = list_view(call, &weights);
    LAUNCH(call, KERNEL_list_addends, dtype, args, groups_for(call, n, 8));
    sum_by_coordinates(call, &sum, &coordinates);
}

void sketch_by_sorting(Call *call, const MatrixSketch *m) {
    SortedEntries x = sorted_entries(call, m);
    samesum_tensor out = m->out;
    for (int part = 0; part < m->parts; part++) {
        sum_elements(call, m, x, &out);
        x.values.at += (u64)size_of(out.dtype);
        out.offset += size_of(out.dtype);
    }
}
