/* Sketches of sparse matrices, which kernels see with the sketched axis as their columns. */
/* clang-format off */

/* Each column's buckets and weights: from the caller's lists, or else from a seed. */
typedef struct {
    View buckets; /* one outside 0..out_dim-1 is skipped */
    View weights;
    SeededHash seeded; /* beside lists, only its out_dim and an nnz of 1 count */
} Hashes;
#define Hashes_BUFFERS(X) X(hashes., buckets) X(hashes., weights)

/* Entries in an order that puts those of one place side by side, and each row's by column. */
typedef struct {
    View fault, rows, columns, values;
    List order; /* a u32 for each position: its entry */
    i64 n;
} SortedEntries;
#define SortedEntries_BUFFERS(X) X(x., fault) X(x., rows) X(x., columns) X(x., values) X(x., order)

/* A place's element goes to its first position, and zeros to its others. */
typedef struct {
    SortedEntries x;
    View elements;
    View firsts; /* optional: each position's first. `elements` then gets the values unsummed */
} DuplicateArgs;
#define DuplicateArgs_BUFFERS(X) SortedEntries_BUFFERS(X) X(, elements) X(, firsts)

/* Each element becomes nnz entries of an indexed sum. */
typedef struct {
    SortedEntries x;
    View elements;
    Hashes hashes;
    View rows, buckets, values, weights; /* outputs; an entry that is no addend has row -1 */
} AddendArgs;
#define AddendArgs_BUFFERS(X) SortedEntries_BUFFERS(X) X(, elements) Hashes_BUFFERS(X) X(, rows) \
    X(, buckets) X(, values) X(, weights)

/* A stable counting sort of the entries by row, a tile of them for each thread. */
typedef struct {
    View fault, rows, columns, values;
    List counts;  /* u32 by (tile, row) */
    List offsets; /* a u32 for each row, and one more */
    List records; /* for each entry, its value and then its column, both of the value's size */
    i64 n, height;
    i64 offset_count; /* of `columns`, or 0 if that is a list */
    i64 tile, tiles;
} CompressArgs;
#define CompressArgs_BUFFERS(X) X(, fault) X(, rows) X(, columns) X(, values) X(, counts) \
    X(, offsets) X(, records)

/* The sketch of a matrix in CSR form, with the buckets as the inner axis of `out`. */
typedef struct {
    View fault, out, offsets, columns, values;
    Hashes hashes;
    Store store;
    List lists;          /* four of n u64 */
    List places, owners; /* u32 by (thread, bucket), and by (thread, slot) */
    List octets;         /* accumulators by (thread, slot, OCTET) */
    i64 n, height;
    i64 slots;       /* one more than the buckets that a row can reach */
    i32 column_bits;
    i32 clears;      /* the elements that get no addends are yet to be zeroed */
} RowSketchArgs;
#define RowSketchArgs_BUFFERS(X) X(, fault) X(, out) X(, offsets) X(, columns) X(, values) \
    Hashes_BUFFERS(X) X(store., alpha) X(, lists) X(, places) X(, owners) X(, octets)
/* clang-format on */
