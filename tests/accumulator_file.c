/* Saving and loading an accumulator. Each test works in an empty directory of its own. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "support/device.h"

/* An f32 table of (2), with -1 and 2^-149 in one element, and 2^10 and -Inf in the other. The
 * checksum is zlib's. */
// clang-format off
static const int64_t version_1[] = {
    0x416d7573656d6173, 1, SAMESUM_F32, 1, 2,               /* the header */
    1, 0, 0, 0, -0x200000, 0, 0, 0, 0, 0, 0,                /* element 0 */
    0, 0, 0, 0, INT32_MIN, 1, 0, 0, 0, 0, INT64_C(1) << 32, /* element 1 */
    4, 0xe58004cc};
// clang-format on

static char directory[] = "/tmp/samesum-test-XXXXXX";

/* In the current directory, hidden ones too. */
static size_t count_files(bool removes) {
    glob_t found;
    (void)glob("{*,.[!.]*,*/*}", GLOB_BRACE, NULL, &found);
    size_t count = found.gl_pathc;
    for (size_t i = count; removes && i-- > 0;)
        (void)remove(found.gl_pathv[i]);
    globfree(&found);
    return count;
}

static void enter_directory(void) {
    open_device();
    cr_assert(mkdtemp(directory) && chdir(directory) == 0);
}

static void leave_directory(void) {
    close_device();
    if (chdir(directory) == 0)
        count_files(true);
    rmdir(directory);
}

TestSuite(accumulator_file, .init = enter_directory, .fini = leave_directory);

static void write_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    cr_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

/* It closes the descriptor. */
static bool gives_version_1(int descriptor) {
    char found[sizeof version_1 + 1];
    cr_assert_geq(descriptor, 0);
    ssize_t size = read(descriptor, found, sizeof found);
    close(descriptor);
    return size == sizeof version_1 && memcmp(found, version_1, sizeof version_1) == 0;
}

static bool holds_version_1(const char *path) {
    return gives_version_1(open(path, O_RDONLY));
}

static struct stat status_of(const char *path) {
    struct stat status;
    cr_assert_eq(lstat(path, &status), 0, "%s", path);
    return status;
}

static samesum_accumulator with_limbs(samesum_accumulator total, double value) {
    int64_t words;
    ASSERT_OK(samesum_accumulator_words(&words, &total));
    total.limbs = *tensor_filled(SAMESUM_I64, TUPLE(words), value);
    return total;
}

static samesum_accumulator two_floats(double word) {
    return with_limbs((samesum_accumulator){.dtype = SAMESUM_F32, .rank = 1, .shape = {2}}, word);
}

static samesum_accumulator as_version_1(void) {
    samesum_accumulator total = two_floats(0);
    ASSERT_OK(samesum_accumulator_add(ctx, &total, INDEX(IDS(0, 0, 1, 1)),
                                      VECTOR(SAMESUM_F32, -1, 0x1p-149, 0x1p10, -INFINITY), NULL));
    return total;
}

static void expect_errno(samesum_status status, int error) {
    int found = errno;
    cr_expect(status == SAMESUM_FILE_FAILED && found == error,
              "status %d and errno %d, not errno %d: %s", status, found, error, samesum_message());
}

Test(accumulator_file, version_1_is_written) {
    samesum_accumulator total = as_version_1();
    umask(027);
    ASSERT_OK(samesum_accumulator_save(ctx, &total, "total"));
    cr_expect(holds_version_1("total"));
    cr_expect_eq(status_of("total").st_mode & ALLPERMS, 0640);
    cr_expect_eq(count_files(false), 1);
}

Test(accumulator_file, version_1_is_described_and_loaded) {
    write_file("total", version_1, sizeof version_1);
    samesum_accumulator total = {0};
    ASSERT_OK(samesum_accumulator_describe(&total, "total"));
    cr_assert(total.dtype == SAMESUM_F32 && total.rank == 1 && total.shape[0] == 2);
    total = with_limbs(total, UNWRITTEN);
    ASSERT_OK(samesum_accumulator_describe(&total, "total")); /* which keeps the limbs */
    ASSERT_OK(samesum_accumulator_load(ctx, &total, "total"));
    samesum_tensor *out = VECTOR(SAMESUM_F32, UNWRITTEN, UNWRITTEN);
    ASSERT_OK(samesum_accumulator_result(ctx, out, &total, NULL));
    EXPECT_VALUES(out, -1, -INFINITY);
}

/* Any words serve as limbs, and these start in the middle of their memory. */
static void check_round_trip(samesum_accumulator total) {
    int64_t count;
    ASSERT_OK(samesum_accumulator_words(&count, &total));
    uint64_t *words = must_allocate(count + 1, sizeof *words),
             *found = must_allocate(count, sizeof *found);
    for (int64_t i = 0; i <= count; i++)
        words[i] = hash_pair(1, (uint64_t)i);
    total.limbs =
        view_of(tensor_from(SAMESUM_I64, TUPLE(count + 1), words), 1, TUPLE(count), TUPLE(1));
    ASSERT_OK(samesum_accumulator_save(ctx, &total, "total"));
    samesum_accumulator loaded = {.limbs = *tensor_from(SAMESUM_I64, TUPLE(count), found)};
    ASSERT_OK(samesum_accumulator_describe(&loaded, "total"));
    cr_expect(loaded.dtype == total.dtype && loaded.rank == total.rank);
    cr_expect_arr_eq(loaded.shape, total.shape, sizeof total.shape);
    ASSERT_OK(samesum_accumulator_load(ctx, &loaded, "total"));
    ASSERT_OK(samesum_read(ctx, found, &loaded.limbs));
    cr_expect_arr_eq(found, words + 1, (size_t)count * sizeof *found);
    free(words), free(found);
}

Test(accumulator_file, any_table_comes_back_word_for_word) {
    check_round_trip((samesum_accumulator){.dtype = SAMESUM_F16, .rank = 2, .shape = {3, 0}});
    check_round_trip((samesum_accumulator){.dtype = SAMESUM_F64, .rank = 2, .shape = {1500, 3}});
    samesum_accumulator deepest = {.dtype = SAMESUM_BF16, .rank = SAMESUM_MAX_RANK};
    for (int axis = 0; axis < deepest.rank; axis++)
        deepest.shape[axis] = 1 + axis % 2;
    check_round_trip(deepest);
}

static void expect_refusal(const samesum_accumulator *total, const void *bytes, size_t size) {
    write_file("total", bytes, size);
    samesum_accumulator described;
    int64_t words = 0;
    if (samesum_accumulator_describe(&described, "total") == SAMESUM_OK)
        ASSERT_OK(samesum_accumulator_words(&words, &described));
    cr_expect_lt((size_t)words * sizeof words, size + 1);
    cr_expect_eq(samesum_accumulator_load(ctx, total, "total"), SAMESUM_BAD_FILE, "%s",
                 samesum_message());
}

Test(accumulator_file, one_that_is_cut_longer_or_has_any_byte_changed_is_refused) {
    samesum_accumulator total = two_floats(UNWRITTEN);
    unsigned char bytes[sizeof version_1 + 8] = {0};
    memcpy(bytes, version_1, sizeof version_1);
    for (size_t at = 0; at <= sizeof bytes; at++) {
        if (at != sizeof version_1)
            expect_refusal(&total, bytes, at);
        for (int bit = 2; at < sizeof version_1 && bit <= 128; bit *= 64) {
            bytes[at] ^= bit;
            expect_refusal(&total, bytes, sizeof version_1);
            bytes[at] ^= bit;
        }
    }
    EXPECT_ALL(&total.limbs, UNWRITTEN);
}

Test(accumulator_file, a_refusal_says_what_is_wrong) {
    static const struct {
        int word;
        const char *message;
    } changes[] = {
        {0, "accumulator_load: total is not an accumulator's file"},
        {1, "accumulator_load: total is an accumulator of version 5, and this samesum reads "
            "version 1"},
        {2, "accumulator_load: total is damaged: its header has no accumulator's dtype and shape"},
        {4, "accumulator_load: total is damaged: it is shorter than its header says"},
        {5, "accumulator_load: total is damaged: its checksum is wrong"}};
    samesum_accumulator total = two_floats(UNWRITTEN);
    for (int i = 0; i < LENGTH_OF(changes); i++) {
        int64_t words[LENGTH_OF(version_1)];
        memcpy(words, version_1, sizeof words);
        words[changes[i].word] += 4;
        write_file("total", words, sizeof words);
        EXPECT_ERROR(samesum_accumulator_load(ctx, &total, "total"), SAMESUM_BAD_FILE,
                     changes[i].message);
    }
}

Test(accumulator_file, loads_only_into_its_own_dtype_and_shape) {
    write_file("saved", version_1, sizeof version_1);
    samesum_accumulator total = two_floats(UNWRITTEN);
    total.dtype = SAMESUM_F16;
    EXPECT_ERROR(samesum_accumulator_load(ctx, &total, "saved"), SAMESUM_BAD_DTYPE,
                 "accumulator_load: saved holds (2) of f32, but total is (2) of f16");
    total.dtype = SAMESUM_F32, total.rank = 2, total.shape[1] = 1;
    EXPECT_ERROR(samesum_accumulator_load(ctx, &total, "saved"), SAMESUM_BAD_ARGUMENT,
                 "accumulator_load: saved holds (2) of f32, but total is (2, 1) of f32");
    EXPECT_ALL(&total.limbs, UNWRITTEN);
}

Test(accumulator_file, bad_arguments_are_refused) {
    samesum_accumulator total = two_floats(0);
    EXPECT_ERROR(samesum_accumulator_save(ctx, &total, NULL), SAMESUM_BAD_ARGUMENT,
                 "accumulator_save: path is NULL");
    EXPECT_ERROR(samesum_accumulator_describe(NULL, "total"), SAMESUM_BAD_ARGUMENT,
                 "accumulator_describe: total is NULL");
    EXPECT_ERROR(samesum_accumulator_load(ctx, NULL, "total"), SAMESUM_BAD_ARGUMENT,
                 "accumulator_load: total is NULL");
    total.shape[0] = 3;
    EXPECT_ERROR(samesum_accumulator_save(ctx, &total, "total"), SAMESUM_BAD_ARGUMENT,
                 "accumulator_save: total.limbs has shape (23), not (34)");
    cr_expect_eq(count_files(false), 0);
}

Test(accumulator_file, a_failed_system_call_leaves_its_errno) {
    samesum_accumulator total = two_floats(0);
    expect_errno(samesum_accumulator_load(ctx, &total, "missing"), ENOENT);
    cr_expect_str_eq(samesum_message(),
                     "accumulator_load: cannot read missing: No such file or directory");
    expect_errno(samesum_accumulator_describe(&total, "."), EISDIR);
    expect_errno(samesum_accumulator_save(ctx, &total, "."), EISDIR);
    expect_errno(samesum_accumulator_save(ctx, &total, "missing/total"), ENOENT);
    cr_assert_eq(symlink("loop", "loop"), 0);
    expect_errno(samesum_accumulator_save(ctx, &total, "loop"), ELOOP);
    cr_expect_eq(count_files(false), 1);
}

Test(accumulator_file, a_failed_save_leaves_the_old_file_and_no_other) {
    write_file("total", version_1, sizeof version_1);
    samesum_accumulator total = two_floats(0);
    ASSERT_OK(samesum_sync(ctx)); /* a driver may write files of its own */
    struct rlimit usual;
    cr_assert(getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max}), 0);
    samesum_status status = samesum_accumulator_save(ctx, &total, "total");
    int error = errno;
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &usual), 0);
    cr_expect(status == SAMESUM_FILE_FAILED && error == EFBIG, "%s", samesum_message());
    cr_expect(holds_version_1("total"));
    cr_expect_eq(count_files(false), 1);
}

Test(accumulator_file, a_pending_error_is_reported_instead_of_saving) {
    samesum_accumulator total = two_floats(0);
    samesum_status status =
        samesum_accumulator_add(ctx, &total, INDEX(IDS(2)), VECTOR(SAMESUM_F32, 1), NULL);
    if (!back_end_is("cpu")) /* the CPU has returned the error already */
        status = samesum_accumulator_save(ctx, &total, "total");
    cr_expect_eq(status, SAMESUM_BAD_INDEX);
    cr_expect_str_eq(samesum_message(), "accumulator_add: index[0] is 2, outside 0..1");
    cr_expect_eq(count_files(false), 0);
}

Test(accumulator_file, a_save_writes_through_links_and_keeps_the_permissions) {
    samesum_accumulator empty = two_floats(0), total = as_version_1();
    cr_assert(!mkdir("runs", 0700) && !symlink("runs/link", "latest") &&
              !symlink("total", "runs/link"));
    ASSERT_OK(samesum_accumulator_save(ctx, &empty, "latest"));
    cr_assert_eq(chmod("runs/total", 0604), 0);
    bool has_attributes = setxattr("runs/total", "user.run", "7", 1, 0) == 0;
    ASSERT_OK(samesum_accumulator_save(ctx, &total, "latest"));
    cr_expect(S_ISLNK(status_of("latest").st_mode) && S_ISLNK(status_of("runs/link").st_mode));
    cr_expect(holds_version_1("runs/total"));
    cr_expect_eq(status_of("runs/total").st_mode & ALLPERMS, 0604);
    cr_expect(!has_attributes || getxattr("runs/total", "user.run", NULL, 0) == 1);
}

Test(accumulator_file, a_save_respects_the_files_owner) {
    samesum_accumulator total = two_floats(0);
    write_file("total", version_1, sizeof version_1);
    if (geteuid() == 0) {
        cr_assert_eq(chown("total", 1234, 5678), 0);
        ASSERT_OK(samesum_accumulator_save(ctx, &total, "total"));
        cr_expect(status_of("total").st_uid == 1234 && status_of("total").st_gid == 5678);
    } else {
        cr_assert_eq(chmod("total", 0444), 0);
        expect_errno(samesum_accumulator_save(ctx, &total, "total"), EACCES);
        cr_expect(holds_version_1("total"));
    }
}

Test(accumulator_file, a_save_into_a_pipe_leaves_the_pipe) {
    samesum_accumulator total = as_version_1();
    cr_assert_eq(mkfifo("pipe", 0600), 0);
    int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    ASSERT_OK(samesum_accumulator_save(ctx, &total, "pipe"));
    cr_expect(gives_version_1(reader));
    cr_expect(S_ISFIFO(status_of("pipe").st_mode));
}
