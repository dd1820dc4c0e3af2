/* Checks of tensors and row-sparse arrays. */
#include "common/check.h"

#include <stdio.h>

samesum_status check_shape(const char *name, const samesum_tensor *t) {
    REQUIRE(t, SAMESUM_BAD_ARGUMENT, "%s is NULL", name);
    REQUIRE(t->dtype >= 0 && t->dtype < PUBLIC_DTYPES, SAMESUM_BAD_DTYPE,
            "%s has dtype %d, which is no samesum_dtype", name, t->dtype);
    int most_axes = SAMESUM_MAX_RANK - is_complex(t->dtype); /* the parts take one */
    REQUIRE(t->rank >= 0 && t->rank <= most_axes, SAMESUM_BAD_ARGUMENT,
            "%s has rank %d, outside 0..%d%s", name, t->rank, most_axes,
            is_complex(t->dtype) ? " for a complex dtype" : "");
    /* Extents of 0 count as 1, so that the product of any of the axes fits. */
    i64 bytes = size_of(t->dtype);
    for (int axis = 0; axis < t->rank; axis++) {
        REQUIRE(t->shape[axis] >= 0, SAMESUM_BAD_ARGUMENT,
                "%s has shape %s, with a negative extent", name, shape_text(t).text);
        REQUIRE(!__builtin_mul_overflow(bytes, larger(t->shape[axis], 1), &bytes),
                SAMESUM_TOO_LARGE, "%s has shape %s, which passes 2^63 bytes", name,
                shape_text(t).text);
    }
    return SAMESUM_OK;
}

/* The first byte and the end, from the tensor's memory. False if they do not fit 63 bits. */
static bool find_ends(const samesum_tensor *t, i64 *low, i64 *high) {
    i64 size = size_of(t->dtype), span;
    *low = t->offset;
    bool overflows = __builtin_add_overflow(t->offset, size, high);
    for (int axis = 0; axis < t->rank; axis++) {
        i64 reach, steps = larger(t->shape[axis] - 1, 0);
        overflows |= __builtin_mul_overflow(t->strides[axis], steps * size, &reach);
        i64 *end = reach < 0 ? low : high;
        overflows |= __builtin_add_overflow(*end, reach, end);
    }
    return !overflows && !__builtin_sub_overflow(*high, *low, &span);
}

samesum_status check_memory(Call *call, const char *name, const samesum_tensor *t,
                            Operand *operand) {
    TRY(check_shape(name, t));
    *operand = (Operand){.name = name, .tensor = t};
    /* Of an empty tensor too: operations work out their layouts before they look at that. */
    i64 low, high;
    REQUIRE(find_ends(t, &low, &high), SAMESUM_TOO_LARGE,
            "%s has strides or an offset that pass 2^63 bytes", name);
    if (is_empty(t))
        return SAMESUM_OK;
    REQUIRE(t->memory, SAMESUM_BAD_ARGUMENT, "%s has shape %s but no memory", name,
            shape_text(t).text);
    Placement where = {.start = (uintptr_t)t->memory};
    if (call->ctx->backend->inspect)
        TRY(call->ctx->backend->inspect(call->ctx, name, t->memory, low, high, &where));
    int alignment = size_of(part_dtype(t->dtype));
    REQUIRE((where.start + (u64)t->offset) % (u64)alignment == 0, SAMESUM_BAD_ARGUMENT,
            "%s is not aligned to its %d-byte %s", name, alignment,
            is_complex(t->dtype) ? "parts" : "elements");
    call->packs &= !where.misaligned || !call->tuning->gpu_shape;
    operand->read_only = where.read_only;
    operand->write_only = where.write_only;
    operand->allocation = where.allocation;
    operand->low = where.start + (u64)low;
    operand->high = where.start + (u64)high;
    return SAMESUM_OK;
}

/* It must be readable, as kernels read outputs too, and apart from the outputs so far. */
static samesum_status check_usable(const Call *call, const Operand *operand) {
    REQUIRE(!operand->write_only, SAMESUM_BAD_ARGUMENT, "%s is in a write-only buffer",
            operand->name);
    for (int i = 0; i < call->output_count; i++)
        REQUIRE(!overlap(&call->outputs[i], operand), SAMESUM_OVERLAP, "%s overlaps %s",
                operand->name, call->outputs[i].name);
    return SAMESUM_OK;
}

samesum_status check_output(Call *call, const char *name, const samesum_tensor *t) {
    Operand *operand = &call->outputs[call->output_count];
    TRY(check_memory(call, name, t, operand));
    REQUIRE(!operand->read_only, SAMESUM_BAD_ARGUMENT, "%s is in a read-only buffer", name);
    REQUIRE(!overlaps_itself(t), SAMESUM_OVERLAP, "%s has strides that make it overlap itself",
            name);
    TRY(check_usable(call, operand));
    operand->blank = BLANK_VALUES;
    call->output_count++;
    return SAMESUM_OK;
}

samesum_status check_input(Call *call, const char *name, const samesum_tensor *t) {
    Operand operand;
    TRY(check_memory(call, name, t, &operand));
    if (!call->takes_complex)
        TRY(check_real(name, t));
    return check_usable(call, &operand);
}

samesum_status check_in_place(Call *call, const char *name, const samesum_tensor *t,
                              bool *in_place) {
    Operand operand;
    TRY(check_memory(call, name, t, &operand));
    *in_place = coincide(&call->outputs[0], &operand);
    return *in_place ? SAMESUM_OK : check_usable(call, &operand);
}

static samesum_status check_sparse_form(const char *name, const samesum_sparse *x) {
    REQUIRE(x->num_rows >= 0, SAMESUM_BAD_ARGUMENT, "%s.num_rows is %" PRId64 ", below 0", name,
            x->num_rows);
    REQUIRE(x->rows.dtype == SAMESUM_I64, SAMESUM_BAD_DTYPE, "%s.rows is %s, not i64", name,
            samesum_dtype_name(x->rows.dtype));
    REQUIRE(x->rows.rank == 1 && x->values.rank >= 1 && x->values.shape[0] == x->rows.shape[0],
            SAMESUM_BAD_ARGUMENT,
            "%s.rows has shape %s and %s.values %s, not (capacity) and (capacity, ...)", name,
            shape_text(&x->rows).text, name, shape_text(&x->values).text);
    REQUIRE(x->rows.shape[0] <= MOST_INDICES, SAMESUM_TOO_LARGE,
            "%s has a capacity of %" PRId64 ", over 2^31-1", name, x->rows.shape[0]);
    if (!x->count.memory)
        return SAMESUM_OK;
    REQUIRE(x->count.dtype == SAMESUM_I64, SAMESUM_BAD_DTYPE, "%s.count is %s, not i64", name,
            samesum_dtype_name(x->count.dtype));
    REQUIRE(element_count(&x->count) == 1, SAMESUM_BAD_ARGUMENT,
            "%s.count has shape %s, not one element", name, shape_text(&x->count).text);
    return SAMESUM_OK;
}

samesum_status check_sparse_output(Call *call, const samesum_sparse *out) {
    REQUIRE(out, SAMESUM_BAD_ARGUMENT, "out is NULL");
    REQUIRE(out->count.memory, SAMESUM_BAD_ARGUMENT, "out.count has no memory");
    TRY(check_output(call, "out.values", &out->values));
    TRY(check_output(call, "out.rows", &out->rows));
    TRY(check_output(call, "out.count", &out->count));
    call->outputs[1].blank = call->outputs[2].blank = BLANK_NEVER; /* they say that it is empty */
    return check_sparse_form("out", out);
}

static samesum_status check_member(Call *call, const char *name, const char *member,
                                   const samesum_tensor *t) {
    /* The full name is only worth making for a message, which the second check writes. */
    if (check_input(call, member, t) == SAMESUM_OK)
        return SAMESUM_OK;
    char full_name[64];
    (void)snprintf(full_name, sizeof full_name, "%s.%s", name, member);
    return check_input(call, full_name, t);
}

samesum_status check_sparse_input(Call *call, const char *name, const samesum_sparse *x) {
    REQUIRE(x, SAMESUM_BAD_ARGUMENT, "%s is NULL", name);
    TRY(check_member(call, name, "values", &x->values));
    TRY(check_member(call, name, "rows", &x->rows));
    if (x->count.memory)
        TRY(check_member(call, name, "count", &x->count));
    return check_sparse_form(name, x);
}

static samesum_status check_one_form(const char *name, const samesum_array *x) {
    REQUIRE(x, SAMESUM_BAD_ARGUMENT, "%s is NULL", name);
    REQUIRE(!x->dense != !x->sparse, SAMESUM_BAD_ARGUMENT, "%s needs one of dense and sparse",
            name);
    return SAMESUM_OK;
}

samesum_status check_array_output(Call *call, const samesum_array *out) {
    TRY(check_one_form("out", out));
    return out->dense ? check_output(call, "out", out->dense)
                      : check_sparse_output(call, out->sparse);
}

samesum_status check_array_input(Call *call, const char *name, const samesum_array *x) {
    TRY(check_one_form(name, x));
    return x->dense ? check_input(call, name, x->dense) : check_sparse_input(call, name, x->sparse);
}

samesum_tensor logical_shape(const samesum_array *x) {
    samesum_tensor whole = *values_of(x);
    if (!x->dense) {
        whole.shape[0] = x->sparse->num_rows;
        whole.strides[0] = 0;
    }
    return whole;
}

samesum_status check_same_shape(const char *name, const samesum_tensor *t,
                                const samesum_tensor *expected) {
    REQUIRE(same_shape(t, expected), SAMESUM_BAD_ARGUMENT, "%s has shape %s, not %s", name,
            shape_text(t).text, shape_text(expected).text);
    return SAMESUM_OK;
}

samesum_status check_same_dtype(const char *name, const samesum_tensor *t, int dtype) {
    REQUIRE(t->dtype == dtype, SAMESUM_BAD_DTYPE, "%s is %s, not %s", name,
            samesum_dtype_name(t->dtype), samesum_dtype_name(dtype));
    return SAMESUM_OK;
}

samesum_status check_real(const char *name, const samesum_tensor *t) {
    REQUIRE(!is_complex(t->dtype), SAMESUM_BAD_DTYPE, "%s is %s, but must be real", name,
            samesum_dtype_name(t->dtype));
    return SAMESUM_OK;
}

samesum_status check_data_or_accumulator(const char *name, const samesum_tensor *t, int data) {
    REQUIRE(t->dtype == data || t->dtype == accumulator_of(data), SAMESUM_BAD_DTYPE,
            "%s is %s, but %s data needs %s%s", name, samesum_dtype_name(t->dtype),
            samesum_dtype_name(data), samesum_dtype_name(data), is_half(data) ? " or f32" : "");
    return SAMESUM_OK;
}

samesum_status check_factor(const char *name, const samesum_tensor *t, int data) {
    if (!is_complex(data) && !is_complex(t->dtype))
        return check_data_or_accumulator(name, t, data);
    TRY(check_real(name, t));
    REQUIRE(t->dtype == part_dtype(data), SAMESUM_BAD_DTYPE, "%s is %s, but %s data needs %s", name,
            samesum_dtype_name(t->dtype), samesum_dtype_name(data),
            samesum_dtype_name(part_dtype(data)));
    return SAMESUM_OK;
}

samesum_status check_arithmetic(const Call *call, int dtype) {
    const samesum_context *ctx = call->ctx;
    REQUIRE(dtype != SAMESUM_F64 || !(ctx->device.lacks & SAMESUM_LACKS_F64), SAMESUM_UNSUPPORTED,
            "%s has no f64", ctx->name);
    REQUIRE(!is_float(dtype) || !(ctx->device.lacks & SAMESUM_LACKS_SUBNORMALS) ||
                ctx->allows_flush,
            SAMESUM_UNSUPPORTED, "%s flushes subnormals; SAMESUM_ALLOW_FLUSH=1 accepts that",
            ctx->name);
    return SAMESUM_OK;
}

samesum_status check_index_count(const char *name, i64 count) {
    REQUIRE(count <= MOST_INDICES, SAMESUM_TOO_LARGE,
            "%s has %" PRId64 " entries, and one call takes up to 2^31-1", name, count);
    return SAMESUM_OK;
}

samesum_status check_axis(int32_t *axis, int usual, const char *name, const samesum_tensor *t) {
    int wanted = *axis == SAMESUM_AUTO ? usual : *axis;
    REQUIRE(wanted >= -t->rank && wanted < t->rank, SAMESUM_BAD_ARGUMENT,
            "axis is %d, but %s has shape %s", wanted, name, shape_text(t).text);
    *axis = wanted < 0 ? wanted + t->rank : wanted;
    return SAMESUM_OK;
}
