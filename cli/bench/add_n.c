/* add_n, and the row-sparse helpers on its first input. */
#include "cases.h"

typedef struct {
    int64_t count;
    samesum_sparse *inputs;
    samesum_array *arguments;
    /* The rest belongs to the form that is being timed. */
    samesum_sparse sum;
    samesum_tensor table;
} gradients;

static void make_data(pool *p, workload *w, void *state) {
    gradients *g = state;
    g->count = w->inputs;
    g->inputs = pool_host(p, g->count, sizeof *g->inputs);
    g->arguments = pool_host(p, g->count, sizeof *g->arguments);
    draw_sparse(p, g->inputs, g->count, (row_law){w->rows, w->zipf, false}, w->stored, w->dtype,
                w->width);
    for (int64_t k = 0; k < g->count && pool_ok(p); k++)
        g->arguments[k].sparse = &g->inputs[k];
}

static samesum_status add_n(samesum_context *ctx, void *state) {
    gradients *g = state;
    return samesum_add_n(ctx, &(samesum_array){.sparse = &g->sum}, g->arguments, g->count, NULL);
}

/* The output has the capacity that a caller who does not know the union would give it. */
static void prepare_add_n(pool *p, workload *w, void *state, int variant) {
    (void)variant;
    gradients *g = state;
    int64_t read = w->inputs * w->stored;
    g->sum = pool_sparse(p, w->dtype, w->rows, read < w->rows ? read : w->rows, w->width);
    if (pool_ok(p) && pool_check(p, add_n(p->ctx, g)))
        pool_check(p, samesum_read(p->ctx, &w->touched, &g->sum.count));
}

static void prepare_table(pool *p, workload *w, void *state, int variant) {
    (void)variant;
    gradients *g = state;
    g->table = filled_matrix(p, w->dtype, w->rows, w->width, RANDOM);
}

static samesum_status to_dense(samesum_context *ctx, void *state) {
    gradients *g = state;
    return samesum_to_dense(ctx, &g->table, g->inputs);
}

static samesum_status sparse_add(samesum_context *ctx, void *state) {
    gradients *g = state;
    return samesum_sparse_add(ctx, &g->table, g->inputs, NULL);
}

static const form forms[] = {
    {"add_n", "row-sparse", prepare_add_n, add_n, .variant = 0},
    {"to_dense", "row-sparse", prepare_table, to_dense, .cases = "8-workers|2-wide"},
    {"sparse_add", "row-sparse", prepare_table, sparse_add, .cases = "8-workers|2-wide"},
    {0},
};

const family add_n_family = {"add_n", sizeof(gradients), make_data, forms};
