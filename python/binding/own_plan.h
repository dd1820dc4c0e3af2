// Sums that C takes only with a plan, where the caller has given an index.
#pragma once

#include "shape.h"

// The entries that a source skips by a policy of its own may lie between those of a sorted index.
// C would refuse that, but a plan checks the order of the index alone.
inline bool may_have_gaps(const samesum_options &options) {
    return options.sorted && options.source_bounds == SAMESUM_BOUNDS_SKIP;
}

// Calls `function` on a plan of the index, which lasts for this call.
template <auto function, typename Out>
samesum_status on_own_plan(samesum_context *ctx, const Out *out, const samesum_tensor *index,
                           const Shape *extents, const samesum_tensor *values,
                           const samesum_options *options) {
    samesum_plan *plan = nullptr;
    samesum_status status = (options->sorted ? samesum_plan_create_sorted : samesum_plan_create)(
        ctx, &plan, index, extents->rank, extents->extents.data(),
        static_cast<samesum_bounds>(options->bounds));
    const samesum_index planned = {nullptr, plan};
    if (status == SAMESUM_OK)
        status = function(ctx, out, &planned, values, options);
    samesum_plan_free(plan);
    return status;
}
