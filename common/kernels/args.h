/* Each kernel takes one of these structs. Its views come first and `n` follows them, which is how
 * a launch finds the buffers. With those, it fits OpenCL's smallest limit of 1,024 bytes. */
#ifndef SAMESUM_KERNELS_ARGS_H
#define SAMESUM_KERNELS_ARGS_H

#include "types.h"

/* Names for a fault's message. */
typedef struct {
    u64 operation, argument;
} FaultNames;

typedef struct {
    View fault;
    View index;             /* (n, K) as row and inner */
    View source;            /* optional; without it entry i reads row i, or the only row */
    View keys, take, order; /* outputs, each optional */
    i64 n;
    i64 rows, source_rows; /* also the key and the take of a skipped entry */
    i64 extents[MAX_AXES];
    i32 coordinates, index_rank;
    i32 bounds, source_bounds;
    FaultNames names;
    u64 source_name;
} LocateArgs;

typedef struct {
    View fault;
    View parts;             /* a table of Part, or absent for the one input that follows */
    View rows, count;       /* count is optional */
    View keys, take, order; /* outputs, with a table */
    i64 n;                  /* all the capacities */
    i64 part_count, num_rows;
    i64 take_bits; /* take counts in units of 2^take_bits bytes */
    FaultNames names;
} RowIdArgs;

/* The keys of the parts, each ascending already, into one ascending list. */
typedef struct {
    View fault, parts, keys, sorted, order;
    i64 n;
    i64 part_count;
} MergeArgs;

/* A row-sparse result gets the first `count` of `n` keys. */
typedef struct {
    View fault, keys, count, out_rows, out_count;
    i64 n;
    i64 capacity;
    FaultNames names;
} ResultArgs;

typedef struct {
    View fault, rows, count; /* the ids to search in */
    View wanted;             /* absent for 0, 1, 2, ... */
    View found;              /* `capacity` where there is none */
    i64 n;
    i64 capacity;
} SearchArgs;

typedef struct {
    View fault;
    View rows, count;   /* optional: the columns of a row-sparse input */
    View keys, weights; /* (n, nnz) as row and inner */
    View take, order;   /* optional lists: each entry's column, and its own position */
    i64 n;
    i64 offset, out_dim;
    Divider nnz;
    i64 band, wide_bands; /* out_dim / nnz and its remainder */
    u64 seed, weight;     /* the positive weight's bits */
} HashArgs;

/* Group g has key keys[g] and the sorted positions from starts[g] to starts[g + 1]. The tally
 * holds the number of groups, and then of each level's long runs. Each word of `heads` marks the
 * positions that begin a group, and `earlier` counts the groups that begin before that word. */
typedef struct {
    View fault, sorted, heads, earlier, keys, starts, tally, runs;
    View out; /* of list_groups and keep_keys */
    i64 n;
    i64 rows;
    Divider spread;        /* addends for each position */
    i64 table[MAX_LEVELS]; /* where each level's long runs begin in `runs` */
    i64 lists_sizes;
} GroupArgs;

typedef struct {
    View keys, payload, keys_out, payload_out;
    View counts; /* (digit, tile) */
    i64 n;
    i64 tile, tiles;
    i32 shift, bits;
} SortArgs;

typedef struct {
    View data, totals; /* u32; totals is optional */
    i64 n;
} ScanArgs;

/* How a sum reaches its output. A launch's `alpha` view, if present, replaces the bits. */
typedef struct {
    u64 alpha;
    i64 accumulate;
} Store;

/* Axes along which one entry gives an element several addends: one before the entries, and two
 * after them. Strides are in bytes. */
typedef struct {
    i64 total;
    Divider mid, inner;
    i64 values_outer, values_mid, values_inner;
    i64 weights_mid, weights_inner;
} Spread;

typedef struct {
    View fault, out, values, weights, alpha;
    View take;   /* optional: the row of values for each entry */
    View keys;   /* optional: the row of out for each group */
    View tally;  /* of the groups; for equal groups, an optional count that shortens them */
    View lookup; /* optional: for each row of out, its group + 1, or 0 */
    View partials;
    i64 n; /* rows of out with a lookup; groups where they are equal */
    i64 order, starts, runs, heads, earlier; /* bytes from the tally; 0 if absent */
    i64 length;        /* of equal groups, which need no tables; -1 otherwise */
    Divider runs_each; /* of equal groups at this level */
    Divider units;     /* the most runs that this level can have */
    i64 outer;
    Divider mid, columns;
    i64 inner;
    Spread spread;
    Store store;
    Divider chunks, tiles; /* of columns and of sorted positions, for a sum by tiles */
    i32 positions, tile, team;
    i32 across_bits; /* log2 of the outer rows of one thread, for a sum across them */
    i32 level, squares;
} SumArgs;

/* Sums that read their keys in input order: with atomics, or on the one-launch path. */
typedef struct {
    View fault, out, values, weights, alpha, keys, take;
    i64 n;
    i64 rows, outer;
    Divider mid, inner;
    Divider batches; /* of entries, in one outer row */
    Divider chunks;  /* work-groups for one outer row's table */
    i64 chunk;       /* entries of each */
    Store store;
    i32 copies; /* of the table in local memory; a power of two */
    i32 bounds;
    FaultNames names;
} ScatterArgs;

/* Each outer row of `table` and of `entries` is contiguous. */
typedef struct {
    View fault, table, entries, weights, alpha, keys, codes;
    i64 n;
    i64 rows;
    Divider outer, chunks;
    i64 chunk; /* entries of one work-group */
    Store store;
} LastAxisArgs;

/* MAP_CLEAR zeroes the rows whose take is 0. */
typedef enum { MAP_COPY, MAP_PRODUCT, MAP_DOUBLED, MAP_CLEAR } MapKind;

typedef struct {
    View fault, out, a, b, alpha;
    View put, take, b_take, count; /* each optional; a take of `limit` or more skips the row */
    i64 n;
    i64 limit, outer, inner;
    Divider rows, mid, columns; /* threads along each */
    Store store;
    i64 kind; /* a MapKind */
} MapArgs;

/* An ordered sum that reads its entries in input order, on a CPU. */
typedef struct {
    View fault, out, values, weights, alpha, keys, take;
    View trees; /* a cell for each row of out, and then a table for each level */
    i64 n;
    i64 rows, inner, cell_bits;
    Store store;
} StreamArgs;

typedef enum { REDUCE_PLAIN, REDUCE_SQUARES, REDUCE_PRODUCTS } ReduceKind;

/* Each (row, mid) sums its (outer, inner) addends, tile by tile. */
typedef struct {
    View fault, out, a, b, alpha;
    View put, take, b_take, count; /* each optional; a take of `limit` or more has no addends */
    i64 n;
    i64 limit, length;
    i64 count_scale; /* addends for each of `count`; 0 where it counts rows instead */
    Divider mid, inner, tiles;
    Store store;
    i32 team_bits; /* log2 of a tile's threads on a GPU, and of its addends on a CPU */
    i32 kind;      /* a ReduceKind; plain addends are partial sums, one row for each of n */
} RowArgs;

/* Up to 16 axes, fastest first, in units of one thread's elements. */
typedef struct {
    i64 rank;
    Divider extent[MAX_AXES];
    i64 a[MAX_AXES], b[MAX_AXES], position[MAX_AXES];
} Walk;

typedef struct {
    View fault, out, a;
    i64 n;
    Walk walk;
} RepackArgs;

/* The views' inner and row strides are those of single elements along the walk's first two axes. */
typedef struct {
    View a, b, findings;
    i64 n;
    Walk walk;
    i64 width, height;                /* elements along those axes */
    i64 position_inner, position_row; /* their strides among positions */
    u64 rtol, atol;                   /* bits of the accumulator, or of f64 for integers */
    i32 equal_nan;
    i32 coarse; /* the dtype that ULPs are counted in */
    i32 reports, transposed;
} CompareArgs;

typedef struct {
    View fault, findings, out;
    i64 n;
    i64 elements;
    i32 reports, approximate;
} VerdictArgs;

#endif
