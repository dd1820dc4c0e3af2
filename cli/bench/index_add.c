/* index_add, and the other operations on a table and an index. */
#include "cases.h"

enum { PLANNED = 1, UNORDERED = 2, SKIP = 4, SOURCED = 8, SORTED = 16, OFFSETS = 32 };
enum { INDEX_SEED = 1, SOURCE_SEED };

typedef struct {
    samesum_tensor table, values;
    drawn_index ids;
    /* The rest belongs to the form that is being timed. */
    samesum_index index;
    samesum_options options;
    samesum_tensor addends, weights, out, positions, each;
    drawn_index source;
    samesum_sparse coalesced;
} scatter;

static void make_data(pool *p, workload *w, void *state) {
    scatter *s = state;
    s->values = filled_matrix(p, w->dtype, w->n, w->width, RANDOM);
    s->table = filled_matrix(p, w->dtype, w->rows, w->width, RANDOM);
    s->ids = draw_power_law(p, (row_law){w->rows, w->zipf, w->sorted}, w->n, INDEX_SEED);
    w->touched = s->ids.distinct;
}

static void prepare_entries(pool *p, workload *w, void *state, int variant) {
    scatter *s = state;
    s->index = pool_index(p, &s->ids.tensor, w->rows, variant & PLANNED);
    s->options = (samesum_options)SAMESUM_OPTIONS_DEFAULTS;
    s->options.ordered = !(variant & UNORDERED);
    s->options.bounds = variant & SKIP ? SAMESUM_BOUNDS_SKIP : SAMESUM_BOUNDS_ERROR;
    s->options.sorted = variant & SORTED;
    if (variant & OFFSETS)
        s->index = pool_offsets(p, &s->ids.offsets, w->n);
    s->addends = s->values;
    if (variant & SOURCED) {
        s->addends = filled_matrix(p, w->dtype, w->rows, w->width, RANDOM);
        s->source = draw_power_law(p, (row_law){w->rows, w->zipf, false}, w->n, SOURCE_SEED);
        s->options.source = &s->source.tensor;
        w->sources = s->source.distinct;
    }
}

static void prepare_weighted(pool *p, workload *w, void *state, int variant) {
    scatter *s = state;
    prepare_entries(p, w, s, variant | SOURCED);
    s->weights = filled_vector(p, w->dtype, w->n, RANDOM);
    s->options.weights = &s->weights;
}

static samesum_status index_add(samesum_context *ctx, void *state) {
    scatter *s = state;
    return samesum_index_add(ctx, &s->table, &s->index, &s->addends, &s->options);
}

static samesum_status rebuild(samesum_context *ctx, void *state) {
    scatter *s = state;
    return samesum_plan_rebuild(ctx, (samesum_plan *)s->index.plan, &s->ids.tensor);
}

static void prepare_gather(pool *p, workload *w, void *state, int variant) {
    scatter *s = state;
    s->out = pool_matrix(p, w->dtype, w->n, w->width);
    prepare_entries(p, w, s, variant);
}

static samesum_status gather(samesum_context *ctx, void *state) {
    scatter *s = state;
    return samesum_gather(ctx, &s->out, &s->index, &s->table, &s->options);
}

static void prepare_gather_dot(pool *p, workload *w, void *state, int variant) {
    scatter *s = state;
    s->out = pool_vector(p, w->dtype, w->n);
    prepare_entries(p, w, s, variant);
}

static samesum_status gather_dot(samesum_context *ctx, void *state) {
    scatter *s = state;
    return samesum_gather_dot(ctx, &s->out, &s->index, &s->table, &s->addends, &s->options);
}

static void prepare_coalesce(pool *p, workload *w, void *state, int variant) {
    scatter *s = state;
    s->coalesced = pool_sparse(p, w->dtype, w->rows, w->n < w->rows ? w->n : w->rows, w->width);
    prepare_entries(p, w, s, variant);
}

static samesum_status coalesce(samesum_context *ctx, void *state) {
    scatter *s = state;
    return samesum_coalesce(ctx, &s->coalesced, &s->index, &s->addends, &s->options);
}

static void prepare_max(pool *p, workload *w, void *state, int variant) {
    scatter *s = state;
    s->positions = pool_matrix(p, SAMESUM_I64, w->rows, w->width);
    prepare_entries(p, w, s, variant);
}

static samesum_status scatter_max(samesum_context *ctx, void *state) {
    scatter *s = state;
    return samesum_scatter_max(ctx, &s->table, &s->positions, &s->index, &s->addends, &s->options);
}

static samesum_status scatter_mean(samesum_context *ctx, void *state) {
    scatter *s = state;
    return samesum_scatter_mean(ctx, &s->table, &s->index, &s->addends, &s->options);
}

static void prepare_each(pool *p, workload *w, void *state, int variant) {
    scatter *s = state;
    prepare_gather(p, w, s, variant);
    s->each =
        draw_power_law(p, (row_law){w->rows, w->zipf, false}, w->n * w->width, INDEX_SEED).tensor;
    s->each.rank = 2;
    s->each.shape[0] = w->n, s->each.shape[1] = w->width;
    s->each.strides[0] = w->width, s->each.strides[1] = 1;
}

static samesum_status add_along_axis(samesum_context *ctx, void *state) {
    scatter *s = state;
    return samesum_add_along_axis(ctx, &s->table, &s->each, &s->addends, &s->options);
}

static samesum_status take_along_axis(samesum_context *ctx, void *state) {
    scatter *s = state;
    return samesum_take_along_axis(ctx, &s->out, &s->each, &s->table, &s->options);
}

static const form forms[] = {
    {"index_add", "planned", prepare_entries, index_add, .variant = PLANNED},
    {"index_add", "one-shot", prepare_entries, index_add, .variant = 0},
    {"index_add", "sorted", prepare_entries, index_add, .variant = SORTED, .cases = "^sorted"},
    {"index_add", "offsets", prepare_entries, index_add, .variant = OFFSETS, .cases = "^sorted"},
    {"index_add", "unordered-skip", prepare_entries, index_add, .variant = UNORDERED | SKIP},
    {"index_add", "unordered-error", prepare_entries, index_add, .variant = UNORDERED},
    {"index_add", "planned-source", prepare_weighted, index_add, .variant = PLANNED,
     .cases = "^graph", .baseline = "planned"},
    {"index_add", "one-shot-source", prepare_weighted, index_add, .cases = "^graph",
     .baseline = "one-shot"},
    {"plan_rebuild", "in-place", prepare_entries, rebuild, .variant = PLANNED},
    {"gather", "one-shot", prepare_gather, gather, .cases = "^wide"},
    {"gather_dot", "one-shot", prepare_gather_dot, gather_dot, .cases = "^graph"},
    {"gather_dot", "one-shot-source", prepare_gather_dot, gather_dot, .variant = SOURCED,
     .cases = "^graph"},
    {"coalesce", "one-shot", prepare_coalesce, coalesce, .cases = "grad$"},
    {"scatter_max", "one-shot", prepare_max, scatter_max, .cases = "^(everyday|slim)"},
    {"scatter_mean", "one-shot", prepare_entries, scatter_mean, .cases = "^(everyday|slim)"},
    {"add_along_axis", "one-shot", prepare_each, add_along_axis, .cases = "^heads"},
    {"take_along_axis", "one-shot", prepare_each, take_along_axis, .cases = "^heads"},
    {0},
};

const family index_add_family = {"index_add", sizeof(scatter), make_data, forms};
