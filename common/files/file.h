/* Reading a file, and writing one that may replace a checkpoint. A failed system call is
 * SAMESUM_FILE_FAILED, and messages name the caller's path. */
#ifndef SAMESUM_FILES_FILE_H
#define SAMESUM_FILES_FILE_H

#include "common/files/whole_file.h"
#include "common/numbers.h"
#include "common/runtime/status.h"

typedef struct {
    const char *path;
    int error;     /* the errno of the call that failed */
    i64 size;      /* in bytes, of a file that is read */
    WholeFile own; /* one that is read has only the descriptor */
} File;

/* Each of these is followed by `close_file`, even if it fails. */
samesum_status open_to_read(File *file, const char *path);
samesum_status open_to_write(File *file, const char *path);

/* A file that ends too early is SAMESUM_BAD_FILE. */
samesum_status read_at(File *file, i64 offset, void *to, i64 bytes);
samesum_status append(File *file, const void *from, i64 bytes);

/* `status` is that of the work so far. What was written appears if it is SAMESUM_OK, and is removed
 * if not. Returns the final status, and sets errno for it, so nothing may come after. */
samesum_status close_file(File *file, samesum_status status);

#endif
