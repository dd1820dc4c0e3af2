/* libFuzzer's target for an accumulator's file, on a little-endian host. The bytes are read as they
 * are, and again with the length and the checksum that their header asks for. */
#include <samesum/samesum.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cases/operand.h"
#include "common/files/checksum.h"

#define PATH "fuzzed.accumulator"

/* The header's words. */
enum { DTYPE = 2, RANK, SHAPE, MOST_WORDS = 1 << 12 };

static void require(bool holds, const char *fault) {
    if (holds)
        return;
    fprintf(stderr, "%s: %s\n", fault, samesum_message());
    abort();
}

static void write_file(const void *data, size_t size) {
    FILE *file = fopen(PATH, "wb");
    require(file && fwrite(data, 1, size, file) == size && fclose(file) == 0, "cannot write");
}

/* Returns whether the file loaded. The limbs are no longer than they must be, so that the sanitizer
 * sees a stray access. */
static bool load_file(samesum_context *ctx, const uint8_t *data, size_t size) {
    write_file(data, size);
    samesum_accumulator total = {0};
    samesum_status status = samesum_accumulator_describe(&total, PATH);
    require(status == SAMESUM_OK || status == SAMESUM_BAD_FILE, "describing failed otherwise");
    if (status != SAMESUM_OK)
        return false;
    int64_t words;
    require(samesum_accumulator_words(&words, &total) == SAMESUM_OK, "it described no accumulator");
    size_t bytes = (size_t)words * sizeof(u64);
    u64 *limbs = memset(must_allocate(words, sizeof(u64)), 0, bytes);
    total.limbs = samesum_view(limbs, SAMESUM_I64, 1, &words);
    status = samesum_accumulator_load(ctx, &total, PATH);
    require(status == SAMESUM_OK || status == SAMESUM_BAD_FILE, "loading failed otherwise");
    if (status == SAMESUM_OK)
        require(memcmp(limbs, data + size - sizeof(u64) - bytes, bytes) == 0, "wrong limbs");
    for (int64_t i = 0; status != SAMESUM_OK && i < words; i++)
        require(limbs[i] == 0, "a refused file changed the limbs");
    free(limbs);
    return status == SAMESUM_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static samesum_context *ctx;
    require(ctx || samesum_open("cpu", &ctx) == SAMESUM_OK, "cannot open the CPU");
    load_file(ctx, data, size);

    u64 file[MOST_WORDS] = {0};
    memcpy(file, data, size < sizeof file ? size : sizeof file);
    if (file[DTYPE] > INT32_MAX || file[RANK] > SAMESUM_MAX_RANK)
        return 0;
    samesum_accumulator total = {.dtype = (int32_t)file[DTYPE], .rank = (int32_t)file[RANK]};
    memcpy(total.shape, file + SHAPE, sizeof total.shape);
    int64_t words;
    if (samesum_accumulator_words(&words, &total) != SAMESUM_OK ||
        words >= MOST_WORDS - SHAPE - total.rank)
        return 0;
    words += SHAPE + total.rank;
    memcpy(file, "samesumA", sizeof *file);
    file[1] = SAMESUM_ACCUMULATOR_VERSION;
    file[words] = checksum_words(0, file, words);
    require(load_file(ctx, (const uint8_t *)file, (size_t)(words + 1) * sizeof *file),
            "a whole file was refused");
    return 0;
}
