#include "common/primitives/digest.h"

#include "common/check.h"
#include "common/primitives/locate.h"

#define DIGEST_WAVES 24         /* whole rounds, with 4, 6 or 8 work-groups on a unit */
#define DIGEST_TURNS_MORE 64    /* its threads loop this much longer than others */
#define FIRST_ID ((u64)1 << 63) /* the position of a row-sparse array's first id */
#define SUMS_BYTES (DIGEST_SUMS * sizeof(u32))

/* In the order of the memory. The third operand counts row-major positions. */
static Axes digest_axes(const samesum_tensor *t) {
    samesum_tensor positions = samesum_view(NULL, SAMESUM_U8, t->rank, t->shape);
    Axes axes =
        axes_of((const samesum_tensor *[OPERANDS]){t, NULL, &positions}, axes_below(t->rank));
    sort_axes(&axes, 0);
    merge_axes(&axes);
    if (axes.count == 0)
        axes.axis[axes.count++] = (Axis){1, {size_of(t->dtype), 0, 1}};
    return axes;
}

/* Where wide elements follow each other in memory and in position, each word can be a cell. */
static void split_cells(DigestArgs *args, Axes *axes) {
    Axis *inner = &axes->axis[axes->count - 1];
    if (inner->stride[0] != (i64)args->words * args->word_bytes || inner->stride[2] != 1)
        return;
    for (Axis *axis = axes->axis; axis < inner; axis++)
        axis->stride[2] *= args->words;
    inner->extent *= args->words;
    inner->stride[0] = args->word_bytes;
    args->row_cells *= args->words;
    args->words = 1;
}

/* A CPU rather goes down each of a few columns. */
static void avoid_short_spans(Axes *axes) {
    Axis *inner = &axes->axis[axes->count - 1], columns = *inner;
    if (axes->count > 1 && columns.extent < SPAN_LEAST && inner[-1].extent > columns.extent) {
        *inner = inner[-1];
        inner[-1] = columns;
    }
}

static bool has_packs(const DigestArgs *args, const Axes *axes) {
    u64 starts = args->a.at;
    for (int i = 0; i + 1 < axes->count; i++)
        starts |= (u64)axes->axis[i].stride[0];
    return args->words == 1 && args->a.inner == args->word_bytes && starts % DIGEST_PACK == 0;
}

/* Returns its work-groups. `count`, if present, says how many rows of `t` take part. */
static i64 plan_words(const Call *call, DigestArgs *args, const samesum_tensor *t, View count,
                      u64 first_word) {
    int size = size_of(t->dtype), word_bytes = (int)smaller(size, sizeof(u32));
    *args = (DigestArgs){.a = start_view(call, t),
                         .count = count,
                         .row_cells = extent_product(t, 1, t->rank),
                         .first_word = first_word,
                         .word_bytes = word_bytes,
                         .words = size / word_bytes};
    if (is_empty(t))
        return 0;
    Axes axes = digest_axes(t);
    bool on_gpu = call->tuning->gpu_shape;
    split_cells(args, &axes);
    if (!on_gpu)
        avoid_short_spans(&axes);
    const Axis *inner = &axes.axis[axes.count - 1];
    args->width = inner->extent;
    args->a.inner = inner->stride[0];
    args->position_inner = inner->stride[2];
    args->packed = on_gpu && call->packs && has_packs(args, &axes);
    args->flat = args->packed && axes.count == 1 && !count.buffer && first_word == 0;
    args->length = !on_gpu ? DIGEST_SPAN : args->packed ? DIGEST_PACK / word_bytes : 1;
    args->walk = walk_of(&axes, args->length, 1, &args->n);
    i64 items = args->flat ? ceil_div(args->n, BATCH) : args->n;
    i64 groups = groups_for(call, items, smaller(args->length, args->width));
    i64 enough = (i64)call->tuning->units * DIGEST_WAVES;
    return smaller(groups, larger(enough, groups / DIGEST_TURNS_MORE));
}

void digest_array(Call *call, View out, const samesum_array *x, u64 header) {
    DigestArgs values, ids;
    View count = x->sparse ? count_view(call, x->sparse) : (View){0};
    i64 value_groups = plan_words(call, &values, values_of(x), count, 0);
    i64 id_groups = x->sparse ? plan_words(call, &ids, &x->sparse->rows, count, FIRST_ID) : 0;
    DigestEndArgs end = {call->ctx->fault, out, .n = value_groups + id_groups, .header = header};
    values.sums = ids.sums = end.sums = scratch_words(call, end.n * DIGEST_SUMS);
    ids.sums.at += (u64)value_groups * SUMS_BYTES;
    /* Half of a work-group hands its sums to the other half. */
    size_t local_bytes = (size_t)call->tuning->group / 2 * SUMS_BYTES;
    LAUNCH_SHARING(call, KERNEL_digest_words, UNTYPED, values, value_groups, local_bytes);
    LAUNCH_SHARING(call, KERNEL_digest_words, UNTYPED, ids, id_groups, local_bytes);
    LAUNCH_SHARING(call, KERNEL_finish_digest, UNTYPED, end, 1, local_bytes);
}
