/* An accumulator's file, as docs/accumulator.md defines it: little-endian words of 64 bits. */
#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "common/files/checksum.h"
#include "common/files/file.h"
#include "common/operations/accumulator.h"
#include "common/runtime/fault.h"

#define WORD_BYTES ((i64)sizeof(u64))
#define CHUNK_WORDS ((i64)1 << 17) /* that pass through the host at a time, within its caches */

static const char magic[WORD_BYTES] = {'s', 'a', 'm', 'e', 's', 'u', 'm', 'A'};

/* The header's words. */
enum { MAGIC, VERSION, DTYPE, RANK, SHAPE, MOST_HEADER_WORDS = SHAPE + SAMESUM_MAX_RANK };

typedef struct {
    u64 words[MOST_HEADER_WORDS]; /* as the file has them */
    i64 count;
} Header;

static Header header_of(const samesum_accumulator *total) {
    Header header = {{[VERSION] = htole64(SAMESUM_ACCUMULATOR_VERSION),
                      [DTYPE] = htole64((u64)total->dtype),
                      [RANK] = htole64((u64)total->rank)},
                     SHAPE + total->rank};
    memcpy(&header.words[MAGIC], magic, sizeof magic);
    for (int axis = 0; axis < total->rank; axis++)
        header.words[SHAPE + axis] = htole64((u64)total->shape[axis]);
    return header;
}

/* Between the host's order of bytes and the file's, in either direction. */
static void convert_words(u64 *words, i64 count) {
    for (i64 i = 0; BYTE_ORDER != LITTLE_ENDIAN && i < count; i++)
        words[i] = htole64(words[i]);
}

static View limb_at(const samesum_context *ctx, const samesum_accumulator *total, i64 word) {
    return view_at(ctx, total->limbs.memory, total->limbs.offset + word * WORD_BYTES, SAMESUM_I64);
}

static samesum_status write_words(samesum_context *ctx, const samesum_accumulator *total,
                                  File *file, u64 *chunk) {
    Header header = header_of(total);
    u32 checksum = checksum_words(0, header.words, header.count);
    TRY(append(file, header.words, header.count * WORD_BYTES));
    for (i64 first = 0; first < total->limbs.shape[0]; first += CHUNK_WORDS) {
        i64 count = smaller(total->limbs.shape[0] - first, CHUNK_WORDS);
        TRY(ctx->backend->read(ctx, chunk, limb_at(ctx, total, first),
                               (size_t)(count * WORD_BYTES)));
        convert_words(chunk, count);
        checksum = checksum_words(checksum, chunk, count);
        TRY(append(file, chunk, count * WORD_BYTES));
    }
    return append(file, &(u64){htole64(checksum)}, WORD_BYTES);
}

/* Sets the dtype, the rank and the shape, which may be any numbers. */
static samesum_status read_header(File *file, samesum_accumulator *saved) {
    u64 words[MOST_HEADER_WORDS] = {0};
    TRY(read_at(file, 0, words, smaller(file->size, sizeof words)));
    REQUIRE(file->size >= DTYPE * WORD_BYTES && memcmp(&words[MAGIC], magic, sizeof magic) == 0,
            SAMESUM_BAD_FILE, "%s is not an accumulator's file", file->path);
    convert_words(words, MOST_HEADER_WORDS);
    REQUIRE(words[VERSION] == SAMESUM_ACCUMULATOR_VERSION, SAMESUM_BAD_FILE,
            "%s is an accumulator of version %" PRIu64 ", and this samesum reads version %d",
            file->path, words[VERSION], SAMESUM_ACCUMULATOR_VERSION);
    REQUIRE(file->size >= SHAPE * WORD_BYTES, SAMESUM_BAD_FILE,
            "%s is damaged: its header is cut short", file->path);
    saved->dtype = words[DTYPE] <= INT32_MAX ? (int32_t)words[DTYPE] : -1;
    saved->rank = words[RANK] <= SAMESUM_MAX_RANK ? (int32_t)words[RANK] : -1;
    for (int axis = 0; axis < saved->rank; axis++)
        saved->shape[axis] = (i64)words[SHAPE + axis];
    return SAMESUM_OK;
}

/* Sets *saved from the header, with limbs that have a length and no memory. */
static samesum_status describe(File *file, samesum_accumulator *saved, samesum_tensor *table) {
    i64 words;
    *saved = (samesum_accumulator){0};
    TRY(read_header(file, saved));
    REQUIRE(check_accumulator("it", saved, table, &words) == SAMESUM_OK, SAMESUM_BAD_FILE,
            "%s is damaged: its header has no accumulator's dtype and shape", file->path);
    i64 room = file->size / WORD_BYTES - (SHAPE + saved->rank) - 1;
    REQUIRE(room >= words, SAMESUM_BAD_FILE, "%s is damaged: it is shorter than its header says",
            file->path);
    REQUIRE(room == words && file->size % WORD_BYTES == 0, SAMESUM_BAD_FILE,
            "%s is damaged: more follows its checksum", file->path);
    saved->limbs = samesum_view(NULL, SAMESUM_I64, 1, &words);
    return SAMESUM_OK;
}

/* Checks the words after the header, and stores them if the limbs have memory. */
static samesum_status read_words(samesum_context *ctx, const samesum_accumulator *total, File *file,
                                 u64 *chunk) {
    Header header = header_of(total);
    u32 checksum = checksum_words(0, header.words, header.count);
    i64 words = total->limbs.shape[0];
    for (i64 first = 0; first < words; first += CHUNK_WORDS) {
        i64 count = smaller(words - first, CHUNK_WORDS), bytes = count * WORD_BYTES;
        TRY(read_at(file, (header.count + first) * WORD_BYTES, chunk, bytes));
        checksum = checksum_words(checksum, chunk, count);
        convert_words(chunk, count);
        if (total->limbs.memory)
            TRY(ctx->backend->write(ctx, limb_at(ctx, total, first), chunk, (size_t)bytes));
    }
    u64 stored;
    TRY(read_at(file, (header.count + words) * WORD_BYTES, &stored, WORD_BYTES));
    REQUIRE(le64toh(stored) == checksum, SAMESUM_BAD_FILE, "%s is damaged: its checksum is wrong",
            file->path);
    return SAMESUM_OK;
}

typedef samesum_status Transfer(samesum_context *ctx, const samesum_accumulator *total, File *file,
                                u64 *chunk);

/* Runs one of those two with the context entered, and with room for a chunk. */
static samesum_status run_transfer(Transfer *transfer, samesum_context *ctx,
                                   const samesum_accumulator *total, File *file) {
    TRY(enter(ctx));
    u64 *chunk = malloc((size_t)(smaller(total->limbs.shape[0], CHUNK_WORDS) * WORD_BYTES));
    samesum_status status =
        chunk ? check_can_wait(ctx) : FAIL(SAMESUM_NO_MEMORY, "the host is out of memory");
    if (status == SAMESUM_OK)
        status = transfer(ctx, total, file, chunk);
    free(chunk);
    leave(ctx);
    return status;
}

samesum_status samesum_accumulator_save(samesum_context *ctx, const samesum_accumulator *total,
                                        const char *path) {
    Call call;
    samesum_tensor table;
    TRY(begin_call(&call, ctx, "accumulator_save"));
    REQUIRE(total, SAMESUM_BAD_ARGUMENT, "total is NULL");
    TRY(check_input(&call, "total.limbs", &total->limbs));
    TRY(check_limbs("total", total, &table));
    TRY(wait_checked(ctx));
    File file;
    samesum_status status = open_to_write(&file, path);
    return close_file(&file, status ? status : run_transfer(write_words, ctx, total, &file));
}

samesum_status samesum_accumulator_describe(samesum_accumulator *total, const char *path) {
    name_operation("accumulator_describe");
    REQUIRE(total, SAMESUM_BAD_ARGUMENT, "total is NULL");
    File file;
    samesum_accumulator saved;
    samesum_tensor table;
    samesum_status status = open_to_read(&file, path);
    TRY(close_file(&file, status ? status : describe(&file, &saved, &table)));
    saved.limbs = total->limbs;
    *total = saved;
    return SAMESUM_OK;
}

/* The file is read twice, so that damage anywhere in it is found before the first write, with no
 * copy of it in memory. */
static samesum_status load(samesum_context *ctx, const samesum_accumulator *total,
                           const samesum_tensor *table, File *file) {
    samesum_accumulator saved;
    samesum_tensor held;
    TRY(describe(file, &saved, &held));
    TRY(run_transfer(read_words, ctx, &saved, file));
    REQUIRE(held.dtype == table->dtype && same_shape(&held, table),
            held.dtype == table->dtype ? SAMESUM_BAD_ARGUMENT : SAMESUM_BAD_DTYPE,
            "%s holds %s of %s, but total is %s of %s", file->path, shape_text(&held).text,
            samesum_dtype_name(held.dtype), shape_text(table).text,
            samesum_dtype_name(table->dtype));
    return run_transfer(read_words, ctx, total, file);
}

samesum_status samesum_accumulator_load(samesum_context *ctx, const samesum_accumulator *total,
                                        const char *path) {
    Call call;
    samesum_tensor table;
    TRY(begin_call(&call, ctx, "accumulator_load"));
    REQUIRE(total, SAMESUM_BAD_ARGUMENT, "total is NULL");
    TRY(check_output(&call, "total.limbs", &total->limbs));
    TRY(check_limbs("total", total, &table));
    File file;
    samesum_status status = open_to_read(&file, path);
    return close_file(&file, status ? status : load(ctx, total, &table, &file));
}
