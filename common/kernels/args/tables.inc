/* Embedding tables: bags of ids, and an optimiser's update. */
/* clang-format off */

/* Bag t * batch + b has its ids in table t, and its sum in row b * tables + t. */
typedef struct {
    OffsetArgs bags; /* with no keys */
    View ids;
    View index, source; /* outputs: each id's row among all the tables', and that of its bag's sum */
    List starts;        /* an i64 for each table, and one more */
    Divider batch;
    i64 tables;
    u64 ids_name;
} BagArgs;
#define BagArgs_BUFFERS(X) X(bags., fault) X(bags., offsets) X(, ids) X(, index) X(, source) \
    X(, starts)

/* samesum_rule again, for OpenCL. */
#define RULE_SGD 0
#define RULE_ADAGRAD 1
#define RULE_ROWWISE_ADAGRAD 2
#define RULE_ADAM 3

/* The neighbouring columns of a GPU thread in an update, for an accumulator of `size` bytes. */
#define UPDATE_LANES(size) (16 / (size))
#define MOST_CHUNK_BITS 24 /* of a row's chunks; a row has under 2^31 elements */

/* The constants are bits of the accumulator. */
typedef struct {
    u64 rate; /* lr, or Adam's size of a step */
    u64 eps, decay;
    u64 keeps[2], takes[2]; /* each beta, and 1 less it */
    u64 seed, step;
    i32 rule;
    u8 decays, is_stochastic;
    u16 unused;
} Optimiser;

/* One level of runs. A segment's last run has the gradient of its key's row, and updates that row
 * of the table and of the states, which are optional. */
typedef struct {
    View fault, table, first, second;
    View values;
    View weights, take; /* optional, as in a Reduction */
    View count;         /* optional: of equal segments */
    Segments segments;
    Level level;
    Optimiser optimiser;
    i64 width;
    i32 chunks, chunk_bits; /* a row is so many spans, or turns of a team; and log2 of that */
    i32 team_bits;
    i32 summed_dtype; /* to which a whole gradient is rounded */
} UpdateArgs;
#define UpdateArgs_BUFFERS(X) X(, fault) X(, table) X(, first) X(, second) X(, values) \
    X(, weights) X(, take) X(, count) X(segments., keys) X(segments., order) \
    X(segments., offsets) X(segments., counts) X(segments., long_runs) X(level., partials)
/* clang-format on */
