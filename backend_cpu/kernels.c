/* Compiled once for each instruction set ISA and dtype ELEMENT, and once with no ELEMENT. */
#include "backend_cpu/prelude.h"

#include "common/kernels/all.inc"

#define ENTRY(name, module, Args) [KERNEL_##name] = name##_kernel,

#ifdef ELEMENT
const CpuKernel CPU_TABLE(ISA, ELEMENT)[KERNEL_COUNT] = {
#if MOVES_BITS
    CPU_BIT_KERNELS(ENTRY)
#endif
#if IS_FLOAT
        FLOAT_KERNELS(ENTRY) CPU_EXACT_KERNELS(ENTRY)
#endif
#if IS_FLOAT && DTYPE == ACC_DTYPE
            RECORD_KERNELS(ENTRY)
#endif
#if HAS_PLANES
                PLANE_KERNELS(ENTRY)
#endif
#if HAS_CELLS
                    CELL_KERNELS(ENTRY)
#endif
                        TYPED_KERNELS(ENTRY) CPU_KERNELS(ENTRY)};
#else
const CpuKernel CPU_TABLE(ISA,
                          untyped)[KERNEL_COUNT] = {INDEX_KERNELS(ENTRY) CPU_INDEX_KERNELS(ENTRY)};
#endif
