/* Which paths and kernels the device under test has run. */
#ifndef TESTS_TRACE_H
#define TESTS_TRACE_H

#include "against_oracle.h"

/* Opens `ctx` again with a trace, and with these switches after the test's own. */
void trace_with(const char *switches);

/* Empties the trace. */
void forget_trace(void);

/* `kind` is "path" or "kernel". */
bool has_run(const char *kind, const char *name);

/* Whether `ctx` runs the kernels of a GPU. It empties the trace. */
bool has_gpu_shape(void);

#endif
