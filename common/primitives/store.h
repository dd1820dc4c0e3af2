/* The last step of the sum rule, as the primitives are told it. */
#ifndef SAMESUM_PRIMITIVES_STORE_H
#define SAMESUM_PRIMITIVES_STORE_H

#include <string.h>

#include "common/layout.h"
#include "samesum/options.h"

/* The bits of `value` in a dtype's accumulator. */
static inline u64 constant_bits(double value, int dtype) {
    if (!is_float(dtype))
        return (u64)(i64)value;
    float narrow = (float)value;
    u32 narrow_bits;
    u64 bits;
    memcpy(&narrow_bits, &narrow, sizeof narrow);
    memcpy(&bits, &value, sizeof value);
    return dtype == SAMESUM_F64 ? bits : narrow_bits;
}

/* Writes the sum as it is. */
static inline Store plain_store(int dtype) {
    return (Store){.alpha_bits = constant_bits(1, dtype)};
}

static inline Store store_for(const Call *call, const samesum_options *options, int dtype) {
    return (Store){start_view(call, options->device_alpha),
                   constant_bits(options->device_alpha ? 1 : options->alpha, dtype),
                   .accumulate = options->accumulate};
}

#endif
