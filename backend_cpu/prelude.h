/* Makes the kernel text C. */
#ifndef SAMESUM_CPU_PRELUDE_H
#define SAMESUM_CPU_PRELUDE_H

#include <math.h>
#include <string.h>

#include "backend_cpu/kernels.h"

#define SHAPE_GPU 0
#define GROUP 1
#define HAS_F64 1
#define HAS_EXACT_DIVISION 1
#define GLOBAL
#define LOCAL
#define INLINE static inline __attribute__((always_inline, unused))
#define OUTLINED static __attribute__((noinline, hot, unused))
#define RESTRICT restrict /* lets an outlined function keep its arguments in registers */
#define AT(Type, address) ((Type *)(uintptr_t)(address))

#ifdef __clang__
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define VECTORIZE _Pragma("clang loop vectorize(assume_safety)")
#else
#define UNROLL _Pragma("GCC unroll 16")
#define NO_UNROLL _Pragma("GCC unroll 1")
/* Left to itself, GCC unrolls a short loop into scalar code before it looks for vectors. */
#define VECTORIZE _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

/* The body works on its own copy of the arguments, which no store can be taken to change. Unless
 * it is hot, GCC guesses that loops behind many conditions seldom run, and leaves them scalar. */
#define KERNEL(name, Args)                                                                         \
    INLINE void name##_body(const Args *a, Thread self);                                           \
    __attribute__((hot, unused)) static void name##_kernel(const void *args, Thread self) {        \
        const Args own = *(const Args *)args;                                                      \
        name##_body(&own, self);                                                                   \
    }                                                                                              \
    INLINE void name##_body(const Args *a, Thread self)

INLINE u64 multiply_high(u64 x, u64 y) {
    __extension__ typedef unsigned __int128 Wide;
    return (u64)((Wide)x * y >> 64);
}

#define count_bits __builtin_popcountll
#define highest_bit(x) (63 - __builtin_clzll(x))

#define BIT_CAST(name, To, From)                                                                   \
    INLINE To name(From from) {                                                                    \
        To to;                                                                                     \
        memcpy(&to, &from, sizeof to);                                                             \
        return to;                                                                                 \
    }
BIT_CAST(bits_of_float, u32, float)
BIT_CAST(float_of_bits, float, u32)
BIT_CAST(bits_of_double, u64, double)
BIT_CAST(double_of_bits, double, u64)

/* What compilers do not find by themselves. widen_octet turns eight f16 at an address into floats,
 * and narrow_octet turns them back, with NaNs as the quiet one. sum_octets gives the ordered sums
 * of eight octets of floats, and sum_wide_octets those of doubles. */
#if defined(__AVX2__) && defined(__F16C__)
#include "backend_cpu/octets_avx2.h"
#elif defined(__aarch64__)
#include "backend_cpu/octets_neon.h"
#endif

INLINE u32 peek_u32(const u32 *word) {
    return __atomic_load_n(word, __ATOMIC_RELAXED);
}

#define atomic_add_u32(word, x) __atomic_fetch_add(word, x, __ATOMIC_RELAXED)

// NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes it
INLINE void atomic_min_u32(u32 *word, u32 x) {
    u32 seen = peek_u32(word);
    while (x < seen &&
           !__atomic_compare_exchange_n(word, &seen, x, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

#define fence_for_host()
/* Into the first-level cache: on AMD's Zen 5, sums of rows take a fifth longer from the second. */
#define fetch_line(address) __builtin_prefetch(AT(const void, address))

#endif
