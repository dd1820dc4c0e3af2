/* Seeded cases: one call of one operation, with its inputs and the oracle's result.
 *
 * Any 64-bit number is a case, the same on every machine. Its low bits choose the operation, the
 * dtype and the scale, so that a seed alone replays a failure. */
#ifndef CASES_CASE_H
#define CASES_CASE_H

#include <stdio.h>

#include "operand.h"
#include "samesum/samesum.h"

/* Seeds hold these numbers: see list.h. */
typedef enum {
    CASE_INDEX_ADD,
    CASE_INDEX_ADD_BACKWARD,
    CASE_GATHER,
    CASE_GATHER_DOT,
    CASE_COPY,
    CASE_PLAN_COUNTS,
    CASE_COALESCE,
    CASE_ADD_N,
    CASE_SQUARE_SUM,
    CASE_SQUARE_SUM_BACKWARD,
    CASE_TO_DENSE,
    CASE_SPARSE_ADD,
    CASE_COUNT_SKETCH,
    CASE_COUNT_SKETCH_BACKWARD,
    CASE_SKETCH_APPLY,
    CASE_SKETCH_TRANSPOSE,
    CASE_SKETCH_HASHES,
    CASE_ALLCLOSE,
    CASE_COMPARE,
    CASE_ADD_ALONG_AXIS,
    CASE_TAKE_ALONG_AXIS,
    CASE_SCATTER_MAX,
    CASE_SCATTER_MIN,
    CASE_SCATTER_MEAN,
    CASE_INDEX_ADD_SORTED, /* index_add with `sorted`, a sorted plan or a plan from offsets */
    /* These are operations above, with the option `exact`. */
    CASE_EXACT_INDEX_ADD,
    CASE_EXACT_INDEX_ADD_SORTED,
    CASE_EXACT_INDEX_ADD_BACKWARD,
    CASE_EXACT_ADD_ALONG_AXIS,
    CASE_EXACT_SCATTER_MEAN,
    CASE_EXACT_COALESCE,
    CASE_EXACT_ADD_N,
    CASE_EXACT_COUNT_SKETCH,
    CASE_EXACT_COUNT_SKETCH_BACKWARD,
    CASE_EXACT_SKETCH_APPLY,
    CASE_EXACT_SKETCH_TRANSPOSE,
    /* These are operations above, on complex data. The dtype is that of its parts. */
    CASE_COMPLEX_INDEX_ADD,
    CASE_COMPLEX_INDEX_ADD_SORTED,
    CASE_COMPLEX_INDEX_ADD_BACKWARD,
    CASE_COMPLEX_GATHER,
    CASE_COMPLEX_COPY,
    CASE_COMPLEX_ADD_ALONG_AXIS,
    CASE_COMPLEX_TAKE_ALONG_AXIS,
    CASE_COMPLEX_SCATTER_MEAN,
    CASE_COMPLEX_COALESCE,
    CASE_COMPLEX_ADD_N,
    CASE_COMPLEX_TO_DENSE,
    CASE_COMPLEX_SPARSE_ADD,
    CASE_COMPLEX_COUNT_SKETCH,
    CASE_COMPLEX_COUNT_SKETCH_BACKWARD,
    CASE_COMPLEX_SKETCH_APPLY,
    CASE_COMPLEX_SKETCH_TRANSPOSE,
    /* Sketches of sparse matrices: ordinary, exact and complex. */
    CASE_COUNT_SKETCH_MATRIX,
    CASE_SKETCH_APPLY_MATRIX,
    CASE_EXACT_COUNT_SKETCH_MATRIX,
    CASE_EXACT_SKETCH_APPLY_MATRIX,
    CASE_COMPLEX_COUNT_SKETCH_MATRIX,
    CASE_COMPLEX_SKETCH_APPLY_MATRIX,
    /* What it takes beside those to launch every kernel. */
    CASE_DIGEST,
    CASE_COMPARE_IN_ULPS,
    CASE_SCATTER_MAX_FROM_TABLE,
    CASE_SCATTER_MEAN_FROM_TABLE,
    CASE_ACCUMULATOR,
    CASE_BROKEN_PLAN,
    /* Each scale of these stands for one of the operations above: see routes.c. */
    CASE_EVERY_PATH,
    CASE_SPECIAL_SIZES,
    CASE_LARGE_SIZES,
    /* Points at real coordinates. */
    CASE_DEPOSIT,
    CASE_INTERPOLATE,
    CASE_INTERPOLATE_GRADIENT,
    CASE_EXACT_DEPOSIT,
    CASE_ASSIGN,
    /* Training embedding tables. */
    CASE_UPDATE,
    CASE_POOL,
    CASE_SUM,
    CASE_SQUARE_SUM_N,
    CASE_EXACT_SUM,
    CASE_EXACT_SQUARE_SUM,
    CASE_EXACT_SQUARE_SUM_N,
    CASE_OPERATIONS
} case_operation;

/* A scale bounds a case's elements: 64 at scale 0, 1,100 up to SCALE_SMALL, 20,000 up to
 * SCALE_MEDIUM and 530,000 at the last. */
enum { SCALE_SMALL = 11, SCALE_MEDIUM = 23, CASE_SCALES = 32 };

/* Indexed operations and sketches take entries of (outer, length, inner) to `rows` destinations.
 * add_n sums `outer` inputs of (length, inner) that have `rows` logical rows. Other row-sparse
 * operations take one such input. A copy or a comparison covers (outer, length, inner). A
 * sparse matrix has `outer` rows of `inner` columns, with `length` entries a row on average. */
typedef struct {
    int64_t outer;
    int64_t length;
    int64_t inner;
    int64_t rows;
} case_sizes;

/* A departure from the row-major, aligned layout. */
typedef enum {
    TWIST_PAD_BY_PACKS,
    TWIST_PAD,
    TWIST_SLICE,
    TWIST_REVERSE,
    TWIST_TRANSPOSE,
    TWIST_PERMUTE,
    TWIST_MISALIGN,
    TWIST_REPEAT /* a stride of 0, which only inputs may have */
} case_twist;

/* What the caller says of the index, through the option `sorted` or a plan's constructor. */
typedef enum { INDEX_UNSORTED, INDEX_SORTED, INDEX_OFFSETS } index_form;

/* The element of an input that an addend is made from. */
typedef struct {
    const operand *tensor;
    int64_t byte;
    bool is_negated; /* by its factor */
} addend_origin;

enum { MOST_TABLES = 5 };

/* Operands that the operation does not take are NULL. Two members may share one: that is a call in
 * place. */
typedef struct {
    uint64_t seed;
    case_operation
        operation; /* never an exact or complex one: `options` and `is_complex` say that */
    samesum_dtype dtype;

    operand **operands; /* owns them all */
    int operand_count;
    bool is_complex;       /* and `dtype` is that of the parts */
    bool one_buffer;       /* on the device, they share one allocation */
    bool takes_every_path; /* `samesum check` runs it on each of the library's paths */

    operand_array out;
    operand *second_out;   /* sketch_hashes' s, the positions of extremes, or pool's index */
    operand_array x;       /* the first input that holds data */
    operand_array y;       /* gather_dot's and the comparisons' b; square_sum_backward's grad */
    operand_array *inputs; /* add_n's and square_sum_n's */
    int input_count;
    operand *s;
    operand *limbs[2];
    struct {
        samesum_format format;
        tuple shape;
        operand *places[2]; /* its rows and columns; x has its values */
    } matrix;
    operand *coordinates, *grid_index; /* of points; `s` is their scale */
    struct {
        operand *ids, *source; /* the second is an output; `index` has the offsets */
        int64_t tables, starts[MOST_TABLES + 1];
        bool averages;
    } bags;
    samesum_optimiser optimiser; /* without its state, which follows; `out` is the table */
    operand *state[2];

    operand *index;
    index_form index_form;
    bool per_element;    /* the index broadcasts to the entries, as in add_along_axis */
    int64_t offsets_end; /* the number of entries, which offsets do not tell */
    tuple extents;       /* of the axes that the index addresses */
    samesum_bounds index_bounds;
    bool planned;
    operand *first_index; /* if set, the plan is built from this and rebuilt from `index` */

    samesum_options options; /* as the caller spells them, without the four tensors below */
    operand *device_alpha;
    operand *source;
    operand *weights;
    operand *a;
    int axis; /* what `options` means; -1 for all axes */
    bool accumulate;

    samesum_sketch sketch;
    samesum_tolerance tolerance;
    bool waits; /* a comparison that returns its result to the host */

    /* While this is set, the oracle sums nothing, and shows it the addends of each element. */
    void (*visit_addends)(void *visitor, addend_origin *origins, int64_t count);
    void *visitor;

    samesum_status status; /* the oracle's */
    char fault[72];        /* the part of an error's message that names the lowest bad position */
} test_case;

const char *case_operation_name(case_operation operation);
bool case_takes(case_operation operation, samesum_dtype dtype);

case_operation case_without_exact(case_operation operation);

/* False for those that make several calls, or stand for others. */
static inline bool case_is_one_call(case_operation operation) {
    return operation < CASE_ACCUMULATOR || operation > CASE_LARGE_SIZES;
}

/* Whether the operation promises to run whatever a device lacks. */
bool case_only_moves_bits(case_operation operation);

/* A seed for a dtype that the operation takes. `salt` decides everything else. */
uint64_t case_seed(case_operation operation, samesum_dtype dtype, int scale, uint64_t salt);

test_case *case_create(uint64_t seed);

/* With these sizes exactly: no entry is skipped or bad, and nothing is broadcast. */
test_case *case_create_sized(uint64_t seed, case_sizes sizes);

/* As case_create_sized, and every operand that may have this twist has it, and no other. */
test_case *case_create_twisted(uint64_t seed, case_sizes sizes, case_twist twist);

/* The variants of a seed differ in what their operands hold, and in nothing that the host sees. */
test_case *case_create_variant(uint64_t seed, uint64_t variant);

void case_free(test_case *c);

/* Prints the operation, seed and options, and each operand's layout. */
void case_print(FILE *file, const test_case *c);

#endif
