/* allclose and compare, with their results left on the device. */
#include "cases.h"

typedef struct {
    samesum_tensor a, b;
    samesum_tensor result; /* belongs to the form that is being timed */
} pair;

static samesum_tensor column_major_copy(pool *p, const workload *w, const samesum_tensor *a) {
    samesum_tensor copy = pool_matrix(p, w->dtype, w->rows, w->width);
    copy.strides[0] = 1;
    copy.strides[1] = w->rows;
    if (pool_ok(p))
        pool_check(p, samesum_copy(p->ctx, &copy, a));
    return copy;
}

static void make_data(pool *p, workload *w, void *state) {
    pair *s = state;
    filling kind = w->b == ONE_ULP ? RANDOM_ABOVE : RANDOM;
    s->a = filled_matrix(p, w->dtype, w->rows, w->width, RANDOM);
    s->b = w->b == TRANSPOSED ? column_major_copy(p, w, &s->a)
                              : filled_matrix(p, w->dtype, w->rows, w->width, kind);
}

static void prepare(pool *p, workload *w, void *state, int result_words) {
    (void)w;
    pair *s = state;
    s->result = pool_vector(p, SAMESUM_I64, result_words);
}

static samesum_status allclose(samesum_context *ctx, void *state) {
    pair *s = state;
    return samesum_allclose_into(ctx, &s->result, &s->a, &s->b, NULL);
}

static samesum_status compare(samesum_context *ctx, void *state) {
    pair *s = state;
    return samesum_compare_into(ctx, &s->result, &s->a, &s->b, NULL);
}

static const form forms[] = {
    {"allclose", "on-device", prepare, allclose, .variant = 1},
    {"compare", "on-device", prepare, compare, .variant = SAMESUM_REPORT_WORDS,
     .baseline = "on-device"},
    {0},
};

const family allclose_family = {"allclose", sizeof(pair), make_data, forms};
