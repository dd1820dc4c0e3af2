/* Checks of arguments. Each names the argument in its message.
 *
 * Check a call's outputs first: the call remembers them, and holds every later tensor against them
 * for overlap. */
#ifndef SAMESUM_COMMON_CHECK_H
#define SAMESUM_COMMON_CHECK_H

#include "common/runtime/call.h"
#include "samesum/options.h"

#define MOST_INDICES INT32_MAX

/* The dtype, rank and extents alone; then also the strides and the memory. */
samesum_status check_shape(const char *name, const samesum_tensor *t);
samesum_status check_memory(Call *call, const char *name, const samesum_tensor *t,
                            Operand *operand);

samesum_status check_output(Call *call, const char *name, const samesum_tensor *t);
/* It must be real, unless the call takes complex data. */
samesum_status check_input(Call *call, const char *name, const samesum_tensor *t);
/* An input that may also be the very view that the first output is. */
samesum_status check_in_place(Call *call, const char *name, const samesum_tensor *t,
                              bool *in_place);

/* The output is always called "out". */
samesum_status check_sparse_output(Call *call, const samesum_sparse *out);
samesum_status check_sparse_input(Call *call, const char *name, const samesum_sparse *x);
samesum_status check_array_output(Call *call, const samesum_array *out);
samesum_status check_array_input(Call *call, const char *name, const samesum_array *x);

/* Of a checked array: its stored rows, and a tensor that serves for its logical shape alone. */
static inline const samesum_tensor *values_of(const samesum_array *x) {
    return x->dense ? x->dense : &x->sparse->values;
}
samesum_tensor logical_shape(const samesum_array *x);

samesum_status check_same_shape(const char *name, const samesum_tensor *t,
                                const samesum_tensor *expected);
samesum_status check_same_dtype(const char *name, const samesum_tensor *t, int dtype);
samesum_status check_real(const char *name, const samesum_tensor *t);
/* `t` has the data's dtype or its accumulator. */
samesum_status check_data_or_accumulator(const char *name, const samesum_tensor *t, int data);
/* The same for what multiplies the data, which has the dtype of the parts if that is complex. */
samesum_status check_factor(const char *name, const samesum_tensor *t, int data);
/* The device computes in this dtype as the sum rule demands. */
samesum_status check_arithmetic(const Call *call, int dtype);
samesum_status check_index_count(const char *name, i64 count);
/* Makes *axis non-negative. SAMESUM_AUTO becomes `usual`. */
samesum_status check_axis(int32_t *axis, int usual, const char *name, const samesum_tensor *t);

/* Overlays the caller's struct, which may be NULL, on the defaults. */
samesum_status read_options(void *defaults, size_t size, const void *given,
                            const char *initialiser);

enum {
    TAKES_AXIS = 1,
    TAKES_ACCUMULATE = 2,
    TAKES_BOUNDS = 4,
    TAKES_ALPHA = 8,
    TAKES_SOURCE = 16,
    TAKES_WEIGHTS = 32,
    TAKES_A = 64,
    TAKES_OFFSET = 128,
    TAKES_SORTED = 256,
    TAKES_EXACT = 512,
    TAKES_A_IS = 1024,
    TAKES_SOURCE_BOUNDS = 2048,
    ACCUMULATES = 4096, /* by default */
    TAKES_STORE = TAKES_ACCUMULATE | TAKES_ALPHA,
};

/* Fills *options, with `accumulate` as 0 or 1, and refuses those that are not taken. */
samesum_status check_options(samesum_options *options, const samesum_options *given,
                             unsigned takes);
samesum_status check_bounds(const char *name, int bounds);
/* Alpha, the output's dtype and the device, for a sum of `data`. */
samesum_status check_sum(Call *call, const samesum_options *options, const samesum_tensor *out,
                         int data);

#endif
