/* Reductions whose entries are grouped in local memory. */
/* clang-format off */

/* How an index is shared out among work-groups: see local/keys_gpu.inc. */
typedef struct {
    Keys keys;
    FlatLines flat;
    FaultNames names;
    /* Absent if there are no tiles. It begins with the records, a u32 for each entry, with each
     * tile's in order of digit. The others are so many bytes on. */
    List tables;
    u32 starts;   /* u16 by (tile, digit): where those records begin, and then the tile's end */
    u32 bad;      /* a u32 for each tile: its first bad entry, or NONE_BAD */
    u32 roles;    /* a Role for each part */
    u32 arrivals; /* a u32 for each hot key's digit and chunk of columns: the slices that are done */
    u32 spills;   /* a u32 for each chunk and entry */
    u32 n, tile, tiles;
    u32 parts, digits; /* a few more, up to a multiple of 8 */
    u32 multiplier, inverse, key_mask;
    u32 name_bits, grain_bits; /* a bucket's names are a multiple of 2^grain_bits */
    u32 grains, per_grains;    /* with no hot keys; and 2^31 over that, rounded up */
    u32 samples, cell_shift;
    u32 even_repeats; /* the most that chance gives among one sample for each thread */
    u32 hot_samples, most_hot_keys; /* the fewest of a hot key */
    u32 most_slices, slice_rate;    /* for each sample, in units of 2^-16 */
    u32 chunks;                  /* of columns */
    u32 member_flips;            /* for tests, all ones reverses the threads of a team */
    u32 is_unusual, unused;      /* the keys wrap, or are lines */
} Partition;
#define Partition_BUFFERS(X) X(keys., list) X(, tables)

/* Where a work-group's lists begin in its local memory, in bytes; see Room. */
typedef struct {
    u32 sorted, counters, starts, runs, names, sizes, begins, shifts, long_segments, end;
} RoomOffsets;

typedef struct {
    View fault;
    Partition p;
    Reduction r;
    List start;     /* what the output adds to, laid out as it is; as a rule, itself */
    List partials;  /* for the runs of long segments, `partial_bytes` each */
    List is_broken; /* optional: a plan's word */
    List positions; /* optional; these four are as in Extreme */
    Grading grading;
    Divider after, length;
    Divider mid, inner; /* threads along each */
    u64 per_chunks; /* 2^32 over the chunks, rounded up */
    i32 value_step, weight_step, out_step; /* the bytes from one row to the next */
    u32 partial_bytes;
    u32 fetches_ahead, has_weights, loads_old;
    u32 mean_start; /* 1 + the samesum_a_is of an output that takes part in a mean, or else 0 */
    RoomOffsets room;
    u32 columns, team;     /* threads along a whole row, and along a chunk */
    u32 teams, per_team;   /* of a work-group; and 2^16 over `team`, rounded up */
    u32 slot_bits;         /* if they are fewer than a name's, the slots are a hash table */
    u32 capacity;          /* the entries of a round */
    u32 run_bits, most_runs;
    u32 steps, reads_once; /* which of STEP_... this launch takes */
} LocalArgs;
#define LocalArgs_BUFFERS(X) X(, fault) X(p.keys., list) X(p., tables) Reduction_BUFFERS(X) \
    X(, start) X(, partials) X(, is_broken) X(, positions)
/* clang-format on */
