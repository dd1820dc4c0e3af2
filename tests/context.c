/* Opening devices, and living in the caller's process: its threads, forks and floating-point mode.
 */
#include <fenv.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/against_oracle.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

DEVICE_SUITE(context);

Test(context, lists_the_cpu_first_and_never_falls_back_from_a_missing_device) {
    cr_expect_str_eq(samesum_device_name(0), "cpu");
    cr_expect(!samesum_device_name(-1) && !samesum_device_name(samesum_device_count()));
    cr_expect_str_eq(samesum_version(), SAMESUM_VERSION);

    static const char *const missing[] = {"cuda:99", "opencl:99", "opencl:-1", "cpu0", "tpu"};
    for (int i = 0; i < LENGTH_OF(missing); i++) {
        samesum_context *opened = ctx;
        cr_expect_eq(samesum_open(missing[i], &opened), SAMESUM_NO_DEVICE, "%s", missing[i]);
        cr_expect(!opened && strstr(samesum_message(), missing[i]), "%s", samesum_message());
    }
    setenv("SAMESUM_DEVICE", "cuda:99", 1);
    cr_expect_eq(samesum_open(NULL, &(samesum_context *){NULL}), SAMESUM_NO_DEVICE);
}

static void run_then_trim(uint64_t seed) {
    check_case(ctx, case_create(seed));
    samesum_trim(ctx);
}

Test(context, works_on_after_its_scratch_is_trimmed) {
    for_each_operation(2, SCALE_MEDIUM, run_then_trim);
}

static int refused;

static void run_without_f64(uint64_t seed) {
    case_outcome outcome = check_case(ctx, case_create(seed));
    refused += outcome.verdict == CASE_UNSUPPORTED;
    cr_expect(outcome.verdict != CASE_UNSUPPORTED || strstr(outcome.detail, "f64"), "%s",
              outcome.detail);
}

static void reopen_lacking(const char *tuning) {
    if (!back_end_is("opencl"))
        cr_skip_test("only OpenCL devices lack anything");
    setenv("SAMESUM_TUNING", tuning, 1);
    samesum_close(ctx);
    open_device();
}

Test(context, without_f64_refuses_by_name_what_needs_it_and_does_the_rest) {
    reopen_lacking("lacks=1");
    for_each_operation(3, SCALE_SMALL, run_without_f64);
    cr_expect_gt(refused, 0);
}

Test(context, without_subnormals_refuses_float_sums_unless_told_to_flush) {
    reopen_lacking("lacks=2");
    samesum_tensor *out = VECTOR(SAMESUM_F32, 1);
    samesum_tensor *two = VECTOR(SAMESUM_F32, 2);
    samesum_tensor *ids = IDS(0);
    cr_expect_eq(samesum_index_add(ctx, out, INDEX(ids), two, NULL), SAMESUM_UNSUPPORTED);
    cr_expect(strstr(samesum_message(), "SAMESUM_ALLOW_FLUSH=1"), "%s", samesum_message());

    setenv("SAMESUM_ALLOW_FLUSH", "1", 1);
    samesum_context *lenient = open_another(NULL);
    ASSERT_OK(samesum_index_add(lenient, out, INDEX(ids), two, NULL));
    samesum_close(lenient);
    EXPECT_VALUES(out, 3);
}

static void run_unless_arithmetic(uint64_t seed) {
    test_case *c = case_create(seed);
    if (case_only_moves_bits(c->operation))
        cr_expect_eq(case_run(ctx, c).verdict, CASE_IDENTICAL, "%s",
                     case_operation_name(c->operation));
    case_free(c);
}

Test(context, without_f64_or_subnormals_still_takes_elements_and_finds_extremes) {
    reopen_lacking("lacks=3");
    for_each_operation(3, SCALE_SMALL, run_unless_arithmetic);
}

/* Large enough for the CPU back end to share it out. */
static test_case *large_case(case_operation operation, uint64_t salt) {
    return case_create_sized(case_seed(operation, SAMESUM_F32, 0, salt),
                             (case_sizes){2, 12000, 9, 700});
}

static samesum_context *open_with_threads(int threads) {
    samesum_context_options options = SAMESUM_CONTEXT_DEFAULTS;
    options.threads = threads;
    return open_another(&options);
}

Test(context, gives_the_same_bits_on_any_number_of_threads) {
    if (!back_end_is("cpu"))
        cr_skip_test("only the CPU back end has threads");
    for (int operation = 0; operation < CASE_OPERATIONS; operation++) {
        test_case *c = large_case(operation, 0);
        for (int threads = 1; threads <= 7; threads += 2) {
            samesum_context *threaded = open_with_threads(threads);
            expect_no_difference(c, case_run(threaded, c));
            samesum_close(threaded);
        }
        case_free(c);
    }
}

Test(context, takes_the_most_threads_as_a_limit_and_not_as_a_demand) {
    samesum_context *threaded = open_with_threads(INT32_MAX);
    check_case(threaded, large_case(CASE_INDEX_ADD, 0));
    samesum_close(threaded);
}

typedef struct {
    pthread_t thread;
    uint64_t salt;
    int failures;
} runner;

static void *run_on_own_context(void *argument) {
    runner *self = argument;
    samesum_context *own = NULL;
    self->failures = samesum_open(NULL, &own) != SAMESUM_OK;
    for (int i = 0; own && i < 4 * CASE_OPERATIONS; i++) {
        test_case *c =
            case_create(case_seed(i % CASE_OPERATIONS, SAMESUM_F32, i % SCALE_MEDIUM, self->salt));
        self->failures += case_run(own, c).verdict != CASE_IDENTICAL;
        case_free(c);
    }
    samesum_close(own);
    self->failures += samesum_open("tpu", &own) != SAMESUM_NO_DEVICE;
    return NULL;
}

Test(context, several_on_their_own_threads_keep_their_own_results_and_messages) {
    cr_assert_eq(samesum_open("abacus", &(samesum_context *){NULL}), SAMESUM_NO_DEVICE);
    runner runners[4];
    for (int i = 0; i < LENGTH_OF(runners); i++) {
        runners[i].salt = i;
        cr_assert_eq(pthread_create(&runners[i].thread, NULL, run_on_own_context, &runners[i]), 0);
    }
    for (int i = 0; i < LENGTH_OF(runners); i++) {
        pthread_join(runners[i].thread, NULL);
        cr_expect_eq(runners[i].failures, 0);
    }
    cr_expect(strstr(samesum_message(), "abacus"));
}

static bool behaves_after_fork(samesum_context *inherited, const test_case *c) {
    if (back_end_is("cpu"))
        return case_run(inherited, c).verdict == CASE_IDENTICAL;
    return samesum_sync(inherited) != SAMESUM_OK && strstr(samesum_message(), "fork");
}

Test(context, after_a_fork_the_cpu_still_works_and_a_device_is_refused) {
    samesum_context *threaded = open_with_threads(2);
    test_case *c = large_case(CASE_INDEX_ADD, 0);
    expect_no_difference(c, case_run(threaded, c));
    pid_t child = fork();
    if (child == 0) {
        alarm(120); /* the fault that this looks for is a hang */
        _exit(behaves_after_fork(threaded, c) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = -1;
    waitpid(child, &status, 0);
    cr_expect_eq(status, 0);
    case_free(c);
    samesum_close(threaded);
}

/* Rounds upwards and, where the processor is known, flushes subnormal inputs and results. */
static void enter_strange_mode(void) {
    fesetround(FE_UPWARD);
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
}

static bool is_in_strange_mode(void) {
#ifdef __x86_64__
    if ((_mm_getcsr() & 0xE040) != 0xC040)
        return false;
#endif
    return fegetround() == FE_UPWARD;
}

static samesum_context *strange;

/* Frees the case. The oracle and the judge need the default mode. */
static void call_in_strange_mode(test_case *c) {
    case_stage stage;
    enter_strange_mode();
    samesum_status status = stage_open(&stage, strange, c);
    status = status ? status : stage_call(&stage, c);
    bool restored = is_in_strange_mode();
    fesetenv(FE_DFL_ENV);
    cr_expect(restored);
    expect_no_difference(c, stage_judge(&stage, c, status));
    stage_close(&stage);
    case_free(c);
}

static void call_seed_in_strange_mode(uint64_t seed) {
    call_in_strange_mode(case_create(seed));
}

Test(context, ignores_and_restores_the_callers_floating_point_mode) {
    strange = open_with_threads(2);
    /* First, so that the CPU's threads are born in that mode. */
    for (int salt = 0; salt < 4; salt++)
        call_in_strange_mode(large_case(CASE_INDEX_ADD, salt));
    for_each_operation(12, SCALE_MEDIUM, call_seed_in_strange_mode);

    enum { WIDTH = 100000 };
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(1, WIDTH), 0x1p-149);
    samesum_tensor *values = tensor_filled(SAMESUM_F32, TUPLE(4, WIDTH), 0x1p-149);
    samesum_tensor *ids = IDS(0, 0, 0, 0);
    ASSERT_OK(samesum_sync(ctx));
    enter_strange_mode();
    samesum_status status = samesum_index_add(strange, out, INDEX(ids), values, NULL);
    fesetenv(FE_DFL_ENV);
    samesum_close(strange);
    ASSERT_OK(status);
    EXPECT_ALL(out, 0x5p-149);
}
