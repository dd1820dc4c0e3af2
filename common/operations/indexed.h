/* The arguments of the indexed operations, and their checks.
 *
 * A table has shape (outer..., D1, ..., DK, inner...), and its entries (outer..., N, inner...). */
#ifndef SAMESUM_OPERATIONS_INDEXED_H
#define SAMESUM_OPERATIONS_INDEXED_H

#include "common/check.h"
#include "common/primitives/locate.h"
#include "samesum/plan.h"

typedef struct {
    samesum_options options; /* `axis` is D1, and not negative */
    Index index;
    int indexed_axes; /* K */
    samesum_tensor table;
    /* Broadcast to the entries' shape, but with a source the N axis has its own extent. */
    samesum_tensor entries;
    const samesum_tensor *weights; /* (N) or (N, H), then axes of extent 1; or NULL */
    bool has_heads;                /* the first inner axis has its own weights or sums */
    bool averages;
    /* For an index with several lines, whose entries then have K axes in the place of N. */
    LineIndex lines;
    u8 line_order[MAX_AXES]; /* the caller's axis for each of the table's */
} Indexed;

/* An index's tensor, which with `floats` may hold whole numbers in a float type. */
samesum_status check_coordinates(Call *call, Index *index, const char *name,
                                 const samesum_tensor *tensor, bool floats);
/* The same for one whose memory has been checked. */
samesum_status describe_coordinates(Call *call, Index *index, const char *name,
                                    const samesum_tensor *tensor, bool floats);
void set_extents(Index *index, const i64 *extents);

typedef struct {
    const char *index, *table;
    int usual_axis;
    bool has_one_axis;
    bool takes_floats;
} IndexRole;

/* With `options` and `table` set: checks the axis, the index and the source. */
samesum_status check_index(Call *call, Indexed *x, const samesum_index *index, IndexRole role);

/* The rest of that, once the axis and the coordinates or the plan have been checked. */
samesum_status check_indexed_axes(Call *call, Indexed *x, const samesum_plan *plan, IndexRole role);

/* The option `a`, if there is one, against the table. */
samesum_status check_start(Call *call, const Indexed *x, bool *in_place);

/* The entries' shape, with no memory. */
samesum_tensor entries_shape(const Indexed *x);

/* Sets `entries` to `t`, which broadcasts to them. */
samesum_status check_entries(Indexed *x, const char *name, const samesum_tensor *t);

/* `t` is (N), or (N, H) against entries with H heads. */
samesum_status check_per_entry(Indexed *x, const char *name, const samesum_tensor *t);

/* Takes NULL. */
samesum_status check_weights(Call *call, Indexed *x, const char *name,
                             const samesum_tensor *weights, int data);

/* Comes after the checks. Complex data becomes real, with one more inner axis for its parts. */
static inline void split_parts(Indexed *x) {
    if (is_complex(x->table.dtype)) {
        x->table = parts_of(&x->table);
        x->entries = parts_of(&x->entries);
    }
}

/* The data's dtype in a backward, where an f32 gradient may go to a half type. */
static inline int backward_dtype(const samesum_tensor *out, const samesum_tensor *grad) {
    return grad->dtype == SAMESUM_F32 && is_half(out->dtype) ? out->dtype : grad->dtype;
}

#endif
