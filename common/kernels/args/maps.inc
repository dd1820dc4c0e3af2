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

/* Each (row, mid) sums its (outer, inner) addends, tile by tile. Only products have a b. */
typedef struct {
    View fault, out, a, b;
    View put, take, b_take, count; /* each optional */
    i64 limit;                     /* a take outside 0..limit-1 has no addends */
    i64 count_scale;               /* addends for each of `count`; 0 where it counts rows instead */
    i64 rows;
    Extents extents; /* none is 0 */
    Store store;
    i64 length; /* from here on, `reduce_rows` sets all but the kind */
    Divider mid, inner, tiles;
    i32 team_bits; /* log2 of a tile's threads on a GPU, and of its addends on a CPU */
    i32 kind;      /* a ReduceKind; plain addends may be partial sums */
} RowReduction;
#define RowReduction_BUFFERS(X) X(, fault) X(, out) X(, a) X(, b) X(, put) X(, take) X(, b_take) \
    X(, count) X(store., alpha)

#define ACROSS_COLUMNS 2048 /* of one item of a CPU that sums a transposed matrix */

/* For an exact sum: a thread's addends before its words could overflow, the words of an f32, and
 * the addends of a work-group. */
#define EXACT_STRIP 128
#define TALLIED_WORDS 8
#define EXACT_TILE_OF(gpu_shape, group) (((gpu_shape) ? (group) : 256) * EXACT_STRIP)

/* An `a` or an `out` of i64 holds the words of a tile's exact sum in each element's place. */
typedef struct {
    RowReduction rows;
    i64 tile; /* addends */
    i64 packs;
} ExactRowArgs;
#define ExactRowArgs_BUFFERS(X) X(rows., fault) X(rows., out) X(rows., a) X(rows., put) \
    X(rows., count) X(rows.store., alpha)

/* One of many contiguous arrays. Addresses are in bytes from the table of pieces. */
typedef struct {
    i64 values, count;
    i64 length; /* its elements or, if it has a count, those of a row */
    i64 first;  /* its place among all the elements or, in an exact sum, among the tiles */
    i32 dtype, has_count;
} Piece;

#define JOINED_STRIP 16 /* addends of a GPU thread */

typedef struct {
    View fault;
    List pieces; /* `count`, and an empty one */
    List sums;   /* an accumulator or the exact words for each tile */
    i64 count, tiles;
    i64 packs;
} JoinedArgs;
#define JoinedArgs_BUFFERS(X) X(, fault) X(, pieces) X(, sums)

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
