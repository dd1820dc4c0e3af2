/* Timing by the host's clock, around batches of calls that end with a wait. */
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "run.h"

enum { BATCHES = 5 };
static const double batch_seconds = 0.01;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* The seconds a call. */
static double time_batch(pool *p, samesum_status (*call)(samesum_context *, void *), void *state,
                         int64_t calls) {
    double start = now();
    for (int64_t i = 0; i < calls && pool_ok(p); i++)
        pool_check(p, call(p->ctx, state));
    pool_check(p, samesum_sync(p->ctx));
    return (now() - start) / (double)calls;
}

static int ascending(const void *a, const void *b) {
    double x = *(const double *)a;
    double y = *(const double *)b;
    return (x > y) - (x < y);
}

void time_call(pool *p, samesum_status (*call)(samesum_context *, void *), void *state, result *r) {
    time_batch(p, call, state, 1); /* builds kernels and allocates scratch */

    /* A short batch is mostly its wait, so it can take a few rounds to find the length. */
    int64_t calls = 1;
    double each = time_batch(p, call, state, calls);
    while (pool_ok(p) && each * (double)calls < batch_seconds / 2) {
        calls = (int64_t)ceil(batch_seconds / fmax(each, 1e-7));
        each = time_batch(p, call, state, calls);
    }

    double batches[BATCHES];
    for (int i = 0; i < BATCHES; i++)
        batches[i] = time_batch(p, call, state, calls);
    qsort(batches, BATCHES, sizeof batches[0], ascending);
    r->seconds = batches[BATCHES / 2];
    r->spread = (batches[BATCHES - 1] - batches[0]) / r->seconds;
}

static samesum_status copy(samesum_context *ctx, void *state) {
    const samesum_tensor *to_and_from = state;
    return samesum_copy(ctx, &to_and_from[0], &to_and_from[1]);
}

double copy_bandwidth(pool *p, int64_t bytes) {
    int64_t length = bytes / (int64_t)sizeof(float);
    samesum_tensor to_and_from[2];
    to_and_from[0] = pool_vector(p, SAMESUM_F32, length);
    to_and_from[1] = filled_vector(p, SAMESUM_F32, length, RANDOM);
    result r;
    time_call(p, copy, to_and_from, &r);
    return 2 * (double)bytes / r.seconds;
}
