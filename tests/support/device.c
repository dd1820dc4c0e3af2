#include "device.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TENSORS = 1024 };

samesum_context *ctx;
static samesum_tensor tensors[MOST_TENSORS];
static int tensor_count;

samesum_context *open_another(const samesum_context_options *options) {
    samesum_context *opened = NULL;
    ASSERT_OK(samesum_open_with(NULL, options, &opened));
    return opened;
}

void open_device(void) {
    ctx = open_another(NULL);
}

void close_device(void) {
    while (tensor_count > 0)
        samesum_tensor_free(ctx, &tensors[--tensor_count]);
    samesum_close(ctx);
}

bool back_end_is(const char *name) {
    return strncmp(samesum_device_of(ctx)->name, name, strlen(name)) == 0;
}

const char *naming_device(const char *before, const char *after) {
    static char text[200];
    snprintf(text, sizeof text, "%s%s%s", before, samesum_device_of(ctx)->name, after);
    return text;
}

samesum_tensor *tensor_from(samesum_dtype dtype, tuple shape, const void *host) {
    cr_assert_lt(tensor_count, MOST_TENSORS);
    samesum_tensor *tensor = &tensors[tensor_count++];
    ASSERT_OK(samesum_tensor_create(ctx, tensor, dtype, shape.rank, shape.at, host));
    return tensor;
}

/* Room on the host for a tensor's elements, as a vector. */
static operand host_vector(samesum_dtype dtype, int64_t count) {
    operand host = {.dtype = dtype, .shape = TUPLE(count), .strides = {1}};
    host.before = must_allocate(count, samesum_dtype_size(dtype));
    return host;
}

static uint64_t bits_of(samesum_dtype dtype, double value) {
    return number_to_bits(dtype, number_from_double(dtype, value));
}

static samesum_tensor *upload(samesum_dtype dtype, tuple shape, const double *values, int step) {
    operand host = host_vector(dtype, tuple_product(&shape));
    FOR_EACH (walk, host.shape)
        image_set(&host, host.before, &walk.position, bits_of(dtype, values[walk.element * step]));
    samesum_tensor *tensor = tensor_from(dtype, shape, host.before);
    free(host.before);
    return tensor;
}

samesum_tensor *tensor_of(samesum_dtype dtype, tuple shape, const double *values) {
    return upload(dtype, shape, values, 1);
}

samesum_tensor *tensor_of_noise(samesum_dtype dtype, tuple shape) {
    int64_t count = tuple_product(&shape);
    double *drawn = must_allocate(count, sizeof *drawn);
    for (int64_t i = 0; i < count; i++)
        drawn[i] = (double)(int64_t)hash_pair((uint64_t)count, (uint64_t)i) * 0x1p-60;
    samesum_tensor *tensor = tensor_of(dtype, shape, drawn);
    free(drawn);
    return tensor;
}

samesum_tensor *tensor_filled(samesum_dtype dtype, tuple shape, double value) {
    return upload(dtype, shape, &value, 0);
}

samesum_tensor view_of(const samesum_tensor *tensor, int64_t first, tuple shape, tuple strides) {
    samesum_tensor view = *tensor;
    view.offset += first * (int64_t)samesum_dtype_size(tensor->dtype);
    view.rank = shape.rank;
    memcpy(view.shape, shape.at, sizeof view.shape);
    memcpy(view.strides, strides.at, sizeof view.strides);
    return view;
}

samesum_tensor complex_view(const samesum_tensor *parts) {
    samesum_dtype dtype = parts->dtype == SAMESUM_F32 ? SAMESUM_C64 : SAMESUM_C128;
    samesum_tensor view = samesum_view(parts->memory, dtype, parts->rank - 1, parts->shape);
    view.offset = parts->offset;
    return view;
}

samesum_sparse sparse_output(samesum_dtype dtype, int64_t num_rows, tuple shape) {
    return (samesum_sparse){num_rows, *tensor_filled(SAMESUM_I64, TUPLE(shape.at[0]), UNWRITTEN),
                            *tensor_filled(dtype, shape, UNWRITTEN), *IDS(UNWRITTEN)};
}

static operand download(const samesum_tensor *tensor) {
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        count *= tensor->shape[axis];
    operand host = host_vector(tensor->dtype, count);
    ASSERT_OK(samesum_read(ctx, host.before, tensor));
    return host;
}

static double value_at(const operand *host, const tuple *position) {
    number value = operand_value(host, position);
    return is_real_type(host->dtype) ? value.real : (double)(int64_t)value.whole;
}

double *read_values(const samesum_tensor *tensor) {
    operand host = download(tensor);
    double *values = must_allocate(host.shape.at[0], sizeof *values);
    FOR_EACH (walk, host.shape)
        values[walk.element] = value_at(&host, &walk.position);
    free(host.before);
    return values;
}

void expect_values(int line, const samesum_tensor *tensor, const double *values, int64_t count) {
    operand host = download(tensor);
    cr_assert(count == EVERY_ELEMENT || count == host.shape.at[0], "line %d: wrong length", line);
    FOR_EACH (walk, host.shape) {
        double expected = values[count == EVERY_ELEMENT ? 0 : walk.element];
        if (operand_bits(&host, &walk.position) == bits_of(host.dtype, expected))
            continue;
        cr_expect_fail("line %d: %s element %" PRId64 " is %.17g, not %.17g", line,
                       samesum_dtype_name(host.dtype), walk.element,
                       value_at(&host, &walk.position), expected);
        break;
    }
    free(host.before);
}

void expect_error(int line, samesum_status returned, samesum_status expected, const char *message) {
    bool found_on_device = (expected >= SAMESUM_BAD_INDEX && expected <= SAMESUM_BAD_CAPACITY) ||
                           expected == SAMESUM_BAD_ORDER;
    if (found_on_device && !back_end_is("cpu") && returned == SAMESUM_OK)
        returned = samesum_sync(ctx);
    const char *said = returned ? samesum_message() : "";
    cr_expect(returned == expected && strcmp(said, message) == 0,
              "line %d: got status %d, \"%s\"; expected %d, \"%s\"", line, returned, said, expected,
              message);
    ASSERT_OK(samesum_sync(ctx));
}
