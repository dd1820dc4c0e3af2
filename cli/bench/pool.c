#include "pool.h"

#include <stdio.h>
#include <stdlib.h>

/* One of the three is set. */
struct holding {
    holding *older;
    void *host;
    samesum_tensor tensor;
    samesum_plan *plan;
};

static void fail(pool *p, samesum_status status, const char *message) {
    if (!pool_ok(p))
        return;
    p->outcome.status = status;
    snprintf(p->outcome.message, sizeof p->outcome.message, "%s", message);
}

bool pool_ok(const pool *p) {
    return p->outcome.status == SAMESUM_OK;
}

bool pool_check(pool *p, samesum_status status) {
    if (status != SAMESUM_OK)
        fail(p, status, samesum_message());
    return pool_ok(p);
}

static void *allocate(pool *p, size_t count, size_t size) {
    void *memory = pool_ok(p) ? calloc(count, size) : NULL;
    if (!memory)
        fail(p, SAMESUM_NO_MEMORY, "the host is out of memory; try --scale");
    return memory;
}

static holding *hold(pool *p) {
    holding *held = allocate(p, 1, sizeof *held);
    if (held) {
        held->older = p->newest;
        p->newest = held;
    }
    return held;
}

void *pool_host(pool *p, int64_t count, size_t size) {
    holding *held = hold(p);
    if (!held)
        return NULL;
    held->host = allocate(p, (size_t)count, size);
    return held->host;
}

samesum_tensor pool_tensor(pool *p, samesum_dtype dtype, int rank, const int64_t *shape) {
    double bytes = (double)samesum_dtype_size(dtype);
    for (int i = 0; i < rank; i++)
        bytes *= (double)shape[i];
    p->bytes += bytes;
    if (p->bytes > 0.75 * (double)samesum_device_of(p->ctx)->memory)
        fail(p, SAMESUM_NO_MEMORY, "does not fit in the device's memory; try --scale");

    holding *held = hold(p);
    if (!held)
        return (samesum_tensor){0};
    pool_check(p, samesum_tensor_create(p->ctx, &held->tensor, dtype, rank, shape, NULL));
    return held->tensor;
}

samesum_tensor pool_vector(pool *p, samesum_dtype dtype, int64_t length) {
    return pool_tensor(p, dtype, 1, &length);
}

samesum_tensor pool_matrix(pool *p, samesum_dtype dtype, int64_t rows, int64_t width) {
    return pool_tensor(p, dtype, 2, (int64_t[]){rows, width});
}

samesum_sparse pool_sparse(pool *p, samesum_dtype dtype, int64_t num_rows, int64_t capacity,
                           int64_t width) {
    samesum_sparse array = {.num_rows = num_rows};
    array.values = pool_matrix(p, dtype, capacity, width);
    array.rows = pool_vector(p, SAMESUM_I64, capacity);
    array.count = pool_vector(p, SAMESUM_I64, 1);
    return array;
}

samesum_index pool_index(pool *p, const samesum_tensor *index, int64_t rows, bool planned) {
    if (!planned)
        return (samesum_index){.tensor = index};
    holding *held = hold(p);
    if (!held)
        return (samesum_index){0};
    pool_check(p, samesum_plan_create(p->ctx, &held->plan, index, 1, &rows, SAMESUM_BOUNDS_ERROR));
    return (samesum_index){.plan = held->plan};
}

samesum_index pool_offsets(pool *p, const samesum_tensor *offsets, int64_t n) {
    holding *held = hold(p);
    if (held)
        pool_check(p, samesum_plan_from_offsets(p->ctx, &held->plan, offsets, n));
    return (samesum_index){.plan = held ? held->plan : NULL};
}

void pool_release(pool *p, const pool *parent) {
    pool_check(p, samesum_sync(p->ctx));
    while (p->newest != (parent ? parent->newest : NULL)) {
        holding *held = p->newest;
        p->newest = held->older;
        free(held->host);
        samesum_tensor_free(p->ctx, &held->tensor);
        samesum_plan_free(held->plan);
        free(held);
    }
}

void pool_merge(pool *parent, pool *p) {
    pool_release(p, parent);
    parent->outcome = p->outcome;
}
