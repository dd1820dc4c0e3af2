#include <math.h>
#include <string.h>

#include "cases/number.h"
#include "cases/random.h"
#include "pool.h"

enum { TILE = 1 << 20 }; /* elements */

static uint64_t float_bits(samesum_dtype dtype, filling kind, uint64_t random) {
    double size = kind == SIGNS ? 1 : exp2(-4 * ((double)(random >> 11) * 0x1p-53));
    number rounded = number_from_double(dtype, random & 1 ? -size : size);
    return number_to_bits(dtype, rounded) + (kind == RANDOM_ABOVE);
}

static samesum_tensor make_tile(pool *p, samesum_dtype dtype, int64_t length, filling kind) {
    size_t size = samesum_dtype_size(dtype);
    samesum_tensor tile = pool_vector(p, dtype, length);
    char *host = pool_host(p, length, size);
    if (!host)
        return tile;
#pragma omp parallel for
    for (int64_t i = 0; i < length; i++) {
        uint64_t bits = float_bits(dtype, kind, hash_pair(0, i));
        memcpy(host + i * size, &bits, size); /* the low bytes come first */
    }
    pool_check(p, samesum_write(p->ctx, &tile, host));
    return tile;
}

/* Copies the first `length` elements of `tile` to `to`, `times` over, from element `first` on. */
static void repeat_tile(pool *p, const samesum_tensor *to, int64_t first, int64_t times,
                        const samesum_tensor *tile, int64_t length) {
    samesum_tensor from = samesum_view(tile->memory, tile->dtype, 1, &length);
    samesum_tensor part = samesum_view(to->memory, to->dtype, 2, (int64_t[]){times, length});
    part.offset = first * (int64_t)samesum_dtype_size(to->dtype);
    if (pool_ok(p))
        pool_check(p, samesum_copy(p->ctx, &part, &from));
}

/* The device does the repeating: gigabytes from the host would take longer than the timings. */
static void fill(pool *p, const samesum_tensor *tensor, int64_t elements, filling kind) {
    pool temporary = *p;
    int64_t rest = elements % TILE;
    samesum_tensor tile = make_tile(&temporary, tensor->dtype, elements < TILE ? rest : TILE, kind);
    if (elements >= TILE)
        repeat_tile(&temporary, tensor, 0, elements / TILE, &tile, TILE);
    if (rest)
        repeat_tile(&temporary, tensor, elements - rest, 1, &tile, rest);
    pool_merge(p, &temporary);
}

samesum_tensor filled_vector(pool *p, samesum_dtype dtype, int64_t length, filling kind) {
    samesum_tensor vector = pool_vector(p, dtype, length);
    fill(p, &vector, length, kind);
    return vector;
}

samesum_tensor filled_matrix(pool *p, samesum_dtype dtype, int64_t rows, int64_t width,
                             filling kind) {
    samesum_tensor matrix = pool_matrix(p, dtype, rows, width);
    fill(p, &matrix, rows * width, kind);
    return matrix;
}

/* Draws a rank in constant time by inverting the area under x^-zipf. Rank k owns the strip from
 * k - 1/2 to k + 1/2, which is within about 2% of its weight; rank 1 gets exactly its own. */
typedef struct {
    row_law law;
    double low, high;
    int64_t step; /* coprime to the rows, so multiplying by it shuffles them */
} sampler;

static double area_up_to(double x, double zipf) {
    return zipf == 1 ? log(x) : (pow(x, 1 - zipf) - 1) / (1 - zipf);
}

static double end_of_area(double area, double zipf) {
    return zipf == 1 ? exp(area) : pow(1 + (1 - zipf) * area, 1 / (1 - zipf));
}

static int64_t gcd(int64_t a, int64_t b) {
    return b ? gcd(b, a % b) : a;
}

static sampler make_sampler(row_law law) {
    int64_t step = (int64_t)(0.618034 * (double)law.rows); /* the golden ratio spreads best */
    while (gcd(step, law.rows) != 1)
        step++;
    return (sampler){law, area_up_to(1.5, law.zipf) - 1,
                     area_up_to((double)law.rows + 0.5, law.zipf), step};
}

static int64_t draw_row(const sampler *s, uint64_t random) {
    if (s->law.zipf == 0)
        return (int64_t)(random % (uint64_t)s->law.rows);
    double area = s->low + (s->high - s->low) * ((double)(random >> 11) * 0x1p-53);
    int64_t rank = (int64_t)(end_of_area(area, s->law.zipf) + 0.5);
    return rank * s->step % s->law.rows;
}

/* Makes counts[r + 1] the end of row r, once the index is in order. */
static void sort_by_counts(int64_t *index, int64_t *counts, int64_t rows) {
    for (int64_t row = 0; row < rows; row++) {
        counts[row + 1] += counts[row];
        for (int64_t i = counts[row]; i < counts[row + 1]; i++)
            index[i] = row;
    }
}

drawn_index draw_power_law(pool *p, row_law law, int64_t n, uint64_t seed) {
    drawn_index drawn = {.tensor = pool_vector(p, SAMESUM_I64, n)};
    if (law.sorted)
        drawn.offsets = pool_vector(p, SAMESUM_I64, law.rows + 1);
    pool temporary = *p;
    int64_t *index = pool_host(&temporary, n, sizeof *index);
    int64_t *counts = pool_host(&temporary, law.rows + 1, sizeof *counts);
    if (counts) {
        sampler s = make_sampler(law);
#pragma omp parallel for
        for (int64_t i = 0; i < n; i++)
            index[i] = draw_row(&s, hash_pair(seed, i));
        for (int64_t i = 0; i < n; i++)
            drawn.distinct += counts[index[i] + 1]++ == 0;
        if (law.sorted) {
            sort_by_counts(index, counts, law.rows);
            pool_check(&temporary, samesum_write(p->ctx, &drawn.offsets, counts));
        }
        pool_check(&temporary, samesum_write(p->ctx, &drawn.tensor, index));
    }
    pool_merge(p, &temporary);
    return drawn;
}

/* One id from each of `stored` equal stretches, which takes no memory for the rows. */
static void draw_even_ids(int64_t *ids, int64_t stored, int64_t rows, uint64_t seed) {
    int64_t stretch = rows / stored;
    for (int64_t i = 0; i < stored; i++)
        ids[i] = i * stretch + (int64_t)(hash_pair(seed, i) % (uint64_t)stretch);
}

/* Draws until `stored` rows are marked in `seen`, a zeroed bit for each row, and lists them. */
static void draw_skewed_ids(int64_t *ids, int64_t stored, row_law law, uint64_t seed,
                            uint64_t *seen) {
    sampler s = make_sampler(law);
    for (int64_t i = 0, marked = 0; marked < stored; i++) {
        int64_t row = draw_row(&s, hash_pair(seed, i));
        uint64_t bit = UINT64_C(1) << row % 64;
        marked += !(seen[row / 64] & bit);
        seen[row / 64] |= bit;
    }
    for (int64_t word = 0, listed = 0; listed < stored; word++)
        for (uint64_t bits = seen[word]; bits; bits &= bits - 1)
            ids[listed++] = word * 64 + __builtin_ctzll(bits);
}

/* `count` lists of `stored` ascending ids, on the host. */
static const int64_t *draw_ids(pool *p, int64_t count, row_law law, int64_t stored) {
    int64_t words = law.zipf == 0 ? 1 : law.rows / 64 + 1;
    int64_t *ids = pool_host(p, count * stored, sizeof *ids);
    uint64_t *seen = pool_host(p, count * words, sizeof *seen);
    if (!ids || !seen)
        return NULL;
#pragma omp parallel for
    for (int64_t k = 0; k < count; k++) {
        if (law.zipf == 0)
            draw_even_ids(ids + k * stored, stored, law.rows, (uint64_t)k);
        else
            draw_skewed_ids(ids + k * stored, stored, law, (uint64_t)k, seen + k * words);
    }
    return ids;
}

void draw_sparse(pool *p, samesum_sparse *inputs, int64_t count, row_law law, int64_t stored,
                 samesum_dtype dtype, int64_t width) {
    for (int64_t k = 0; k < count && pool_ok(p); k++) {
        inputs[k] = (samesum_sparse){.num_rows = law.rows};
        inputs[k].values = filled_matrix(p, dtype, stored, width, RANDOM);
        inputs[k].rows = pool_vector(p, SAMESUM_I64, stored);
    }
    pool temporary = *p;
    const int64_t *ids = draw_ids(&temporary, count, law, stored);
    for (int64_t k = 0; ids && k < count; k++)
        pool_check(&temporary, samesum_write(p->ctx, &inputs[k].rows, ids + k * stored));
    pool_merge(p, &temporary);
}
