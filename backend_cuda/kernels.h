/* What the CUDA back end's C code calls in its .cu files. */
#ifndef SAMESUM_CUDA_KERNELS_H
#define SAMESUM_CUDA_KERNELS_H

#include <cuda_runtime_api.h>

#include "common/kernels/list.h"

#define CUDA_GROUP 256

#ifdef __cplusplus
extern "C" {
#endif

/* kernels.cu, once for each dtype: a kernel's address, or NULL if that dtype has none. */
#define FOR_CUDA_TABLES(X) X(f16) X(bf16) X(f32) X(f64) X(i8) X(u8) X(i32) X(i64) X(untyped)
#define DECLARE_CUDA_TABLE(element) const void *cuda_kernel_##element(KernelId kernel);
FOR_CUDA_TABLES(DECLARE_CUDA_TABLE)

/* sort.cu. With no `temporary`, these set *bytes to the size that they need, and launch nothing.
 * A sort sets *swapped if its result is in the second buffers. */
typedef struct {
    void *keys[2];
    u32 *payload[2];
    bool wide_keys;
    int n, bits;
} CubSort;
cudaError_t sort_with_cub(const CubSort *sort, void *temporary, size_t *bytes, bool *swapped,
                          cudaStream_t stream);
cudaError_t scan_with_cub(u32 *data, int n, void *temporary, size_t *bytes, cudaStream_t stream);

/* post.cu. Copies whole words from the host as a kernel's arguments, which a graph keeps. */
cudaError_t post_words(u64 *to, const void *host, size_t words, cudaStream_t stream);

/* flag.cu. Sets an error flag up, or clears it, unless its mirror holds a fault that the host has
 * yet to take. Loading the kernel ahead keeps a later launch from waiting for the device. */
cudaError_t renew_flag(Fault *flag, const Fault *mirror, cudaStream_t stream);
cudaError_t load_renew_flag(void);

#ifdef __cplusplus
}
#endif

#endif
