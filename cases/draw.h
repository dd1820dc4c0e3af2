/* The parts that the generators are made of. */
#ifndef CASES_DRAW_H
#define CASES_DRAW_H

#include "case.h"
#include "random.h"

typedef enum {
    VALUES_ORDINARY,   /* full fractions and mixed exponents: order and fusing change the sum */
    VALUES_CANCELLING, /* large ones that cancel, so that order shows even in an f16 result */
    VALUES_SPECIAL,    /* some are NaN, Inf, zero, subnormal or the largest */
    VALUES_ZEROS,      /* nearly all are -0 */
    VALUES_SUBNORMAL,
    VALUES_TINY,   /* their squares are subnormal */
    VALUES_HUGE,   /* their sums overflow */
    VALUES_WHOLE,  /* so small that every order gives the exact sum */
    VALUES_TIED,   /* a few, round zero, so that a maximum is held by many */
    VALUES_SIGNS,  /* 1 and -1 */
    VALUES_IN_BAND /* the generator's */
} value_style;

/* `depth` exponent fields, from `lowest` up. */
typedef struct {
    int64_t lowest;
    int64_t depth;
} exponent_band;

typedef struct {
    test_case *c;
    random_stream form; /* decides all that the host sees: shapes, layouts and options */
    random_stream data; /* decides what the operands hold, and must not steer `form` */
    case_sizes sizes;
    value_style style;
    exponent_band band;
    int64_t trap_rarity;          /* one element in so many gets a trap, or none for 0 */
    const case_twist *only_twist; /* see case_create_twisted */

    const char *transposed; /* these two are its route's, if it has one */
    bool is_unordered;
    bool is_routed;

    bool plain;        /* contiguous, aligned and a multiple of 8 wide: the fast kernels' ground */
    bool is_sized;     /* see case_create_sized */
    bool has_variants; /* so a capacity may not follow the data */
    bool has_unit_factors; /* which leave a trap whole */
    bool owes_fault;       /* one bad index, row id, count or capacity is still to be planted */
} generator;

static inline int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* draw_shapes.c */

static inline int highest_rank(const generator *g) {
    return SAMESUM_MAX_RANK - g->c->is_complex;
}

/* 1..limit+1, and half the time within one of a multiple of a kernel's tile. */
int64_t draw_extent(random_stream *stream, int64_t limit);
void draw_sizes(generator *g, int scale);

/* Up to `most_axes` extents whose product is `elements`; there may be none for 1. */
tuple draw_axes(generator *g, int64_t elements, int most_axes);

/* (outer..., length, inner...), leaving room for `k` axes in place of length's. Sets the axis. */
tuple draw_entries_shape(generator *g, int k);

/* A shape that broadcasts to `shape`. Axis `kept` stays as it is, unless that is -1. */
tuple draw_broadcast(generator *g, tuple shape, int kept);

/* The rows of an array that is never dense: sizes.rows, or far more. */
int64_t draw_logical_rows(generator *g);

/* draw_layout.c: these add an operand that holds only guard bytes. */

typedef enum { LAYOUT_ANY, LAYOUT_NO_REPEATS, LAYOUT_ROW_MAJOR } layout_freedom;

operand *draw_operand(generator *g, const char *name, samesum_dtype dtype, tuple shape,
                      layout_freedom freedom);
operand *draw_scalar(generator *g, const char *name, samesum_dtype dtype);

/* draw_values.c */

void draw_style(generator *g);
uint64_t draw_special(random_stream *stream, samesum_dtype dtype);
void fill_values(generator *g, operand *tensor, value_style style);
operand *draw_input(generator *g, const char *name, samesum_dtype dtype, tuple shape);

/* An input that multiplies the data, in the data or the accumulator type. */
operand *draw_factor(generator *g, const char *name, tuple shape);

/* A dense output. It holds old values if the call accumulates, so draw that first. */
void draw_output(generator *g, samesum_dtype dtype, tuple shape);

/* draw_traps.c */

/* Comes after draw_style. */
void draw_exact_style(generator *g);
uint64_t draw_in_band(random_stream *stream, samesum_dtype dtype, exponent_band band);

/* A case's `visit_addends`. It reorders the origins. */
void set_trap(void *generator_in_use, addend_origin *origins, int64_t count);

/* draw_options.c */

/* The data's dtype or its accumulator. */
samesum_dtype draw_wider_dtype(generator *g);

/* A backward's gradient and output, of which one may be wider than the data. */
void draw_backward_dtypes(generator *g, samesum_dtype *grad, samesum_dtype *out);

/* Comes before any values are drawn, since an unordered call needs whole ones. */
void draw_order(generator *g);
void draw_axis_option(generator *g, int rank, int default_axis);
void draw_accumulate(generator *g, bool by_default);
void draw_alpha(generator *g);

/* draw_indices.c */

/* Whether to plant the case's fault here: one time in `odds`, if it is still owed. */
bool take_fault(generator *g, int odds);

/* `count` numbers below `pool`, for the caller to free. */
int64_t *draw_members(random_stream *stream, int64_t count, int64_t pool);

samesum_dtype draw_index_dtype(generator *g, int64_t extent, bool may_be_real);

/* Sets the extents and a policy, and tells the options what no plan knows. */
void draw_index_options(generator *g, tuple extents);

/* These take an index, or one line of an index for each element. The first gives it sizes.length
 * entries that the case's policy and form accept. */
void fill_line(generator *g, operand *line);
void plant_bad_indices(generator *g, operand *line);

/* Makes entry i one that is out of range. */
void spoil_entry(generator *g, operand *index, const tuple *extents, int64_t i,
                 samesum_bounds bounds);
void set_destination(operand *index, const tuple *extents, int64_t i, int64_t destination);

/* sizes.length entries into `extents`, with a policy and perhaps a plan. Set `planned` beforehand
 * to insist on one, and `index_form` for a sorted index. A sketch's h may hold floats, and is never
 * a scalar. */
void draw_index(generator *g, tuple extents, bool is_hash);

/* Perhaps adds a source. Returns the shape of the values that entries of `shape` read. */
tuple draw_source(generator *g, tuple shape);

/* Perhaps adds weights for entries of `shape`. */
void draw_weights(generator *g, tuple shape);

/* A row-sparse input. Its capacity is shape.at[0], or a little more if it has a count. */
operand_array draw_sparse_input(generator *g, const char *name, samesum_dtype dtype, tuple shape,
                                int64_t num_rows);

/* Comes after the inputs. A capacity of shape.at[0] always suffices. */
void draw_sparse_output(generator *g, samesum_dtype dtype, tuple shape, int64_t num_rows);

/* draw_sorted.c */

typedef struct {
    int64_t first;
    int64_t end;
} entry_range;

/* The entries that lie between the skipped ones. */
entry_range draw_kept_entries(generator *g);

/* Most likely a descent or a gap: the oracle decides. */
void plant_disorder(generator *g, operand *line);

void plant_bad_offset(generator *g, operand *offsets);

/* A plan from offsets, for sizes.length entries. */
void draw_offsets(generator *g, int64_t rows);

/* draw_matrix.c */

/* The format, the axis and the shape. Returns the extent along that axis. */
int64_t draw_matrix_form(generator *g, bool may_be_vast);

/* Its places and values. */
void draw_matrix(generator *g);

/* draw_lines.c */

/* An index for each element of `entries`, into sizes.rows. Set `index_form` beforehand. */
void draw_lines(generator *g, tuple entries);

#endif
