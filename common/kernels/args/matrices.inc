/* Sketches of sparse matrices, which kernels see with the sketched axis as their columns. */
/* clang-format off */

/* Each column's buckets and weights: from lists, or else from a seed. */
typedef struct {
    View buckets, weights; /* optional: (column, k) as row and inner; a skipped one has out_dim */
    SeededHash seeded;     /* beside lists, only its out_dim, nnz and band count */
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
    /* Where long loops are cut, a sum stops at each multiple of `stretch`, a power of two. A launch
     * for each of those, as `resumed`, then takes up the sum that stopped there. */
    i64 stretch, resumed;
} DuplicateArgs;
#define DuplicateArgs_BUFFERS(X) SortedEntries_BUFFERS(X) X(, elements) X(, firsts)

/* Each element becomes nnz entries of an indexed sum. */
typedef struct {
    SortedEntries x;
    View elements;
    Hashes hashes;
    View to_rows, to_buckets, to_values, to_weights; /* an entry that is no addend has row -1 */
} AddendArgs;
#define AddendArgs_BUFFERS(X) SortedEntries_BUFFERS(X) X(, elements) Hashes_BUFFERS(X) \
    X(, to_rows) X(, to_buckets) X(, to_values) X(, to_weights)

/* A stable counting sort of the entries by row, a tile of them for each thread. */
typedef struct {
    View fault, rows, columns, values;
    List counts;  /* u32 by (tile, row) */
    List offsets; /* a u32 for each row, and one more */
    List records; /* for each entry, its value's parts and then its column, all of one size */
    i64 n, height;
    i64 parts;        /* 2 for complex values */
    i64 offset_count; /* of `columns`, or 0 if that is a list */
    i64 tile, tiles;
} CompressArgs;
#define CompressArgs_BUFFERS(X) X(, fault) X(, rows) X(, columns) X(, values) X(, counts) \
    X(, offsets) X(, records)

#define SPARE_MARKS 2048 /* words of a bit for each column that even a short row has room for */

/* Where a thread's octets begin, given its first entry. A row needs at most one for each entry, or
 * else one for eight entries and an unfilled one for each bucket. */
#define OCTETS_BEFORE(thread, entry, buckets, least) \
    least((entry) + (thread), (entry) / OCTET + (thread) * ((buckets) + 3))

/* The sketch of a matrix in CSR form, with the buckets as the inner axis of `out`. Listed buckets
 * are contiguous i32. */
typedef struct {
    View fault, out, offsets, columns, values;
    Hashes hashes;
    Store store;
    List ordered_columns, ordered_values; /* by entry */
    List words;  /* three u64 for each entry, and two for each of a thread's SPARE_MARKS */
    List places; /* u32 by (thread, bucket), with one more bucket */
    /* By octet: see OCTETS_BEFORE. */
    List octets, owners, sums, rest_columns, rest_values;
    i64 height, width;
    i32 column_bits, is_exact;
    i32 parts;  /* 2 for complex data, whose imaginary parts follow those that the views show */
    i32 clears; /* the elements that get no addends are yet to be zeroed */
} RowSketchArgs;
#define RowSketchArgs_BUFFERS(X) X(, fault) X(, out) X(, offsets) X(, columns) X(, values) \
    Hashes_BUFFERS(X) X(store., alpha) X(, ordered_columns) X(, ordered_values) X(, words) \
    X(, places) X(, octets) X(, owners) X(, sums) X(, rest_columns) X(, rest_values)
/* clang-format on */
