/* The memory of a case, and the first thing that went wrong in making it.
 *
 * After a failure every function that takes the pool does nothing and returns zeros, so set-up code
 * runs straight through and its caller looks at the status once. */
#ifndef CLI_BENCH_POOL_H
#define CLI_BENCH_POOL_H

#include "samesum/samesum.h"

typedef struct holding holding;

typedef struct {
    samesum_status status;
    char message[256];
} outcome;

/* Start one as {.ctx = ctx}. A copy of a pool adds to it: see pool_release. */
typedef struct {
    samesum_context *ctx;
    holding *newest;
    double bytes; /* held on the device */
    outcome outcome;
} pool;

/* Records a library call's failure, if it is the first. Returns whether all is still well. */
bool pool_check(pool *p, samesum_status status);
bool pool_ok(const pool *p);

/* Zeroed host memory. */
void *pool_host(pool *p, int64_t count, size_t size);

/* samesum_tensor_create, refused where the device would be more than three quarters full: scratch
 * needs room too, and a host that overcommits would sooner end the process than refuse. */
samesum_tensor pool_tensor(pool *p, samesum_dtype dtype, int rank, const int64_t *shape);
samesum_tensor pool_vector(pool *p, samesum_dtype dtype, int64_t length);
samesum_tensor pool_matrix(pool *p, samesum_dtype dtype, int64_t rows, int64_t width);

/* A row-sparse array for an operation to write. */
samesum_sparse pool_sparse(pool *p, samesum_dtype dtype, int64_t num_rows, int64_t capacity,
                           int64_t width);

/* The argument for `index` into `rows` rows: the tensor itself, or a plan made from it. */
samesum_index pool_index(pool *p, const samesum_tensor *index, int64_t rows, bool planned);
samesum_index pool_offsets(pool *p, const samesum_tensor *offsets, int64_t n);

/* Frees what `p` has gained since it was copied from `parent`; with no parent, everything. */
void pool_release(pool *p, const pool *parent);

/* pool_release for a copy that held temporaries: its failure becomes the parent's. */
void pool_merge(pool *parent, pool *p);

/* data.c: seeded inputs, the same on every device and for any number of threads. */
typedef enum {
    RANDOM,       /* either sign, and magnitudes from 1/16 to 1 */
    RANDOM_ABOVE, /* the same numbers, each one ULP larger in magnitude */
    SIGNS         /* 1 and -1 */
} filling;

/* A float tensor that repeats one tile of a million numbers. */
samesum_tensor filled_vector(pool *p, samesum_dtype dtype, int64_t length, filling kind);
samesum_tensor filled_matrix(pool *p, samesum_dtype dtype, int64_t rows, int64_t width,
                             filling kind);

/* The k-th commonest of `rows` rows has a weight of k^-zipf. Which row that is depends on `rows`
 * alone, so draws with different seeds share their hot rows. */
typedef struct {
    int64_t rows;
    double zipf;
    bool sorted; /* the draws are put in order */
} row_law;

typedef struct {
    samesum_tensor tensor, offsets; /* i64; the second if it is sorted */
    int64_t distinct;
} drawn_index;

/* `n` independent rows. */
drawn_index draw_power_law(pool *p, row_law law, int64_t n, uint64_t seed);

/* Fills `count` row-sparse inputs, each with `stored` distinct rows of RANDOM values. */
void draw_sparse(pool *p, samesum_sparse *inputs, int64_t count, row_law law, int64_t stored,
                 samesum_dtype dtype, int64_t width);

#endif
