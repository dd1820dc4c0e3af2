/* Statuses, messages and the version. */
#ifndef SAMESUM_STATUS_H
#define SAMESUM_STATUS_H

#define SAMESUM_VERSION "0.3.0"

#ifdef __cplusplus
#define SAMESUM_API extern "C" __attribute__((visibility("default")))
#else
#define SAMESUM_API __attribute__((visibility("default")))
#endif

/* A refused call leaves its dense outputs as they were and its context usable. The statuses marked
 * "on the device" can come from a later call: see samesum_sync. */
typedef enum {
    SAMESUM_OK = 0,
    SAMESUM_BAD_ARGUMENT = 1, /* a null pointer, shape, axis, option, offset or piece of memory */
    SAMESUM_BAD_DTYPE = 2,
    SAMESUM_BAD_INDEX = 3, /* an index or source out of range; on the device */
    SAMESUM_BAD_ROWS = 4,  /* a row-sparse input's ids or count; on the device */
    SAMESUM_BAD_CAPACITY =
        5,                 /* more than a row-sparse output or accumulator holds; on the device */
    SAMESUM_OVERLAP = 6,   /* an output shares memory with itself or another argument */
    SAMESUM_TOO_LARGE = 7, /* over 2^31-1 indices, or over 2^63-1 elements or bytes */
    SAMESUM_NO_MEMORY = 8,
    SAMESUM_UNSUPPORTED = 9, /* the device lacks it; a wait in a capture; use after a fork */
    SAMESUM_NO_DEVICE = 10,
    SAMESUM_DRIVER_FAILED = 11, /* the only status that leaves outputs unspecified */
    SAMESUM_BAD_ORDER = 12,     /* a sorted index that is not, or bad offsets; on the device */
    SAMESUM_FILE_FAILED = 13,   /* a system call on a file failed, and errno says why */
    SAMESUM_BAD_FILE = 14       /* a file is damaged, of another kind or of an unknown version */
} samesum_status;

/* This thread's last error, such as "index_add: index[3] is 1000, outside 0..999". The text lasts
 * until the thread's next failure. */
SAMESUM_API const char *samesum_message(void);

/* The SAMESUM_VERSION of the library that is running. */
SAMESUM_API const char *samesum_version(void);

#endif
