/* Compiled once for each dtype ELEMENT, and once with none. */
#include "backend_cuda/prelude.cuh"

#include "common/kernels/all.inc"

#include "backend_cuda/chain.cuh"

#define ENTRY(name, module, Args)                                                                  \
    case KERNEL_##name:                                                                            \
        return reinterpret_cast<const void *>(KERNEL_NAME(name));

#ifdef ELEMENT
const void *PASTE(cuda_kernel_, ELEMENT)(KernelId kernel) {
    switch (kernel) {
        TYPED_KERNELS(ENTRY)
        GPU_KERNELS(ENTRY)
#if HAS_ATOMICS
        ATOMIC_KERNELS(ENTRY)
#endif
#if MOVES_BITS
        SHARED_BIT_KERNELS(ENTRY)
        GPU_BIT_KERNELS(ENTRY)
#endif
#if IS_FLOAT
        FLOAT_KERNELS(ENTRY)
        GPU_EXACT_KERNELS(ENTRY)
        POINT_KERNELS(ENTRY)
        GPU_UPDATE_KERNELS(ENTRY)
#else
        PAIR_KERNELS(ENTRY)
#endif
#if IS_FLOAT && DTYPE == ACC_DTYPE
        RECORD_KERNELS(ENTRY)
        COORDINATE_KERNELS(ENTRY)
        EXACT_ROW_KERNELS(ENTRY)
        GPU_EXACT_ROW_KERNELS(ENTRY)
#endif
#if DTYPE == ACC_DTYPE
        JOINED_KERNELS(ENTRY)
#endif
#if HAS_PLANES
        PLANE_KERNELS(ENTRY)
#endif
#if HAS_CELLS
        CELL_KERNELS(ENTRY)
#endif
    default:
        return kernel == KERNEL_CHAIN ? reinterpret_cast<const void *>(KERNEL_NAME(chain))
                                      : nullptr;
    }
}
#else
const void *cuda_kernel_untyped(KernelId kernel) {
    switch (kernel) {
        INDEX_KERNELS(ENTRY)
        GPU_INDEX_KERNELS(ENTRY)
        DIGEST_KERNELS(ENTRY)
    default:
        return kernel == KERNEL_CHAIN ? reinterpret_cast<const void *>(KERNEL_NAME(chain))
                                      : nullptr;
    }
}
#endif
