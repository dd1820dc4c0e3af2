/* How launches are shaped on one device. Nothing here changes the bits of an ordered result. */
#ifndef SAMESUM_RUNTIME_TUNING_H
#define SAMESUM_RUNTIME_TUNING_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool gpu_shape;  /* kernels of many small threads, rather than a few long loops */
    int group;       /* threads in a work-group: 64, 128 or 256; 1 in CPU shape */
    int units;       /* multiprocessors or threads */
    int local_bytes; /* of local memory for one work-group */
    int waves;       /* work-groups to launch for each unit, given enough work */
    bool packs;      /* 16-byte accesses, or spans on a CPU */
    bool small;      /* the one-launch path */
    bool atomics;    /* for every unordered sum, not only where they are faster */
} Tuning;

typedef struct {
    bool is_gpu;
    bool has_gpu_shape, has_cpu_shape;
    int smallest_group, largest_group;
    int units, local_bytes;
} Hardware;

/* Applies the private SAMESUM_TUNING switches, one of which adds to *lacks. */
Tuning tuning_for(Hardware hardware, uint32_t *lacks);

/* GPU shape: launches */
#define GPU_WAVES 64
#define GPU_RARE_WAVES 8         /* for launches that mostly find nothing to do */
#define GPU_MOST_TURNS 16        /* of a thread's outer loop; some drivers cut long loops short */
#define TRANSPOSED_LEAST_ROWS 32 /* from which a transposing copy goes through local memory */

/* GPU shape: ordered sums */
#define SMALL_WIDTH 256        /* the most elements of an entry on the one-launch path */
#define TILE_LEAST_COLUMNS 5   /* threads along a row from which a sum goes by tiles */
#define TEAM_SHARE 40          /* a tile's positions for each of its teams */
#define NARROW_TEAM_SHARE 64   /* the same for elements under 4 bytes */
#define ACROSS_SHORT_BITS 5    /* log2 of a thread's outer rows, where runs are short */
#define MERGE_MOST_PARTS 4     /* inputs of add_n up to which searching beats sorting */
#define RESORT_LEAST (1 << 23) /* weighted scalars from which a second sort beats two gathers */

/* GPU shape: unordered sums */
#define ATOMIC_ROW_BYTES 96          /* up to which atomics beat sorting */
#define ATOMIC_FEW_ADDENDS (1 << 23) /* up to which they do at any width */
#define LATE_CHECK_LEAST 4096        /* entries from which the sum itself may check the index */
#define TABLE_COPY_BYTES 32768       /* that the copies of a small local table may take */
#define TABLE_TRAFFIC 4 /* addends for each cell of a local table that merges by atomics */

/* GPU shape: along the last axis */
#define LINES_LEAST 4 /* outer rows from which packing each entry's key and sign pays */
#define LINE_WAVES 15
#define LINE_CHUNK 8192 /* entries of a work-group that has no local table */
#define LINE_MOST_TURNS 1024
#define SLAB_LEAST_ENTRIES 1024
#define SLAB_LEAST_BYTES 32 /* of a transposed row */
#define SLAB_SHARE 8        /* a slab takes at most this part of the addends' size */
#define SLAB_INDEX_BYTES 16 /* and this much for each index */

/* CPU shape */
#define CPU_WAVES 32
#define CPU_GRAIN 32768    /* elements that are worth a thread's waking */
#define CPU_KEY_TILE 16384 /* the fewest keys in a tile of a sort */
#define CPU_SORT_WAVES 2
#define CPU_RESORT_LEAST (1 << 20) /* as RESORT_LEAST */
#define CPU_SLAB_ENTRIES 2048      /* below these, a line's gathers hit the nearest cache */
#define CPU_SLAB_BYTES 524288      /* unless a slab's rows would be under a cache line */
#define STREAM_THREADS 4           /* beyond these a sort, whose work they share, beats a stream */
#define STREAM_INDEX_BYTES 40      /* of scratch that a stream may take for each entry */
#define STREAM_NEAR_BYTES 524288   /* of cells, which stay in a core's own cache */
#define STREAM_FAR_BYTES 4194304   /* of narrow rows' cells, which stay in the shared one */

/* Both */
#define LOOKUP_ROWS_EACH 2       /* a written sum lists every row, up to this many for each index */
#define LOOKUP_ROWS_FREE 65536   /* plus these; beyond that it zeroes the output first */
#define CARRY_LEAST 4096         /* scalar addends from which they go through the sort themselves */
#define COMPARE_WAVES 15         /* whole rounds, with 3 or 5 work-groups on a unit */
#define COMPARE_TURNS_MORE 64    /* a comparison's threads loop this much longer than others */
#define COMPARE_MOST_GROUPS 4096 /* their findings take 96 bytes each */

#endif
