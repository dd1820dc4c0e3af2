/* The static functions return false once they have set errno. */
#include "common/files/whole_file.h"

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

static bool fail_with(int error) {
    errno = error;
    return false;
}

/* Sets `to` to `name` as seen from the directory of `beside`, which may be the same memory. */
static bool name_beside(char *to, const char *beside, const char *name) {
    const char *slash = name[0] == '/' ? NULL : strrchr(beside, '/');
    size_t directory = slash ? (size_t)(slash + 1 - beside) : 0, length = strlen(name);
    if (directory + length >= PATH_MAX)
        return fail_with(ENAMETOOLONG);
    memmove(to, beside, directory);
    memcpy(to + directory, name, length + 1);
    return true;
}

/* realpath would refuse a link to a file that does not exist yet. */
static bool follow_links(char *path) {
    for (int links = 0; links <= MOST_LINKS; links++) {
        char link[PATH_MAX + 1];
        ssize_t length = readlink(path, link, PATH_MAX);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT;
        link[length] = '\0';
        if (!name_beside(path, path, link))
            return false;
    }
    return fail_with(ELOOP);
}

/* mkstemp would not give a new file the permissions that the umask allows. */
static bool create_partial(WholeFile *file, mode_t mode) {
    static unsigned made;
    char name[48], partial[PATH_MAX];
    do {
        (void)snprintf(name, sizeof name, ".samesum-%ld-%u", (long)getpid(),
                       __atomic_fetch_add(&made, 1, __ATOMIC_RELAXED));
        if (!name_beside(partial, file->target, name))
            return false;
        file->descriptor = open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    } while (file->descriptor < 0 && errno == EEXIST);
    return file->descriptor >= 0 && name_beside(file->partial, "", partial);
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

static bool create_replacement(WholeFile *file, const struct stat *old) {
    /* A rename would replace even a file that is write-protected. */
    int probe = open(file->target, O_WRONLY | O_CLOEXEC);
    if (probe < 0)
        return false;
    close(probe);
    if (!create_partial(file, S_IRUSR | S_IWUSR))
        return false;
    (void)copy_owner(file->descriptor, old);
    copy_attributes(file->descriptor, file->target);
    return fchmod(file->descriptor, old->st_mode & ALLPERMS) == 0;
}

int open_whole_file(WholeFile *file, const char *path) {
    struct stat old;
    *file = (WholeFile){.descriptor = -1};
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) { /* a pipe or a device must not be replaced */
        file->descriptor = open(path, O_WRONLY | O_CLOEXEC);
        return file->descriptor >= 0 ? 0 : errno;
    }
    bool is_open = name_beside(file->target, "", path) && follow_links(file->target) &&
                   (exists ? create_replacement(file, &old) : create_partial(file, DEFFILEMODE));
    return is_open ? 0 : errno;
}

int close_whole_file(WholeFile *file, bool is_complete) {
    int error = 0;
    if (file->partial[0] && is_complete &&
        (fsync(file->descriptor) != 0 || rename(file->partial, file->target) != 0))
        error = errno;
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->partial[0] && (!is_complete || error))
        unlink(file->partial);
    return error;
}
