/* What the summing operations have in common: the sum rule and their options.
 *
 * The addends of an output element are taken in input order, without the skipped ones, and widened
 * to the accumulator. Every product is rounded. Neighbours are added in pairs, an odd one carried,
 * until one is left. The element becomes `alpha * sum` or `old + alpha * sum`, rounded once; with
 * no addends it becomes +0, or is not touched when accumulating. A NaN from arithmetic is stored
 * as the positive quiet NaN.
 *
 * An output has its data's dtype, or f32 for f16 and bf16 data. A backward may also take an f32
 * gradient to an f16 or bf16 output. */
#ifndef SAMESUM_OPTIONS_H
#define SAMESUM_OPTIONS_H

#include <stdbool.h>

#include "samesum/tensor.h"

/* What becomes of an index or source outside 0..n-1. */
typedef enum {
    SAMESUM_BOUNDS_ERROR = 0,
    SAMESUM_BOUNDS_SKIP = 1, /* its entry is left out, and nothing else of it is checked or used */
    SAMESUM_BOUNDS_WRAP = 2  /* -n..-1 count from the end; beyond that is an error */
} samesum_bounds;

/* The part that the option `a` plays in a mean, a maximum or a minimum. In each, an element with no
 * entries keeps the bits of `a`. */
typedef enum {
    SAMESUM_A_IS_ENTRY = 0,  /* one more entry, which comes before the others */
    SAMESUM_A_IS_ADDEND = 1, /* the same, but a mean does not count it */
    SAMESUM_A_IS_FILL = 2    /* it is ignored wherever there are entries */
} samesum_a_is;

/* For `axis`, `accumulate` and `source_bounds`: the operation's own default. */
#define SAMESUM_AUTO INT32_MIN
/* For the `axis` of sum, square_sum and its backward: each along which the sums have extent 1. */
#define SAMESUM_UNIT_AXES (INT32_MIN + 1)

/* Each operation lists the options that it takes, and refuses any other that is not at its
 * default. `ordered` is taken by all, and `device_alpha` by those that list alpha. Start from
 * SAMESUM_OPTIONS_DEFAULTS, which sets `size`; a NULL pointer means those defaults. */
typedef struct {
    uint32_t size;
    int32_t axis;       /* negative counts from the end */
    int32_t accumulate; /* 1 adds to the output and 0 writes it; index_add alone defaults to 1 */
    int32_t bounds;     /* a samesum_bounds; beside a plan, it applies to `source` alone */
    /* false permits any order, adding straight into the output, flushed subnormals and any NaN or
     * zero sign. Where they are faster, atomics then serve f32, f64, i32 and i64 on a GPU, and
     * plain loops serve narrow rows on a CPU. */
    bool ordered;
    double alpha; /* rounded to the accumulator; for integers, a whole number within i64 */
    /* Replaces `alpha`: one element on the device, in the data or accumulator type. */
    const samesum_tensor *device_alpha;
    const samesum_tensor *source; /* (N), i32 or i64: the row of `values` for each entry */
    /* (N), or (N, H) against rows of (H, ...), and then any axes of extent 1; in the data or
     * accumulator type. */
    const samesum_tensor *weights;
    const samesum_tensor *a; /* the starting table, with the output's shape and dtype */
    int64_t offset;          /* a seeded sketch's first column */
    /* The index never decreases: after wrapping, and lexicographically for K coordinates. Skipped
     * entries may stand before the others and after them, but not between. That is checked on the
     * device, and saves the sort; the bits are the same. Beside a plan it has no effect. */
    bool sorted;
    /* The addends' exact sum is rounded once to the accumulator, so neither their order nor zeros
     * among them change a bit. An element whose sum is zero counts as having no addends. `ordered`
     * then has no effect; nor has this on integers. */
    bool exact;
    int32_t a_is; /* a samesum_a_is */
    /* A samesum_bounds that takes the place of `bounds` for `source`. An entry's index is judged
     * first, so the source of one that it skips is not checked. */
    int32_t source_bounds;
} samesum_options;

#define SAMESUM_OPTIONS_DEFAULTS                                                                   \
    {                                                                                              \
        sizeof(samesum_options), SAMESUM_AUTO, SAMESUM_AUTO, SAMESUM_BOUNDS_ERROR, true, 1.0,      \
            NULL, NULL, NULL, NULL, 0, false, false, SAMESUM_A_IS_ENTRY, SAMESUM_AUTO              \
    }

#endif
