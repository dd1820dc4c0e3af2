#include "common/primitives/compare.h"

#include "common/primitives/store.h"

#define COMPARE_WAVES 15         /* whole rounds, with 3 or 5 work-groups on a unit */
#define COMPARE_TURNS_MORE 64    /* a comparison's threads loop this much longer than others */
#define COMPARE_MOST_GROUPS 4096 /* their findings take 96 bytes each */

int comparison_dtype(int a, int b) {
    if (a == b)
        return a;
    if (!is_float(a))
        return SAMESUM_I64;
    return a == SAMESUM_F64 || b == SAMESUM_F64 ? SAMESUM_F64 : SAMESUM_F32;
}

/* Half of a work-group hands its findings to the other half. */
static size_t findings_local_bytes(const Call *call) {
    return (size_t)call->tuning->group / 2 * sizeof(Findings);
}

static int coarser_dtype(int a, int b) {
    return a == SAMESUM_BF16 || b == SAMESUM_BF16 ? SAMESUM_BF16 : (int)smaller(a, b);
}

/* In the order of a's memory. The third operand counts row-major positions, for a report. */
static Axes comparison_axes(const samesum_tensor *a, const samesum_tensor *b, bool reports) {
    samesum_tensor positions = samesum_view(NULL, SAMESUM_U8, a->rank, a->shape);
    Axes axes = axes_of((const samesum_tensor *[OPERANDS]){a, b, reports ? &positions : NULL},
                        axes_below(a->rank));
    sort_axes(&axes, 0);
    merge_axes(&axes);
    if (axes.count == 0)
        axes.axis[axes.count++] = (Axis){.extent = 1};
    return axes;
}

/* If `b` is contiguous along another axis than the fastest, makes that the second fastest. */
static bool find_transposition(Axes *axes, int b_dtype) {
    int last = axes->count - 1;
    if (magnitude(axes->axis[last].stride[1]) <= size_of(b_dtype))
        return false;
    for (int i = 0; i < last; i++) {
        if (axes->axis[i].stride[1] == size_of(b_dtype)) {
            Axis found = axes->axis[i];
            axes->axis[i] = axes->axis[last - 1];
            axes->axis[last - 1] = found;
            return true;
        }
    }
    return false;
}

/* Whether an operand is contiguous along one axis, and every row of it starts a pack. */
static bool packs_along(View v, const Axes *axes, int operand, int contiguous) {
    View rows = {.at = v.at, .inner = axes->axis[contiguous].stride[operand], .dtype = v.dtype};
    for (int i = 0; i < axes->count; i++)
        rows.row |= i == contiguous ? 0 : axes->axis[i].stride[operand];
    return is_packed(rows, PACK_LANES(size_of(v.dtype)));
}

/* Chooses the kernel, sets the walk, and returns the work-groups that it could use. */
static i64 plan_for_gpu(const Call *call, CompareArgs *args, const Axes *axes, KernelId *kernel) {
    int last = axes->count - 1;
    i64 lanes = PACK_LANES(size_of(args->a.dtype));
    bool a_packs = call->packs && args->a.dtype == args->b.dtype && !args->ulps &&
                   packs_along(args->a, axes, 0, last);
    if (a_packs && args->transposed && packs_along(args->b, axes, 1, last - 1) &&
        args->width % lanes == 0 && args->height % lanes == 0) {
        *kernel = args->reports ? KERNEL_compare_transposed : KERNEL_allclose_transposed;
        args->walk = walk_of(axes, TRANSPOSED_SIDE * lanes, TRANSPOSED_SIDE * lanes, &args->n);
        return groups_for(call, args->n * TRANSPOSED_SIDE * TRANSPOSED_SIDE, 1);
    }
    bool packed = a_packs && packs_along(args->b, axes, 1, last);
    if (packed && axes->count == 1)
        *kernel = args->reports ? KERNEL_compare_flat : KERNEL_allclose_flat;
    else if (packed)
        *kernel = args->reports ? KERNEL_compare_packed : KERNEL_allclose_packed;
    else
        *kernel = args->reports ? KERNEL_compare_single : KERNEL_allclose_single;
    args->walk = walk_of(axes, packed ? lanes : BATCH, 1, &args->n);
    return groups_for(call, args->n, 1);
}

static i64 plan_for_cpu(const Call *call, CompareArgs *args, const Axes *axes, KernelId *kernel) {
    i64 width = args->transposed ? SPAN_SQUARE : SPAN, height = args->transposed ? SPAN_SQUARE : 1;
    *kernel = KERNEL_compare_spans;
    args->walk = walk_of(axes, width, height, &args->n);
    return groups_for(call, args->n, smaller(width, args->width) * height);
}

static void set_fastest_axes(CompareArgs *args, Axes axes) {
    Axis inner = take_axis(&axes, axes.count - 1);
    Axis row = take_axis(&axes, axes.count - 1);
    args->width = inner.extent;
    args->a.inner = inner.stride[0];
    args->b.inner = inner.stride[1];
    args->position_inner = inner.stride[2];
    args->height = row.extent;
    args->a.row = row.stride[0];
    args->b.row = row.stride[1];
    args->position_row = row.stride[2];
}

/* Fills the verdict's `findings` and `n`. */
static void find_differences(Call *call, VerdictArgs *verdict, const samesum_tensor *a,
                             const samesum_tensor *b, const samesum_tolerance *tolerance) {
    int dtype = comparison_dtype(a->dtype, b->dtype);
    int bound_dtype = is_float(dtype) ? dtype : SAMESUM_F64;
    Axes axes = comparison_axes(a, b, verdict->reports);
    CompareArgs args = {.a = start_view(call, a),
                        .b = start_view(call, b),
                        .rtol = constant_bits(tolerance->rtol, bound_dtype),
                        .atol = constant_bits(tolerance->atol, bound_dtype),
                        .ulps = is_float(dtype) ? tolerance->ulps : 0,
                        .equal_nan = tolerance->equal_nan,
                        .coarse = coarser_dtype(a->dtype, b->dtype),
                        .reports = verdict->reports,
                        .transposed = find_transposition(&axes, b->dtype)};
    set_fastest_axes(&args, axes);
    const Tuning *tuning = call->tuning;
    KernelId kernel;
    i64 groups = (tuning->gpu_shape ? plan_for_gpu : plan_for_cpu)(call, &args, &axes, &kernel);
    i64 enough = larger((i64)tuning->units * COMPARE_WAVES, groups / COMPARE_TURNS_MORE);
    verdict->n = smaller(groups, smaller(enough, COMPARE_MOST_GROUPS));
    verdict->findings = args.findings = scratch_bytes(call, (size_t)verdict->n * sizeof(Findings));
    LAUNCH_SHARING(call, kernel, dtype, args, verdict->n, findings_local_bytes(call));
}

void compare(Call *call, View out, const samesum_tensor *a, const samesum_tensor *b,
             const samesum_tolerance *tolerance, bool reports) {
    int dtype = comparison_dtype(a->dtype, b->dtype);
    VerdictArgs verdict = {.fault = call->ctx->fault,
                           .out = out,
                           .elements = element_count(a),
                           .reports = reports,
                           .approximate = accumulator_of(dtype) == SAMESUM_F32 &&
                                          call->ctx->device.lacks & SAMESUM_LACKS_EXACT_DIVISION};
    if (verdict.elements > 0)
        find_differences(call, &verdict, a, b, tolerance);
    LAUNCH_SHARING(call, KERNEL_write_verdict, dtype, verdict, 1, findings_local_bytes(call));
}
