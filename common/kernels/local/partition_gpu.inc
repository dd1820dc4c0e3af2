/* One work-group, one tile of entries, which it checks and sorts by digit. A key's digit is its
 * bucket, unless the key is hot: those have one each. An entry's record has its key's name, and
 * above that how far the entry lies after the record. */

typedef struct {
    u32 first_bad, is_disordered;
    Repeats found;
} TileState;

/* Keeps the codes of the tile's keys, and counts their digits. */
INLINE void count_tile(const Partition *p, Thread self, Sorter sorter, Samples samples,
                       Sharing sharing, LOCAL u32 *keys, u32 begin, u32 length) {
    u32 end = begin + min(start_of_stretch(self, length) + stretch_of(length), length);
    FOR_OWN_ITEMS (i, length, 0, DEEP_BATCH) {
        u32 mixed[DEEP_BATCH];
        load_checked_keys(p, begin + i, end, DEEP_BATCH, true, mixed,
                          &AFTER_SCAN(TileState, self)->first_bad);
        UNROLL
        for (int k = 0; k < DEEP_BATCH; k++) {
            if (k % 2 == 0 && i + k * TEAM >= i_end)
                break;
            u32 code = code_of(p, samples, sharing, mixed[k]);
            if (i + k * TEAM < i_end)
                keys[i + k * TEAM] = mixed[k] == NO_KEY ? NO_KEY : code;
            count_item(sorter, mixed[k] == NO_KEY ? NO_KEY : code >> p->name_bits);
        }
    }
}

KERNEL(partition_entries, Partition) {
    const Partition *p = a;
    LOCAL TileState *state = AFTER_SCAN(TileState, self);
    LOCAL u32 *keys = AFTER_SCAN(u32, self) + sizeof(TileState) / 4, *counters = keys + p->tile;
    LOCAL u16 *starts = (LOCAL u16 *)(counters + TEAM_PAIRS * p->digits);
    LOCAL u32 *tags = (LOCAL u32 *)(starts + p->digits);
    Sorter sorter = sorter_in(counters, p->digits, (u32)self.local_id);
    Samples samples = samples_in(p, tags);
    u32 begin = (u32)self.group * p->tile, length = min(p->n - begin, p->tile);
    if ((u32)self.local_id * 16 < length)
        fetch_line(p->keys.list.at + (begin + self.local_id * 16) * p->keys.list.row);
    clear_counters(sorter, self);
    if (self.local_id == 0)
        state->first_bad = NONE_BAD, state->is_disordered = 0;
    bool has_hot_keys = find_hot_keys(p, self, samples, &state->found);
    Sharing sharing = {0, p->grains << p->grain_bits, p->per_grains};
    if (UNLESS_NEEDLESS(has_hot_keys))
        sharing = share_with_hot_keys(p, self, samples);
    else
        list_buckets(p, self, sharing);
    count_tile(p, self, sorter, samples, sharing, keys, begin, length);
    group_barrier();
    u32 kept = scan_counters(sorter, self, starts);
    NO_UNROLL
    for (u32 i = self.local_id; i < p->digits / 4; i += GROUP)
        TABLE(u64, p, starts)[(u32)self.group * (p->digits / 4) + i] = ((LOCAL u64 *)starts)[i];
    if (self.local_id == 0)
        TABLE(u32, p, bad)[self.group] = state->first_bad;
    FOR_OWN_ITEMS (i, length, p->member_flips, PLACE_BATCH) {
        u32 digit[PLACE_BATCH], place[PLACE_BATCH];
        UNROLL
        for (int k = 0; k < PLACE_BATCH; k++) {
            u32 code = i + k * TEAM < i_end ? keys[i + k * TEAM] : NO_KEY;
            digit[k] = code == NO_KEY ? NO_KEY : code >> p->name_bits;
        }
        place_items(sorter, keys, p->name_bits, i, digit, place);
        UNROLL
        for (int k = 0; k < PLACE_BATCH; k++) {
            if (digit[k] != NO_KEY)
                tags[place[k]] = digit[k] << TILE_BITS | (i + k * TEAM);
        }
    }
    group_barrier();
    NO_UNROLL
    for (int turn = 0; turn < 2; turn++) {
        bool is_disordered = false;
        NO_UNROLL
        for (u32 first = self.local_id; first < kept; first += BATCH * GROUP) {
            u32 tag[BATCH];
            UNROLL
            for (int k = 0; k < BATCH; k++)
                tag[k] = checked_tag(tags, first + k * GROUP, kept, &is_disordered);
            UNROLL
            for (int k = 0; k < BATCH; k++) {
                u32 place = first + k * GROUP, i = low_bits(tag[k], TILE_BITS);
                u32 record = (i - place) << NAME_BITS | low_bits(keys[i], p->name_bits);
                if (place < kept)
                    words_of(p->tables)[begin + place] = record;
            }
        }
        if (is_disordered)
            local_or_u32(&state->is_disordered, 1);
        group_barrier();
        if (turn || !CHECKS_ORDER || !state->is_disordered)
            break;
        repair_order(self, tags, kept);
    }
}
