/* The prelude's operations on octets, in AVX2 and F16C. */
#include <immintrin.h>

#define widen_octet(to, at)                                                                        \
    _mm256_storeu_ps(to, _mm256_cvtph_ps(_mm_loadu_si128(AT(const __m128i_u, at))))

INLINE void narrow_octet(u64 at, const float *from) {
    __m256 x = _mm256_loadu_ps(from);
    __m256 is_nan = _mm256_cmp_ps(x, x, _CMP_UNORD_Q);
    x = _mm256_blendv_ps(x, _mm256_set1_ps(float_of_bits(0x7fc00000)), is_nan);
    _mm_storeu_si128(AT(__m128i_u, at), _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

/* As the horizontal additions, which take AMD's processors twice as long. */
INLINE __m256 sum_pairs(__m256 x, __m256 y) {
    return _mm256_shuffle_ps(x, y, 0x88) + _mm256_shuffle_ps(x, y, 0xdd);
}

INLINE __m256d sum_wide_pairs(__m256d x, __m256d y) {
    return _mm256_unpacklo_pd(x, y) + _mm256_unpackhi_pd(x, y);
}

/* Sums of neighbouring fours, for each 128-bit half of four vectors. */
INLINE __m256 sum_quartets(const float *x) {
    return sum_pairs(sum_pairs(_mm256_loadu_ps(x), _mm256_loadu_ps(x + 8)),
                     sum_pairs(_mm256_loadu_ps(x + 16), _mm256_loadu_ps(x + 24)));
}

#define HAS_SUM_OCTETS
INLINE void sum_octets(float *to, const float *x) {
    __m256 first = sum_quartets(x), second = sum_quartets(x + 32);
    _mm256_storeu_ps(to, _mm256_permute2f128_ps(first, second, 0x20) +
                             _mm256_permute2f128_ps(first, second, 0x31));
}

/* The sum of the four doubles at x, in each of four octets. */
INLINE __m256d sum_wide_quartets(const double *x) {
    __m256d first = sum_wide_pairs(_mm256_loadu_pd(x), _mm256_loadu_pd(x + 8));
    __m256d second = sum_wide_pairs(_mm256_loadu_pd(x + 16), _mm256_loadu_pd(x + 24));
    return _mm256_permute2f128_pd(first, second, 0x20) +
           _mm256_permute2f128_pd(first, second, 0x31);
}

#define HAS_SUM_WIDE_OCTETS
INLINE void sum_wide_octets(double *to, const double *x) {
    _mm256_storeu_pd(to, sum_wide_quartets(x) + sum_wide_quartets(x + 4));
    _mm256_storeu_pd(to + 4, sum_wide_quartets(x + 32) + sum_wide_quartets(x + 36));
}
