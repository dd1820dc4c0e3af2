#include "common/runtime/status.h"

#include <stdarg.h>
#include <stdio.h>

/* Room for the start of a compiler's log. */
static _Thread_local char message[4096];
static _Thread_local const char *current_operation = "samesum";

void name_operation(const char *operation) {
    current_operation = operation;
}

void set_message(const char *format, ...) {
    int prefix = snprintf(message, sizeof message, "%s: ", current_operation);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message + prefix, sizeof message - (size_t)prefix, format, arguments);
    va_end(arguments);
}

const char *samesum_message(void) {
    return message;
}

const char *samesum_version(void) {
    return SAMESUM_VERSION;
}
