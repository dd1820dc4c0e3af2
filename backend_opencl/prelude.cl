/* Makes the kernel text OpenCL C 1.2. The build defines SHAPE_GPU, GROUP, HAS_F64, HAS_ATOMICS_64,
 * HAS_EXACT_DIVISION, HAS_PTX, the module and ELEMENT. */
#pragma OPENCL FP_CONTRACT OFF
#if HAS_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#if HAS_ATOMICS_64
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif

#include "common/kernels/args.h"

#define GLOBAL global
#define LOCAL local
#define INLINE static inline __attribute__((always_inline))
#define OUTLINED INLINE /* drivers differ most in how they pass structs */
#define RESTRICT        /* Oclgrind cannot run what inlining makes of it */
#define AT(Type, address) ((global Type *)(uintptr_t)(address))
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define VECTORIZE _Pragma("clang loop vectorize(assume_safety)")

/* Thread `id` of `count`, which is number `local_id` in its work-group. */
typedef struct {
    i64 id, count, group;
    int local_id;
    local ulong *shared;
} Thread;

/* A struct cannot carry buffers, so they come beside it. Adding each one's address to its offset
 * leaves the arguments as they are on the other back ends. They are copied first, since PoCL lets a
 * work-group's threads share a struct that came by value. PoCL 7.1 runs parts of some kernels twice
 * in a work-group of one, so the copy is never changed in place, and a second thread does nothing.
 * Local memory is aligned only for the parameter's type, and kernels write 16 bytes at a time. */
#define PARAMETER(way, name) , global char *name##_buffer
#define BIND(way, name) args.way name.at = given.way name.at + (uintptr_t)name##_buffer;

#define KERNEL(name, Args)                                                                         \
    INLINE void name##_body(const Args *a, Thread self);                                           \
    kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void name##_kernel(                  \
        Args given, local ulong2 *shared Args##_BUFFERS(PARAMETER)) {                              \
        Args args = given;                                                                         \
        Args##_BUFFERS(BIND);                                                                      \
        Thread self = {get_global_id(0), get_global_size(0), get_group_id(0), get_local_id(0),     \
                       (local ulong *)shared};                                                     \
        if (SHAPE_GPU || self.local_id == 0)                                                       \
            name##_body(&args, self);                                                              \
    }                                                                                              \
    INLINE void name##_body(const Args *a, Thread self)

#define multiply_high(x, y) mul_hi((u64)(x), (u64)(y))
#define sqrtf sqrt
#define count_bits(x) ((int)popcount(x))
#define highest_bit(x) (63 - (int)clz((u64)(x)))
#define bits_of_float(x) as_uint((float)(x))
#define float_of_bits(x) as_float((u32)(x))
#define bits_of_double(x) as_ulong((double)(x))
#define double_of_bits(x) as_double((u64)(x))

#define load_once(pointer) (*(pointer))
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#define group_barrier_global() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define follow_earlier_kernels()
#define admit_later_kernels()
#define fence_for_host()
#define peek_u32(word) atomic_or(word, 0u)
#define atomic_min_u32 atomic_min
#define atomic_add_u32 atomic_add
#define atomic_add_u64 atom_add
#define local_min_u32 atomic_min
#define local_max_u32 atomic_max
#define local_exchange_u32 atomic_cmpxchg
#define local_or_u32 atomic_or
#define local_add_u32 atomic_add
#define local_add_u64 atom_add

#if !SHAPE_GPU && (defined(__x86_64__) || defined(__aarch64__))
#define fetch_line(address) __builtin_prefetch((const void *)(uintptr_t)(address))
#else
#define fetch_line(address) ((void)0)
#endif

#if !SHAPE_GPU
/* Eight f16 at an address, to floats, and back with NaNs as the quiet one. */
#define widen_octet(to, at) vstore8(vload_half8(0, AT(half, at)), 0, to)

INLINE void narrow_octet(u64 at, const float *from) {
    float8 x = vload8(0, from);
    ushort8 bits;
    vstore_half8_rte(x, 0, (half *)&bits);
    vstore8(select(bits, (ushort8)0x7e00, convert_short8(x != x)), 0, AT(ushort, at));
}
#else
INLINE float f16_to_float(u32 bits) {
    u16 narrow = (u16)bits;
    return vload_half(0, (const half *)&narrow);
}

INLINE u32 float_to_f16(float x) {
#ifdef __AMDGCN__
    /* LLVM would fold the product that made x into v_fma_mixlo_f16 a, b, 0, which loses a -0. */
    __asm__("" : "+v"(x));
#endif
    u16 narrow;
    vstore_half_rte(x, 0, (half *)&narrow);
    return narrow;
}

/* The loop compares bits, so it ends on a NaN too. Its first guess is that the cell holds 0. */
#define ADD_BY_EXCHANGE(name, space, Float, Word, exchange)                                        \
    INLINE void name(volatile space Float *cell, Float x) {                                        \
        Word seen = 0, expected;                                                                   \
        do {                                                                                       \
            expected = seen;                                                                       \
            seen = exchange((volatile space Word *)cell, expected,                                 \
                            as_##Word(as_##Float(expected) + x));                                  \
        } while (seen != expected);                                                                \
    }

#if HAS_PTX
#include "backend_opencl/nvidia.cl"
#else
ADD_BY_EXCHANGE(local_add_f32, local, float, uint, atomic_cmpxchg)
ADD_BY_EXCHANGE(atomic_add_f32, global, float, uint, atomic_cmpxchg)
#if HAS_ATOMICS_64
/* The first exchange also reads the cell. */
#define glance_u64(cell) 0
INLINE void atomic_max_u64(volatile global u64 *cell, u64 x) {
    for (u64 seen = 0; seen < x;) {
        u64 found = atom_cmpxchg(cell, seen, x);
        seen = found == seen ? x : found;
    }
}
#endif
#if HAS_F64 && HAS_ATOMICS_64
ADD_BY_EXCHANGE(local_add_f64, local, double, ulong, atom_cmpxchg)
ADD_BY_EXCHANGE(atomic_add_f64, global, double, ulong, atom_cmpxchg)
#endif
#endif
#endif
