/* A stable counting sort in local memory. Each team of threads takes one stretch of the items, TEAM
 * at a time, and has its own counter for each digit.
 *
 * Where a team is a warp, one atomic gives an item its place. That is stable if a warp's atomics
 * take effect in the order of its threads. GPUs are seen to do so, but none promises it. So what is
 * sorted is a tag, which has the item's number below its digit, and every tag is then held against
 * the next. Elsewhere a thread counts the items before its own. */

#ifdef WARP
#define PLACE_BATCH BATCH
#define CHECKS_ORDER true
#define UNLESS_NEEDLESS(condition) (condition)
#else
#define PLACE_BATCH 1
#define CHECKS_ORDER false
#define UNLESS_NEEDLESS(condition) true /* of what has barriers: see tasks_gpu.inc */
#endif

#define NO_KEY 0xffffffffu /* also stands for no digit, name or slot */

/* A word holds the counters of two teams, of which the first is from the first half. */
#define TEAM_PAIRS (TEAMS / 2)

typedef struct {
    LOCAL u32 *counters; /* by (pair, digit) */
    u32 digits;
    LOCAL u32 *own;
    u32 own_shift;
    u32 idle; /* any digit, but not that of a neighbouring thread */
} Sorter;

INLINE Sorter sorter_in(LOCAL u32 *counters, u32 digits, u32 thread) {
    u32 team = thread / TEAM;
    Sorter s = {counters, digits, counters + team % TEAM_PAIRS * digits, team / TEAM_PAIRS * 16,
                thread % TEAM & (digits - 1)};
    return s;
}

/* The items of each team, of `length` in all. */
INLINE u32 stretch_of(u32 length) {
    return (length + GROUP - 1) / GROUP * TEAM;
}

INLINE u32 start_of_stretch(Thread self, u32 length) {
    return (u32)self.local_id / TEAM * stretch_of(length);
}

/* Every thread takes as many turns, some of them past the last item. */
#define FOR_OWN_ITEMS(i, length, flips, step)                                                      \
    NO_UNROLL                                                                                      \
    for (u32 i = start_of_stretch(self, length) +                                                  \
                 ((u32)self.local_id ^ (CHECKS_ORDER ? flips : 0)) % TEAM,                         \
             i##_end = i + stretch_of(length);                                                     \
         i < i##_end; i += (step)*TEAM)

/* The digits are a multiple of 4, and the counters aligned for that. */
INLINE void clear_counters(Sorter s, Thread self) {
    uint4 zeros = {0, 0, 0, 0};
    NO_UNROLL
    for (u32 i = self.local_id; i < TEAM_PAIRS * s.digits / 4; i += GROUP)
        ((LOCAL uint4 *)s.counters)[i] = zeros;
}

/* Once the counters are scanned, this gives the item's place. NO_KEY adds 0, which takes fewer
 * instructions than a branch. */
INLINE u32 count_item(Sorter s, u32 digit) {
    u32 one = digit == NO_KEY ? 0 : 1u << s.own_shift;
    return local_add_u32(s.own + (digit == NO_KEY ? s.idle : digit), one) >> s.own_shift & 0xffff;
}

/* Makes each counter the place of its first item, and returns how many there are. One thread, a few
 * neighbouring digits: an odd number, for the banks. It follows a barrier, and ends with one. */
INLINE u32 scan_counters(Sorter s, Thread self, LOCAL u16 *starts) {
    u32 each = (s.digits + GROUP - 1) / GROUP | 1, first = self.local_id * each;
    u32 end = min(first + each, s.digits), sum = 0, all;
    NO_UNROLL
    for (u32 digit = first; digit < end; digit++) {
        UNROLL
        for (int pair = 0; pair < TEAM_PAIRS; pair++)
            sum += s.counters[pair * s.digits + digit];
    }
    u32 start = scan_group((sum & 0xffff) + (sum >> 16), &all, self);
    NO_UNROLL
    for (u32 digit = first; digit < end; digit++) {
        u32 counts[TEAM_PAIRS], both = 0;
        UNROLL
        for (int pair = 0; pair < TEAM_PAIRS; pair++)
            both += counts[pair] = s.counters[pair * s.digits + digit];
        u32 places = start + ((start + both) << 16);
        starts[digit] = (u16)start;
        UNROLL
        for (int pair = 0; pair < TEAM_PAIRS; pair++)
            s.counters[pair * s.digits + digit] = places, places += counts[pair];
        start = places >> 16;
    }
    group_barrier();
    return all;
}

/* Of the items `first`, `first + TEAM` and so on, for PLACE_BATCH turns. Their digits are in the
 * bits of `items` from `shift` up. */
INLINE void place_items(Sorter s, const LOCAL u32 *items, u32 shift, u32 first, const u32 *digit,
                        u32 *place) {
#ifdef WARP
    (void)items, (void)shift, (void)first;
    UNROLL
    for (int k = 0; k < PLACE_BATCH; k++) {
        place[k] = count_item(s, digit[k]);
        warp_barrier();
    }
#else
    *place = *digit == NO_KEY ? 0 : s.own[*digit] >> s.own_shift & 0xffff;
    for (u32 i = first / TEAM * TEAM; *digit != NO_KEY && i < first; i++)
        *place += items[i] != NO_KEY && items[i] >> shift == *digit;
    group_barrier();
    count_item(s, *digit);
    group_barrier();
#endif
}

/* The tag at a place, or past the end the last. */
INLINE u32 checked_tag(const LOCAL u32 *tags, u32 place, u32 length, bool *is_disordered) {
    u32 tag = tags[min(place, length - 1)];
    *is_disordered |= CHECKS_ORDER && tags[min(place + 1, length - 1)] < tag;
    return tag;
}

/* Only the tags of one turn of one team can be out of order, so TEAM rounds of exchanges between
 * neighbours sort them. */
INLINE void repair_order(Thread self, LOCAL u32 *tags, u32 length) {
    NO_UNROLL
    for (u32 round = 0; round < TEAM; round++) {
        NO_UNROLL
        for (u32 i = 2 * self.local_id + round % 2; i + 1 < length; i += 2 * GROUP) {
            u32 first = tags[i], second = tags[i + 1];
            tags[i] = min(first, second), tags[i + 1] = max(first, second);
        }
        group_barrier();
    }
}
