/* A libcuda.so.1 that says it is for CUDA 11.4, which is older than any that the build takes. */
#include <cuda.h>

/* NOLINTBEGIN(readability-identifier-naming) */
__attribute__((visibility("default"))) CUresult cuDriverGetVersion(int *driverVersion) {
    *driverVersion = 11040;
    return CUDA_SUCCESS;
}
/* NOLINTEND(readability-identifier-naming) */
