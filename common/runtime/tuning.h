/* How launches are shaped on one device. Nothing here changes the bits of an ordered result. */
#ifndef SAMESUM_RUNTIME_TUNING_H
#define SAMESUM_RUNTIME_TUNING_H

#include <stdbool.h>

#include "common/runtime/status.h"

enum { UNFORCED = -1 };

/* What the private SAMESUM_TUNING asks for. A word is its place in the list of those allowed. */
typedef struct {
    int shape, group, waves, packs, small, atomics, reverse, lacks, path;
    int trace; /* a file descriptor, for the context to close */
} Switches;

/* `paths` is their names, with ", " between. */
samesum_status read_switches(Switches *switches, const char *paths);

typedef struct {
    bool is_gpu;
    bool has_gpu_shape, has_cpu_shape;
    bool cuts_loops, has_fences;
    int smallest_group, largest_group;
    int units, local_bytes;
} Hardware;

typedef struct {
    bool gpu_shape;  /* kernels of many small threads, rather than a few long loops */
    bool cuts_loops; /* the driver ends a thread's loops after 2^16 turns in all */
    bool has_fences; /* a work-group can order its writes for others of the same launch */
    int group;       /* threads in a work-group: 64, 128 or 256; 1 in CPU shape */
    int units;       /* multiprocessors or cores */
    int local_bytes; /* of local memory for one work-group */
    int waves;       /* work-groups to launch for each unit, given enough work */
    Switches forced;
} Tuning;

Tuning tuning_for(Hardware hardware, const Switches *forced);

#define GPU_RARE_WAVES 8 /* for launches that mostly find nothing to do */

#endif
