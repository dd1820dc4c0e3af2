/* Compiled once for each instruction set ISA and dtype ELEMENT, and once with no ELEMENT. Only the
 * baseline has the kernels that take one element at a time. */
#include "backend_cpu/prelude.h"

#include "common/kernels/all.inc"

#define ENTRY(name, module, Args) [KERNEL_##name] = name##_kernel,

/* clang-format off */
#ifdef ELEMENT
const CpuKernel CPU_TABLE(ISA, ELEMENT)[KERNEL_COUNT] = {
    CPU_KERNELS(ENTRY)
#if MOVES_BITS
    CPU_BIT_KERNELS(ENTRY)
#endif
#if HAS_CELLS
    CELL_KERNELS(ENTRY)
#endif
#if IS_FLOAT
    CPU_EXACT_KERNELS(ENTRY)
    ENTRY(accumulate_addends, EXACT, SumArgs)
    CPU_UPDATE_KERNELS(ENTRY)
#endif
#if DTYPE == ACC_DTYPE
    JOINED_KERNELS(ENTRY)
#endif
#if IS_FLOAT && DTYPE == ACC_DTYPE && !defined(IS_BASELINE)
    ENTRY(store_limbs, EXACT, LimbArgs)
#endif
#if SIZE >= 4
    CPU_MATRIX_KERNELS(ENTRY)
#endif
#if HAS_PLANES
    PLANE_KERNELS(ENTRY)
#endif
#ifdef IS_BASELINE
    TYPED_KERNELS(ENTRY)
#if MOVES_BITS
    SHARED_BIT_KERNELS(ENTRY)
#endif
#if IS_FLOAT
    ENTRY(exact_single, EXACT, SumArgs)
    POINT_KERNELS(ENTRY)
#else
    PAIR_KERNELS(ENTRY)
#endif
#if IS_FLOAT && DTYPE == ACC_DTYPE
    RECORD_KERNELS(ENTRY)
    COORDINATE_KERNELS(ENTRY)
    EXACT_ROW_KERNELS(ENTRY)
#endif
#endif
};
#else
const CpuKernel CPU_TABLE(ISA, untyped)[KERNEL_COUNT] = {
    INDEX_KERNELS(ENTRY)
    CPU_INDEX_KERNELS(ENTRY)
    DIGEST_KERNELS(ENTRY)
};
#endif
/* clang-format on */
