/* Writing a file that may replace a checkpoint or an input, so that it appears whole or not at all.
 * This needs nothing else of the library, and the Python binding compiles it too. */
#ifndef SAMESUM_FILES_WHOLE_FILE_H
#define SAMESUM_FILES_WHOLE_FILE_H

#include <limits.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    int descriptor;
    /* A regular file is written as `partial`, and then renamed to `target`. */
    char partial[PATH_MAX], target[PATH_MAX];
} WholeFile;

/* Both return 0 or an errno. The first is followed by the second, even if it fails. */
int open_whole_file(WholeFile *file, const char *path);
/* What was written appears if it is complete, and is removed if not. */
int close_whole_file(WholeFile *file, bool is_complete);

#ifdef __cplusplus
}
#endif

#endif
