/* CUB's device-wide sort, in a file of its own since it is slow to compile. */
#include <cub/device/device_radix_sort.cuh>

#include "backend_cuda/kernels.h"

template <typename Key>
static cudaError_t sort_pairs(const CubSort *sort, void *temporary, size_t *bytes, bool *swapped,
                              cudaStream_t stream) {
    cub::DoubleBuffer<Key> keys(static_cast<Key *>(sort->keys[0]),
                                static_cast<Key *>(sort->keys[1]));
    cub::DoubleBuffer<u32> payload(sort->payload[0], sort->payload[1]);
    cudaError_t error = cub::DeviceRadixSort::SortPairs(temporary, *bytes, keys, payload, sort->n,
                                                        0, sort->bits, stream);
    *swapped = keys.selector != 0;
    return error;
}

cudaError_t sort_with_cub(const CubSort *sort, void *temporary, size_t *bytes, bool *swapped,
                          cudaStream_t stream) {
    return (sort->wide_keys ? sort_pairs<u64> : sort_pairs<u32>)(sort, temporary, bytes, swapped,
                                                                 stream);
}
