/* What the CUDA back end's C code calls in its .cu files. */
#ifndef SAMESUM_CUDA_KERNELS_H
#define SAMESUM_CUDA_KERNELS_H

#include <cuda_runtime_api.h>

#include "common/kernels/list.h"

#define CUDA_GROUP 256

#ifdef __cplusplus
extern "C" {
#endif

/* An error flag and, away from its cache line, the counts of a chain's blocks. */
typedef struct {
    Fault fault;
    char gap[256 - sizeof(Fault)];
    u32 finished; /* both are 0 between launches */
    char other_gap[128 - sizeof(u32)];
    u32 started;
    char rest[128 - sizeof(u32)];
} Flag;

/* What one of a call's last kernels does if the flag is set: see samesum_on_error. */
typedef struct {
    const Fault *fault; /* NULL for nothing */
    struct {
        u8 *memory;
        u64 bytes, pattern; /* of eight bytes */
    } blanks[2];
    bool stops;
} Aftermath;

/* These leave it to the launch before them, since it would cost them up to a sixth of their speed.
 * They do not raise the flag. */
#define CAN_ACT(kernel)                                                                            \
    ((kernel) != KERNEL_scatter_global && (kernel) != KERNEL_extreme_packed &&                     \
     (kernel) != KERNEL_extreme_single)

/* Several short launches as one. Its blocks take the steps in turn, and each waits until so many
 * blocks have finished. CUDA may start blocks in any order, so each draws its number once it runs:
 * all that it waits for have then started. */
#define CHAIN_STEPS 20
#define CHAIN_WORDS 400
typedef struct {
    u32 blocks, waits_for;
    u32 kernel, word; /* where its arguments begin */
} Step;
typedef struct {
    Flag *flag;
    u32 firsts[CHAIN_STEPS]; /* of each step's blocks; all ones past the last */
    Step steps[CHAIN_STEPS];
    u64 words[CHAIN_WORDS];
} Chain;

/* What a chain can hold. */
#define CHAINED_INDEX_KERNELS(X) INDEX_KERNELS(X) X(count_keys, SORT, SortArgs)
#define CHAINED_SUMS(X) X(sum_adjacent, SUM, SumArgs) X(sum_partials, SUM, SumArgs)
#define CHAINED_RECORDS(X) X(exact_records, EXACT, SumArgs)
#define KERNEL_CHAIN KERNEL_COUNT

/* kernels.cu, once for each dtype: a kernel's address, or NULL if that dtype has none. */
#define FOR_CUDA_TABLES(X) X(f16) X(bf16) X(f32) X(f64) X(u8) X(i32) X(i64) X(untyped)
#define DECLARE_CUDA_TABLE(element) const void *cuda_kernel_##element(KernelId kernel);
FOR_CUDA_TABLES(DECLARE_CUDA_TABLE)

/* post.cu. Copies whole words from the host as a kernel's arguments, which a graph keeps. */
cudaError_t post_words(u64 *to, const void *host, size_t words, cudaStream_t stream);

/* flag.cu. Sets an error flag up, or clears it, unless its mirror holds a fault that the host has
 * yet to take. Loading the kernel ahead keeps a later launch from waiting for the device. */
cudaError_t renew_flag(Flag *flag, const Fault *mirror, cudaStream_t stream);
cudaError_t load_renew_flag(void);

#ifdef __cplusplus
}
#endif

#endif
