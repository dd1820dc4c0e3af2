/* The kernel that runs a Chain. It follows the kernel text, whose bodies it calls. */

INLINE void await(const u32 *finished, u32 wanted) {
#if __CUDA_ARCH__ >= 700
    for (u32 seen;; __nanosleep(min(wanted - seen, 500u))) { /* polls slow the counting down */
        asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(seen) : "l"(finished) : "memory");
        if (seen >= wanted)
            return;
    }
#else
    while (peek_u32(finished) < wanted) {
    }
    __threadfence();
#endif
}

/* The last of the blocks brings the count back to 0. */
INLINE void finish(u32 *finished, u32 blocks, bool is_awaited) {
#if __CUDA_ARCH__ >= 700
    if (is_awaited)
        asm volatile("fence.acq_rel.gpu;" ::: "memory");
#else
    __threadfence();
#endif
    atomicInc(finished, blocks - 1);
}

/* Of the steps that have anything to do. */
INLINE u32 count_blocks(const Chain &chain) {
#ifdef ELEMENT
    for (int i = 0; chain.firsts[i] < gridDim.x; i++) {
        if (is_empty_level(reinterpret_cast<const SumArgs *>(chain.words + chain.steps[i].word)))
            return chain.firsts[i];
    }
#endif
    return gridDim.x;
}

#define STEP_CASE(name, module, Args)                                                              \
    case KERNEL_##name:                                                                            \
        name##_body(reinterpret_cast<const Args *>(chain.words + step.word), self);                \
        break;

/* The last of the blocks brings the count back to 0. */
INLINE u32 draw_number(u32 *started, u32 blocks) {
    u32 *drawn = reinterpret_cast<u32 *>(thread_of(0, 1).shared);
    if (threadIdx.x == 0)
        *drawn = atomicInc(started, blocks - 1);
    __syncthreads();
    u32 number = *drawn;
    __syncthreads();
    return number;
}

static __global__
__launch_bounds__(GROUP, 3) void KERNEL_NAME(chain)(const __grid_constant__ Chain chain,
                                                    const __grid_constant__ Aftermath after) {
    follow_earlier_kernels();
    admit_later_kernels();
#ifdef ELEMENT /* no level of a sum raises the flag */
    look_before(after);
#endif
    u32 blocks = count_blocks(chain);
    if (blockIdx.x >= blocks)
        return;
    bool has_waits = blocks > chain.steps[0].blocks;
    u32 block = has_waits ? draw_number(&chain.flag->started, blocks) : blockIdx.x;
    int number = 0;
    UNROLL
    for (int i = 1; i < CHAIN_STEPS; i++)
        number += block >= chain.firsts[i];
    Step step = chain.steps[number];
    Thread self = thread_of(block - chain.firsts[number], step.blocks);
    if (step.waits_for) {
        if (threadIdx.x == 0)
            await(&chain.flag->finished, step.waits_for);
        __syncthreads();
    }
    switch (step.kernel) {
#ifdef ELEMENT
        CHAINED_SUMS(STEP_CASE)
#if IS_FLOAT && DTYPE == ACC_DTYPE
        CHAINED_RECORDS(STEP_CASE)
#endif
#else
        CHAINED_INDEX_KERNELS(STEP_CASE)
#endif
    }
    __syncthreads();
    if (threadIdx.x == 0 && has_waits)
        finish(&chain.flag->finished, blocks, chain.firsts[number] + step.blocks < blocks);
#ifndef ELEMENT
    if (self.group == 0)
        look_afterwards(after);
#endif
}
