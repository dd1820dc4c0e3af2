/* Makes the kernel text CUDA. */
#ifndef SAMESUM_CUDA_PRELUDE_CUH
#define SAMESUM_CUDA_PRELUDE_CUH

#include <cuda_fp16.h>

#include "backend_cuda/kernels.h"
#include "backend_cuda/tuning.cuh"

#define SHAPE_GPU 1
#define GROUP CUDA_GROUP
#define WARP 32
#define HAS_F64 1
#define HAS_EXACT_DIVISION 1
#define HAS_ATOMICS_64 1
#define GLOBAL
#define LOCAL
#define INLINE [[maybe_unused]] static __device__ __forceinline__
#define OUTLINED INLINE /* a call would make its caller spill */
#define AT(Type, address) ((Type *)in_global_memory((u64)(address)))
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

/* Gives global loads and atomics, not generic ones. Without the empty asm, which hides where the
 * address came from, nvcc 13.0 goes into an endless loop. */
INLINE void *in_global_memory(u64 address) {
    asm("" : "+l"(address));
    return __cvta_global_to_generic(address);
}

/* From Hopper on, a kernel may start while the one before it ends; see launch.c. */
INLINE void follow_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

INLINE void admit_later_kernels() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* Thread `id` of `count`, which is number `local_id` in its block. */
struct Thread {
    i64 id, count, group;
    int local_id;
    u64 *shared;
};

INLINE Thread thread_of(u32 block, u32 blocks) {
    extern __shared__ __align__(16) u64 shared[];
    return {(i64)block * GROUP + threadIdx.x, (i64)blocks * GROUP, block, (int)threadIdx.x, shared};
}

/* These ready their local memory before they follow the earlier kernels. If they fill the device, a
 * later one that started early would crowd onto the first multiprocessors to come free. */
constexpr __device__ bool groups_locally(KernelId kernel) {
    return kernel == KERNEL_sum_local_packed || kernel == KERNEL_sum_local_single ||
           kernel == KERNEL_exact_local_packed || kernel == KERNEL_exact_local_single ||
           kernel == KERNEL_extreme_local_packed || kernel == KERNEL_extreme_local_single;
}

/* The kernels that call raise_fault. */
constexpr __device__ bool may_raise(KernelId kernel) {
    switch (kernel) {
    case KERNEL_raise_bad_index:
    case KERNEL_raise_bad_element:
    case KERNEL_raise_bad_offset:
    case KERNEL_raise_bad_bag:
    case KERNEL_raise_bad_point:
    case KERNEL_raise_bad_rows:
    case KERNEL_raise_bad_capacity:
    case KERNEL_raise_broken_plan:
    case KERNEL_count_entries:
    case KERNEL_sum_lines:
        return true;
    default:
        return groups_locally(kernel);
    }
}

/* Inlined, it would change the registers that a kernel's body gets. */
static __device__ __noinline__ void act_on_error(const Aftermath &after) {
    if (after.stops && threadIdx.x == 0)
        __trap();
    UNROLL
    for (const auto &blank : after.blanks) {
        NO_UNROLL
        for (u64 i = threadIdx.x; i < blank.bytes; i += GROUP)
            blank.memory[i] = (u8)(blank.pattern >> threadIdx.x % 8 * 8);
    }
}

/* Block 0 looks at the flag before a kernel that cannot raise it. Looking afterwards would keep the
 * body's registers alive, which costs some kernels a tenth of their speed. */
INLINE void look_before(const Aftermath &after) {
    if (blockIdx.x == 0 && after.fault && after.fault->kind)
        act_on_error(after);
}

/* Only thread 0 of a step raises the flag, so its block sees it. */
INLINE void look_afterwards(const Aftermath &after) {
    if (after.fault &&
        __syncthreads_or(threadIdx.x == 0 && *(const volatile u32 *)&after.fault->kind))
        act_on_error(after);
}

/* A profiler shows the dtype in the kernel's name. */
#ifdef ELEMENT
#define KERNEL_NAME(name) PASTE(name##_, ELEMENT)
#else
#define KERNEL_NAME(name) name
#define SIZE 0
#endif

#define KERNEL(name, Args)                                                                         \
    INLINE void name##_body(const Args *a, Thread self);                                           \
    static __global__ __launch_bounds__(GROUP, resident_blocks(KERNEL_##name, SIZE)) void          \
    KERNEL_NAME(name)(const __grid_constant__ Args args,                                           \
                      const __grid_constant__ Aftermath after) {                                   \
        if (!groups_locally(KERNEL_##name))                                                        \
            follow_earlier_kernels(), admit_later_kernels();                                       \
        if (CAN_ACT(KERNEL_##name) && !may_raise(KERNEL_##name))                                   \
            look_before(after);                                                                    \
        name##_body(&args, thread_of(blockIdx.x, gridDim.x));                                      \
        if (may_raise(KERNEL_##name) && blockIdx.x == 0)                                           \
            look_afterwards(after);                                                                \
    }                                                                                              \
    INLINE void name##_body(const Args *a, Thread self)

#define multiply_high __umul64hi
#define add_upwards __fadd_ru
#define add_downwards __fadd_rd
#define bits_of_float __float_as_uint
#define float_of_bits __uint_as_float
#define bits_of_double(x) ((u64)__double_as_longlong(x))
#define double_of_bits(x) __longlong_as_double((long long)(x))

INLINE int count_bits(u32 x) {
    return __popc(x);
}

INLINE int highest_bit(u64 x) {
    return 63 - __clzll((long long)x);
}

INLINE int count_bits(u64 x) {
    return __popcll(x);
}

INLINE float f16_to_float(u32 bits) {
    return __half2float(__ushort_as_half((u16)bits));
}

INLINE u32 float_to_f16(float x) {
    return __half_as_ushort(__float2half_rn(x));
}

/* A bit for each thread of the warp whose x is 0 if this one's is, and not if it is not. */
INLINE u32 threads_that_agree(u32 x) {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; vote.sync.ballot.b32 %0, p, -1;"
                 "@!p not.b32 %0, %0; }"
                 : "+r"(x));
    return x;
}

#if __CUDA_ARCH__ >= 800
#define sum_in_warp(x) __reduce_add_sync(~0u, x)

/* For 16 bytes that may be the first to leave the cache, by a choice at run time. */
#define load_with_policy load_with_policy
INLINE u64 policy_for(bool reads_once) {
    u64 first, usual;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(first));
    asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(usual));
    return reads_once ? first : usual;
}

INLINE void load_with_policy(u32 *to, u64 at, u64 policy) {
    asm volatile("ld.global.L2::cache_hint.v4.u32 {%0, %1, %2, %3}, [%4], %5;"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "l"(at), "l"(policy));
}

INLINE void load_with_policy(u64 *to, u64 at, u64 policy) {
    asm volatile("ld.global.L2::cache_hint.v2.u64 {%0, %1}, [%2], %3;"
                 : "=l"(to[0]), "=l"(to[1])
                 : "l"(at), "l"(policy));
}

/* The sum of x over the warp's threads up to this one. */
INLINE u32 scan_in_warp(u32 x) {
    UNROLL
    for (int apart = 1; apart < WARP; apart *= 2)
        asm volatile("{ .reg .pred p; .reg .b32 y; shfl.sync.up.b32 y|p, %0, %1, 0, -1;"
                     "@p add.u32 %0, %0, y; }"
                     : "+r"(x)
                     : "r"(apart));
    return x;
}
#endif

#if __CUDA_ARCH__ >= 900
/* Two elements of a half type, with a NaN as the sum rule's. The conversion's own is the largest
 * signed number. */
#define narrow_pair narrow_pair
INLINE u32 narrow_pair(float first, float second, int dtype) {
    u32 bits;
    if (dtype == DTYPE_f16)
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(second), "f"(first));
    else
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(second), "f"(first));
    return __vmins2(bits, dtype == DTYPE_f16 ? 0x7e007e00 : 0x7fc07fc0);
}
#endif

#define fetch_line(address) asm volatile("prefetch.global.L2 [%0];" ::"l"(address))
#define load_once __ldcs /* leaves the cache to other data */
#define group_barrier __syncthreads
#define group_barrier_global __syncthreads
#define fence_for_groups __threadfence
#define value_across(x, lanes) __shfl_xor_sync(~0u, x, lanes)
#define any_in_warp(condition) __any_sync(~0u, condition)
#define any_beside(condition) __any_sync(__activemask(), condition) /* as they happen to run */
#define warp_barrier __syncwarp
#define fence_for_host __threadfence_system
#define peek_u32(word) (*(volatile u32 *)(word))
#define atomic_min_u32 atomicMin
#define atomic_add_u32 atomicAdd
#define atomic_add_u64(cell, x) atomicAdd((unsigned long long *)(cell), x)
#define glance_u64(cell) __ldca((unsigned long long *)(cell)) /* perhaps an earlier value */
#define atomic_max_u64(cell, x) atomicMax((unsigned long long *)(cell), x)
#define atomic_add_f32 atomicAdd
#define atomic_add_f64 atomicAdd
#define local_min_u32 atomicMin
#define local_max_u32 atomicMax
#define local_exchange_u32 atomicCAS
#define local_or_u32 atomicOr
#define local_add_u32 atomicAdd
#define local_add_u64 atomic_add_u64
#define local_add_f32 atomicAdd
#define local_add_f64 atomicAdd

#endif
