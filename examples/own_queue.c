/* samesum inside a program that has its own OpenCL context, queue, buffers and kernel.
 *
 * The program's kernel makes rows, and samesum adds them to a table on the same queue. Nothing
 * waits until the end, and only the table's digest comes back to the host. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "support.h"

enum { TABLE_ROWS = 1000, ENTRIES = 4096, WIDTH = 32, STEPS = 10, MOST_PLATFORMS = 16 };

static const char source[] = "kernel void make_rows(global float *rows, int step) {"
                             "    int i = get_global_id(0);"
                             "    rows[i] = (i * 7 + step) % 1001 * 0.1f;"
                             "}";

static void check_cl(cl_int error) {
    if (error != CL_SUCCESS)
        die("OpenCL error %d", error);
}

/* A GPU if there is one, or else any device; NULL if there is none. */
static cl_device_id find_device(void) {
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    cl_device_id device = NULL;
    clGetPlatformIDs(MOST_PLATFORMS, platforms, &count);
    for (cl_uint i = 0; i < 2 * count && count <= MOST_PLATFORMS; i++) {
        cl_device_type type = i < count ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_ALL;
        if (clGetDeviceIDs(platforms[i % count], type, 1, &device, NULL) == CL_SUCCESS)
            return device;
    }
    return NULL;
}

static cl_kernel build_kernel(cl_context context) {
    cl_int error = CL_SUCCESS;
    cl_program program =
        clCreateProgramWithSource(context, 1, &(const char *){source}, NULL, &error);
    check_cl(error);
    check_cl(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "make_rows", &error);
    check_cl(error);
    clReleaseProgram(program);
    return kernel;
}

static cl_mem buffer_from(cl_context context, void *host, size_t bytes) {
    cl_int error = CL_SUCCESS;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, host, &error);
    check_cl(error);
    return buffer;
}

/* Each is a pointer on the CPU, and a cl_mem on OpenCL. */
typedef struct {
    void *table, *ids, *rows;
} memory;

static void add_rows(samesum_context *ctx, memory at) {
    samesum_tensor table = samesum_view(at.table, SAMESUM_F32, 2, (int64_t[]){TABLE_ROWS, WIDTH});
    samesum_tensor ids = samesum_view(at.ids, SAMESUM_I32, 1, (int64_t[]){ENTRIES});
    samesum_tensor rows = samesum_view(at.rows, SAMESUM_F32, 2, (int64_t[]){ENTRIES, WIDTH});
    check(samesum_index_add(ctx, &table, &(samesum_index){.tensor = &ids}, &rows, NULL));
}

/* Waits, and closes the context. */
static void finish(samesum_context *ctx, memory at, uint64_t digest[2]) {
    samesum_tensor table = samesum_view(at.table, SAMESUM_F32, 2, (int64_t[]){TABLE_ROWS, WIDTH});
    check(samesum_digest(ctx, digest, &(samesum_array){.dense = &table}, NULL));
    printf("%016" PRIx64 "%016" PRIx64 "  %s\n", digest[0], digest[1],
           samesum_device_of(ctx)->description);
    samesum_close(ctx);
}

static float table[TABLE_ROWS * WIDTH], rows[ENTRIES * WIDTH];
static int32_t ids[ENTRIES];

static void run_on_queue(cl_context context, cl_command_queue queue, uint64_t digest[2]) {
    cl_kernel kernel = build_kernel(context);
    memory at = {buffer_from(context, table, sizeof table), buffer_from(context, ids, sizeof ids),
                 buffer_from(context, rows, sizeof rows)};

    /* The queue decides the device and the cl_context. It stays ours. */
    samesum_context *ctx = NULL;
    samesum_context_options options = SAMESUM_CONTEXT_DEFAULTS;
    options.adopt_stream = true;
    options.stream = queue;
    check(samesum_open_with("opencl", &options, &ctx));

    for (cl_int step = 0; step < STEPS; step++) {
        check_cl(clSetKernelArg(kernel, 0, sizeof(cl_mem), (const void *)&at.rows));
        check_cl(clSetKernelArg(kernel, 1, sizeof step, &step));
        check_cl(clEnqueueNDRangeKernel(
            queue, kernel, 1, NULL, &(size_t){sizeof rows / sizeof *rows}, NULL, 0, NULL, NULL));
        add_rows(ctx, at);
    }
    finish(ctx, at, digest);
    clReleaseMemObject(at.table);
    clReleaseMemObject(at.ids);
    clReleaseMemObject(at.rows);
    clReleaseKernel(kernel);
}

static void run_on_cpu(uint64_t digest[2]) {
    samesum_context *ctx = NULL;
    memory at = {table, ids, rows};
    check(samesum_open("cpu", &ctx));
    for (int step = 0; step < STEPS; step++) {
        for (int i = 0; i < ENTRIES * WIDTH; i++)
            rows[i] = (float)((i * 7 + step) % 1001) * 0.1F;
        add_rows(ctx, at);
    }
    finish(ctx, at, digest);
}

int main(void) {
    cl_device_id device = find_device();
    if (!device) {
        puts("there is no OpenCL device");
        return EXIT_SKIPPED;
    }
    uint64_t state = 1, on_queue[2], on_cpu[2];
    for (int i = 0; i < ENTRIES; i++)
        ids[i] = random_popular(&state, TABLE_ROWS);

    cl_int error = CL_SUCCESS;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    check_cl(error);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &error);
    check_cl(error);
    run_on_queue(context, queue, on_queue);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);

    run_on_cpu(on_cpu);
    claim(on_queue[0] == on_cpu[0] && on_queue[1] == on_cpu[1],
          "the two tables have the same bits");
    return EXIT_SUCCESS;
}
