/* Checking indices, and making keys of them. */
/* clang-format off */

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
#define LocateArgs_BUFFERS(X) X(, fault) X(, index) X(, source) X(, keys) X(, take) X(, order)

typedef struct {
    View fault;
    View parts;             /* a table of Part, or absent for the one input that follows */
    View rows, count;       /* count is optional */
    View keys, take, order; /* outputs, with a table; order is optional */
    i64 n;                  /* all the capacities */
    i64 part_count, num_rows;
    i64 take_bits; /* take counts in units of 2^take_bits bytes */
    FaultNames names;
} RowIdArgs;
#define RowIdArgs_BUFFERS(X) X(, fault) X(, parts) X(, rows) X(, count) X(, keys) X(, take) \
    X(, order)

/* The keys of the parts, each ascending already, into one ascending list. */
typedef struct {
    View fault, parts, keys, sorted, order;
    i64 n;
    i64 part_count;
    i64 width;    /* on a CPU: the parts of each list that earlier rounds have merged, */
    List earlier; /* and the order that they left */
} MergeArgs;
#define MergeArgs_BUFFERS(X) X(, fault) X(, parts) X(, keys) X(, sorted) X(, order) \
    X(, earlier)

/* A row-sparse result gets the first `count` of `n` keys. */
typedef struct {
    View fault, keys, count, out_rows, out_count;
    i64 n;
    i64 capacity;
    FaultNames names;
} ResultArgs;
#define ResultArgs_BUFFERS(X) X(, fault) X(, keys) X(, count) X(, out_rows) X(, out_count)

typedef struct {
    View fault, rows, count; /* the ids to search in */
    View wanted;             /* absent for 0, 1, 2, ... */
    View found;              /* `capacity` where there is none */
    i64 n;
    i64 capacity;
} SearchArgs;
#define SearchArgs_BUFFERS(X) X(, fault) X(, rows) X(, count) X(, wanted) X(, found)

typedef struct {
    i64 offset, out_dim;
    Divider nnz;
    i64 band, wide_bands; /* out_dim / nnz and its remainder */
    u64 seed, weight;     /* the positive weight's bits */
} SeededHash;

typedef struct {
    View fault;
    View rows, count;   /* optional: the columns of a row-sparse input */
    View keys, weights; /* (n, nnz) as row and inner */
    View take, order;   /* optional lists: each entry's column, and its own position */
    List entries;       /* optional: a u32 for each place, the entry to write there; with no keys */
    i64 n;
    SeededHash hash;
} HashArgs;
#define HashArgs_BUFFERS(X) X(, fault) X(, rows) X(, count) X(, keys) X(, weights) X(, take) \
    X(, order) X(, entries)

/* Row r has the entries from offsets[r] to offsets[r + 1], of n. */
typedef struct {
    View fault, offsets;
    View keys; /* optional */
    i64 n, rows;
    i64 uncovered; /* the FaultKind of offsets that do not run from 0 to n */
    FaultNames names;
} OffsetArgs;
#define OffsetArgs_BUFFERS(X) X(, fault) X(, offsets) X(, keys)

/* An index for each element, as (before, along, after) on the outer, row and inner axes. */
typedef struct {
    View index;
    View source; /* optional: a list along the axis */
    Divider after, length;
    i64 extent, source_extent; /* of the table and of the values, along the axis */
    i32 bounds, are_sorted;
} Lines;
#define Lines_BUFFERS(X) X(lines., index) X(lines., source)

typedef struct {
    View fault;
    Lines lines;
    View keys, take, order; /* outputs, each optional */
    i64 n;
    i64 rows, source_rows; /* also the key and the take of a skipped entry */
    Keys flat;             /* optional, on a GPU: the same index, if only its range is checked */
} LineArgs;
#define LineArgs_BUFFERS(X) X(, fault) Lines_BUFFERS(X) X(, keys) X(, take) X(, order) \
    X(flat., list)

typedef struct {
    View fault;
    Lines lines;
    Walk walk; /* from an entry to its position in the caller's index */
    FaultNames names;
    u64 source_name;
} BadElementArgs;
#define BadElementArgs_BUFFERS(X) X(, fault) Lines_BUFFERS(X)
/* clang-format on */
