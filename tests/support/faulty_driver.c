#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include "faulty_driver.h"

#include <CL/cl.h>
#include <dlfcn.h>
#include <signal.h>

driver_faults driver;

#define REAL(function) (__extension__(__typeof__(function) *) dlsym(RTLD_NEXT, #function))

static bool is_due(int *countdown) {
    return *countdown > 0 && --*countdown == 0;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cl.h's differ by release. */
cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    if (driver.crashes_in_listing)
        raise(SIGKILL);
    return REAL(clGetPlatformIDs)(room, platforms, count);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info property, size_t room, void *value,
                       size_t *size) {
    cl_int error = REAL(clGetDeviceInfo)(device, property, room, value, size);
    if (property == CL_DEVICE_SINGLE_FP_CONFIG && value)
        *(cl_device_fp_config *)value &= ~driver.float_support_withheld;
    if (property == CL_DEVICE_TYPE && value && driver.poses_as_gpu)
        *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    if (property == CL_DEVICE_MAX_WORK_ITEM_SIZES && value && driver.widest_group)
        *(size_t *)value = driver.widest_group;
    return error;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info property, size_t room, void *value,
                                size_t *size) {
    cl_int error = REAL(clGetKernelWorkGroupInfo)(kernel, device, property, room, value, size);
    if (property == CL_KERNEL_WORK_GROUP_SIZE && value && driver.largest_kernel_group)
        *(size_t *)value = driver.largest_kernel_group;
    return error;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                      cl_int *error) {
    if (is_due(&driver.buffer_to_refuse)) {
        *error = driver.lacks_resources ? CL_OUT_OF_RESOURCES : CL_MEM_OBJECT_ALLOCATION_FAILURE;
        return NULL;
    }
    cl_mem buffer = REAL(clCreateBuffer)(context, flags, size, host, error);
    driver.live_buffers += buffer != NULL;
    return buffer;
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                           size_t pattern_size, size_t offset, size_t size, cl_uint waits,
                           const cl_event *waited, cl_event *event) {
    if (driver.commits_nothing)
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return REAL(clEnqueueFillBuffer)(queue, buffer, pattern, pattern_size, offset, size, waits,
                                     waited, event);
}

cl_int clReleaseMemObject(cl_mem buffer) {
    driver.live_buffers--;
    return REAL(clReleaseMemObject)(buffer);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                     const size_t *lengths, cl_int *error) {
    const char *spoiled[] = {driver.preamble, texts[0]};
    return driver.preamble ? REAL(clCreateProgramWithSource)(context, 2, spoiled, NULL, error)
                           : REAL(clCreateProgramWithSource)(context, count, texts, lengths, error);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                              const size_t *offset, const size_t *items, const size_t *group,
                              cl_uint waits, const cl_event *waited, cl_event *event) {
    if (driver.crashes_in_launches)
        raise(SIGKILL);
    if (driver.skips_launches)
        return CL_SUCCESS;
    if (driver.widest_group && group[0] > driver.widest_group)
        return CL_INVALID_WORK_ITEM_SIZE;
    if (driver.largest_kernel_group && group[0] > driver.largest_kernel_group)
        return CL_INVALID_WORK_GROUP_SIZE;
    if (is_due(&driver.launch_to_refuse))
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, items, group, waits, waited,
                                        event);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
