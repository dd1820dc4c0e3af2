/* The CPU back end: host memory, and launches as OpenMP loops. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef SAMESUM_HAS_AVX2
#include <cpuid.h>
#endif

#include "backend_cpu/kernels.h"
#include "backend_cpu/threads.h"
#include "common/runtime/call.h"

#define HUGE_PAGE ((size_t)2 << 20)

#ifdef __aarch64__
#define BASELINE_NAME ", NEON"
#else
#define BASELINE_NAME ""
#endif

typedef struct {
    samesum_context base;
    const CpuKernel *const *tables; /* by dtype */
    int most_threads;               /* 0 follows OpenMP */
    Fault fault;
} CpuContext;

#define TABLE_ENTRY(isa, element) [DTYPE_##element] = CPU_TABLE(isa, element),
static const CpuKernel *const baseline_tables[] = {FOR_CPU_TABLES(TABLE_ENTRY, baseline)};
#ifdef SAMESUM_HAS_AVX2
static const CpuKernel *const avx2_tables[] = {FOR_CPU_TABLES(TABLE_ENTRY, avx2)};

static bool has_avx2_and_f16c(void) {
    unsigned eax, ebx, ecx, edx;
    return __builtin_cpu_supports("avx2") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) &&
           ecx & bit_F16C;
}
#endif

static int count_devices(void) {
    return 1;
}

/* A program may change OpenMP's number of threads at any time, as torch.set_num_threads does. */
static samesum_status follow_thread_count(samesum_context *ctx) {
    const CpuContext *cpu = (CpuContext *)ctx;
    int threads = threads_for(cpu->most_threads);
    if (threads != ctx->tuning.units)
        (void)snprintf(ctx->description, sizeof ctx->description, "host processor, %d thread%s%s",
                       threads, threads == 1 ? "" : "s",
                       cpu->tables == baseline_tables ? BASELINE_NAME : ", AVX2");
    ctx->tuning.units = threads;
    return SAMESUM_OK;
}

static samesum_status open_device(int number, const samesum_context_options *options,
                                  const Switches *forced, samesum_context **ctx) {
    (void)number;
    REQUIRE(!options->stream, SAMESUM_BAD_ARGUMENT, "the CPU has no stream to adopt");
    CpuContext *cpu = calloc(1, sizeof *cpu);
    REQUIRE(cpu, SAMESUM_NO_MEMORY, "the host is out of memory");
    samesum_context *base = &cpu->base;
    cpu->most_threads = options->threads;
    base->tuning = tuning_for((Hardware){.has_cpu_shape = true}, forced);
    cpu->tables = baseline_tables;
#ifdef SAMESUM_HAS_AVX2
    if (forced->packs && has_avx2_and_f16c())
        cpu->tables = avx2_tables;
#endif
    base->device.memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    cpu->fault.first_bad = NONE_BAD;
    base->fault = (View){.at = (uintptr_t)&cpu->fault, .buffer = (uintptr_t)&cpu->fault};
    *ctx = base;
    return follow_thread_count(base);
}

static void close_device(samesum_context *ctx) {
    free(ctx);
}

static samesum_status allocate(samesum_context *ctx, size_t bytes, bool scratch, void **memory) {
    (void)scratch;
    bool is_huge = bytes >= 2 * HUGE_PAGE;
    REQUIRE(bytes <= ctx->device.memory &&
                posix_memalign(memory, is_huge ? HUGE_PAGE : SCRATCH_ALIGNMENT, bytes) == 0,
            SAMESUM_NO_MEMORY, "the host cannot allocate %zu bytes", bytes);
#ifdef MADV_HUGEPAGE
    /* Gathers and sorts otherwise spend much of their time on address translation. */
    if (is_huge)
        (void)madvise(*memory, bytes, MADV_HUGEPAGE);
#endif
    return SAMESUM_OK;
}

static void release(samesum_context *ctx, void *memory, bool scratch) {
    (void)ctx, (void)scratch;
    free(memory);
}

static samesum_status write_bytes(samesum_context *ctx, View to, const void *host, size_t bytes) {
    (void)ctx;
    memcpy((void *)(uintptr_t)to.at, host, bytes);
    return SAMESUM_OK;
}

static samesum_status read_bytes(samesum_context *ctx, void *host, View from, size_t bytes) {
    (void)ctx;
    memcpy(host, (const void *)(uintptr_t)from.at, bytes);
    return SAMESUM_OK;
}

static samesum_status wait_for_nothing(samesum_context *ctx) {
    (void)ctx;
    return SAMESUM_OK;
}

static samesum_status take_fault(samesum_context *ctx, Fault *fault) {
    CpuContext *cpu = (CpuContext *)ctx;
    *fault = cpu->fault;
    cpu->fault.kind = FAULT_NONE;
    return SAMESUM_OK;
}

/* The calling thread is already in the default floating-point mode; OpenMP's threads may have been
 * left in another by the caller's own loops. */
static samesum_status launch_loop(samesum_context *ctx, const Launch *launch) {
    CpuKernel kernel = ((CpuContext *)ctx)->tables[launch->dtype][launch->kernel];
    if (!kernel)
        kernel = baseline_tables[launch->dtype][launch->kernel];
    i64 groups = launch->groups;
    int threads = groups == 1 || ctx->tuning.units == 1 ? 1 : threads_that_start(ctx->tuning.units);
    if (threads == 1) {
        for (i64 id = 0; id < groups; id++)
            kernel(launch->args, (Thread){id, groups, id, 0});
        return SAMESUM_OK;
    }
#pragma omp parallel num_threads(threads)
    {
        FloatMode threads_mode;
        enter_default_mode(&threads_mode);
#pragma omp for schedule(dynamic) nowait
        for (i64 id = 0; id < groups; id++)
            kernel(launch->args, (Thread){id, groups, id, 0});
        restore_mode(&threads_mode);
    }
    return SAMESUM_OK;
}

const Backend cpu_backend = {
    .name = "cpu",
    .has_pointers = true,
    .count = count_devices,
    .open = open_device,
    .close = close_device,
    .enter = follow_thread_count,
    .allocate = allocate,
    .release = release,
    .write = write_bytes,
    .post = write_bytes,
    .read = read_bytes,
    .wait = wait_for_nothing,
    .take_fault = take_fault,
    .launch = launch_loop,
};
