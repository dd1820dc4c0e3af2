/* Training embedding tables: pooling bags of rows, and an optimiser's update of some rows. Neither
 * waits, and both take f16, bf16, f32 and f64. docs/tables.md states their arithmetic. */
#ifndef SAMESUM_TABLES_H
#define SAMESUM_TABLES_H

#include "samesum/plan.h"

/* Bags of ids into several tables, whose rows lie one after another in one tensor. Bag b of table t
 * has the ids from offsets[t * batch + b] up to the next offset. */
typedef struct {
    const samesum_tensor *ids;     /* (N), i32 or i64; each counts from its own table's start */
    const samesum_tensor *offsets; /* (tables * batch + 1), i32 or i64, from 0 to N */
    const int64_t *starts;         /* on the host: each table's first row, and then all the rows */
    int64_t tables;
    bool averages; /* a bag's sum is divided by the number of its ids */
} samesum_bags;

/* out[b, t] = the sum of weights[i] * table[starts[t] + ids[i]] over bag b of table t, or +0.
 *
 * `table` is (rows, inner...), and `out` is (batch, tables, inner...). `index` and `source` are
 * optional outputs of shape (N), i32 or i64. They get each id's row of `table`, and its bag's row
 * b * tables + t of `out`, which is what samesum_update needs to apply the gradient of `out`.
 * Found on the device: SAMESUM_BAD_ORDER for offsets, and SAMESUM_BAD_INDEX for an id outside its
 * own table. Options: weights, exact. */
SAMESUM_API samesum_status samesum_pool(samesum_context *ctx, const samesum_tensor *out,
                                        const samesum_tensor *index, const samesum_tensor *source,
                                        const samesum_tensor *table, const samesum_bags *bags,
                                        const samesum_options *options);

/* For a row w and its gradient g, to which weight_decay * w has been added unless that is 0: */
typedef enum {
    SAMESUM_SGD = 0,             /* w -= lr * g */
    SAMESUM_ADAGRAD = 1,         /* h += g * g;  w -= lr * (g / (sqrt(h) + eps)) */
    SAMESUM_ROWWISE_ADAGRAD = 2, /* h += mean(g * g);  w -= (lr / (sqrt(h) + eps)) * g */
    SAMESUM_ADAM = 3             /* with moments m and v, as PyTorch's SparseAdam */
} samesum_rule;

/* Start from SAMESUM_OPTIMISER_DEFAULTS, which sets `size`. The numbers are finite and not
 * negative, and the betas are below 1. */
typedef struct {
    uint32_t size;
    int32_t rule; /* a samesum_rule */
    /* h, or m and v; NULL where the rule has none. Each has the accumulator's dtype and the table's
     * shape, but row-wise Adagrad's is (rows). They start as zeros. */
    const samesum_tensor *state[2];
    double lr, eps, betas[2], weight_decay;
    int64_t step; /* from 1; 0 for none, which Adam and stochastic rounding refuse */
    uint64_t seed;
    /* An f16 or bf16 table is rounded by noise from the seed, step, row and column; or if this is
     * false, to nearest. */
    bool stochastic;
} samesum_optimiser;

#define SAMESUM_OPTIMISER_DEFAULTS                                                                 \
    {                                                                                              \
        sizeof(samesum_optimiser), SAMESUM_SGD, {NULL, NULL}, 0.001, 1e-8, {0.9, 0.999}, 0, 0, 0,  \
            true                                                                                   \
    }

/* One step of an optimiser, in place, on the rows of `table` and of its state that have a gradient.
 *
 * With a NULL `index`, `grad` has the table's shape, and is row-sparse or dense. Otherwise it is
 * dense and unsummed, and the bits are those of samesum_coalesce into its own dtype and then this;
 * no summed row is stored, unless the sum is exact. `grad` has the table's accumulator.
 * An error, SAMESUM_BAD_INDEX or SAMESUM_BAD_ROWS on the device among them, changes neither the
 * table nor the state, whatever samesum_on_error asks.
 * Options, which need an index: bounds, source, weights of shape (N), sorted. And exact. */
SAMESUM_API samesum_status samesum_update(samesum_context *ctx, const samesum_tensor *table,
                                          const samesum_index *index, const samesum_array *grad,
                                          const samesum_optimiser *optimiser,
                                          const samesum_options *options);

#endif
