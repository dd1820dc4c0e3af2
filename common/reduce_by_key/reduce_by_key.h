/* out[key] = alpha * the sum of the key's addends; see Reduction in kernels/args/.
 * There is at least one entry and one element in each. A written sum gives the other rows +0. */
#ifndef SAMESUM_REDUCE_BY_KEY_H
#define SAMESUM_REDUCE_BY_KEY_H

#include "common/primitives/store.h"
#include "common/segments/segments.h"

typedef enum { ORDERED, UNORDERED, EXACT } Rule;

/* Sums of integers are exact in any order. */
static inline Rule rule_for(const samesum_options *options, int dtype) {
    return !is_float(dtype)   ? UNORDERED
           : options->exact   ? EXACT
           : options->ordered ? ORDERED
                              : UNORDERED;
}

/* The output first becomes a copy of another tensor, unless the index is bad. */
typedef struct {
    const samesum_tensor *out, *from;
} Start;

/* It also checks the index, whose source gives `take`. `start` is optional. */
void reduce_by_index(Call *call, const Reduction *r, const Index *index, Rule rule,
                     const Start *start);

/* The same by `n` checked keys, and with the reduction's own `take`, if it is quickest in local
 * memory. Otherwise it does nothing. */
bool reduce_keys_locally(Call *call, const Reduction *r, Keys keys, i64 n, Rule rule);

/* Likewise an ordered mean, in which an output of the values' dtype plays the part `a_is`. */
bool continue_mean_locally(Call *call, const Reduction *r, const Index *index, const Start *start,
                           i32 a_is);

/* A maximum or a minimum, by an index or else by segments. It has no weights, and no store but a
 * copy. */
void reduce_to_extremes(Call *call, const Reduction *r, const Index *index,
                        const Segments *segments, const Extreme *extreme);

/* Sums of integers that cannot overflow. Each element of the output is two u64: see pair.inc. */
void reduce_to_pairs(Call *call, const Reduction *r, const Segments *segments);

/* Segments with no keys write their own rows alone. `spread` is optional. */
void reduce_segments(Call *call, const Reduction *r, const Segments *segments, const Spread *spread,
                     Rule rule);

/* With ", " between them. */
typedef struct {
    char text[384];
} PathNames;
PathNames path_names(void);

#endif
