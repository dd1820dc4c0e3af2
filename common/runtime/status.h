/* Failing with a message. */
#ifndef SAMESUM_RUNTIME_STATUS_H
#define SAMESUM_RUNTIME_STATUS_H

#include <inttypes.h>

#include "samesum/status.h"

#define TRY(step)                                                                                  \
    do {                                                                                           \
        samesum_status try_status = (step);                                                        \
        if (try_status != SAMESUM_OK)                                                              \
            return try_status;                                                                     \
    } while (0)

/* Names the public function that this thread is in; later messages begin with it. */
void name_operation(const char *operation);
__attribute__((format(printf, 1, 2))) void set_message(const char *format, ...);

/* Sets this thread's message, and is the status. */
#define FAIL(status, ...) (set_message(__VA_ARGS__), (status))

#define REQUIRE(condition, status, ...)                                                            \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return FAIL(status, __VA_ARGS__);                                                      \
    } while (0)

#endif
