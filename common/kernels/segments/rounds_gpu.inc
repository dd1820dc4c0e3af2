/* A round: a work-group sorts its entries by digit, stably, in local memory. Each team takes a
 * stretch of them, and each thread `items`, TEAM apart.
 *
 * Fetching an instruction for the first time takes longer than running it a few times. So the loops
 * here are not unrolled, but for their loads. */

#define ROUND_DIGITS ROUND_DIGITS_OF(GROUP)
#define ROUND_BITS (GROUP == 64 ? 8 : GROUP == 128 ? 9 : 10)
#define LAST_DIGIT (ROUND_DIGITS - 1) /* of the entries that are left out */

#define FOR_TEAMS_ITEMS(i, items)                                                                  \
    NO_UNROLL                                                                                      \
    for (int i##_left = (items), i = first_item(self, i##_left); i##_left > 0;                     \
         i##_left--, i += TEAM)

#define FOR_QUAD(k)                                                                                \
    UNROLL                                                                                         \
    for (int k = 0; k < 4; k++)

INLINE int first_item(Thread self, int items) {
    return (int)((u32)self.local_id / TEAM * TEAM * items + (u32)self.local_id % TEAM);
}

typedef union {
    u16 counters[TEAMS][ROUND_DIGITS];
    u64 quads[TEAMS][GROUP];
    u32 spare[4 * ROUND_DIGITS]; /* before and after the sorting */
} Ranking;

/* Each list has an element for each entry. */
typedef struct {
    LOCAL Ranking *ranking;
    LOCAL u32 *words; /* its user's */
    LOCAL u16 *digits;
    LOCAL u16 *ranks, *sorted; /* the entry at each place; before the sorting, spare as u32 */
} Round;

/* In ROUND_LOCAL_BYTES. */
INLINE Round round_in(LOCAL u64 *room, int most_items) {
    LOCAL u32 *words = (LOCAL u32 *)(room + sizeof(Ranking) / sizeof(u64));
    int length = most_items * GROUP;
    LOCAL u16 *digits = (LOCAL u16 *)(words + length);
    Round round = {(LOCAL Ranking *)room, words, digits, digits + length, digits + 2 * length};
    return round;
}

/* Sets each entry's rank among its team's entries of that digit, and counts those. */
INLINE void rank_entries(Thread self, Round round, int items) {
    u32 team = (u32)self.local_id / TEAM, member = (u32)self.local_id % TEAM;
    LOCAL u16 *counters = round.ranking->counters[team];
    UNROLL
    for (int quad = 0; quad < GROUP; quad += TEAM)
        round.ranking->quads[team][quad + member] = 0;
    FOR_TEAMS_ITEMS (i, items) {
        team_barrier();
        u32 digit = round.digits[i], peers = peers_of(digit, ROUND_BITS, round.digits + i - member);
        u32 rank = counters[digit] + count_bits(peers & ((1u << member) - 1));
        round.ranks[i] = (u16)rank;
        team_barrier();
        if (peers >> member == 1)
            counters[digit] = (u16)(rank + 1);
    }
    group_barrier();
}

/* A thread's four digits, in 16 bits each: where their entries begin, and how many they are. */
typedef struct {
    u64 starts, counts;
} Quad;

INLINE u32 part_of_quad(u64 quad, int k) {
    return (u32)(quad >> 16 * k) & 0xffff;
}

/* Makes `sorted` from `digits`. It follows a barrier, and ends with one. */
INLINE Quad sort_round(Thread self, Round round, int items) {
    rank_entries(self, round, items);
    u64 counts[TEAMS];
    Quad quad = {0, 0};
    UNROLL
    for (int team = 0; team < TEAMS; team++)
        quad.counts += counts[team] = round.ranking->quads[team][self.local_id];
    /* The product has each part's sum with those below it. */
    const u64 ones = 0x0001000100010001UL;
    u64 sums = quad.counts * ones;
    u32 all, start = scan_group(part_of_quad(sums, 3), &all, self);
    u64 places = quad.starts = start * ones + (sums << 16);
    UNROLL
    for (int team = 0; team < TEAMS; team++) {
        round.ranking->quads[team][self.local_id] = places;
        places += counts[team];
    }
    group_barrier();
    const LOCAL u16 *counters = round.ranking->counters[(u32)self.local_id / TEAM];
    FOR_TEAMS_ITEMS (i, items) {
        round.sorted[counters[round.digits[i]] + round.ranks[i]] = (u16)i;
    }
    group_barrier();
    return quad;
}
