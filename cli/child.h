/* Child processes. Drivers run only in these, so that one which crashes is reported and survived,
 * and because a process that has used a driver cannot hand it on through fork. */
#ifndef CLI_CHILD_H
#define CLI_CHILD_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Zeroed memory that later children share with this process, until it ends. Exits on failure. */
void *shared_memory(size_t bytes);

/* Runs work(argument) in a child, whose standard output goes to standard error. Exits on failure.
 */
pid_t child_start(void (*work)(void *), void *argument);

/* Whether a wait status is any but a clean exit; if so, says how in `problem`. */
bool child_failed(int status, char *problem, size_t size);

/* How long a child may take over one step. An OpenCL driver may first have kernels to build. */
enum { USUAL_TIMEOUT_SECONDS = 600 };
extern int timeout_seconds;

/* Sleeps a little. Time is counted in these, so that being suspended uses none up. */
void tick(void);

/* Kills the child, and says why in `problem`, if so many ticks pass the timeout. It does not wait,
 * since a process that hangs in a driver may never end. */
bool child_hangs(pid_t child, long ticks, char *problem, size_t size);

/* Starts a child and waits for it. Returns false, with `problem` set, if it failed or hung. */
bool child_run(void (*work)(void *), void *argument, char *problem, size_t size);

#endif
