/* How many of OpenMP's threads can safely be asked for. */
#ifndef SAMESUM_CPU_THREADS_H
#define SAMESUM_CPU_THREADS_H

/* For a context that takes at most `limit`, or with 0 what OpenMP would use on this thread now. */
int threads_for(int limit);

/* Those of `wanted` that a parallel region can have on this thread without ending the process. */
int threads_that_start(int wanted);

#endif
