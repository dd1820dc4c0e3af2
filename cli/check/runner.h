/* Runs cases on one device, and those that ask for it under each of the library's switches. */
#ifndef CLI_CHECK_RUNNER_H
#define CLI_CHECK_RUNNER_H

#include "cases/stage.h"

enum { MOST_SWITCHES = 128 };

typedef struct {
    const char *device;
    samesum_context_options options;
    samesum_context *ctx;
    int count; /* of those below, which are opened at the first case that needs them */
    struct {
        char setting[48];
        samesum_context *ctx;
    } switched[MOST_SWITCHES];
} runner;

/* `threads` is as in a context's options. Close it even if this fails. */
samesum_status runner_open(runner *self, const char *device, int threads);

/* The first of the worst outcomes, where that with no switch comes first. */
case_outcome runner_run(runner *self, const test_case *c);

void runner_close(runner *self);

#endif
