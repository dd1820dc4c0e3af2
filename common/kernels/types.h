/* Types and tile sizes that the host and the kernels share. Valid as C, CUDA and OpenCL C. */
#ifndef SAMESUM_KERNELS_TYPES_H
#define SAMESUM_KERNELS_TYPES_H

#ifdef __OPENCL_VERSION__
typedef char i8;
typedef uchar u8;
typedef ushort u16;
typedef int i32;
typedef uint u32;
typedef long i64;
typedef ulong u64;
#else
#include <stdbool.h>
#include <stdint.h>
typedef int8_t i8;
typedef uint8_t u8;
typedef uint16_t u16;
typedef int32_t i32;
typedef uint32_t u32;
typedef int64_t i64;
typedef uint64_t u64;
#endif

/* samesum_dtype, samesum_bounds and samesum_a_is again, for the preprocessor and for OpenCL. */
#define DTYPE_f16 0
#define DTYPE_bf16 1
#define DTYPE_f32 2
#define DTYPE_f64 3
#define DTYPE_i8 4
#define DTYPE_u8 5
#define DTYPE_i32 6
#define DTYPE_i64 7
#define DTYPE_COUNT 8
#define BOUNDS_ERROR 0
#define BOUNDS_SKIP 1
#define BOUNDS_WRAP 2
#define A_IS_ENTRY 0
#define A_IS_FILL 2

#define PASTE_NOW(a, b) a##b
#define PASTE(a, b) PASTE_NOW(a, b)

/* No tile size changes a result: each is a power of two, counted from an element's first addend. */
#define RUN_BITS 6 /* a destination's addends are summed in runs of 64, and then the runs' sums */
#define RUN (1 << RUN_BITS)
#define MAX_LEVELS 7       /* of runs; a run's number has 32 bits */
#define BATCH 4            /* independent loads that a thread keeps in flight */
#define DEEP_BATCH 8       /* the same where each is one element */
#define START_WORD 32      /* sorted positions in one mask of those that begin a segment */
#define STAGED_BYTES 128   /* of local memory for each thread that stages narrow rows */
#define SHORT_ROW 4        /* the most addends of a row that a GPU thread sums several of */
#define FLAT_PACKS 2       /* of one thread in a contiguous map */
#define SPAN 256           /* columns that a CPU kernel holds at a time */
#define SPAN_TILE 2048     /* addends that a CPU reduction holds at a time */
#define SPAN_SQUARE 64     /* the side of the block that a CPU comparison transposes */
#define TRANSPOSED_SIDE 16 /* threads along each side of that block on a GPU */
#define SORT_ITEMS 8       /* keys of one thread in a GPU sort */
#define GPU_DIGIT_BITS 9   /* the most of one pass */
#define SCAN_BATCH 16      /* counts that a thread loads at a time; so few tiles need no scan */
#define SCAN_COLUMNS 8     /* digits whose counts one work-group scans: a sector of them */
/* Of a tile's counts on a GPU: one for each digit, and then one of its descents. */
#define COUNTS_PITCH ((1 << GPU_DIGIT_BITS) + SCAN_COLUMNS)
#define CPU_DIGIT_BITS 11 /* a chunk's counters and write streams stay in the nearest caches */
#define MAX_AXES 16
#define OCTET_BITS 3 /* a CPU sums 8 addends without a loop */
#define OCTET (1 << OCTET_BITS)
#define WHOLE_SEGMENT (OCTET * RUN) /* addends that it can sum without partial sums in memory */
#define SPAN_LEAST 6                /* elements of a row from which a CPU's vectors lie along it */
#define PLAIN_WIDTH 15 /* elements of the widest rows that a CPU adds one by one, unordered */
#define BLOCK_WIDTH 64 /* elements of the widest rows that a CPU maps several at a time */
#define CACHE_LINE 64  /* bytes, on a CPU */

/* Elements of `size` bytes in one GPU access: 16 bytes, but no more than registers allow. */
#define PACK_LANES(size) ((size) == 1 ? 8 : 16 / (size))

/* Addends of one thread in a GPU reduction. */
#define STRIP_OF(size, packed) ((size) == 8 ? 8 : (size) < 4 && (packed) ? 32 : 16)

/* An exact sum, for an accumulator of `size` bytes: its limbs, and the accumulators in the record
 * of a run's, a multiple of 4. */
#define LIMBS_OF(size) ((size) == 8 ? 67 : 10)
#define CELL_TERMS 4 /* the accumulators of an element, in a CPU's table */
#define RECORD_WORDS_OF(size) (6 + (4 * LIMBS_OF(size) + (size)-1) / (size))

/* The digits of a round in the sort of short lines: four for each thread. */
#define ROUND_DIGITS_OF(group) (4 * (group))

/* Grouping in local memory: the bits of a key's name and of a place in a tile, which share a word;
 * those of an entry, which shares one with a slot; and the steps that a launch may take. */
#define NAME_BITS 19
#define TILE_BITS 12
#define ENTRY_BITS 22
#define STEP_FILL 1
#define STEP_RUNS 2
#define STEP_SLICES 4

/* Summing short lines: the most entries of a thread, and the bits of an entry's place in a tile. */
#define LINE_ITEMS 16
#define SLOT_BITS 12
#define INVERSE_BITS 31 /* of the fraction that divides such a place exactly */

/* Entries of one item that finds their offsets. */
#define OFFSET_STEP_OF(gpu_shape) ((gpu_shape) ? 8 : 4096)

/* Positions that a thread marks at a time. */
#define START_STEP(gpu_shape) ((gpu_shape) ? 8 : START_WORD)

/* Local memory, in bytes; the kernels assert that their structs fit. */
#define SCAN_LOCAL_BYTES(group) (5 * (group) + 128)
#define COUNT_LOCAL_BYTES(group) (4 * (COUNTS_PITCH + 2 * SORT_ITEMS * (group) + 2))
#define SORT_LOCAL_BYTES(group) (SCAN_LOCAL_BYTES(group) + 12 * SORT_ITEMS * (group) + 2056)
#define ROUND_LOCAL_BYTES(group, items) (16 * ROUND_DIGITS_OF(group) + 10 * (items) * (group))
#define STARTS_LOCAL_BYTES(group) (SCAN_LOCAL_BYTES(group) + (4 + 2 * START_WORD) * (group))
#define COUNTERS_LOCAL_BYTES(group, digits) ((group) / 16 * (digits))
#define PARTITION_LOCAL_BYTES(group, p)                                                            \
    (SCAN_LOCAL_BYTES(group) + 16 + COUNTERS_LOCAL_BYTES(group, (i64)(p).digits) +                 \
     2 * (i64)(p).digits + 4 * (i64)(p).tile + 4 * larger((p).tile, 4 * (i64)(p).samples))
#define GROUP_STATE_BYTES 112
#define LINES_STATE_BYTES 16
#define TILE_LOCAL_BYTES(positions) (32 * (positions) + 16 * RUN + 16)
#define STAGED_LOCAL_BYTES(group) (76 * (group))
#define TRANSPOSED_LOCAL_BYTES(group) (8 * DEEP_BATCH * ((group) + 4))

/* Every buffer reaches a kernel as a view of (outer, row, mid, inner), with strides in bytes. Rows
 * are the indexed axis, and a plain list uses that stride alone. */
typedef struct {
    u64 at;     /* the first element's address; on an OpenCL host, its offset in `buffer` */
    u64 buffer; /* 0 for a view that is absent */
    i64 outer, row, mid, inner;
    i32 dtype;
    i32 unused;
} View;

/* A contiguous table, whose element type its owner states. */
typedef struct {
    u64 at, buffer; /* as in a view */
} List;

/* A list of integers that is read as keys. After wrapping, one outside 0..rows-1 becomes `rows`. */
typedef struct {
    View list;
    i64 rows;
    i64 bounds; /* unless it is BOUNDS_SKIP, such a one is noted as bad */
} Keys;

typedef struct {
    i64 outer, mid, inner;
} Extents;

/* Division by multiplication: magic is (2^64 - 1) / by. */
typedef struct {
    i64 by;
    u64 magic;
} Divider;

/* Says that a list of keys is an index for each element, with its entries in row-major order. */
typedef struct {
    Divider after, length; /* as in Lines */
    i64 extent;
    i64 position_step; /* from an entry's number to its position in messages; 0 for a vector */
} FlatLines;

typedef enum {
    FAULT_NONE,
    FAULT_INDEX,
    FAULT_ROW,
    FAULT_COUNT,
    FAULT_CAPACITY,
    FAULT_DESCENT,
    FAULT_GAP,
    FAULT_OFFSET,
    FAULT_FULL,
    FAULT_UNCOVERED,
    FAULT_UNMATCHED, /* the same of a matrix's offsets, which no option excuses */
    FAULT_BROKEN_PLAN,
    FAULT_COORDINATE
} FaultKind;

#define NONE_BAD 0xffffffffu
#define FLAT_PART (-2) /* of a fault whose position counts over all the axes */

/* The context's error flag and its cause. A check lowers `first_bad` to its first bad position, and
 * a one-thread kernel then fills in the rest. Every kernel that writes an output looks at
 * `kind` first. */
typedef struct {
    u32 kind; /* a FaultKind */
    u32 first_bad;
    u64 mirror;    /* where the host can see a copy without waiting, or 0 */
    u64 operation; /* the host's static strings */
    u64 argument;
    i64 part;     /* the coordinate or input, FLAT_PART, or -1 */
    i64 position; /* -1 for a scalar */
    i64 value;    /* a float index as its bits */
    i64 dtype;
    i64 low, high;
} Fault;

/* One input of a row-sparse sum. Addresses are in bytes from the table of parts. */
typedef struct {
    i64 rows, count, values;
    i64 rows_stride, values_stride;
    i64 capacity;
    i64 first;               /* its place among all the parts' rows */
    i32 has_rows, has_count; /* a dense part has neither */
} Part;

/* Run `number` of a segment that has several. */
typedef struct {
    u32 segment, number;
} LongRun;

/* A bucket has the mixed keys from `first` on, and `number` names. A hot key is cut into `slices`,
 * of which this is that `number`. */
typedef struct __attribute__((aligned(16))) {
    u32 first, digit, number, slices;
} Role;

/* The largest value so far, as bits that order like it, and its lowest position. */
typedef struct {
    u64 value;
    i64 at;
} Peak;

/* A comparison's findings in some of the elements. */
typedef struct {
    i64 mismatches, bit_differences, nans, infinities;
    i64 first_mismatch, first_bit_difference;
    Peak absolute, relative, ulps;
} Findings;

#endif
