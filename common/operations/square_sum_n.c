/* square_sum_n: one launch reads all the arrays through a table, and sums along a row finish. */
#include "samesum/sparse.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/operations/sums.h"
#include "common/primitives/map.h"
#include "common/primitives/reduce_rows.h"

#define MOST_ELEMENTS ((i64)1 << 46) /* whose tiles a launch can count */

typedef struct {
    samesum_options options;
    const samesum_tensor *out;
    const samesum_array *inputs;
    i64 count;
    bool is_exact, has_counts;
    Piece *pieces; /* and one more, which marks the end */
} Joined;

static bool is_contiguous_in_some_order(const samesum_tensor *t) {
    Axes axes = axes_of((const samesum_tensor *[OPERANDS]){t}, ~0u);
    sort_axes(&axes, 0);
    merge_axes(&axes);
    return axes.count == 1 && axes.axis[0].stride[0] == size_of(t->dtype);
}

/* Where a kernel finds `t`, from the table. Without pointers it can only reach scratch. */
static i64 stage(Call *call, View table, const samesum_tensor *t, bool in_any_order) {
    if (call->ctx->backend->has_pointers &&
        (is_row_major(t) || (in_any_order && is_contiguous_in_some_order(t))))
        return (i64)(view_at(call->ctx, t->memory, t->offset, t->dtype).at - table.at);
    samesum_tensor packed = packed_copy(call, t, 0);
    return (i64)(start_view(call, &packed).at - table.at);
}

static Piece piece_of(Call *call, const Joined *j, View table, const samesum_array *input) {
    const samesum_tensor *values = values_of(input);
    Piece piece = {.length = element_count(values), .dtype = values->dtype};
    if (input->sparse)
        check_row_ids(call, "inputs", input->sparse);
    if (piece.length == 0)
        return piece;
    piece.has_count = input->sparse && input->sparse->count.memory;
    piece.values = stage(call, table, values, j->is_exact && !piece.has_count);
    if (piece.has_count) {
        piece.count = stage(call, table, &input->sparse->count, false);
        piece.length /= values->shape[0];
    }
    return piece;
}

/* Posts the table, and returns the tiles that the capacities take. */
static i64 list_pieces(Call *call, const Joined *j, View table) {
    const Tuning *tuning = call->tuning;
    i64 exact_tile = EXACT_TILE_OF(tuning->gpu_shape, tuning->group), first = 0;
    for (i64 i = 0; i < j->count; i++) {
        i64 elements = element_count(values_of(&j->inputs[i]));
        j->pieces[i] = piece_of(call, j, table, &j->inputs[i]);
        j->pieces[i].first = first;
        first += j->is_exact ? ceil_div(elements, exact_tile) : elements;
    }
    j->pieces[j->count] = (Piece){.first = first};
    post(call, table, j->pieces, (size_t)(j->count + 1) * sizeof(Piece));
    return j->is_exact
               ? first
               : ceil_div(first, tuning->gpu_shape ? JOINED_STRIP * tuning->group : SPAN_TILE);
}

static void square_sum_n(Call *call, const Joined *j) {
    int dtype = accumulator_of(j->out->dtype);
    View table = scratch_bytes(call, (size_t)(j->count + 1) * sizeof(Piece));
    JoinedArgs args = {call->ctx->fault, list_of(table), .count = j->count, .packs = call->packs};
    args.tiles = list_pieces(call, j, table);
    if (args.tiles == 0) {
        store_nothing(call, j->out, &j->options);
        return;
    }
    RowReduction rest = {.out = start_view(call, j->out),
                         .rows = 1,
                         .extents = {1, 1, args.tiles},
                         .store = store_for(call, &j->options, dtype),
                         .kind = REDUCE_PLAIN};
    rest.a = j->is_exact ? scratch_exact_sums(call, dtype, 1, 1, args.tiles)
                         : scratch_rows(call, dtype, 1, rest.extents);
    args.sums = list_of(rest.a);
    if (j->is_exact) {
        LAUNCH_SHARING(call, KERNEL_square_joined_exactly, dtype, args, args.tiles,
                       exact_local_bytes(call, dtype));
        reduce_rows_exactly(call, &rest);
        return;
    }
    if (j->has_counts) {
        LAUNCH(call, KERNEL_place_pieces, dtype, args, 1);
        /* The elements are no fewer than the tiles that hold them, and the other tiles hold +0. */
        rest.count = view_of_list(args.pieces, SAMESUM_I64);
        rest.count.at += (u64)j->count * sizeof(Piece) + offsetof(Piece, first);
        rest.count_scale = 1;
    }
    LAUNCH_SHARING(call, KERNEL_square_joined, dtype, args,
                   call->tuning->gpu_shape ? args.tiles : groups_for(call, args.tiles, SPAN_TILE),
                   (size_t)call->tuning->group * sizeof(u64));
    reduce_rows(call, &rest);
}

static samesum_status check_piece(Call *call, const Joined *j, const char *name,
                                  const samesum_array *input) {
    TRY(check_array_input(call, name, input));
    int dtype = values_of(input)->dtype, out = j->out->dtype;
    REQUIRE(dtype == out || accumulator_of(dtype) == out, SAMESUM_BAD_DTYPE,
            "%s is %s, but the sum is %s", name, samesum_dtype_name(dtype),
            samesum_dtype_name(out));
    return SAMESUM_OK;
}

static samesum_status check_pieces(Call *call, Joined *j) {
    REQUIRE(j->count >= 0 && (j->inputs || j->count == 0), SAMESUM_BAD_ARGUMENT,
            "there are no inputs, or fewer than none");
    TRY(check_index_count("inputs", j->count));
    for (i64 i = 0, elements = 0; i < j->count; i++) {
        const samesum_array *input = &j->inputs[i];
        if (check_piece(call, j, "", input) != SAMESUM_OK) {
            char name[32];
            (void)snprintf(name, sizeof name, "inputs[%" PRId64 "]", i);
            return check_piece(call, j, name, input);
        }
        elements += smaller(element_count(values_of(input)), MOST_ELEMENTS);
        REQUIRE(elements < MOST_ELEMENTS, SAMESUM_TOO_LARGE,
                "the inputs hold 2^46 elements or more together");
        j->has_counts |= input->sparse && input->sparse->count.memory;
    }
    return SAMESUM_OK;
}

samesum_status samesum_square_sum_n(samesum_context *ctx, const samesum_tensor *out,
                                    const samesum_array *inputs, int64_t count,
                                    const samesum_options *options) {
    Call call;
    Joined j = {.out = out, .inputs = inputs, .count = count};
    TRY(begin_call(&call, ctx, "square_sum_n"));
    TRY(check_options(&j.options, options, TAKES_STORE | TAKES_EXACT));
    TRY(check_output(&call, "out", out));
    TRY(check_real("out", out));
    REQUIRE(element_count(out) == 1, SAMESUM_BAD_ARGUMENT, "out has shape %s, not one element",
            shape_text(out).text);
    TRY(check_pieces(&call, &j));
    const samesum_tensor *alpha = j.options.device_alpha; /* may have any dtype that an input may */
    bool has_half_alpha = alpha && is_half(alpha->dtype) && out->dtype == SAMESUM_F32;
    TRY(check_sum(&call, &j.options, out, has_half_alpha ? alpha->dtype : out->dtype));
    j.is_exact = rule_for(&j.options, out->dtype) == EXACT;
    j.pieces = malloc((size_t)(count + 1) * sizeof(Piece));
    REQUIRE(j.pieces, SAMESUM_NO_MEMORY, "the host is out of memory");
    while (next_pass(&call))
        square_sum_n(&call, &j);
    free(j.pieces);
    return call.status;
}
