/* What needs no segments: maps, sums along a row and comparisons. */
/* clang-format off */

/* MAP_CLEAR zeroes the rows whose take is 0. */
typedef enum { MAP_COPY, MAP_PRODUCT, MAP_DOUBLED, MAP_CLEAR } MapKind;

/* All but out, rows and extents are optional. With no `a` it writes +0. */
typedef struct {
    View fault, out, a, b;
    View put, take, b_take, count;
    i64 limit; /* a take outside 0..limit-1 gives +0, or nothing when accumulating */
    i64 rows;
    Extents extents;
    Store store; /* unless it is a copy */
    i64 kind;    /* a MapKind */
    Divider batches, mid, columns; /* threads along each, which `map` sets */
} Map;
#define Map_BUFFERS(X) X(, fault) X(, out) X(, a) X(, b) X(, put) X(, take) X(, b_take) \
    X(, count) X(store., alpha)

typedef enum { REDUCE_PLAIN, REDUCE_SQUARES, REDUCE_PRODUCTS } ReduceKind;

/* Each (row, mid) sums its (outer, inner) addends, tile by tile. With no b, they are squares. */
typedef struct {
    View fault, out, a, b;
    View put, take, b_take, count; /* each optional */
    i64 limit;                     /* a take outside 0..limit-1 has no addends */
    i64 count_scale;               /* addends for each of `count`; 0 where it counts rows instead */
    i64 rows;
    Extents extents; /* none is 0 */
    Store store;
    i64 length; /* from here on, `reduce_rows` sets them */
    Divider mid, inner, tiles;
    i32 team_bits; /* log2 of a tile's threads on a GPU, and of its addends on a CPU */
    i32 kind;      /* a ReduceKind; plain addends are partial sums */
} RowReduction;
#define RowReduction_BUFFERS(X) X(, fault) X(, out) X(, a) X(, b) X(, put) X(, take) X(, b_take) \
    X(, count) X(store., alpha)

typedef struct {
    View fault, out, a;
    i64 n;
    Walk walk;
} RepackArgs;
#define RepackArgs_BUFFERS(X) X(, fault) X(, out) X(, a)

typedef struct {
    View fault, out;
    i64 n;       /* bytes */
    u64 pattern; /* of eight */
} BlankArgs;
#define BlankArgs_BUFFERS(X) X(, fault) X(, out)

/* A thread steps by the inner strides of `out` and `a`, and along the index's list. `length` is
 * the fastest axis's extent on a CPU, and on a GPU the number of all threads' steps. */
typedef struct {
    View fault, out, a;
    Keys index;
    i64 n, length;
    Walk walk;
} TakeArgs;
#define TakeArgs_BUFFERS(X) X(, fault) X(, out) X(, a) X(index., list)

/* The views' inner and row strides are those of single elements along the walk's first two axes. */
typedef struct {
    View a, b, findings;
    i64 n;
    Walk walk;
    i64 width, height;                /* elements along those axes */
    i64 position_inner, position_row; /* their strides among positions */
    u64 rtol, atol;                   /* bits of the accumulator, or of f64 for integers */
    u64 ulps;                         /* pairs up to so many apart are close too */
    i32 equal_nan;
    i32 coarse; /* the dtype that ULPs are counted in */
    i32 reports, transposed;
} CompareArgs;
#define CompareArgs_BUFFERS(X) X(, a) X(, b) X(, findings)

typedef struct {
    View fault, findings, out;
    i64 n;
    i64 elements;
    i32 reports, approximate;
} VerdictArgs;
#define VerdictArgs_BUFFERS(X) X(, fault) X(, findings) X(, out)
/* clang-format on */
