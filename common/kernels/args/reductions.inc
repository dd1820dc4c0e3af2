/* Reductions by key, and accumulators. */
/* clang-format off */

/* How a result reaches its output. */
typedef struct {
    View alpha; /* optional; it replaces the bits */
    u64 alpha_bits;
    i32 accumulate;
    i32 averages; /* a segment's sum of floats is first divided by its entries */
} Store;

/* out[key] gets the addends weights[entry] * values[take[entry]] of the key's entries. */
typedef struct {
    View out, values;
    View weights; /* optional; it varies along the row and mid axes alone */
    View take;    /* optional */
    Extents extents;
    i32 squares;      /* each value is its own weight */
    i32 reads_output; /* some values may be the output's own rows */
    Store store;
} Reduction;
#define Reduction_BUFFERS(X) X(r., out) X(r., values) X(r., weights) X(r., take) X(r.store., alpha)

/* Axes along which one entry gives an element several addends: one before the entries, and two
 * after them. Strides are in bytes. */
typedef struct {
    i64 total;
    Divider mid, inner;
    i64 values_outer, values_mid, values_inner;
    i64 weights_mid, weights_inner;
} Spread;

/* One level of runs. Each level's sums are the addends of the next. */
typedef struct {
    View partials; /* for the sums of the runs that are not a segment's last */
    List lookup;   /* optional: a u32 for each row of the output, its segment + 1 or else 0 */
    i64 first_long_run;
    Divider most_runs;
    Divider runs_each; /* of equal segments */
    i32 number;
    i32 across_bits; /* log2 of the outer rows of one thread, for a sum across them */
} Level;

/* A work-group takes `positions` positions and a chunk of columns, which `team` threads cover. */
typedef struct {
    Divider chunks, tiles;
    i32 positions, team; /* on a CPU, a segment with up to that many positions is summed whole */
    Divider inner;  /* for narrow rows, which it takes whole: their inner extent, */
    i32 width;      /* and their elements */
    i32 value_rows; /* for a CPU's queue: of the values, or 0 if they are unknown or too many */
} Tiling;

typedef struct {
    View fault;
    Segments segments;
    Reduction r;
    Level level;
    Divider mid, columns; /* threads along each */
    Spread spread;
    Tiling tiling;
} SumArgs;
#define SumArgs_BUFFERS(X) X(, fault) Segments_BUFFERS(X) Reduction_BUFFERS(X) \
    X(level., partials) X(level., lookup)

/* A reduction that reads its keys in input order. They may still need a check, under `bounds`. */
typedef struct {
    View fault, keys;
    Reduction r;
    i64 n, rows;
    Divider mid, inner;
    FaultNames names;
    i32 bounds;
    i32 copies;      /* of the table; in local memory, a power of two */
    Divider batches; /* of entries, in one outer row */
    Divider chunks;  /* work-groups for one outer row's local table */
    i64 chunk;       /* entries of each; for trees, the bytes of each thread's */
    List tables; /* on a CPU: the unfinished trees, or each thread's copy of the output */
    List counts; /* a u32 for each tree, if its cell is large */
    i32 cell_bits, is_by_column;
} ScatterArgs;
#define ScatterArgs_BUFFERS(X) X(, fault) X(, keys) X(, tables) X(, counts) Reduction_BUFFERS(X)

/* An element's grade is its bits, with some flipped. A NaN has the highest. */
typedef struct {
    u64 flips;
    u64 negative_flips; /* more, if its sign bit is set; never that bit */
    u64 infinity; /* the largest magnitude that is no NaN */
} Grading;

/* The entry of the highest grade wins. Its position is its number / after % length. */
typedef struct {
    View positions; /* optional */
    Grading grading;
    Divider after, length;
} Extreme;

/* One level of runs, of which each gives its winner. */
typedef struct {
    View fault, out, values;
    View take; /* optional */
    Segments segments;
    Level level;
    List entries, partial_entries; /* a u32 beside each partial result, of the last level and this */
    Extreme extreme;
    Extents extents;
    Divider mid, columns; /* threads along each */
} ExtremeArgs;
#define ExtremeArgs_BUFFERS(X) X(, fault) X(, out) X(, values) X(, take) Segments_BUFFERS(X) \
    X(level., partials) X(level., lookup) X(, entries) X(, partial_entries) X(extreme., positions)

/* The tables hold a Claim for each element of the output, by (outer, copy, row, mid, inner). */
typedef struct {
    ScatterArgs scatter;
    Extreme extreme;
    Divider rows;
} CellArgs;
#define CellArgs_BUFFERS(X) X(scatter., fault) X(scatter., keys) X(scatter., tables) \
    X(scatter.r., out) X(scatter.r., values) X(scatter.r., take) X(extreme., positions)

/* Results by (outer, stored row, column) go into a table of any layout. Stored row s is segment s,
 * or with no keys the table's row s. An item takes `length` columns, a step of `out` apart. */
typedef struct {
    View fault, out;
    View keys;            /* optional */
    List counts, offsets; /* the segments' */
    List results;         /* optional for a mean */
    List winners;         /* for extremes: an i64 position beside each result, or -1 */
    List positions;       /* optional: an i64 for each element of the table, in row-major order */
    i64 items, rows, length;
    Divider stored, columns; /* items along each */
    Store store;
    Grading grading;
    i32 a_is, is_exact;
    i32 is_unsigned, rank;
    Divider extent[MAX_AXES]; /* of the table's axes, fastest first, in items */
    i64 stride[MAX_AXES];
} ApplyArgs;
#define ApplyArgs_BUFFERS(X) X(, fault) X(, out) X(, keys) X(, counts) X(, offsets) X(, results) \
    X(, winners) X(, positions) X(store., alpha)

/* The tables hold u64 by (plane, outer, copy, row, mid, inner). */
typedef struct {
    ScatterArgs scatter;
    List window;
    Divider rows;
    i64 pitch, table_words, plane_words; /* from row to row, copy to copy and plane to plane */
    i32 binades, inverse;                /* of one plane, and 2^16 over that */
    i32 planes, round;                   /* one more plane has the infinities */
    i64 has_limbs;                       /* the output is an accumulator's, and gets the sums */
} PlaneArgs;
#define PlaneArgs_BUFFERS(X) X(scatter., fault) X(scatter., keys) X(scatter., tables) \
    X(scatter.r., out) X(scatter.r., values) X(scatter.r., weights) X(scatter.r., take) \
    X(scatter.r.store., alpha) X(, window)

/* The tables hold accumulators by (outer, mid, span, copy); with a mean, `counts` has a u32 for each
 * of their rows. Without `limbs`, the output holds each element's limbs, which get the sums. */
typedef struct {
    ScatterArgs scatter;
    List limbs;             /* `slots` elements' for each stripe */
    Divider spans;          /* along the inner axis */
    i64 groups, table_words; /* the spans of all the outer rows and heads */
    i64 stripes, stripe, slots;
} TermArgs;
#define TermArgs_BUFFERS(X) X(scatter., fault) X(scatter., keys) X(scatter., tables) \
    X(scatter., counts) X(scatter.r., out) X(scatter.r., values) X(scatter.r., weights) \
    X(scatter.r., take) X(scatter.r.store., alpha) X(, limbs)

/* Each outer row of the output and of the values is contiguous. */
typedef struct {
    View fault, keys;
    List codes; /* a u32 for each entry */
    Reduction r;
    i64 n, rows;
    Divider outer, chunks;
    i64 chunk; /* entries of one work-group */
    i32 each;  /* above 1, `n` and `chunk` count columns that have so many entries */
    i32 is_cached;
} LastAxisArgs;
#define LastAxisArgs_BUFFERS(X) X(, fault) X(, keys) X(, codes) Reduction_BUFFERS(X)

/* An accumulator's count of entries grows by `n`, or by another's count. */
typedef struct {
    View fault, count;
    View other; /* optional */
    i64 n, most;
    FaultNames names;
} EntryCountArgs;
#define EntryCountArgs_BUFFERS(X) X(, fault) X(, count) X(, other)

/* The limbs of `n` elements are merged into those of `out`, or else rounded and stored along the
 * walk, whose `a` is the output's. */
typedef struct {
    View fault, out;
    View limbs; /* optional for a merge */
    i64 n;
    Store store;
    Walk walk;
} LimbArgs;
#define LimbArgs_BUFFERS(X) X(, fault) X(, out) X(, limbs) X(store., alpha)

/* The rows of `r` are single elements, or lie along its inner axis. */
typedef struct {
    View fault;
    Lines lines;
    Reduction r;
    i64 count;                      /* of the lines */
    i32 tile_lines, items;          /* a tile's lines, and a thread's entries of them */
    u32 per_length, per_tile_lines; /* 2^INVERSE_BITS over each, rounded up */
    i32 sorted_bits, unused;        /* of a destination; none if the lines need no sort */
    Keys unchecked;                 /* optional: the index again, as flat lines to check */
    i64 unchecked_entries, position_step;
    FaultNames names;
} LineSumArgs;
#define LineSumArgs_BUFFERS(X) X(, fault) Lines_BUFFERS(X) Reduction_BUFFERS(X) X(unchecked., list)
/* clang-format on */
