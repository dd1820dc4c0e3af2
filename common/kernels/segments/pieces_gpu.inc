/* Reading the entries that were dealt to one digit, of which each tile has a piece. */

#define NO_KEY 0xffffffffu

/* In PIECES_LOCAL_BYTES. */
typedef struct {
    LOCAL u32 *hot_entries; /* of the hot keys before the digit */
    LOCAL u32 *begins;      /* by tile, and one more: where its piece begins among the entries */
    LOCAL u32 *shifts;      /* by tile: from a place among those to the dealt entries */
    u32 entries;
} Pieces;

/* One thread, four tiles. */
INLINE Pieces find_pieces(const BucketArgs *a, Thread self, LOCAL u32 *room, u32 digit) {
    Pieces p = {room, room + 1, room + 2 + a->tiles, 0};
    u32 start[4] = {0}, count[4] = {0}, sum = 0, hot = 0;
    int first = 4 * self.local_id, tiles = a->tiles - first;
    if (tiles > 0) {
        const GLOBAL u16 *starts = AT(u16, a->starts.at) + first * ROUND_DIGITS;
        const GLOBAL u16 *own = starts + digit,
                         *cold = starts + (digit < (u32)a->hot_digits ? digit : a->hot_digits);
        FOR_QUAD (k) {
            if (k < tiles) {
                start[k] = own[k * ROUND_DIGITS], count[k] = own[k * ROUND_DIGITS + 1];
                hot += cold[k * ROUND_DIGITS];
            }
        }
        FOR_QUAD (k) {
            sum += count[k] -= start[k];
        }
    }
    if (self.local_id == 0)
        *p.hot_entries = p.begins[0] = 0;
    u32 before = scan_group(sum, &p.entries, self);
    FOR_QUAD (k) {
        if (k < tiles) {
            p.shifts[first + k] = (first + k) * a->items * GROUP + start[k] - before;
            p.begins[first + k + 1] = before += count[k];
        }
    }
    if (hot)
        local_add_u32(p.hot_entries, hot);
    group_barrier();
    return p;
}

INLINE LOCAL u32 *keys_in(Round round) {
    return (LOCAL u32 *)round.ranks;
}

/* Loads `length` of the entries from `begin` on: their payloads as the round's words, and their
 * keys. So many threads share a piece. */
INLINE void load_round(const BucketArgs *a, Thread self, Pieces p, Round round, u32 begin,
                       u32 length, u32 team) {
    NO_UNROLL
    for (u32 tile = (u32)self.local_id / team; tile < (u32)a->tiles; tile += GROUP / team) {
        int first = (int)(p.begins[tile] - begin), end = (int)(p.begins[tile + 1] - begin);
        u32 shift = p.shifts[tile] + begin;
        end = end < (int)length ? end : (int)length;
        NO_UNROLL
        for (int i = (first > 0 ? first : 0) + (int)((u32)self.local_id % team); i < end; i += team)
            round.words[i] = shift + i;
    }
    group_barrier();
    NO_UNROLL
    for (u32 first = self.local_id; first < length; first += DEEP_BATCH * GROUP) {
        u64 entry[DEEP_BATCH];
        UNROLL
        for (int k = 0; k < DEEP_BATCH; k++)
            entry[k] = first + k * GROUP < length
                           ? AT(u64, a->dealt.at)[round.words[first + k * GROUP]]
                           : 0;
        UNROLL
        for (int k = 0; k < DEEP_BATCH; k++) {
            if (first + k * GROUP < length)
                round.words[first + k * GROUP] = (u32)(entry[k] >> 32),
                                        keys_in(round)[first + k * GROUP] = (u32)entry[k];
        }
    }
}
