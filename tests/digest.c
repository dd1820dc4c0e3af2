/* digest. */
#include <stdlib.h>
#include <string.h>

#include "support/against_oracle.h"

DEVICE_SUITE(digest);

typedef struct {
    uint64_t words[2];
} digest;

static digest digest_as(const samesum_tensor *x, const char *dtype) {
    digest found;
    ASSERT_OK(samesum_digest(ctx, found.words, DENSE(x), dtype));
    return found;
}

static bool agree(digest a, digest b) {
    return memcmp(&a, &b, sizeof a) == 0;
}

Test(digest, matches_the_oracle) {
    check_random_cases(CASE_DIGEST);
}

Test(digest, matches_the_oracle_at_the_edges_of_tiles) {
    CHECK_EDGES(CASE_DIGEST, SIZES(1, EDGE, 1, 1), 4, 16, 1024, 4096, 8192, 16384, 262144);
    CHECK_EDGES(CASE_DIGEST, SIZES(1, EDGE, EDGE, 1), 4, 16, 64);
}

Test(digest, covers_the_name_of_a_dtype_and_not_its_carrier) {
    samesum_tensor *bytes = VECTOR(SAMESUM_U8, 1, 0, 1), *others = VECTOR(SAMESUM_I8, 1, 0, 1);
    cr_expect(agree(digest_as(bytes, "bool"), digest_as(others, "bool")));
    cr_expect(agree(digest_as(bytes, "int8"), digest_as(others, NULL)));
    cr_expect_not(agree(digest_as(bytes, NULL), digest_as(others, NULL)));
    uint64_t words[2];
    EXPECT_ERROR(samesum_digest(ctx, words, DENSE(bytes), "uint16"), SAMESUM_BAD_DTYPE,
                 "digest: x is u8, whose elements are not the size of uint16");
    EXPECT_ERROR(samesum_digest(ctx, words, DENSE(bytes), "boolean"), SAMESUM_BAD_DTYPE,
                 "digest: x is boolean, for which digests have no code");
    EXPECT_ERROR(samesum_digest_into(ctx, IDS(0, 0, 0), DENSE(bytes), NULL), SAMESUM_BAD_ARGUMENT,
                 "digest: out has shape (3), not (2)");
}

Test(digest, takes_complex_elements_in_any_layout) {
    for (samesum_dtype part = SAMESUM_F32; part <= SAMESUM_F64; part++) {
        samesum_tensor rows =
            complex_view(tensor_of(part, TUPLE(2, 2, 2), VALUES(1, 2, 3, 4, 5, 6, 7, 8)));
        samesum_tensor columns =
            complex_view(tensor_of(part, TUPLE(2, 2, 2), VALUES(1, 2, 5, 6, 3, 4, 7, 8)));
        cr_expect_not(agree(digest_as(&rows, NULL), digest_as(&columns, NULL)));
        columns.strides[0] = 1, columns.strides[1] = 2;
        cr_expect(agree(digest_as(&rows, NULL), digest_as(&columns, NULL)));
    }
}

Test(digest, of_many_stored_rows_is_the_same_with_and_without_a_count) {
    int64_t ids[5000];
    for (int i = 0; i < LENGTH_OF(ids); i++)
        ids[i] = i;
    samesum_sparse x = {9000, *tensor_from(SAMESUM_I64, TUPLE(5000), ids),
                        .values = *tensor_of_noise(SAMESUM_F32, TUPLE(5000))};
    digest whole, counted;
    ASSERT_OK(samesum_digest(ctx, whole.words, SPARSE(&x), NULL));
    x.count = *IDS(5000);
    ASSERT_OK(samesum_digest(ctx, counted.words, SPARSE(&x), NULL));
    cr_expect(agree(whole, counted));
}

Test(digest, returns_the_error_of_bad_ids_at_once) {
    samesum_sparse x = {9, *IDS(5, 2), .values = *VECTOR(SAMESUM_F32, 1, 2)};
    uint64_t words[2];
    cr_expect_eq(samesum_digest(ctx, words, SPARSE(&x), NULL), SAMESUM_BAD_ROWS);
    ASSERT_OK(samesum_sync(ctx));
}

enum { WORDS = 1024, CHANGES = 1000000 };

/* One or two words: a flipped bit, a step, a negation, a swap, or the same change to both. */
static void change(uint32_t *words, random_stream *stream) {
    uint32_t *x = &words[random_below(stream, WORDS)], *y = &words[random_below(stream, WORDS)];
    uint32_t bit = 1U << random_below(stream, 32), held = *x;
    switch (random_below(stream, 6)) {
    case 0:
        *x ^= bit;
        break;
    case 1:
        *x += bit, *y -= bit;
        break;
    case 2:
        *x ^= 0x80000000, *y ^= 0x80000000;
        break;
    case 3:
        *x = *y, *y = held;
        break;
    case 4:
        *x ^= 0x80008000, *y ^= 0x80008000;
        break;
    default:
        *x ^= bit, *y ^= bit;
    }
}

/* An array, by a chained hash of where it differs from the first, and half of its digest. */
typedef struct {
    uint64_t half, identity;
} sighting;

static int compare_sightings(const void *first, const void *second) {
    const sighting *a = first, *b = second;
    return (a->half > b->half) - (a->half < b->half);
}

Test(digest, gives_a_million_small_changes_other_digests) {
    if (!back_end_is("cpu"))
        cr_skip_test("the oracle holds other devices to the same function");
    uint32_t first[WORDS], words[WORDS];
    for (int i = 0; i < WORDS; i++) /* zeros, ones, a count and noise */
        first[i] = (uint32_t[]){0, 0x3f800000, (uint32_t)i, (uint32_t)scramble(i)}[4 * i / WORDS];
    samesum_tensor x = samesum_view(words, SAMESUM_F32, 1, (int64_t[]){WORDS});
    sighting *seen = must_allocate(CHANGES, sizeof *seen);
    random_stream stream = {1};
    for (int i = 0; i < CHANGES; i++) {
        uint64_t found[2] = {0};
        memcpy(words, first, sizeof words);
        if (i > 0)
            change(words, &stream);
        if (samesum_digest(ctx, found, DENSE(&x), NULL) != SAMESUM_OK)
            cr_assert_fail("%s", samesum_message());
        seen[i].half = found[0];
        for (int at = 0; at < WORDS; at++)
            if (words[at] != first[at])
                seen[i].identity = hash_pair(seen[i].identity, (uint64_t)at << 32 | words[at]);
    }
    qsort(seen, CHANGES, sizeof *seen, compare_sightings);
    int distinct = 1, collisions = 0;
    for (int i = 1; i < CHANGES; i++) {
        distinct += seen[i].half != seen[i - 1].half;
        collisions += seen[i].half == seen[i - 1].half && seen[i].identity != seen[i - 1].identity;
    }
    cr_expect_eq(collisions, 0);
    cr_expect_gt(distinct, CHANGES / 2);
    free(seen);
}
