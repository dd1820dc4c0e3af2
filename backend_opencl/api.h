/* OpenCL, loaded at run time, so that the library starts on a machine without it. */
#ifndef SAMESUM_OPENCL_API_H
#define SAMESUM_OPENCL_API_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <stdbool.h>

#include "common/runtime/status.h"

/* clang-format off */
#define OPENCL_FUNCTIONS(X)                                                                        \
    X(BuildProgram) X(CreateBuffer) X(CreateCommandQueue) X(CreateContext) X(CreateKernel)         \
    X(CreateProgramWithSource) X(EnqueueCopyBuffer) X(EnqueueFillBuffer) X(EnqueueMapBuffer)       \
    X(EnqueueNDRangeKernel) X(EnqueueReadBuffer) X(EnqueueUnmapMemObject) X(EnqueueWriteBuffer)    \
    X(Finish) X(Flush) X(GetCommandQueueInfo) X(GetDeviceIDs) X(GetDeviceInfo) X(GetEventInfo)     \
    X(GetKernelWorkGroupInfo) X(GetMemObjectInfo) X(GetPlatformIDs) X(GetProgramBuildInfo)         \
    X(ReleaseCommandQueue) X(ReleaseContext) X(ReleaseEvent) X(ReleaseKernel) X(ReleaseMemObject)  \
    X(ReleaseProgram) X(RetainCommandQueue) X(RetainContext) X(SetKernelArg) X(WaitForEvents)
/* clang-format on */

#define DECLARE_FUNCTION(name) __typeof__(cl##name) *name;
typedef struct {
    OPENCL_FUNCTIONS(DECLARE_FUNCTION)
} OpenClApi;
#undef DECLARE_FUNCTION

extern OpenClApi cl;

/* False if there is no loader. Called once. */
bool load_opencl(void);

samesum_status opencl_status(cl_int error, const char *doing);

#define TRY_CL(call) TRY(opencl_status(cl.call, #call))

#endif
