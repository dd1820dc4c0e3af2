/* add_n: one sort of all the inputs' row ids, and one sum that reads a table of parts. */
#include "samesum/sparse.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/check.h"
#include "common/operations/rows.h"
#include "common/reduce_by_key/reduce_by_key.h"

#define FEW_PARTS 8 /* whose table is on the stack */

typedef struct {
    samesum_options options;
    const samesum_array *out, *inputs;
    i64 count;
    int row_axes; /* 0 where all are dense: each is then one long row */
    i64 rows;     /* of all the inputs together */
    bool has_counts;
    Part *parts;
} AddN;

/* Dense inputs are summed in the order in which the first one lies in memory. */
static const samesum_tensor *in_memory_order(const AddN *a, const samesum_tensor *t,
                                             samesum_tensor *moved) {
    const samesum_tensor *first = values_of(a->inputs);
    if (a->row_axes || is_row_major(first))
        return t;
    *moved = *t;
    for (int axis = 0; axis < t->rank; axis++) {
        int place = 0;
        for (int other = 0; other < t->rank; other++) {
            i64 own = magnitude(first->strides[axis]), others = magnitude(first->strides[other]);
            place += others > own || (others == own && other < axis);
        }
        moved->shape[place] = t->shape[axis];
        moved->strides[place] = t->strides[axis];
    }
    return moved;
}

/* Where a kernel finds `t`, from the table. Without pointers it can only reach scratch. */
static i64 stage(Call *call, View table, const samesum_tensor *t, int row_axes, i64 *stride) {
    samesum_tensor packed;
    if (!call->ctx->backend->has_pointers || !is_row_major_from(t, row_axes)) {
        packed = packed_copy(call, t, 0);
        t = &packed;
    }
    if (stride)
        *stride = row_axes && !is_empty(t) ? byte_stride(t, 0) : 0;
    return is_empty(t) ? 0 : (i64)(start_view(call, t).at - table.at);
}

static Part part_of(Call *call, const AddN *a, View table, const samesum_array *input) {
    samesum_tensor moved;
    const samesum_tensor *values = in_memory_order(a, values_of(input), &moved);
    Part part = {.capacity = a->row_axes ? values->shape[0] : 1};
    part.values = stage(call, table, values, a->row_axes, &part.values_stride);
    if (input->dense)
        return part;
    const samesum_tensor *count = &input->sparse->count;
    part.has_rows = true;
    part.rows = stage(call, table, &input->sparse->rows, 1, &part.rows_stride);
    part.has_count = count->memory != NULL;
    if (part.has_count)
        part.count = stage(call, table, count, count->rank, NULL);
    return part;
}

/* Fills the table, and returns log2 of the alignment that all the rows of values have. If all the
 * inputs are dense, their places are in units of that. */
static int list_parts(Call *call, const AddN *a, View table) {
    i64 first = 0, addresses = 16;
    for (i64 i = 0; i < a->count; i++) {
        Part *part = &a->parts[i];
        *part = part_of(call, a, table, &a->inputs[i]);
        part->first = first;
        first += part->capacity;
        addresses |= part->values | part->values_stride;
    }
    int bits = __builtin_ctzll((u64)addresses);
    for (i64 i = 0; !a->row_axes && i < a->count; i++)
        a->parts[i].values >>= bits;
    post(call, table, a->parts, (size_t)a->count * sizeof(Part));
    return bits;
}

/* Dense inputs are one segment, and the table itself lists their rows. */
static Segments group_parts(Call *call, const AddN *a, View table, int take_bits, View *take) {
    if (a->row_axes) {
        i64 num_rows = a->out->dense ? a->out->dense->shape[0] : a->out->sparse->num_rows;
        return segments_of_parts(call, table, a->count, a->rows, num_rows, a->has_counts, take_bits,
                                 take);
    }
    *take = (View){table.at + offsetof(Part, values), table.buffer, .row = sizeof(Part),
                   .dtype = SAMESUM_I64};
    return equal_segments(1, a->count);
}

static void add_n(Call *call, const AddN *a) {
    samesum_tensor moved;
    const samesum_tensor *out = in_memory_order(a, values_of(a->out), &moved);
    int dtype = part_dtype(values_of(a->inputs)->dtype);
    View table = scratch_bytes(call, (size_t)a->count * sizeof(Part));
    int take_bits = list_parts(call, a, table);
    View take;
    Segments segments = group_parts(call, a, table, take_bits, &take);
    if (!a->out->dense)
        move_keys_to(call, &segments, a->out->sparse);
    if (is_empty(out))
        return;

    Rows rows = a->row_axes || a->options.accumulate ? rows_of(call, out, a->row_axes)
                                                     : rows_to_write(call, out);
    Reduction sum = {.out = rows.view,
                     .values = {table.at, table.buffer, .row = (i64)1 << take_bits,
                                .inner = size_of(dtype), .dtype = dtype},
                     .take = take,
                     .extents = {1, 1, rows.width},
                     .reads_output = true,
                     .store = store_for(call, &a->options, dtype)};
    reduce_segments(call, &sum, &segments, NULL, rule_for(&a->options, dtype));
    finish_rows(call, &rows);
}

static samesum_status check_addend(Call *call, const AddN *a, const char *name,
                                   const samesum_array *input) {
    if (input->dense && !input->sparse) {
        bool in_place;
        REQUIRE(a->out->dense, SAMESUM_BAD_ARGUMENT, "%s is dense, so out must be too", name);
        TRY(check_in_place(call, name, input->dense, &in_place));
    } else {
        TRY(check_array_input(call, name, input));
    }
    samesum_tensor shape = logical_shape(input), expected = logical_shape(a->out);
    TRY(check_same_shape(name, &shape, &expected));
    return check_same_dtype(name, &shape, values_of(a->inputs)->dtype);
}

static samesum_status check_addends(Call *call, AddN *a) {
    REQUIRE(a->inputs && a->count >= 1, SAMESUM_BAD_ARGUMENT, "there are no inputs");
    TRY(check_index_count("inputs", a->count));
    for (i64 i = 0; i < a->count; i++) {
        const samesum_array *input = &a->inputs[i];
        if (check_addend(call, a, "", input) != SAMESUM_OK) {
            char name[32];
            (void)snprintf(name, sizeof name, "inputs[%" PRId64 "]", i);
            return check_addend(call, a, name, input);
        }
        const samesum_tensor *values = values_of(input);
        a->rows += values->rank ? smaller(values->shape[0], (i64)MOST_INDICES + 1) : 0;
        a->row_axes |= input->sparse != NULL;
        a->has_counts |= input->sparse && input->sparse->count.memory;
    }
    if (!a->row_axes)
        a->rows = a->count;
    REQUIRE(a->rows <= MOST_INDICES, SAMESUM_TOO_LARGE,
            "the inputs hold over 2^31-1 rows together");
    return SAMESUM_OK;
}

samesum_status samesum_add_n(samesum_context *ctx, const samesum_array *out,
                             const samesum_array *inputs, int64_t count,
                             const samesum_options *options) {
    Call call;
    AddN a = {.out = out, .inputs = inputs, .count = count};
    TRY(begin_linear_call(&call, ctx, "add_n"));
    TRY(check_array_output(&call, out));
    TRY(check_options(&a.options, options, TAKES_EXACT | (out->dense ? TAKES_STORE : TAKES_ALPHA)));
    TRY(check_addends(&call, &a));
    TRY(check_sum(&call, &a.options, values_of(out), values_of(inputs)->dtype));
    Part few[FEW_PARTS];
    a.parts = count <= FEW_PARTS ? few : calloc((size_t)count, sizeof(Part));
    REQUIRE(a.parts, SAMESUM_NO_MEMORY, "the host is out of memory");
    while (next_pass(&call))
        add_n(&call, &a);
    if (a.parts != few)
        free(a.parts);
    return call.status;
}
