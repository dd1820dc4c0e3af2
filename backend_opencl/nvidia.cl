/* NVIDIA's compiler takes PTX, which has the shuffles and float atomics that OpenCL C 1.2 lacks. */
#define WARP 32
#define OVERLOADED INLINE __attribute__((overloadable))

OVERLOADED u32 value_across(u32 x, int lanes) {
    asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(x) : "r"(lanes));
    return x;
}

OVERLOADED u64 value_across(u64 x, int lanes) {
    return upsample(value_across((u32)(x >> 32), lanes), value_across((u32)x, lanes));
}

OVERLOADED float value_across(float x, int lanes) {
    return as_float(value_across(as_uint(x), lanes));
}

#if HAS_F64
OVERLOADED double value_across(double x, int lanes) {
    return as_double(value_across(as_ulong(x), lanes));
}
#endif

/* A bit for each thread of the warp whose x is 0 if this one's is, and not if it is not. */
INLINE u32 threads_that_agree(u32 x) {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; vote.sync.ballot.b32 %0, p, -1;"
                 "@!p not.b32 %0, %0; }"
                 : "+r"(x));
    return x;
}

#define any_in_warp(condition) ((threads_that_agree(condition) != ~0u) | (condition))
#define warp_barrier() asm volatile("bar.warp.sync -1;" ::: "memory")
#undef fetch_line
#define fetch_line(address) asm volatile("prefetch.global.L2 [%0];" ::"l"((u64)(address)))
#define fence_for_groups() asm volatile("membar.gl;" ::: "memory")
#define glance_u64(cell) (*(cell)) /* perhaps an earlier value */
#define atomic_max_u64(cell, x) asm volatile("red.global.max.u64 [%0], %1;" ::"l"(cell), "l"(x))
#define atomic_add_f32(cell, x) asm volatile("red.global.add.f32 [%0], %1;" ::"l"(cell), "f"(x))
#define atomic_add_f64(cell, x) asm volatile("red.global.add.f64 [%0], %1;" ::"l"(cell), "d"(x))
#define local_add_f32(cell, x)                                                                     \
    asm volatile("red.shared.add.f32 [%0], %1;" ::"l"((u64)(cell)), "f"(x) : "memory")
#define local_add_f64(cell, x)                                                                     \
    asm volatile("red.shared.add.f64 [%0], %1;" ::"l"((u64)(cell)), "d"(x) : "memory")
