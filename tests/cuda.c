/* CUDA graphs, and the caller's own streams. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "support/against_oracle.h"

#define ASSERT_CUDA(call)                                                                          \
    do {                                                                                           \
        cudaError_t error = (call);                                                                \
        cr_assert_eq(error, cudaSuccess, "%s: %s", #call, cudaGetErrorString(error));              \
    } while (0)

DEVICE_SUITE(cuda);

/* Opens a stage and makes the call once, which is the warm-up that a capture needs. */
static case_stage warm_up(samesum_context *on, const test_case *c) {
    case_stage stage;
    ASSERT_OK(stage_open(&stage, on, c));
    expect_no_difference(c, stage_judge(&stage, c, stage_call(&stage, c)));
    return stage;
}

/* NULL, with the test failed, if the call could not be captured. */
static cudaGraphExec_t capture(const case_stage *stage, const test_case *c) {
    cudaStream_t stream = samesum_stream(stage->ctx);
    cudaGraph_t graph = NULL;
    ASSERT_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    samesum_status status = stage_call(stage, c);
    cudaError_t ended = cudaStreamEndCapture(stream, &graph);
    if (status != SAMESUM_OK || ended != cudaSuccess) {
        case_print(stderr, c);
        cr_expect_fail("capture: %s; %s", status ? samesum_message() : "the call succeeded",
                       cudaGetErrorString(ended));
        return NULL;
    }
    cudaGraphExec_t executable = NULL;
    ASSERT_CUDA(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    ASSERT_CUDA(cudaGraphDestroy(graph));
    return executable;
}

typedef struct {
    uint64_t seed;
    case_stage stage;
    cudaGraphExec_t graph;
} captured_case;

static captured_case capture_seed(uint64_t seed) {
    test_case *c = case_create_variant(seed, 0);
    captured_case captured = {seed, warm_up(ctx, c), NULL};
    captured.graph = capture(&captured.stage, c);
    case_free(c);
    return captured;
}

/* Some variants hold a bad index, so the flag is replayed too. */
static void replay_and_close(captured_case *captured) {
    for (int variant = 1; captured->graph && variant <= 3; variant++) {
        test_case *c = case_create_variant(captured->seed, variant);
        ASSERT_OK(stage_upload(&captured->stage, c));
        ASSERT_CUDA(cudaGraphLaunch(captured->graph, samesum_stream(ctx)));
        expect_no_difference(c, stage_judge(&captured->stage, c, SAMESUM_OK));
        case_free(c);
    }
    if (captured->graph)
        ASSERT_CUDA(cudaGraphExecDestroy(captured->graph));
    stage_close(&captured->stage);
}

static void capture_and_replay(uint64_t seed) {
    captured_case captured = capture_seed(seed);
    replay_and_close(&captured);
}

Test(cuda, a_graph_of_any_operation_replays_with_new_inputs) {
    for_each_operation(12, CASE_SCALES - 3, capture_and_replay);
}

enum { KEPT_EACH = 3 };

static captured_case kept[CASE_OPERATIONS * KEPT_EACH];
static int kept_count;

static void capture_and_keep(uint64_t seed) {
    kept[kept_count++] = capture_seed(seed);
}

static void run_and_trim(uint64_t seed) {
    check_case(ctx, case_create(seed));
    samesum_trim(ctx);
}

Test(cuda, a_graph_stays_valid_after_larger_calls_other_captures_and_trimming) {
    for_each_operation(KEPT_EACH, SCALE_MEDIUM, capture_and_keep);
    for_each_operation(1, CASE_SCALES - 1, run_and_trim);
    for (int i = 0; i < kept_count; i++)
        replay_and_close(&kept[i]);
}

/* A gate holds a stream up until the test opens it. It gives way by itself in the end, so that a
 * call which wrongly waits fails the test instead of hanging it. */
static sem_t gate;
static atomic_bool gate_gave_way;

static void CUDART_CB wait_at_gate(void *unused) {
    (void)unused;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 10;
    gate_gave_way = sem_timedwait(&gate, &deadline) != 0;
}

static void close_gate(cudaStream_t stream) {
    sem_init(&gate, 0, 0);
    ASSERT_CUDA(cudaLaunchHostFunc(stream, wait_at_gate, NULL));
}

static void open_gate(const char *after) {
    cr_assert_not(gate_gave_way, "%s waited for the stream", after);
    sem_post(&gate);
}

static cudaStream_t own_stream;
static samesum_context *adopter;

static cudaStream_t new_stream(void) {
    cudaStream_t stream = NULL;
    ASSERT_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static void adopt(cudaStream_t stream) {
    samesum_context_options options = SAMESUM_CONTEXT_DEFAULTS;
    options.adopt_stream = true;
    options.stream = own_stream = stream;
    adopter = open_another(&options);
    cr_assert_eq(samesum_stream(adopter), stream);
}

static void *address_of(const samesum_tensor *tensor) {
    return (char *)tensor->memory + tensor->offset;
}

/* The new inputs wait on the device, and reach their places only once the gate is open. */
static void call_before_inputs_arrive(uint64_t seed) {
    test_case *old = case_create_variant(seed, 0);
    test_case *c = case_create_variant(seed, 1);
    case_stage waiting;
    ASSERT_OK(stage_open(&waiting, ctx, c));
    ASSERT_OK(samesum_sync(ctx));
    case_stage stage = warm_up(adopter, old);

    /* A stream's queue is finite: with many operands the copies themselves would wait. */
    bool is_gated = stage.count < 100;
    if (is_gated)
        close_gate(own_stream);
    for (int i = 0; i < stage.count; i++)
        ASSERT_CUDA(cudaMemcpyAsync(address_of(&stage.images[i]), address_of(&waiting.images[i]),
                                    (size_t)c->operands[i]->size, cudaMemcpyDeviceToDevice,
                                    own_stream));
    samesum_status status = stage_call(&stage, c);
    if (is_gated)
        open_gate(case_operation_name(c->operation));
    expect_no_difference(c, stage_judge(&stage, c, status));
    stage_close(&stage);
    stage_close(&waiting);
    case_free(c);
    case_free(old);
}

Test(cuda, a_call_on_the_callers_stream_does_not_wait_and_sees_finished_inputs) {
    adopt(new_stream());
    for_each_operation(4, SCALE_MEDIUM, call_before_inputs_arrive);
    samesum_close(adopter);
    ASSERT_CUDA(cudaStreamDestroy(own_stream)); /* it is still the caller's */
}

Test(cuda, the_default_stream_can_be_adopted) {
    adopt(NULL);
    check_case(adopter, case_create(case_seed(CASE_COALESCE, SAMESUM_F32, SCALE_MEDIUM, 0)));
    samesum_close(adopter);
}

Test(cuda, calls_on_a_new_stream_come_after_those_on_the_old_one) {
    samesum_tensor *first = IDS(1, 2);
    samesum_tensor *second = IDS(0, 0);
    samesum_tensor *third = IDS(0, 0);
    ASSERT_OK(samesum_sync(ctx));
    cudaStream_t other = new_stream();
    adopt(new_stream());
    ASSERT_OK(samesum_copy(adopter, third, second)); /* loading a kernel may wait */
    ASSERT_OK(samesum_sync(adopter));

    close_gate(own_stream);
    ASSERT_OK(samesum_copy(adopter, second, first));
    ASSERT_OK(samesum_set_stream(adopter, other));
    ASSERT_OK(samesum_copy(adopter, third, second));
    cr_expect_eq(samesum_stream(adopter), other);
    cr_expect_eq(cudaStreamQuery(other), cudaErrorNotReady);
    open_gate("samesum_set_stream");
    ASSERT_CUDA(cudaStreamSynchronize(other));
    EXPECT_VALUES(third, 1, 2);
    samesum_close(adopter);
}

Test(cuda, poll_does_not_wait_and_sees_an_error_once_it_is_found) {
    samesum_tensor *out = IDS(0, 0);
    samesum_tensor *good = IDS(1);
    samesum_tensor *bad = IDS(2);
    ASSERT_OK(samesum_index_add(ctx, out, INDEX(good), good, NULL));
    ASSERT_OK(samesum_sync(ctx));

    close_gate(samesum_stream(ctx));
    ASSERT_OK(samesum_index_add(ctx, out, INDEX(bad), good, NULL));
    ASSERT_OK(samesum_poll(ctx));
    open_gate("samesum_poll");
    ASSERT_CUDA(cudaStreamSynchronize(samesum_stream(ctx)));
    cr_expect_eq(samesum_poll(ctx), SAMESUM_BAD_INDEX);
    EXPECT_VALUES(out, 0, 1);
}

Test(cuda, the_hosts_memory_is_refused) {
    samesum_tensor *out = IDS(UNWRITTEN);
    samesum_tensor on_host = samesum_view(&(int64_t){1}, SAMESUM_I64, 0, NULL);
    EXPECT_ERROR(samesum_copy(ctx, out, &on_host), SAMESUM_BAD_ARGUMENT,
                 naming_device("copy: a is in the host's memory, which ", " cannot reach"));
    EXPECT_ALL(out, UNWRITTEN);
}

Test(cuda, a_call_that_waits_is_refused_in_a_capture_and_leaves_it_valid) {
    samesum_tensor *one = IDS(1);
    bool close = false;
    cudaGraph_t graph = NULL;
    ASSERT_CUDA(cudaStreamBeginCapture(samesum_stream(ctx), cudaStreamCaptureModeGlobal));
    cr_expect_eq(samesum_allclose(ctx, &close, one, one, NULL), SAMESUM_UNSUPPORTED);
    cr_expect_eq(samesum_sync(ctx), SAMESUM_UNSUPPORTED);
    cr_expect_eq(samesum_tensor_create(ctx, &(samesum_tensor){0}, SAMESUM_U8, 0, NULL, &close),
                 SAMESUM_UNSUPPORTED);
    ASSERT_CUDA(cudaStreamEndCapture(samesum_stream(ctx), &graph));
    ASSERT_CUDA(cudaGraphDestroy(graph));
}

/* One that sorts. */
static test_case *sorting_case(void) {
    return case_create_sized(case_seed(CASE_COALESCE, SAMESUM_F32, 0, 0),
                             (case_sizes){1, 50000, 4, 9000});
}

Test(cuda, an_error_that_the_caller_has_not_collected_is_not_taken_for_the_calls_own) {
    void *memory = NULL;
    cr_assert_eq(cudaMalloc(&memory, (size_t)1 << 60), cudaErrorMemoryAllocation);
    check_case(ctx, sorting_case());
}

/* A thread starts with no current device, and so shows any that a call leaves behind. */
static void *use_a_context_and_leave_no_trace(void *succeeded) {
    samesum_context *own = NULL;
    test_case *c = sorting_case();
    bool is_right = !samesum_open(NULL, &own) && case_run(own, c).verdict == CASE_IDENTICAL;
    if (!is_right)
        fprintf(stderr, "%s\n", samesum_message());
    samesum_close(own);
    case_free(c);

    int (*get_current)(void **) = NULL;
    void *symbol = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxGetCurrent");
    memcpy((void *)&get_current, (void *)&symbol, sizeof symbol);
    void *current = &current;
    *(bool *)succeeded = is_right && get_current(&current) == 0 && !current;
    return NULL;
}

static void expect_another_thread_to_succeed(void) {
    pthread_t thread;
    bool succeeded = false;
    cr_assert_eq(pthread_create(&thread, NULL, use_a_context_and_leave_no_trace, &succeeded), 0);
    pthread_join(thread, NULL);
    cr_expect(succeeded);
}

Test(cuda, the_callers_current_device_stays_as_it_was) {
    expect_another_thread_to_succeed();
}

Test(cuda, a_context_on_one_thread_and_a_capture_on_another_do_not_disturb_each_other) {
    cudaStream_t stream = new_stream();
    cudaGraph_t graph = NULL;
    ASSERT_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    expect_another_thread_to_succeed();
    ASSERT_CUDA(cudaStreamEndCapture(stream, &graph));
    ASSERT_CUDA(cudaGraphDestroy(graph));
}

Test(cuda, an_independent_stream_neither_waits_for_another_nor_shares_its_error) {
    samesum_tensor *first = IDS(0, 0), *second = IDS(0, 0), *good = IDS(1), *bad = IDS(2);
    ASSERT_OK(samesum_sync(ctx));
    cudaStream_t busy = new_stream(), idle = new_stream();
    adopt(NULL);
    for (int turn = 0; turn < 2; turn++) { /* loading a kernel may wait */
        ASSERT_OK(samesum_use_stream(adopter, turn ? idle : busy));
        ASSERT_OK(samesum_index_add(adopter, first, INDEX(good), good, NULL));
        ASSERT_OK(samesum_sync(adopter));
    }
    ASSERT_OK(samesum_use_stream(adopter, busy));
    ASSERT_OK(samesum_index_add(adopter, first, INDEX(bad), good, NULL));
    ASSERT_CUDA(cudaStreamSynchronize(busy));
    close_gate(busy);
    ASSERT_OK(samesum_use_stream(adopter, idle));
    ASSERT_OK(samesum_index_add(adopter, second, INDEX(good), good, NULL));
    ASSERT_OK(samesum_sync(adopter));
    open_gate("a call on another stream");

    cr_expect_eq(samesum_poll_streams(adopter), SAMESUM_BAD_INDEX);
    ASSERT_OK(samesum_poll_streams(adopter));
    ASSERT_OK(samesum_use_stream(adopter, busy));
    ASSERT_OK(samesum_index_add(adopter, first, INDEX(good), good, NULL));
    ASSERT_OK(samesum_sync(adopter));
    EXPECT_VALUES(first, 0, 3);
    EXPECT_VALUES(second, 0, 1);
    samesum_close(adopter);
}

static void run_on_a_stream_that_then_goes(uint64_t seed) {
    cudaStream_t stream = new_stream();
    ASSERT_OK(samesum_use_stream(adopter, stream));
    check_case(adopter, case_create(seed));
    ASSERT_CUDA(cudaStreamDestroy(stream));
    ASSERT_OK(samesum_poll_streams(adopter));
    if (seed % 2)
        samesum_trim(adopter);
}

Test(cuda, an_independent_stream_may_be_destroyed_after_any_operation) {
    adopt(NULL);
    for_each_operation(4, SCALE_MEDIUM, run_on_a_stream_that_then_goes);
    samesum_close(adopter);
    ASSERT_CUDA(cudaDeviceSynchronize());
}

static size_t count_launches(const samesum_tensor *out, const samesum_tensor *ids,
                             const samesum_tensor *values, const samesum_options *options) {
    cudaStream_t stream = samesum_stream(ctx);
    cudaGraph_t graph = NULL;
    size_t nodes = 0;
    ASSERT_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    ASSERT_OK(samesum_use_stream(ctx, stream));
    ASSERT_OK(samesum_index_add(ctx, out, INDEX(ids), values, options));
    ASSERT_CUDA(cudaStreamEndCapture(stream, &graph));
    ASSERT_CUDA(cudaGraphGetNodes(graph, NULL, &nodes));
    ASSERT_CUDA(cudaGraphDestroy(graph));
    ASSERT_OK(samesum_use_stream(ctx, stream));
    return nodes - 1; /* a graph first renews its error flag */
}

Test(cuda, a_short_sum_of_wide_rows_is_at_most_four_launches) {
    static const int64_t sizes[][2] = {{3000, 100}, {40000, 70000}, {500000, 1000000}};
    for (int i = 0; i < LENGTH_OF(sizes); i++) {
        samesum_tensor *ids = tensor_from(SAMESUM_I64, TUPLE(sizes[i][0]), NULL);
        samesum_tensor *values = tensor_from(SAMESUM_F32, TUPLE(sizes[i][0], 16), NULL);
        samesum_tensor *out = tensor_from(SAMESUM_F32, TUPLE(sizes[i][1], 16), NULL);
        samesum_tensor *a = tensor_from(SAMESUM_F32, TUPLE(sizes[i][1], 16), NULL);
        const samesum_options *forms[] = {NULL, OPTIONS(.accumulate = 0), OPTIONS(.a = a),
                                          OPTIONS(.sorted = true)};
        for (int form = 0; form < LENGTH_OF(forms); form++)
            cr_expect_leq(count_launches(out, ids, values, forms[form]), 4, "size %d, form %d", i,
                          form);
    }
}

static void *sum_on_the_threads_stream(void *index) {
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(2), UNWRITTEN);
    samesum_tensor *one = VECTOR(SAMESUM_F32, 1);
    ASSERT_OK(samesum_use_stream(ctx, cudaStreamPerThread));
    ASSERT_OK(samesum_index_add(ctx, out, INDEX(index), one, OPTIONS(.accumulate = 0)));
    ASSERT_CUDA(cudaStreamSynchronize(cudaStreamPerThread));
    return out;
}

static samesum_tensor *summed_on_a_new_thread(samesum_tensor *index) {
    pthread_t thread;
    void *out = NULL;
    cr_assert_eq(pthread_create(&thread, NULL, sum_on_the_threads_stream, index), 0);
    cr_assert_eq(pthread_join(thread, &out), 0);
    ASSERT_OK(samesum_use_stream(ctx, NULL));
    return out;
}

Test(cuda, two_streams_with_one_handle_share_no_flag) {
    samesum_tensor *bad = IDS(7), *good = IDS(1);
    summed_on_a_new_thread(bad);
    EXPECT_VALUES(summed_on_a_new_thread(good), 0, 1);
    cr_expect_eq(samesum_poll_streams(ctx), SAMESUM_BAD_INDEX);
}

Test(cuda, streams_that_come_and_go_take_no_more_memory_and_lose_no_error) {
    samesum_tensor *out = VECTOR(SAMESUM_F32, 0), *one = VECTOR(SAMESUM_F32, 1);
    samesum_tensor *good = IDS(0), *bad = IDS(1);
    size_t used = 0;
    for (int i = 0; i < 3000; i++) {
        cudaStream_t stream;
        ASSERT_CUDA(cudaStreamCreate(&stream));
        ASSERT_OK(samesum_use_stream(ctx, stream));
        ASSERT_OK(samesum_index_add(ctx, out, INDEX(i == 500 ? bad : good), one, NULL));
        ASSERT_CUDA(cudaStreamSynchronize(stream));
        ASSERT_CUDA(cudaStreamDestroy(stream));
        used = i == 1000 ? mallinfo2().uordblks : used;
    }
    cr_expect_lt(mallinfo2().uordblks, used + 100000);
    cr_expect_eq(samesum_poll_streams(ctx), SAMESUM_BAD_INDEX);
    ASSERT_OK(samesum_use_stream(ctx, NULL));
    EXPECT_VALUES(out, 2999);
}

Test(cuda, new_outputs_are_filled_after_an_error_if_that_is_asked_for) {
    samesum_tensor *out = tensor_filled(SAMESUM_F16, TUPLE(700), UNWRITTEN);
    samesum_tensor *at = tensor_filled(SAMESUM_I64, TUPLE(700), UNWRITTEN), *later = IDS(9, 9);
    samesum_tensor *bad = IDS(700), *value = VECTOR(SAMESUM_F16, 1), *ones = IDS(1, 1);
    ASSERT_OK(samesum_on_error(ctx, SAMESUM_FILL_OUTPUTS));
    ASSERT_OK(samesum_scatter_max(ctx, out, at, INDEX(bad), value, NULL));
    EXPECT_ERROR(samesum_copy(ctx, later, ones), SAMESUM_BAD_INDEX,
                 "scatter_max: index[0] is 700, outside 0..699");
    EXPECT_ALL(out, NAN);
    EXPECT_ALL(at, -1);
    EXPECT_ALL(later, 0);
}

Test(cuda, an_earlier_launch_fills_the_outputs_of_wide_maxima_and_of_atomics) {
    samesum_tensor *values = tensor_filled(SAMESUM_F32, TUPLE(3000, 64), 1);
    samesum_tensor *bad = tensor_filled(SAMESUM_I64, TUPLE(3000), 9000);
    samesum_tensor *maxima = tensor_filled(SAMESUM_F32, TUPLE(9000, 64), UNWRITTEN);
    samesum_tensor *sums = tensor_filled(SAMESUM_F32, TUPLE(9000, 64), UNWRITTEN);
    ASSERT_OK(samesum_on_error(ctx, SAMESUM_FILL_OUTPUTS));
    EXPECT_ERROR(samesum_scatter_max(ctx, maxima, NULL, INDEX(bad), values, NULL),
                 SAMESUM_BAD_INDEX, "scatter_max: index[0] is 9000, outside 0..8999");
    EXPECT_ERROR(samesum_index_add(ctx, sums, INDEX(bad), values,
                                   OPTIONS(.ordered = false, .accumulate = 0)),
                 SAMESUM_BAD_INDEX, "index_add: index[0] is 9000, outside 0..8999");
    EXPECT_ALL(maxima, NAN);
    EXPECT_ALL(sums, NAN);
}

Test(cuda, complex_outputs_are_filled_with_nan_in_both_parts) {
    ASSERT_OK(samesum_on_error(ctx, SAMESUM_FILL_OUTPUTS));
    for (int wide = 0; wide < 2; wide++) {
        samesum_dtype part = wide ? SAMESUM_F64 : SAMESUM_F32;
        samesum_tensor *parts = tensor_filled(part, TUPLE(700, 2), UNWRITTEN);
        samesum_tensor out = complex_view(parts), value = complex_view(VECTOR(part, 1, 2));
        EXPECT_ERROR(samesum_index_add(ctx, &out, INDEX(IDS(700)), &value, NULL), SAMESUM_BAD_INDEX,
                     "index_add: index[0] is 700, outside 0..699");
        EXPECT_ALL(parts, NAN);
    }
}
