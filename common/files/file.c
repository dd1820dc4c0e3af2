#include "common/files/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MOST_LINKS 40 /* that Linux follows in one path */

static samesum_status fail_with(File *file, const char *doing, int error) {
    file->error = error;
    return FAIL(SAMESUM_FILE_FAILED, "cannot %s %s: %s", doing, file->path, strerror(error));
}

static samesum_status check_system_call(File *file, const char *doing, i64 result) {
    return result < 0 ? fail_with(file, doing, errno) : SAMESUM_OK;
}

static samesum_status start_file(File *file, const char *path) {
    *file = (File){.path = path, .descriptor = -1};
    REQUIRE(path, SAMESUM_BAD_ARGUMENT, "path is NULL");
    return SAMESUM_OK;
}

samesum_status open_to_read(File *file, const char *path) {
    struct stat status;
    TRY(start_file(file, path));
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    TRY(check_system_call(file, "read", file->descriptor));
    TRY(check_system_call(file, "read", fstat(file->descriptor, &status)));
    file->size = status.st_size;
    return S_ISDIR(status.st_mode) ? fail_with(file, "read", EISDIR) : SAMESUM_OK;
}

samesum_status read_at(File *file, i64 offset, void *to, i64 bytes) {
    for (i64 done = 0; done < bytes;) {
        i64 got = pread(file->descriptor, (char *)to + done, (size_t)(bytes - done), offset + done);
        if (got < 0 && errno == EINTR)
            continue;
        TRY(check_system_call(file, "read", got));
        REQUIRE(got > 0, SAMESUM_BAD_FILE, "%s is damaged: it is shorter than its header says",
                file->path);
        done += got;
    }
    return SAMESUM_OK;
}

/* Sets `to` to `name` as seen from the directory of `beside`, which may be the same memory. */
static samesum_status name_beside(File *file, char *to, const char *beside, const char *name) {
    const char *slash = name[0] == '/' ? NULL : strrchr(beside, '/');
    size_t directory = slash ? (size_t)(slash + 1 - beside) : 0, length = strlen(name);
    if (directory + length >= PATH_MAX)
        return fail_with(file, "write", ENAMETOOLONG);
    memmove(to, beside, directory);
    memcpy(to + directory, name, length + 1);
    return SAMESUM_OK;
}

/* realpath would refuse a link to a file that does not exist yet. */
static samesum_status find_target(File *file) {
    TRY(name_beside(file, file->target, "", file->path));
    for (int links = 0; links <= MOST_LINKS; links++) {
        char link[PATH_MAX + 1];
        ssize_t length = readlink(file->target, link, PATH_MAX);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT ? SAMESUM_OK
                                                      : fail_with(file, "write", errno);
        link[length] = '\0';
        TRY(name_beside(file, file->target, file->target, link));
    }
    return fail_with(file, "write", ELOOP);
}

/* mkstemp would not give a new file the permissions that the umask allows. */
static samesum_status create_partial(File *file, mode_t mode) {
    static unsigned made;
    char name[48], partial[PATH_MAX];
    do {
        (void)snprintf(name, sizeof name, ".samesum-%ld-%u", (long)getpid(),
                       __atomic_fetch_add(&made, 1, __ATOMIC_RELAXED));
        TRY(name_beside(file, partial, file->target, name));
        file->descriptor = open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    } while (file->descriptor < 0 && errno == EEXIST);
    TRY(check_system_call(file, "write", file->descriptor));
    return name_beside(file, file->partial, "", partial);
}

/* Access lists are among them. A file system may have none, and some need privileges. */
static void copy_attributes(int to, const char *from) {
    char *names = malloc(XATTR_LIST_MAX), *value = malloc(XATTR_SIZE_MAX);
    ssize_t length = names && value ? listxattr(from, names, XATTR_LIST_MAX) : 0;
    for (ssize_t at = 0; at < length; at += (ssize_t)strlen(names + at) + 1) {
        ssize_t size = getxattr(from, names + at, value, XATTR_SIZE_MAX);
        if (size >= 0)
            (void)fsetxattr(to, names + at, value, (size_t)size, 0);
    }
    free(value);
    free(names);
}

/* Only root may give a file away, but its owner may give it to one of their own groups. */
static bool copy_owner(int to, const struct stat *from) {
    return fchown(to, from->st_uid, from->st_gid) == 0 || fchown(to, (uid_t)-1, from->st_gid) == 0;
}

static samesum_status create_replacement(File *file, const struct stat *old) {
    /* A rename would replace even a file that is write-protected. */
    int probe = open(file->target, O_WRONLY | O_CLOEXEC);
    TRY(check_system_call(file, "write", probe));
    close(probe);
    TRY(create_partial(file, S_IRUSR | S_IWUSR));
    (void)copy_owner(file->descriptor, old);
    copy_attributes(file->descriptor, file->target);
    return check_system_call(file, "write", fchmod(file->descriptor, old->st_mode & ALLPERMS));
}

samesum_status open_to_write(File *file, const char *path) {
    struct stat old;
    TRY(start_file(file, path));
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) { /* a pipe or a device must not be replaced */
        file->descriptor = open(path, O_WRONLY | O_CLOEXEC);
        return check_system_call(file, "write", file->descriptor);
    }
    TRY(find_target(file));
    return exists ? create_replacement(file, &old) : create_partial(file, DEFFILEMODE);
}

samesum_status append(File *file, const void *from, i64 bytes) {
    for (i64 done = 0; done < bytes;) {
        i64 put = write(file->descriptor, (const char *)from + done, (size_t)(bytes - done));
        if (put < 0 && errno == EINTR)
            continue;
        TRY(check_system_call(file, "write", put));
        done += put;
    }
    return SAMESUM_OK;
}

static samesum_status publish(File *file) {
    TRY(check_system_call(file, "write", fsync(file->descriptor)));
    return check_system_call(file, "write", rename(file->partial, file->target));
}

samesum_status close_file(File *file, samesum_status status) {
    if (file->partial[0] && status == SAMESUM_OK)
        status = publish(file);
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->partial[0] && status != SAMESUM_OK)
        unlink(file->partial);
    if (status == SAMESUM_FILE_FAILED)
        errno = file->error;
    return status;
}
