#include "common/files/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static samesum_status fail_with(File *file, const char *doing, int error) {
    file->error = error;
    return FAIL(SAMESUM_FILE_FAILED, "cannot %s %s: %s", doing, file->path, strerror(error));
}

static samesum_status check_system_call(File *file, const char *doing, i64 result) {
    return result < 0 ? fail_with(file, doing, errno) : SAMESUM_OK;
}

static samesum_status start_file(File *file, const char *path) {
    *file = (File){.path = path, .own.descriptor = -1};
    REQUIRE(path, SAMESUM_BAD_ARGUMENT, "path is NULL");
    return SAMESUM_OK;
}

samesum_status open_to_read(File *file, const char *path) {
    struct stat status;
    TRY(start_file(file, path));
    file->own.descriptor = open(path, O_RDONLY | O_CLOEXEC);
    TRY(check_system_call(file, "read", file->own.descriptor));
    TRY(check_system_call(file, "read", fstat(file->own.descriptor, &status)));
    file->size = status.st_size;
    return S_ISDIR(status.st_mode) ? fail_with(file, "read", EISDIR) : SAMESUM_OK;
}

samesum_status read_at(File *file, i64 offset, void *to, i64 bytes) {
    for (i64 done = 0; done < bytes;) {
        i64 got =
            pread(file->own.descriptor, (char *)to + done, (size_t)(bytes - done), offset + done);
        if (got < 0 && errno == EINTR)
            continue;
        TRY(check_system_call(file, "read", got));
        REQUIRE(got > 0, SAMESUM_BAD_FILE, "%s is damaged: it is shorter than its header says",
                file->path);
        done += got;
    }
    return SAMESUM_OK;
}

samesum_status open_to_write(File *file, const char *path) {
    TRY(start_file(file, path));
    int error = open_whole_file(&file->own, path);
    return error ? fail_with(file, "write", error) : SAMESUM_OK;
}

samesum_status append(File *file, const void *from, i64 bytes) {
    for (i64 done = 0; done < bytes;) {
        i64 put = write(file->own.descriptor, (const char *)from + done, (size_t)(bytes - done));
        if (put < 0 && errno == EINTR)
            continue;
        TRY(check_system_call(file, "write", put));
        done += put;
    }
    return SAMESUM_OK;
}

samesum_status close_file(File *file, samesum_status status) {
    int error = close_whole_file(&file->own, status == SAMESUM_OK);
    if (error)
        status = fail_with(file, "write", error);
    if (status == SAMESUM_FILE_FAILED)
        errno = file->error;
    return status;
}
