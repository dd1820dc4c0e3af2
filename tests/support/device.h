/* The device under test, and tensors on it that are written out by hand. */
#ifndef TESTS_DEVICE_H
#define TESTS_DEVICE_H

#include <criterion/criterion.h>

#include "cases/case.h"
#include "cases/random.h"

/* Each test of a DEVICE_SUITE has this context, and the tensors that it makes are freed for it. */
extern samesum_context *ctx;

void open_device(void);
void close_device(void);

#define DEVICE_SUITE(name) TestSuite(name, .init = open_device, .fini = close_device)

/* Another context on the same device; `options` may be NULL. */
samesum_context *open_another(const samesum_context_options *options);

/* "cpu", "opencl" or "cuda". */
bool back_end_is(const char *name);

/* The device's name between two texts. The next call overwrites it. */
const char *naming_device(const char *before, const char *after);

#define VALUES(...) ((const double[]){__VA_ARGS__})

/* Row-major, with the values rounded to the dtype. */
samesum_tensor *tensor_of(samesum_dtype dtype, tuple shape, const double *values);
samesum_tensor *tensor_filled(samesum_dtype dtype, tuple shape, double value);

/* Between -8 and 8, and the same for the same number of elements. */
samesum_tensor *tensor_of_noise(samesum_dtype dtype, tuple shape);

/* From elements of the dtype itself, or left unset for NULL. */
samesum_tensor *tensor_from(samesum_dtype dtype, tuple shape, const void *host);

#define VECTOR(dtype, ...)                                                                         \
    tensor_of(dtype, TUPLE(LENGTH_OF(VALUES(__VA_ARGS__))), VALUES(__VA_ARGS__))
#define MATRIX(dtype, rows, ...)                                                                   \
    tensor_of(dtype, TUPLE(rows, LENGTH_OF(VALUES(__VA_ARGS__)) / (rows)), VALUES(__VA_ARGS__))
#define IDS(...) VECTOR(SAMESUM_I64, __VA_ARGS__)

/* Another view of a tensor's memory, from its element number `first`. */
samesum_tensor view_of(const samesum_tensor *tensor, int64_t first, tuple shape, tuple strides);

/* A row-major f32 or f64 tensor whose last axis has extent 2, as complex numbers. */
samesum_tensor complex_view(const samesum_tensor *parts);

/* An output with room for shape.at[0] rows, holding UNWRITTEN throughout. */
samesum_sparse sparse_output(samesum_dtype dtype, int64_t num_rows, tuple shape);

enum { UNWRITTEN = 99 };

#define INDEX(ids) (&(samesum_index){.tensor = (ids)})
#define PLANNED(built) (&(samesum_index){.plan = (built)})
#define DENSE(tensor) (&(samesum_array){.dense = (tensor)})
#define SPARSE(array) (&(samesum_array){.sparse = (array)})

/* The defaults, but for the designated members. */
#define OPTIONS(...)                                                                               \
    (&(samesum_options){.size = sizeof(samesum_options),                                           \
                        .axis = SAMESUM_AUTO,                                                      \
                        .accumulate = SAMESUM_AUTO,                                                \
                        .source_bounds = SAMESUM_AUTO,                                             \
                        .ordered = true,                                                           \
                        .alpha = 1,                                                                \
                        __VA_ARGS__})
#define TOLERANCE(...) (&(samesum_tolerance){.size = sizeof(samesum_tolerance), __VA_ARGS__})

/* A row-major tensor's values, for the caller to free. */
double *read_values(const samesum_tensor *tensor);

#define ASSERT_OK(call) cr_assert_eq(call, SAMESUM_OK, "%s: %s", #call, samesum_message())

/* These compare a row-major tensor bit for bit; any NaN stands for the positive quiet one. */
#define EXPECT_VALUES(tensor, ...)                                                                 \
    expect_values(__LINE__, tensor, VALUES(__VA_ARGS__), LENGTH_OF(VALUES(__VA_ARGS__)))
#define EXPECT_ALL(tensor, value) expect_values(__LINE__, tensor, VALUES(value), EVERY_ELEMENT)

/* The error may come from the call or, on a device, from the samesum_sync after it. */
#define EXPECT_ERROR(call, status, message) expect_error(__LINE__, call, status, message)

#define BROKEN_PLAN ": the plan is broken, since its last build met an error"

enum { EVERY_ELEMENT = -1 };

void expect_values(int line, const samesum_tensor *tensor, const double *values, int64_t count);
void expect_error(int line, samesum_status returned, samesum_status expected, const char *message);

#endif
