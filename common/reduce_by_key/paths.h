/* What the paths share. Each has a file with its thresholds, and a row in the table of paths.c. */
#ifndef SAMESUM_REDUCE_BY_KEY_PATHS_H
#define SAMESUM_REDUCE_BY_KEY_PATHS_H

#include "common/primitives/map.h"
#include "common/reduce_by_key/reduce_by_key.h"
#include "common/segments/local.h"

/* It has an index, or else segments. */
typedef struct {
    Reduction r;
    const Index *index;
    Rule rule;
    const Start *start; /* optional */
    const Segments *segments;
    const Spread *spread;
    const Extreme *extreme; /* for a sum, NULL */
    const i32 *a_is;        /* for the local path alone: the output takes that part in a mean */
    LocalArgs *local;       /* room for that path's sizes, which it finds to see whether it fits */
} Problem;

/* A possible path gives the right result, and is taken only if it is forced. */
typedef enum { IMPOSSIBLE, POSSIBLE, PREFERRED } Fit;

static inline Fit preferred_if(bool is_fastest) {
    return is_fastest ? PREFERRED : POSSIBLE;
}

typedef Fit Applies(const Call *call, const Problem *p);
typedef void Runs(Call *call, Problem *p);

Applies fit_local, fit_lines, fit_distinct, fit_extreme_cells, fit_late_check,
    fit_last_axis_atomics, fit_local_atomics, fit_global_atomics, fit_plain, fit_trees, fit_payload,
    fit_slabs, fit_tiles, fit_staged, fit_runs, fit_exact_planes, fit_exact_table, fit_exact_tiles;
Runs run_local, run_lines, run_distinct, run_extreme_cells, run_extreme_runs, run_late_check,
    run_last_axis_atomics, run_local_atomics, run_global_atomics, run_plain, run_trees, run_payload,
    run_slabs, run_tiles, run_staged, run_runs, run_exact_planes, run_exact_table;

static inline i64 entries_of(const Problem *p) {
    return p->index ? p->index->n : p->segments->n;
}

static inline i64 width_of(const Reduction *r) {
    return r->extents.mid * r->extents.inner;
}

/* Whether each column of the values is contiguous, and their rows are not. */
static inline bool is_transposed(const Reduction *r) {
    return r->extents.outer * r->extents.mid == 1 && r->extents.inner > 1 &&
           r->values.row == size_of(r->values.dtype) && r->values.inner != 0;
}

/* The same reduction, with those columns as outer rows of one element. */
static inline Reduction with_columns_outside(Reduction r) {
    if (is_transposed(&r)) {
        r.extents = (Extents){r.extents.inner, 1, 1};
        r.values.outer = r.values.inner;
        r.out.outer = r.out.inner;
    }
    return r;
}

/* A GPU reduces so few entries in local memory by one launch, which no table in scratch beats. */
static inline bool takes_one_launch(const Call *call, const Problem *p) {
    return call->tuning->gpu_shape && call->tuning->forced.small &&
           p->index->n <= ONE_LAUNCH_ENTRIES / p->r.extents.outer;
}

/* Whether the segments' positions are the entries themselves. */
static inline bool is_in_order(const Problem *p) {
    if (p->index && !has_segments(p->index))
        return p->index->is_sorted;
    return !(p->index ? p->index->planned : p->segments)->order.buffer;
}

/* These copy the starting table, if there is one. The first follows a check of the index. */
void copy_start(Call *call, const Problem *p);
void check_and_start(Call *call, const Problem *p);

/* For the paths that read the keys in input order, by the index's own or by checked ones. Both
 * check the order of an index that is said to be sorted. */
ScatterArgs by_unchecked_keys(Call *call, const Problem *p);
ScatterArgs by_checked_keys(Call *call, const Problem *p);

/* A CPU's threads share an outer row through so many tables of their own, while those pay. */
i64 copies_for(const Call *call, const Problem *p);

/* levels.c. A level comes without its partial results, which take `count_slots` rows. */
Level level_of(const Segments *s, int number, List lookup);
i64 count_slots(const Segments *s, int number);
i64 addends_of_run(const Segments *s, const Level *level); /* on average */
i64 groups_for_level(const Call *call, const Segments *s, const Level *level, Items items, i64 mid);

/* runs.c, for the sums that go by levels of runs. Unless the first level `reaches_all_rows`, with
 * the help of a lookup, this zeroes those rows of a written sum that have no segment. */
SumArgs first_level(Call *call, Problem *p, bool reaches_all_rows);
bool next_level(Call *call, SumArgs *args, Rule rule); /* false after the last */
void reduce_later_levels(Call *call, SumArgs *args, Rule rule);

/* exact.c and exact_table.c. Between the two steps of each, nothing has been written yet. */
PlaneArgs fill_exact_planes(Call *call, const Problem *p);
void store_exact_planes(Call *call, const PlaneArgs *args);
TermArgs fill_exact_table(Call *call, const Problem *p);
void settle_exact_table(Call *call, const TermArgs *args);

/* For a caller that can use only one path: whether that one is preferred, or forced. */
bool takes_path(const Call *call, const Problem *p, Runs *run);

/* exact.c */
void launch_exact_level(Call *call, SumArgs *args);

#endif
