/* Segments, and the ways to make them. */
/* clang-format off */

/* Each key's entries, side by side and in input order, are a segment. The keys ascend.
 * Listed segments have tables of u32. Equal ones need none: segment s
 * has `length` positions from s * length on. */
typedef struct {
    View keys;          /* optional: each segment's row of the output; by default, its number */
    List order;         /* optional: the entry at each position; by default, the position */
    List offsets;       /* segment s has the positions from offsets[s] to offsets[s + 1] */
    List start_bits;    /* a bit for each position, set if it begins a segment */
    List numbers;       /* the segments before each word of those */
    List counts;        /* of the segments, and then of each level's long runs */
    List long_runs;     /* a LongRun for each run of the segments that have several, by level */
    List stored_length; /* optional: an i64 that shortens the only equal segment */
    i64 n, rows;        /* positions; and keys, of which a skipped entry has the next */
    i64 length;
    i64 spread; /* addends for each position */
    i32 levels, are_equal;
} Segments;
#define Segments_BUFFERS(X) X(segments., keys) X(segments., order) X(segments., offsets) \
    X(segments., start_bits) X(segments., numbers) X(segments., counts) \
    X(segments., long_runs) X(segments., stored_length)

/* Fills the tables of segments, a tile of positions for each work-group. */
typedef struct {
    View fault;
    Keys sorted;
    Segments segments;
    List tile_starts; /* a u32 for each tile */
    List last_keys;   /* optional: a u32 for each word of start_bits */
    i64 tile, tiles;
    i64 marks_each; /* for each work-group that cuts runs */
    i64 checks; /* the keys are only said to be sorted */
    Divider spread;
    i64 first_long_run[MAX_LEVELS];
} TableArgs;
#define TableArgs_BUFFERS(X) X(, fault) X(sorted., list) X(, tile_starts) X(, last_keys) \
    Segments_BUFFERS(X)

/* Fills them by counting each key, a tile of entries for each thread. */
typedef struct {
    View fault;
    Keys keys;
    Segments segments;
    List payload;  /* optional */
    List tallies;  /* u32 by (tile, key) */
    List descents; /* a u32 for each tile: whether its keys have any */
    i64 tile, tiles;
    i64 first_long_run[MAX_LEVELS];
} TallyArgs;
#define TallyArgs_BUFFERS(X) X(, fault) X(keys., list) X(, payload) X(, tallies) \
    X(, descents) Segments_BUFFERS(X)

/* Copies a plan's keys, and notes in a u32 whether its build met an error. */
typedef struct {
    View fault, keys, kept;
    List is_broken;
    i64 n, rows;
} KeepArgs;
#define KeepArgs_BUFFERS(X) X(, fault) X(, keys) X(, kept) X(, is_broken)

typedef struct {
    View fault;
    List is_broken;
    FaultNames names;
} BrokenPlanArgs;
#define BrokenPlanArgs_BUFFERS(X) X(, fault) X(, is_broken)

/* Writes at each segment's key, or zeroes at all keys. */
typedef struct {
    View fault, out;
    Segments segments;
    i64 writes_sizes;
} ListingArgs;
#define ListingArgs_BUFFERS(X) X(, fault) X(, out) Segments_BUFFERS(X)

/* Lists each segment's last entry, and perhaps the place of its key along a walk. */
typedef struct {
    View fault, keys;
    List counts, offsets, order; /* with the keys, as in Segments */
    View entries, places;
    Walk walk;
} LastEntryArgs;
#define LastEntryArgs_BUFFERS(X) X(, fault) X(, keys) X(, counts) X(, offsets) X(, order) \
    X(, entries) X(, places)

/* Ranks that order the first level's long runs by the row that each takes first, and those runs again
 * from their sorted positions. */
typedef struct {
    View fault, take;
    Segments segments;
    List ranks, positions; /* u32 */
    i64 n, shift;
} RunOrderArgs;
#define RunOrderArgs_BUFFERS(X) X(, fault) X(, take) X(, ranks) X(, positions) Segments_BUFFERS(X)

/* One pass of the sort. On a GPU its lists are whole tiles, and the first pass fills `keys`. */
typedef struct {
    View fault;
    Keys index;
    List keys, keys_out;       /* u32, or u64 if they are wide */
    List payload, payload_out; /* u32; on a GPU, without the first, each entry's number */
    List counts; /* u32 by (digit, tile) on a CPU; on a GPU by (band, digit), and then the totals */
    List within; /* if a band has several tiles: u16 by (tile, digit), of the band's earlier ones */
    /* On a GPU, where the last pass writes; and a u32 that the first sets if it needs no others. */
    List last_keys, last_payload, was_sorted;
    i64 n;
    i64 tile, tiles; /* on a GPU, of the bands */
    i32 shift, bits;
    u32 band_bits, member_flips; /* log2 of a band's tiles; and as in Partition */
    i32 is_wide;
    i32 is_scanned; /* otherwise each work-group sums the counts for itself */
} SortArgs;
#define SortArgs_BUFFERS(X) X(, fault) X(index., list) X(, keys) X(, keys_out) X(, payload) \
    X(, payload_out) X(, counts) X(, within) X(, last_keys) X(, last_payload) X(, was_sorted)
/* clang-format on */
