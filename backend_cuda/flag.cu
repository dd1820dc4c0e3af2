/* Clears an error flag in the order of its stream or graph, wherever the host took the fault. */
#include "backend_cuda/kernels.h"

static __global__ void renew(Flag *flag, const volatile Fault *mirror) {
    Fault clear = {FAULT_NONE, NONE_BAD, reinterpret_cast<u64>(mirror)};
    /* The mirror is across the bus, and each replay of a graph comes here. */
    bool is_clear = flag->fault.kind == clear.kind && flag->fault.first_bad == clear.first_bad &&
                    flag->fault.mirror == clear.mirror;
    if (!is_clear && mirror->kind == FAULT_NONE)
        flag->fault = clear;
    flag->finished = flag->started = 0;
}

cudaError_t renew_flag(Flag *flag, const Fault *mirror, cudaStream_t stream) {
    void *args[] = {&flag, &mirror};
    return cudaLaunchKernel(reinterpret_cast<const void *>(renew), 1, 1, args, 0, stream);
}

cudaError_t load_renew_flag(void) {
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, renew);
}
