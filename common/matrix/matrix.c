/* A sparse matrix's checks, and the choice of a method for its sketch. */
#include "common/matrix/matrix.h"

static const char *const place_names[] = {"x.rows", "x.columns"};

static const samesum_tensor *numbers_along(const samesum_matrix *x, int axis) {
    return axis == 0 ? &x->rows : &x->columns;
}

static bool is_compressed(const samesum_matrix *x, int axis) {
    return x->format == (axis == 0 ? SAMESUM_CSR : SAMESUM_CSC);
}

static samesum_status check_places(Call *call, const samesum_matrix *x, int axis) {
    const char *name = place_names[axis];
    const samesum_tensor *numbers = numbers_along(x, axis);
    i64 extent = x->shape[axis];
    REQUIRE(extent >= 0, SAMESUM_BAD_ARGUMENT, "x.shape[%d] is %" PRId64 ", below 0", axis, extent);
    REQUIRE(!is_compressed(x, axis) || extent < MOST_INDICES, SAMESUM_TOO_LARGE,
            "x.shape[%d] is %" PRId64 ", which takes over 2^31-1 offsets", axis, extent);
    TRY(check_input(call, name, numbers));
    REQUIRE(is_index_dtype(numbers->dtype), SAMESUM_BAD_DTYPE, "%s is %s, not i32 or i64", name,
            samesum_dtype_name(numbers->dtype));
    samesum_tensor expected = {.rank = 1,
                               .shape = {is_compressed(x, axis) ? extent + 1 : x->values.shape[0]}};
    return check_same_shape(name, numbers, &expected);
}

samesum_status check_matrix(Call *call, const samesum_matrix *x, samesum_tensor *shape) {
    REQUIRE(x, SAMESUM_BAD_ARGUMENT, "x is NULL");
    REQUIRE(x->format >= SAMESUM_CSR && x->format <= SAMESUM_COO, SAMESUM_BAD_ARGUMENT,
            "x.format is %d, which is no samesum_format", x->format);
    TRY(check_input(call, "x.values", &x->values));
    REQUIRE(x->values.rank == 1, SAMESUM_BAD_ARGUMENT, "x.values has shape %s, not (N)",
            shape_text(&x->values).text);
    TRY(check_index_count("x", x->values.shape[0]));
    TRY(check_places(call, x, 0));
    TRY(check_places(call, x, 1));
    *shape =
        (samesum_tensor){.dtype = x->values.dtype, .rank = 2, .shape = {x->shape[0], x->shape[1]}};
    return SAMESUM_OK;
}

/* Offsets are replaced by a list, if that is wanted. */
static void check_on_device(Call *call, Places *places, i64 n, bool wants_list) {
    if (!places->is_compressed) {
        Index index = index_of_places(places, n);
        locate(call, &index, 0);
        return;
    }
    View list = wants_list ? scratch_list(call, SAMESUM_I32, n) : (View){0};
    expand_offsets(call, places->name, places->numbers, list, n, places->extent, FAULT_UNMATCHED);
    if (wants_list)
        places->numbers = list;
}

static Places places_along(const Call *call, const samesum_matrix *x, int axis) {
    return (Places){place_names[axis], list_view(call, numbers_along(x, axis)), x->shape[axis],
                    is_compressed(x, axis)};
}

static samesum_tensor real_part(const samesum_tensor *t) {
    return is_complex(t->dtype) ? drop_axis(parts_of(t), t->rank) : *t;
}

void sketch_matrix(Call *call, const samesum_tensor *out, const samesum_matrix *x, Hashes hashes,
                   const samesum_options *options) {
    int axis = options->axis;
    samesum_tensor values = real_part(&x->values);
    MatrixSketch m = {.rows = places_along(call, x, 1 - axis),
                      .columns = places_along(call, x, axis),
                      .values = list_view(call, &values),
                      .n = values.shape[0],
                      .parts = 1 + is_complex(out->dtype),
                      .out = axis == 1 ? real_part(out) : transposed(real_part(out)),
                      .hashes = hashes,
                      .options = options};
    note_entries(call, m.n * hashes.seeded.nnz.by);
    bool has_addends = m.n > 0 && m.columns.extent > 0 && !is_empty(out);
    bool sorts = has_addends && !suits_rows(call, &m);
    check_on_device(call, axis == 1 ? &m.rows : &m.columns, m.n, sorts);
    check_on_device(call, axis == 1 ? &m.columns : &m.rows, m.n, sorts);
    if (sorts)
        sketch_by_sorting(call, &m);
    else if (has_addends)
        sketch_by_rows(call, &m, out);
    else
        store_nothing(call, out, options);
}
