/* Digests. */
/* clang-format off */

#define DIGEST_SUMS 4     /* of 32 bits each */
#define DIGEST_PACK 16    /* bytes that a GPU thread loads at once */
#define DIGEST_SPAN 8192  /* cells of one item on a CPU */

/* A cell is `words` words of `word_bytes`, side by side: an element, or one of its words. An item
 * is up to `length` cells along the walk's first axis, and positions count cells. */
typedef struct {
    View a, count; /* the second is optional */
    List sums;     /* of each work-group */
    i64 n;
    Walk walk;
    i64 width, length;
    i64 position_inner;
    i64 row_cells;  /* for each of `count`; later cells are left out */
    u64 first_word; /* the position of the first cell's first word */
    i32 word_bytes, words;
    i32 packed; /* an item's cells are one aligned pack of single words */
    i32 flat;   /* and they are all in order, from position 0 */
} DigestArgs;
#define DigestArgs_BUFFERS(X) X(, a) X(, count) X(, sums)

typedef struct {
    View fault, out;
    List sums;
    i64 n;
    u64 header; /* the hash of the dtype and the shape */
} DigestEndArgs;
#define DigestEndArgs_BUFFERS(X) X(, fault) X(, out) X(, sums)
/* clang-format on */
