/* The sizes of a grouping in local memory. A work-group takes about 5 us on an H200 before it reads
 * any values, so most calls have one for each place on the device, and no second wave. */
#include "common/segments/local.h"

/* What the kernels' words have room for. */
#define MOST_PARTS 2040
#define MOST_CHUNKS 1024
#define MOST_SLOTS (1 << (32 - ENTRY_BITS)) /* and tiles */
#define MOST_GRAIN_BITS 10
#define MOST_KEY_BITS 30

#define CACHED_BYTES 24000000 /* of values, up to which they stay in the cache between calls */
#define LARGE_BYTES 48000000  /* from which the work-groups' own steps take little of the time */
#define HUGE_BYTES 400000000

#define GROUP_ITEMS 4     /* an entry's columns for each thread, from which another group pays */
#define PART_ENTRIES 5000 /* on average, at most */
#define PART_KEYS 900     /* likewise */
#define LEAST_ROUND 2048
#define MOST_ROUND 8192
#define HASHED_BYTES 66000 /* beyond which local memory takes too much of a unit's cache */

/* A thread takes one sample up to so many entries, and twice as many for four times that. */
#define ENTRIES_FOR_SAMPLES 32768
#define LEAST_HOT_SAMPLES 4
/* Slicing a key takes 3 us more, in which a work-group sums so many bytes or entries itself. */
#define HOT_BYTES 131072
#define HOT_ENTRIES 1024

static i64 power_of_two(i64 least) {
    return (i64)1 << bits_for(least);
}

static i64 between(i64 least, i64 x, i64 most) {
    return smaller(larger(x, least), most);
}

static u32 take_room(RoomOffsets *room, i64 bytes) {
    u32 offset = room->end;
    room->end += (u32)round_up(bytes, 16);
    return offset;
}

/* Returns its bytes. */
static i64 lay_out_room(LocalArgs *a, i64 group, i64 capacity) {
    RoomOffsets *room = &a->room;
    i64 slots = (i64)1 << a->slot_bits, pieces = a->p.tiles;
    a->capacity = (u32)capacity;
    a->most_runs = (u32)(smaller(slots, capacity) + (capacity >> a->run_bits));
    room->end = (u32)(SCAN_LOCAL_BYTES(group) + GROUP_STATE_BYTES);
    take_room(room, 4 * larger(capacity, pieces));
    room->sorted = take_room(room, 4 * capacity);
    room->counters = take_room(room, COUNTERS_LOCAL_BYTES(group, slots));
    room->starts = take_room(room, 2 * slots);
    room->runs = take_room(room, 8 * (i64)a->most_runs);
    room->names = take_room(room, 4 * slots);
    room->sizes = take_room(room, 4 * slots + 4);
    room->begins = take_room(room, 4 * pieces + 4);
    room->shifts = take_room(room, 4 * pieces);
    room->long_segments = take_room(room, 12 * (capacity >> a->run_bits));
    return room->end;
}

/* Modulo 2^32. Each of Newton's steps doubles the right bits, from 3. */
static u32 inverse_of(u32 odd) {
    u32 inverse = odd;
    for (int step = 0; step < 4; step++)
        inverse *= 2 - odd * inverse;
    return inverse;
}

/* Returns the parts that hot keys may take from the buckets: half, or fewer if that gives each name
 * its own slot. */
static i64 size_buckets(Partition *p, i64 rows, bool has_slices) {
    i64 parts = p->parts, keys = power_of_two(rows);
    i64 fewest = has_slices ? smaller(parts / 2, keys) : parts;
    i64 names = power_of_two(ceil_div(keys, fewest));
    if (has_slices && names > MOST_SLOTS && keys <= MOST_SLOTS * (parts - parts / 8))
        names = MOST_SLOTS, fewest = keys / names;
    p->key_mask = (u32)keys - 1;
    p->multiplier = (u32)((u64)0x9E3779B9 >> (32 - bits_for(rows))) | 1;
    p->inverse = inverse_of(p->multiplier);
    p->name_bits = (u32)bits_for(names);
    p->grain_bits = (u32)larger((i64)p->name_bits - MOST_GRAIN_BITS, 0);
    p->grains = (u32)ceil_div(keys >> p->grain_bits, parts);
    p->per_grains = (u32)ceil_div((i64)1 << 31, p->grains);
    return parts - fewest;
}

/* A key is hot from an average part on, or two where the rows are as few as the parts. A slice's
 * entries need no sorting, but their number is rounded up to a power of two, so slices start a
 * fifth smaller than parts. */
static void size_sampling(Partition *p, LocalWork w, i64 group, i64 most_slices) {
    i64 least = smaller(HOT_BYTES / ceil_div(w.row_bytes, p->chunks), HOT_ENTRIES);
    i64 hot_entries = larger(larger(w.n / p->parts, 2 * w.n / larger(w.rows, p->parts)), least);
    i64 by_chance = group * group / 2 / w.rows;
    p->cell_shift = (u32)larger(bits_for(w.rows) - bits_for(2 * (i64)p->samples), 0);
    /* Among few rows, chance hides a key that is several parts' worth. */
    p->even_repeats = by_chance >= LEAST_HOT_SAMPLES ? 0 : (u32)(2 * by_chance + 1);
    p->most_slices = (u32)most_slices;
    p->most_hot_keys = p->most_slices * 3 / 4;
    p->hot_samples = p->most_hot_keys
                         ? (u32)larger(p->samples * hot_entries / w.n, LEAST_HOT_SAMPLES)
                         : p->samples + 1;
    p->slice_rate = (u32)(((i64)p->parts << 16) * 5 / 4 / p->samples);
}

static bool size_partition(const Tuning *tuning, Partition *p, LocalWork w, i64 most_slices) {
    i64 group = tuning->group, items = ceil_div(w.n, group * 2 * tuning->units);
    p->digits = (u32)round_up(p->parts + 1, 8);
    p->tile = (u32)between(2 * group, items * group, 1 << TILE_BITS);
    p->samples = (u32)group *
                 smaller(1 << (bits_for(ceil_div(w.n, ENTRIES_FOR_SAMPLES)) + 1) / 2, DEEP_BATCH);
    while (PARTITION_LOCAL_BYTES(group, *p) > tuning->local_bytes && p->tile > group) {
        if (p->samples > group && 4 * p->samples > p->tile)
            p->samples /= 2;
        else
            p->tile -= (u32)group;
    }
    p->tiles = (u32)ceil_div(w.n, p->tile);
    size_sampling(p, w, group, most_slices);
    return p->tiles < MOST_SLOTS && PARTITION_LOCAL_BYTES(group, *p) <= tuning->local_bytes;
}

/* A round should hold twice an average part, and a key that the samples have just missed. Without a
 * partition it holds the whole index. */
static bool size_round(const Tuning *tuning, LocalArgs *a, i64 each) {
    const Partition *p = &a->p;
    i64 group = tuning->group, n = p->n, least = n, wanted = n;
    if (p->tiles) {
        least = smaller(each * 5 / 4, n);
        wanted = between(LEAST_ROUND, 2 * each + 2 * n * p->hot_samples / p->samples, MOST_ROUND);
    }
    least = round_up(least, group);
    for (i64 capacity = larger(round_up(smaller(wanted, n), group), least); capacity >= least;
         capacity -= group) {
        i64 bytes = lay_out_room(a, group, capacity);
        bool may_shrink = !fills_in_passing(a) && capacity > larger(least, 2 * each + group);
        if (bytes <= tuning->local_bytes && (bytes <= HASHED_BYTES || !may_shrink))
            return true;
    }
    return false;
}

static bool size_parts(const Tuning *tuning, LocalWork w, LocalArgs *a, bool is_partitioned) {
    Partition *p = &a->p;
    i64 most_slices = size_buckets(p, w.rows, is_partitioned), each = ceil_div(w.n, p->parts);
    i64 names = (i64)1 << p->name_bits;
    i64 slots =
        between(4, power_of_two(w.fills ? names : smaller(names, 3 * each + 64)), MOST_SLOTS);
    a->slot_bits = (u32)bits_for(slots);
    /* Rows that are filled apart need the index checked before. */
    bool suits_hashing = each <= slots * 5 / 4 && (is_partitioned || !w.fills);
    return p->name_bits <= NAME_BITS && (names <= slots || suits_hashing) &&
           (!is_partitioned || size_partition(tuning, p, w, most_slices)) &&
           size_round(tuning, a, each);
}

/* Narrow chunks make the parts fewer and more even, but each chunk groups its part again. */
static i64 chunks_for(LocalWork w, i64 group) {
    i64 team = w.resident > 2 ? 64 : 32;
    if (w.n * w.row_bytes > LARGE_BYTES)
        team = w.n < 2 * w.rows ? 128 : 64;
    return ceil_div(w.columns, smaller(team, group));
}

/* Several waves pay where large parts differ: if rows have few entries, or parts few rows. */
static i64 parts_for(const Tuning *tuning, LocalWork w, i64 chunks) {
    i64 units = tuning->units, wave = units * w.resident, bytes = w.n * w.row_bytes;
    bool differ = w.n < 2 * w.rows || w.rows < 4 * wave / chunks;
    i64 waves = bytes <= LARGE_BYTES || !differ ? 1 : bytes <= HUGE_BYTES ? 2 : 4;
    i64 items = (w.n + w.fills * w.rows) * w.columns;
    i64 groups = between(units, items / ((i64)GROUP_ITEMS * tuning->group), waves * wave);
    i64 needed = larger(ceil_div(w.n, PART_ENTRIES),
                        ceil_div(smaller(w.n, power_of_two(w.rows)), PART_KEYS));
    groups = larger(groups, needed * chunks);
    return between(2, round_up(groups, groups > units ? wave : units) / chunks, MOST_PARTS);
}

/* Shorter runs end sooner, and leave more partial results. */
static u32 run_bits_for(LocalWork w) {
    i64 items = w.n * w.columns;
    return items > 3000000 || w.n > 1000000 ? RUN_BITS
           : items > 400000                 ? RUN_BITS - 1
                                            : RUN_BITS - 2;
}

bool size_local_work(const Tuning *tuning, LocalWork w, LocalArgs *a) {
    i64 chunks = chunks_for(w, tuning->group);
    if (w.n >> ENTRY_BITS || w.rows >> MOST_KEY_BITS || chunks > MOST_CHUNKS)
        return false;
    a->columns = (u32)w.columns;
    a->team = (u32)ceil_div(w.columns, chunks);
    a->teams = (u32)tuning->group / a->team;
    a->per_team = (u32)ceil_div(1 << 16, a->team);
    a->per_chunks = (u64)ceil_div((i64)1 << 32, chunks);
    a->run_bits = run_bits_for(w);
    a->reads_once = w.n * w.row_bytes > CACHED_BYTES;
    /* Long runs keep the memory busy by themselves. */
    a->fetches_ahead = a->reads_once && w.n < (i64)DEEP_BATCH * w.rows;
    a->p = (Partition){.n = (u32)w.n,
                       .parts = (u32)parts_for(tuning, w, chunks),
                       .chunks = (u32)chunks,
                       .member_flips = tuning->forced.reverse ? 31 : 0};
    bool is_short = w.n <= ONE_LAUNCH_ENTRIES && !w.has_lines && tuning->forced.small;
    /* A device with less local memory takes smaller parts. */
    for (; a->p.parts <= MOST_PARTS; a->p.parts *= 2) {
        a->p.tiles = a->p.samples = 0;
        if ((is_short && size_parts(tuning, w, a, false)) || size_parts(tuning, w, a, true))
            return true;
    }
    return false;
}
