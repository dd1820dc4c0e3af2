/* Grouping in local memory: how an index is shared out among work-groups, and their launches.
 * common/kernels/local/ has the kernels. */
#ifndef SAMESUM_SEGMENTS_LOCAL_H
#define SAMESUM_SEGMENTS_LOCAL_H

#include "common/primitives/locate.h"

/* Up to so many entries, every work-group reads the whole index, and there is no partition. */
#define ONE_LAUNCH_ENTRIES 6144

/* What the sizes follow from. */
typedef struct {
    i64 n, rows;
    i64 columns;    /* threads along a row */
    i64 row_bytes;  /* of the values */
    int resident;   /* work-groups of the kernel that fit on a unit */
    bool has_lines; /* which only a partition reads */
    bool fills;     /* every row is written */
} LocalWork;

/* Sets the sizes in `args`. False if the device or the method has no room for the work. */
bool size_local_work(const Tuning *tuning, LocalWork work, LocalArgs *args);

/* Whether work-groups can fill the rows that they do not reduce to. */
static inline bool fills_in_passing(const LocalArgs *args) {
    return args->slot_bits >= args->p.name_bits;
}

/* Gives `args` the index's keys, which its launch then checks, or else checked ones; and its
 * `take`. It launches the partition, if there is one. */
void partition_index(Call *call, const Index *index, LocalArgs *args);

void launch_parts(Call *call, KernelId kernel, int dtype, LocalArgs *args, u32 steps);

#endif
