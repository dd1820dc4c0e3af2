/* Sketches along the last axis, with the caller's hashes and from a seed. */
#include "cases.h"

enum { ONE_SHOT, PLANNED, UNORDERED };
enum { SEED = 1 };

typedef struct {
    samesum_tensor x, sketched, x_gradient, h, s;
    /* The rest belongs to the form that is being timed. */
    samesum_index index;
    samesum_options options;
    samesum_sketch sketch;
} sketching;

static void make_data(pool *p, workload *w, void *state) {
    sketching *s = state;
    s->x = filled_matrix(p, w->dtype, w->samples, w->in_dim, RANDOM);
    s->x_gradient = pool_matrix(p, w->dtype, w->samples, w->in_dim);
    s->sketched = filled_matrix(p, w->dtype, w->samples, w->out_dim, RANDOM);
    s->s = filled_vector(p, w->dtype, w->in_dim, SIGNS);
    s->h = draw_power_law(p, (row_law){w->out_dim, 0, false}, w->in_dim, SEED).tensor;
}

static void prepare_hashed(pool *p, workload *w, void *state, int variant) {
    sketching *s = state;
    s->index = pool_index(p, &s->h, w->out_dim, variant == PLANNED);
    s->options = (samesum_options)SAMESUM_OPTIONS_DEFAULTS;
    s->options.ordered = variant != UNORDERED;
}

static samesum_status forward(samesum_context *ctx, void *state) {
    sketching *s = state;
    return samesum_count_sketch(ctx, &s->sketched, &s->index, &s->s, &s->x, &s->options);
}

static samesum_status backward(samesum_context *ctx, void *state) {
    sketching *s = state;
    return samesum_count_sketch_backward(ctx, &s->x_gradient, &s->index, &s->s, &s->sketched, NULL);
}

static void prepare_seeded(pool *p, workload *w, void *state, int nnz) {
    (void)p;
    sketching *s = state;
    s->sketch = (samesum_sketch){SEED, w->in_dim, w->out_dim, nnz};
}

static samesum_status apply(samesum_context *ctx, void *state) {
    sketching *s = state;
    samesum_array x = {.dense = &s->x};
    return samesum_sketch_apply(ctx, &s->sketched, &s->sketch, &x, NULL);
}

static samesum_status transpose(samesum_context *ctx, void *state) {
    sketching *s = state;
    return samesum_sketch_transpose(ctx, &s->x_gradient, &s->sketch, &s->sketched, NULL);
}

static const form forms[] = {
    {"count_sketch", "unordered", prepare_hashed, forward, .variant = UNORDERED},
    {"count_sketch", "planned", prepare_hashed, forward, .variant = PLANNED},
    {"count_sketch", "one-shot", prepare_hashed, forward, .variant = ONE_SHOT},
    {"count_sketch_backward", "one-shot", prepare_hashed, backward, .variant = ONE_SHOT},
    {"sketch_apply", "nnz-1", prepare_seeded, apply, .variant = 1},
    {"sketch_apply", "nnz-4", prepare_seeded, apply, .variant = 4,
     .cases = "features|least-squares"},
    {"sketch_transpose", "nnz-1", prepare_seeded, transpose, .variant = 1},
    {"sketch_transpose", "nnz-4", prepare_seeded, transpose, .variant = 4,
     .cases = "features|least-squares"},
    {0},
};

const family count_sketch_family = {"count_sketch", sizeof(sketching), make_data, forms};
