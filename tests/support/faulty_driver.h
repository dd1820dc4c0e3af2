/* Stands between the library and the OpenCL driver, and fails on request. The library takes a
 * program's own OpenCL functions before the loader's. */
#ifndef TESTS_FAULTY_DRIVER_H
#define TESTS_FAULTY_DRIVER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int buffer_to_refuse; /* counts down at each clCreateBuffer, which fails as it reaches 0 */
    bool lacks_resources; /* and says so with the other of OpenCL's two codes */
    const char *preamble; /* goes before each program's source */
    int launch_to_refuse; /* the same at each clEnqueueNDRangeKernel */
    bool commits_nothing; /* finds that it is out of memory only at a buffer's first use */
    uint64_t float_support_withheld; /* CL_FP_ bits */
    size_t widest_group;             /* in the first dimension; 0 for the device's own */
    size_t largest_kernel_group;     /* likewise, but known only of each built kernel */
    bool poses_as_gpu;               /* every device */
    bool skips_launches;             /* and says that they were queued */
    bool crashes_in_launches;
    bool crashes_in_listing;
    atomic_int live_buffers;
} driver_faults;

extern driver_faults driver;

#endif
