/* What is timed. `samesum bench --list --json` hands the cases and floors to other programs. */
#ifndef CLI_BENCH_CASES_H
#define CLI_BENCH_CASES_H

#include "pool.h"

/* The operation that a case is shaped for. Its relatives are timed on the same data. */
typedef enum { INDEX_ADD, ADD_N, SQUARE_SUM, ALLCLOSE, COUNT_SKETCH } family_id;

/* How allclose's second operand is made from its first. */
typedef enum { SAME, ONE_ULP, TRANSPOSED } second_operand;

/* A family leaves the extents that it has no use for at 0. */
typedef struct {
    family_id family;
    samesum_dtype dtype;
    const char *name;
    const char *group; /* the cases that share a mean */
    int64_t rows, width;
    int64_t n;      /* indices */
    int64_t inputs; /* of add_n */
    int64_t stored; /* rows of a row-sparse input */
    int64_t samples, in_dim, out_dim;
    double zipf; /* the exponent of a power law over shuffled rows; 0 is uniform */
    bool sorted; /* the index */
    int axis;
    second_operand b;
    int64_t touched, sources; /* the outputs written and the source rows read, once drawn */
} workload;

extern const workload workloads[];
extern const int workload_count;

/* The case with `scale` times the data. Widths, and extents of 1,024 or less, make a case what it
 * is and stay as they are. */
workload scale_workload(const workload *full, double scale);

/* Prints the members of a JSON object, without its braces. */
void print_workload_json(const workload *w);

/* A family makes a case's data once, and lists the forms of call that are timed on it. */
typedef struct {
    const char *operation;
    const char *name;
    /* Adds what this form alone needs to the family's state. */
    void (*prepare)(pool *p, workload *w, void *state, int variant);
    samesum_status (*call)(samesum_context *ctx, void *state);
    int variant;
    const char *cases;    /* a pattern for the names or groups that it runs on; NULL for all */
    const char *baseline; /* the name of an earlier form that its time is held against, if any */
} form;

typedef struct {
    const char *name;
    size_t state_size;
    void (*make_data)(pool *p, workload *w, void *state);
    const form *forms; /* ended by one with no operation */
} family;

extern const family *const families[];
extern const family index_add_family, add_n_family, square_sum_family, allclose_family,
    count_sketch_family;

/* floors.c: a form's floor, in bytes; and the scratch that the library promises, or 0. */
const char *floor_formula(const form *f);
int64_t floor_bytes(const form *f, const workload *w);
int64_t scratch_bound(const form *f, const workload *w);

/* Whether an extended regular expression matches anywhere in the text. */
bool matches(const char *pattern, const char *text);

#endif
