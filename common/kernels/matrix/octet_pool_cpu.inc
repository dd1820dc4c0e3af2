/* A CPU sums one row's addends by bucket, with no branch that depends on a bucket.
 *
 * A bucket gathers its addends in octets, which it takes from a pool as it needs them. The sums of
 * the octets are the addends of the next level. */

/* Between levels, every place is 0 and the first `cleared` octets hold identities. */
typedef struct {
    GLOBAL u32 *places; /* for each bucket, the place in `octets` after its last addend */
    GLOBAL u32 *owners; /* for each octet, its bucket */
    GLOBAL State *octets;
    GLOBAL State *sums; /* a level's addends, whose buckets are then in `owners` */
    i64 cleared;
    u32 used;
    u32 skipped; /* the bucket after the last, whose sums go nowhere */
} Pool;

/* One row of the output. */
typedef struct {
    u64 at;
    i64 step;
    Acc alpha;
    bool accumulate;
    bool is_exact; /* a sum of zero then counts as having no addends */
} RowOutput;

/* Any sum that is not `wanted` goes to `elsewhere`. */
INLINE void store_bucket(RowOutput out, u32 bucket, State sum, bool wanted, u64 elsewhere) {
    wanted &= !out.is_exact || sum != 0;
    u64 at = out.at + bucket * out.step;
    store_element(sum, out.alpha, out.accumulate, elsewhere ^ ((elsewhere ^ at) & -(u64)wanted),
                  DTYPE);
}

INLINE void clear_octet(GLOBAL State *octet) {
    UNROLL
    for (int i = 0; i < OCTET; i++)
        octet[i] = IDENTITY;
}

/* Each bucket may leave an octet unfilled. */
INLINE void make_room(Pool *pool, i64 addends) {
    for (i64 needed = least(addends, addends / OCTET + pool->skipped + 1); pool->cleared < needed;)
        clear_octet(pool->octets + OCTET * pool->cleared++);
}

INLINE void gather_addend(Pool *pool, u32 bucket, State addend) {
    u32 place = pool->places[bucket], fresh = pool->used * OCTET;
    u32 needs_octet = place % OCTET == 0;
    pool->owners[pool->used] = bucket;
    pool->used += needs_octet;
    place ^= (place ^ fresh) & -needs_octet;
    pool->octets[place] = addend;
    pool->places[bucket] = place + 1;
}

INLINE void drop_addends(Pool *pool) {
    for (; pool->used > 0; pool->used--) {
        pool->places[pool->owners[pool->used - 1]] = 0;
        clear_octet(pool->octets + (i64)(pool->used - 1) * OCTET);
    }
}

/* Stores the sum of each bucket that has one octet, and returns how many sums the others have. A
 * bucket's first octet clears its place, so that no later one is taken for its only one. */
INLINE i64 sum_pooled_octets(Pool *pool, RowOutput out) {
    i64 sums = 0;
    for (u32 number = 0; number < pool->used; number++) {
        GLOBAL State *octet = pool->octets + (i64)number * OCTET;
        u32 bucket = pool->owners[number];
        bool is_only = (pool->places[bucket] - 1) / OCTET == number;
        pool->places[bucket] = 0;
        State addends[OCTET];
        UNROLL
        for (int i = 0; i < OCTET; i++)
            addends[i] = octet[i];
        State sum = tree_of_octet(addends);
        clear_octet(octet);
        store_bucket(out, bucket, sum, is_only & (bucket != pool->skipped),
                     (u64)(pool->sums + sums));
        pool->owners[sums] = bucket;
        pool->sums[sums] = sum;
        sums += !is_only;
    }
    pool->used = 0;
    return sums;
}

INLINE void store_pooled_sums(Pool *pool, RowOutput out) {
    while (pool->used > 0) {
        i64 sums = sum_pooled_octets(pool, out);
        for (i64 i = 0; i < sums; i++)
            gather_addend(pool, pool->owners[i], pool->sums[i]);
    }
}

#if IS_FLOAT
/* A bucket's place becomes the head of the chain of its octets. There is a link for each octet. */
INLINE void store_exact_sums(Pool *pool, RowOutput out, GLOBAL u64 *links) {
    for (u32 number = 0; number < pool->used; number++)
        pool->places[pool->owners[number]] = 0;
    for (u32 number = 0; number < pool->used; number++) {
        GLOBAL u32 *head = pool->places + pool->owners[number];
        links[number] = *head;
        *head = number + 1;
    }
    Chains chains = {links, (u64)pool->octets, OCTET * SIZE, OCTET};
    for (u32 number = 0; number < pool->used; number++) {
        u32 bucket = pool->owners[number];
        if (pool->places[bucket] == number + 1)
            store_bucket(out, bucket, exact_chain(chains, number + 1), bucket != pool->skipped,
                         (u64)pool->sums);
    }
    drop_addends(pool);
}
#endif
