/* Checked keys: from coordinates, a plan, row ids or the hash. A key is a destination's row-major
 * number, and a skipped entry's key is the number of destinations. */
#ifndef SAMESUM_PRIMITIVES_LOCATE_H
#define SAMESUM_PRIMITIVES_LOCATE_H

#include "common/runtime/call.h"
#include "samesum/sketch.h"

/* `columns` columns of a seeded sketch from `offset` on, or the stored rows of `x`. */
typedef struct {
    const samesum_sketch *sketch;
    i64 offset, columns;
    const samesum_sparse *x; /* optional */
    View weights;            /* is written: (columns, nnz) as row and inner */
} Hashing;

/* An index for each element that has several lines. */
typedef struct {
    samesum_tensor tensor; /* with an extent of 1 along the axes that it does not vary along */
    int axis;
    i64 positions[MAX_AXES]; /* strides among the row-major positions of the caller's index */
    Lines lines;             /* all but the view of the index */
    FlatLines flat;          /* if it has a step, the Index's coordinates list all the entries */
} LineIndex;

/* An index whose shape and dtype have been checked, with its source. */
typedef struct {
    const char *name;
    const Segments *planned; /* a plan's, whose keys are then the coordinates */
    const Hashing *hashing;  /* stands for the coordinates and the source */
    const LineIndex *lines;  /* stands for the coordinates */
    View coordinates;        /* (n, count) as row and inner */
    int count, rank;
    i64 extents[MAX_AXES];
    i64 n, rows;
    int bounds;
    bool is_sorted;  /* by the caller's word, which is yet to be checked */
    View source;     /* optional */
    i64 source_rows; /* without a source, n or 1 */
    int source_bounds;
} Index;

typedef struct {
    View keys;  /* any value outside 0..rows-1 is skipped */
    View take;  /* each entry's row of the values, or source_rows if it is skipped */
    View order; /* 0, 1, 2, ... */
} Located;

static inline Keys checked_keys(View list, i64 rows) {
    return (Keys){list, rows, BOUNDS_SKIP};
}

static inline bool has_source(const Index *index) {
    return index->source.buffer || (index->hashing && index->hashing->sketch->nnz > 1);
}

static inline bool skips_sources(const Index *index) {
    return index->source.buffer && index->source_bounds == BOUNDS_SKIP;
}

static inline bool may_skip(const Index *index) {
    return index->bounds == BOUNDS_SKIP || skips_sources(index);
}

static inline bool may_fail(const Index *index) {
    return index->bounds != BOUNDS_SKIP || (index->lines && index->lines->lines.are_sorted) ||
           (index->source.buffer && index->source_bounds != BOUNDS_SKIP);
}

/* Lines that kernels can read as they would a vector, since they need only a check of range. */
static inline bool has_flat_lines(const Index *index) {
    return index->lines && index->lines->flat.position_step;
}

static inline FlatLines flat_lines_of(const Index *index) {
    return index->lines ? index->lines->flat : (FlatLines){0};
}

/* Their destinations along the axis. */
static inline Keys flat_keys(const Index *index) {
    return (Keys){index->coordinates, index->lines->flat.extent, index->bounds};
}

/* With a view of the index, or of a packed copy. */
Lines lines_of(Call *call, const LineIndex *index);

/* Sets `flat` and the coordinates, if the lines are so. */
void find_flat_lines(Index *index, LineIndex *lines);

enum { WANT_KEYS = 1, WANT_TAKE = 2, WANT_ORDER = 4 };

static inline unsigned take_if_any(const Index *index) {
    return has_source(index) ? WANT_TAKE : 0;
}

/* Checks the index and its source, and writes the wanted lists to scratch. */
Located locate(Call *call, const Index *index, unsigned wanted);

/* The same for keys that are only read, which may then be the index itself. `take` is present
 * with a source. */
Located locate_in_place(Call *call, const Index *index);

/* Raises the error flag if the kernel before found a bad entry. */
void raise_bad_index(Call *call, const Index *index);

/* The index is one list of integers that kernels can read as keys. */
bool is_plain(const Index *index);

/* Room for a sort's keys or payload, which is reused for the tables of segments. */
View sortable_list(Call *call, int dtype, i64 n);

/* Checks the offsets of `n` entries in `rows` rows, and writes each entry's row to `keys`, if that
 * is present. Offsets that do not run from 0 to n are the fault `uncovered`, which may be none. */
void expand_offsets(Call *call, const char *name, View offsets, View keys, i64 n, i64 rows,
                    FaultKind uncovered);

/* Absent if x is NULL or has no count. */
View count_view(const Call *call, const samesum_sparse *x);

/* Checks one row-sparse input's ids and count. */
void check_row_ids(Call *call, const char *name, const samesum_sparse *x);

/* Checks the `count` inputs in a table of Part, and lists all their `n` rows. `take` counts from
 * the table, in units of 2^take_bits bytes. */
Located locate_parts(Call *call, View parts, i64 count, i64 n, i64 num_rows, int take_bits,
                     bool wants_order);

/* For each of `n` ids (or 0..n-1), its place among x's rows, or x's capacity. */
View search_row_ids(Call *call, const samesum_sparse *x, View ids, i64 n);

/* Gives `out` the first `count` of `n` ids, or all of them without a count. Too many for its
 * capacity raise the error flag, so this comes before the values are written. */
void set_row_ids(Call *call, const samesum_sparse *out, View ids, View count, i64 n);

/* With weights in the accumulator of `dtype`. It rounds, so it belongs within a pass. */
SeededHash seeded_hash(const samesum_sketch *sketch, i64 offset, int dtype);

/* `to.keys` is shaped as the weights; `to.take` and `to.order` are optional. */
void hash_columns(Call *call, const Hashing *hashing, Located to);

/* Writes the weights and `take` again, by position in `order`. */
void hash_in_order(Call *call, const Hashing *hashing, View take, List order);

#endif
