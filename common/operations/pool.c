/* pool: the offsets and ids are checked and listed, and an ordinary sum takes the bags as segments.
 */
#include "samesum/tables.h"

#include "common/operations/sums.h"
#include "common/primitives/map.h"

typedef struct {
    Indexed x; /* its table is the output, and its entries are the rows of the tables */
    const samesum_bags *bags;
    const samesum_tensor *index, *source;
} Pooling;

static View list_or_scratch(Call *call, const samesum_tensor *given, i64 n, i64 rows) {
    return given ? list_view(call, given) : scratch_list(call, index_dtype_for(rows), n);
}

static BagArgs list_bags(Call *call, const Pooling *p) {
    const samesum_bags *bags = p->bags;
    i64 n = p->x.index.n, count = p->x.index.rows;
    View starts = scratch_list(call, SAMESUM_I64, bags->tables + 1);
    post(call, starts, bags->starts, (size_t)(bags->tables + 1) * sizeof(i64));
    BagArgs args = {.bags = {call->ctx->fault, list_view(call, bags->offsets), .n = n,
                             .rows = count, .uncovered = FAULT_UNMATCHED,
                             .names = fault_names(call, "offsets")},
                    .ids = list_view(call, bags->ids),
                    .starts = list_of(starts),
                    .batch = divider(p->x.table.shape[0]),
                    .tables = bags->tables,
                    .ids_name = fault_names(call, "ids").argument};
    args.index = list_or_scratch(call, p->index, n, p->x.index.source_rows);
    args.source = list_or_scratch(call, p->source, n, count);
    i64 steps = ceil_div(n, OFFSET_STEP_OF(call->tuning->gpu_shape));
    i64 cost = OFFSET_STEP_OF(call->tuning->gpu_shape);
    LAUNCH(call, KERNEL_check_bags, UNTYPED, args,
           groups_for(call, larger(steps, ceil_div(count + 1, cost)), cost));
    LAUNCH(call, KERNEL_raise_bad_bag, UNTYPED, args, 1);
    call->checks_data = true;
    LAUNCH(call, KERNEL_list_bags, UNTYPED, args, groups_for(call, steps, cost));
    return args;
}

static void pool(Call *call, const Pooling *p) {
    const Indexed *x = &p->x;
    BagArgs listed = list_bags(call, p);
    if (has_no_addends(x)) {
        copy_tensor(call, &x->table, NULL);
        return;
    }
    Segments segments = segments_of_groups(call, listed.source, x->index.n, x->index.rows);
    Arrangement arranged;
    arrange(call, x, INTO_TABLE, &arranged);
    Reduction sum = reduction_of(call, x, &arranged);
    sum.take = listed.index;
    sum.store.averages = p->bags->averages;
    reduce_segments(call, &sum, &segments, NULL, rule_for(&x->options, sum.values.dtype));
    finish_arrangement(call, &arranged);
}

static samesum_status check_list(const char *name, const samesum_tensor *t, i64 length,
                                 i64 highest) {
    REQUIRE(is_index_dtype(t->dtype), SAMESUM_BAD_DTYPE, "%s is %s, not i32 or i64", name,
            samesum_dtype_name(t->dtype));
    REQUIRE(t->dtype == SAMESUM_I64 || highest <= INT32_MAX, SAMESUM_BAD_DTYPE,
            "%s is i32, which does not hold %" PRId64, name, highest);
    samesum_tensor expected = samesum_view(NULL, SAMESUM_U8, 1, &length);
    return check_same_shape(name, t, &expected);
}

static samesum_status check_tables(Call *call, const samesum_tensor *table,
                                   const samesum_bags *bags) {
    TRY(check_input(call, "table", table));
    REQUIRE(is_float(table->dtype), SAMESUM_BAD_DTYPE, "table is %s, not f16, bf16, f32 or f64",
            samesum_dtype_name(table->dtype));
    REQUIRE(table->rank >= 1 && table->rank < SAMESUM_MAX_RANK, SAMESUM_BAD_ARGUMENT,
            "table has rank %d, outside 1..%d", table->rank, SAMESUM_MAX_RANK - 1);
    REQUIRE(bags && bags->starts && bags->tables >= 1, SAMESUM_BAD_ARGUMENT, "there are no tables");
    TRY(check_index_count("starts", bags->tables));
    for (i64 t = 0; t < bags->tables; t++)
        REQUIRE(bags->starts[t] <= bags->starts[t + 1], SAMESUM_BAD_ARGUMENT,
                "table %" PRId64 " starts at row %" PRId64 ", but ends at %" PRId64, t,
                bags->starts[t], bags->starts[t + 1]);
    REQUIRE(bags->starts[0] == 0 && bags->starts[bags->tables] == table->shape[0],
            SAMESUM_BAD_ARGUMENT,
            "the tables run from row %" PRId64 " to %" PRId64 ", but table has shape %s",
            bags->starts[0], bags->starts[bags->tables], shape_text(table).text);
    return SAMESUM_OK;
}

static samesum_status check_bags(Call *call, Pooling *p, const samesum_tensor *out,
                                 const samesum_tensor *table) {
    const samesum_bags *bags = p->bags;
    Index *index = &p->x.index;
    TRY(check_input(call, "ids", bags->ids));
    TRY(check_input(call, "offsets", bags->offsets));
    index->n = element_count(bags->ids);
    index->source_rows = table->shape[0];
    TRY(check_index_count("ids", index->n));
    TRY(check_list("ids", bags->ids, index->n, 0));
    i64 offsets = element_count(bags->offsets);
    TRY(check_index_count("offsets", offsets));
    TRY(check_list("offsets", bags->offsets, offsets, 0));
    index->rows = offsets - 1;
    REQUIRE(offsets >= 1 && index->rows % bags->tables == 0, SAMESUM_BAD_ARGUMENT,
            "offsets has %" PRId64 " entries, but %" PRId64 " tables need %" PRId64 " * batch + 1",
            offsets, bags->tables, bags->tables);
    samesum_tensor shape = replace_axes(*table, 0, 1, bags->tables, 0);
    shape = replace_axes(shape, 0, 0, index->rows / bags->tables, 0);
    TRY(check_same_shape("out", out, &shape));
    if (p->index)
        TRY(check_list("index", p->index, index->n, index->source_rows));
    return p->source ? check_list("source", p->source, index->n, index->rows) : SAMESUM_OK;
}

static samesum_status check_positions(Call *call, const char *name, const samesum_tensor *t) {
    if (!t)
        return SAMESUM_OK;
    TRY(check_output(call, name, t));
    call->outputs[call->output_count - 1].blank = BLANK_POSITIONS;
    return SAMESUM_OK;
}

samesum_status samesum_pool(samesum_context *ctx, const samesum_tensor *out,
                            const samesum_tensor *index, const samesum_tensor *source,
                            const samesum_tensor *table, const samesum_bags *bags,
                            const samesum_options *options) {
    Call call;
    Pooling p = {.x.indexed_axes = 2, .bags = bags, .index = index, .source = source};
    Indexed *x = &p.x;
    TRY(begin_call(&call, ctx, "pool"));
    TRY(check_options(&x->options, options, TAKES_WEIGHTS | TAKES_EXACT));
    TRY(check_output(&call, "out", out));
    TRY(check_positions(&call, "index", index));
    TRY(check_positions(&call, "source", source));
    TRY(check_tables(&call, table, bags));
    TRY(check_bags(&call, &p, out, table));
    x->options.axis = 0;
    x->table = *out;
    x->entries = *table;
    TRY(check_weights(&call, x, "weights", x->options.weights, table->dtype));
    TRY(check_sum(&call, &x->options, out, table->dtype));
    note_entries(&call, x->index.n);
    while (next_pass(&call))
        pool(&call, &p);
    return call.status;
}
