#include "descriptors.h"

#include <math.h>
#include <stdlib.h>

#include "accumulator.h"
#include "cases/random.h"
#include "cases/stage.h"

/* A larger call is not wrong, only slow. */
enum { MOST_ELEMENTS = 2048, SMALLEST_SCALES = 4 };

__extension__ typedef __int128 wide;

typedef struct {
    const uint8_t *next;
    const uint8_t *end;
} reader;

static int read_byte(reader *input) {
    return input->next < input->end ? *input->next++ : 0;
}

/* Small, or beside a power of two. */
static int64_t read_integer(reader *input) {
    int byte = read_byte(input);
    if (byte < 64)
        return byte % 24 - 4;
    uint64_t near_power = (UINT64_C(1) << byte % 64) + (uint64_t)(byte / 64 - 2);
    return (int64_t)(read_byte(input) % 4 ? near_power : -near_power);
}

static double read_real(reader *input) {
    static const double reals[] = {0, -0.0, -1, 0.5, 0x1p63, -0x1p63, 1e300, INFINITY, NAN};
    return reals[read_byte(input) % LENGTH_OF(reals)];
}

static void spoil_view(reader *input, const case_stage *stage) {
    samesum_tensor *view = &stage->views[read_byte(input) % stage->count];
    int choice = read_byte(input);
    int axis = choice / 8 % SAMESUM_MAX_RANK;
    int64_t value = read_integer(input);
    int64_t *const wide_fields[] = {&view->shape[axis], &view->shape[axis], &view->strides[axis]};
    if (choice % 8 < LENGTH_OF(wide_fields))
        *wide_fields[choice % 8] = value;
    else if (choice % 8 == 3)
        view->offset = (int64_t)((uint64_t)view->offset + (uint64_t)value);
    else if (choice % 8 == 4)
        view->rank = (int32_t)value;
    else if (choice % 8 == 5)
        view->dtype = (int32_t)value;
    else if (choice % 8 == 6)
        view->memory = NULL;
    else
        *view = stage->views[(uint64_t)value % (uint64_t)stage->count];
}

static void spoil_scalar(reader *input, test_case *c) {
    int32_t *const narrow[] = {&c->options.axis, &c->options.accumulate,    &c->options.bounds,
                               &c->options.a_is, &c->options.source_bounds, &c->optimiser.rule};
    int64_t *const integers[] = {&c->options.offset, &c->out.num_rows,       &c->x.num_rows,
                                 &c->y.num_rows,     &c->sketch.in_dim,      &c->sketch.out_dim,
                                 &c->sketch.nnz,     &c->extents.at[0],      &c->extents.at[1],
                                 &c->offsets_end,    &c->matrix.shape.at[0], &c->matrix.shape.at[1],
                                 &c->optimiser.step, &c->bags.starts[0],     &c->bags.starts[1]};
    double *const reals[] = {&c->options.alpha, &c->tolerance.rtol, &c->tolerance.atol,
                             &c->optimiser.lr,  &c->optimiser.eps,  &c->optimiser.betas[0]};
    int choice = read_byte(input);
    if (choice % 4 == 0)
        *narrow[choice / 4 % LENGTH_OF(narrow)] = (int32_t)read_integer(input);
    else if (choice % 4 == 1)
        *reals[choice / 4 % LENGTH_OF(reals)] = read_real(input);
    else
        *integers[choice / 4 % LENGTH_OF(integers)] = read_integer(input);
}

/* Adds an optional operand, swaps it for another or takes it away. */
static void spoil_roles(reader *input, test_case *c) {
    operand **const roles[] = {
        &c->device_alpha, &c->source,      &c->weights,   &c->a,          &c->s,
        &c->x.count,      &c->y.count,     &c->out.count, &c->second_out, &c->state[0],
        &c->state[1],     &c->bags.source, &c->bags.ids};
    operand **role = roles[read_byte(input) % LENGTH_OF(roles)];
    int serial = read_byte(input) % (c->operand_count + 1);
    *role = serial < c->operand_count ? c->operands[serial] : NULL;
}

static void spoil(reader *input, const case_stage *stage, test_case *c) {
    int byte = read_byte(input), choice = byte % 4;
    c->options.sorted = byte >= 192;
    c->options.exact ^= byte / 16 == 11;
    if (choice == 0)
        spoil_scalar(input, c);
    else if (choice == 1)
        spoil_roles(input, c);
    else
        spoil_view(input, stage);
}

static bool is_between_guards(const case_stage *stage, const void *memory, wide first, wide end) {
    for (int i = 0; i < stage->count; i++)
        if (stage->buffers[i].memory == memory)
            return first >= GUARD_BYTES && end <= stage->buffers[i].shape[0] - GUARD_BYTES;
    return false;
}

/* The library cannot know how much memory a host pointer has, so a view must either keep within
 * its buffer or be wrong in a way that shows. */
static bool is_fair(const case_stage *stage, const samesum_tensor *view) {
    bool is_malformed = view->rank < 0 || view->rank > SAMESUM_MAX_RANK ||
                        samesum_dtype_size(view->dtype) == 0 || !view->memory;
    for (int axis = 0; !is_malformed && axis < view->rank; axis++)
        if (view->shape[axis] <= 0)
            return true;
    if (is_malformed)
        return true;

    wide size = (wide)samesum_dtype_size(view->dtype);
    wide elements = 1;
    wide reach[2] = {0, 0}; /* forwards and backwards, in elements */
    for (int axis = 0; axis < view->rank; axis++) {
        wide span = (wide)(view->shape[axis] - 1) * view->strides[axis];
        reach[span < 0] += span;
        elements *= view->shape[axis];
        if (elements > INT64_MAX || reach[0] - reach[1] > INT64_MAX / size)
            return true;
    }
    return elements <= MOST_ELEMENTS &&
           is_between_guards(stage, view->memory, view->offset + reach[1] * size,
                             view->offset + (reach[0] + 1) * size);
}

static bool guards_are_whole(const samesum_tensor *buffer) {
    if (!buffer->memory)
        return true;
    const unsigned char *bytes = (unsigned char *)buffer->memory + buffer->offset;
    for (int i = 0; i < GUARD_BYTES; i++)
        if (bytes[i] != GUARD || bytes[buffer->shape[0] - 1 - i] != GUARD)
            return false;
    return true;
}

static void require(bool holds, const test_case *c, const char *what) {
    if (holds)
        return;
    case_print(stderr, c);
    fprintf(stderr, "%s; the last message: %s\n", what, samesum_message());
    abort();
}

static void call_and_check(case_stage *stage, const test_case *c, uint64_t junk) {
    samesum_status status = stage_plan(stage, c);
    status = status ? status : stage_call(stage, c);
    require(status != SAMESUM_DRIVER_FAILED, c, "the driver failed");
    bool empties_output =
        c->out.rows && ((status >= SAMESUM_BAD_INDEX && status <= SAMESUM_BAD_CAPACITY) ||
                        status == SAMESUM_BAD_ORDER);
    if (status != SAMESUM_OK && !empties_output) {
        case_outcome outcome = stage_judge_unchanged(stage, c);
        require(outcome.verdict == CASE_IDENTICAL, c, outcome.detail);
    }
    if (c->operation == CASE_INDEX_ADD && c->options.exact)
        require(run_through_accumulator(stage, c, junk), c, "a refused call changed a word");
    for (int i = 0; i < stage->count; i++)
        require(guards_are_whole(&stage->buffers[i]), c, "a guard byte changed");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static samesum_context *ctx;
    if (!ctx && samesum_open("cpu", &ctx) != SAMESUM_OK)
        abort();
    reader input = {data, data + size};
    int operation = read_byte(&input) % CASE_OPERATIONS;
    int dtype = read_byte(&input) % DTYPE_COUNT;
    int salt = read_byte(&input);
    if (!case_is_one_call(operation))
        return -1;
    test_case *c =
        case_create_variant(case_seed(operation, dtype, salt % SMALLEST_SCALES, salt), 0);

    case_stage stage;
    bool fair = stage_open(&stage, ctx, c) == SAMESUM_OK;
    while (fair && input.next < input.end)
        spoil(&input, &stage, c);
    for (int i = 0; fair && i < stage.count; i++)
        fair = is_fair(&stage, &stage.views[i]);
    fair &= c->offsets_end <= MOST_ELEMENTS || c->offsets_end > INT32_MAX;
    if (fair)
        call_and_check(&stage, c, salt & 4 ? (uint64_t)salt / 8 : 0);
    stage_close(&stage);
    case_free(c);
    return fair ? 0 : -1;
}
