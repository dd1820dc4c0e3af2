/* How the errors that a device finds reach the host. Call these between enter and leave. */
#ifndef SAMESUM_RUNTIME_FAULT_H
#define SAMESUM_RUNTIME_FAULT_H

#include "common/runtime/context.h"

samesum_status check_can_wait(samesum_context *ctx);
/* Ends a call that checked data on the device, and has come to `status`. */
samesum_status follow_checks(samesum_context *ctx, samesum_status status);
samesum_status read_checked(samesum_context *ctx, void *host, View from, size_t bytes);

/* Waits for the stream and reports its error. This one enters the context itself. */
samesum_status wait_checked(samesum_context *ctx);

/* How many faults the process has reported so far, on any context. */
u64 faults_taken(void);

#endif
