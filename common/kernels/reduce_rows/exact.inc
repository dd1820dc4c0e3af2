/* Exact sums along a row, of elements or of their squares. One team, one tile of a row's addends.
 *
 * A tile's sum is STORED_WORDS words, which stand for limbs as in stored_limbs.inc, though not
 * carried. Later launches add those up in the same way, until one thread has a whole row and rounds
 * it. The time does not depend on the data. */

/* An f32 is a whole number of at most 55 bits in the word of its lowest limb, so a thread adds a
 * strip in eight words with no carries. A GPU keeps those in local memory, since it picks them by a
 * number. An f64 goes straight into limbs. */
#define TALLY_WORDS (DTYPE == DTYPE_f32 ? TALLIED_WORDS : 0)

typedef struct {
#if SHAPE_GPU
    LOCAL i64 *word; /* a work-group apart */
#else
    i64 word[TALLIED_WORDS];
#endif
    i32 highest; /* of the addends' bits: these two show an infinity or a NaN of either sign */
    u32 most;
} Tally;

INLINE void start_tally(Tally *tally, Thread self) {
#if SHAPE_GPU
    tally->word = (LOCAL i64 *)self.shared + self.local_id;
#else
    (void)self;
#endif
    UNROLL
    for (int i = 0; i < TALLY_WORDS; i++)
        tally->word[i * GROUP] = 0;
    tally->highest = 0, tally->most = 0;
}

INLINE void add_element(Limbs *sum, Tally *tally, Acc x, bool squares) {
    x *= squares ? x : 1;
#if DTYPE == DTYPE_f32
    (void)sum;
    u32 bits = bits_of_float(x), size = bits & ~ACC_SIGN, lowest_normal = 1u << FRACTION_BITS;
    u32 limb = ((size > lowest_normal ? size : lowest_normal) - lowest_normal) >> 28;
    tally->word[limb * GROUP] += (i64)(float_of_bits(bits - (limb << 28)) * 0x1p100f * 0x1p49f);
    tally->highest = (i32)bits > tally->highest ? (i32)bits : tally->highest;
    tally->most = bits > tally->most ? bits : tally->most;
#else
    (void)tally;
    add_to_limbs(sum, x);
#endif
}

INLINE u64 infinities_of(const Tally *tally) {
    return TALLY_WORDS ? parts_of(constant_of((u32)tally->highest)).infinities |
                             parts_of(constant_of(tally->most)).infinities
                       : 0;
}

INLINE void empty_tally(Limbs *sum, const Tally *tally) {
    UNROLL
    for (int i = 0; i < TALLY_WORDS; i++) {
        sum->limb[i] += tally->word[i * GROUP] & LIMB_MASK;
        sum->limb[i + 1] += tally->word[i * GROUP] >> 32;
    }
    sum->infinities |= infinities_of(tally);
}

/* A row's addends: `length` of them, by (outer, inner) with `inner` of each. */
typedef struct {
    u64 at;
    i64 outer_step, inner_step, length;
    Divider inner;
    int dtype;
    bool squares, packs;
} Addends;

#if SHAPE_GPU
/* Adds the member's share of the leading whole batches of packs, and returns their elements. */
INLINE int add_packs(Limbs *sum, Tally *tally, u64 at, int count, int member, int team, int dtype,
                     bool squares) {
    const int size = SIZE_OF(dtype), in_pack = 16 / size, in_word = SIZE / size;
    int done = 0;
    for (; done + BATCH * team * in_pack <= count; done += BATCH * team * in_pack) {
        Raw raw[BATCH];
        UNROLL
        for (int k = 0; k < BATCH; k++)
            load_block(raw[k].slot, at + (u32)(done * size + (k * team + member) * 16), 16, false);
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            UNROLL
            for (int i = 0; i < in_pack; i++) {
                Bits word = raw[k].slot[i / in_word];
                Bits bits = in_word == 1 ? word : i % 2 ? word >> 16 : word & 0xffff;
                add_element(sum, tally, decode(bits, dtype), squares);
            }
        }
    }
    return done;
}
#endif

/* Adds the member's share of the addends from `first` on: up to a strip of them. */
INLINE void add_strip(Limbs *sum, Tally *tally, const Addends *row, i64 first, int member,
                      int team) {
    int count = first < row->length ? (int)least(row->length - first, team * EXACT_STRIP) : 0;
    bool is_flat = row->inner.by >= row->length;
    WITH_DTYPE (known, row->dtype) {
        int done = 0;
#if SHAPE_GPU
        u64 start = row->at + first * row->inner_step;
        if (row->packs && is_flat && row->inner_step == SIZE_OF(known) && start % 16 == 0)
            done = add_packs(sum, tally, start, count, member, team, known, row->squares);
#endif
        for (int i = done + member; i < count; i += BATCH * team) {
            Bits bits[BATCH];
            UNROLL
            for (int k = 0; k < BATCH; k++) {
                i64 outer = is_flat ? 0 : first + (u32)(i + k * team);
                i64 inner = is_flat ? first + (u32)(i + k * team) : split(&outer, row->inner);
                u64 at = row->at + outer * row->outer_step + inner * row->inner_step;
                bits[k] = i + k * team < count ? load_bits(at, 0, SIZE_OF(known)) : 0;
            }
            UNROLL
            for (int k = 0; k < BATCH; k++)
                add_element(sum, tally, decode(bits[k], known), row->squares);
        }
    }
}

INLINE void store_words(u64 to, Limbs *sum) {
    carry_limbs(sum);
    NO_UNROLL
    for (int i = 0; i < LIMBS; i++)
        AT(i64, to)[i] = sum->limb[i];
    AT(u64, to)[LIMBS] = sum->infinities;
}

#if SHAPE_GPU
/* A team adds up its threads' words in four pieces of 16 bits, of which the last has the sign. */
#define PIECES 4

INLINE LOCAL u32 *clear_pieces(int team, Thread self) {
    LOCAL u32 *pieces = (LOCAL u32 *)(self.shared + TALLY_WORDS * GROUP) +
                        self.local_id / team * PIECES * STORED_WORDS;
    group_barrier();
    for (int i = self.local_id & (team - 1); i < PIECES * STORED_WORDS; i += team)
        pieces[i] = 0;
    group_barrier();
    return pieces;
}

INLINE void add_pieces(LOCAL u32 *pieces, int number, i64 word, Thread self) {
#ifdef sum_in_warp
    if (!any_in_warp(word != 0))
        return;
#endif
    UNROLL
    for (int i = 0; i < PIECES; i++) {
        u32 piece = i + 1 < PIECES ? (u32)(word >> 16 * i) & 0xffff : (u32)(word >> 16 * i);
#ifdef sum_in_warp
        piece = sum_in_warp(piece);
        piece = self.local_id % WARP ? 0 : piece;
#else
        (void)self;
#endif
        if (piece)
            local_add_u32(pieces + PIECES * number + i, piece);
    }
}

/* Of two pieces. The second is widened as unsigned, since rusticl loses a widened sign. */
INLINE i64 joined(const LOCAL u32 *piece) {
    return (i64)piece[0] + ((i64)(piece[1] ^ 0x80000000u) - 0x80000000L) * 65536;
}

/* A word's upper half goes to the next, unless it is the last limb's or counts infinities. */
INLINE void store_pieces(u64 to, const LOCAL u32 *pieces, bool exists, int team, Thread self) {
    group_barrier();
    for (int i = self.local_id & (team - 1); exists && i < STORED_WORDS; i += team) {
        const LOCAL u32 *own = pieces + PIECES * i;
        i64 word = joined(own) + (i > 0 && i < LIMBS ? joined(own - 2) : 0);
        AT(u64, to)[i] = (u64)word + (i + 1 < LIMBS ? 0 : (u64)joined(own + 2) << 32);
    }
}

INLINE void store_team_limbs(u64 to, const Limbs *sum, bool exists, int team, Thread self) {
    LOCAL u32 *pieces = clear_pieces(team, self);
    NO_UNROLL
    for (int i = 0; i < STORED_WORDS; i++)
        add_pieces(pieces, i, i < LIMBS ? sum->limb[i] : (i64)sum->infinities, self);
    store_pieces(to, pieces, exists, team, self);
}

/* A team of at least a warp sums a strip for each thread, and writes the words. */
INLINE void sum_in_team(u64 to, const Addends *row, i64 first, bool exists, int team, Thread self) {
    Limbs sum;
    Tally tally;
    if (!TALLY_WORDS)
        clear_limbs(&sum);
    start_tally(&tally, self);
    add_strip(&sum, &tally, row, first, self.local_id & (team - 1), team);
    if (!TALLY_WORDS) {
        store_team_limbs(to, &sum, exists, team, self);
        return;
    }
    LOCAL u32 *pieces = clear_pieces(team, self);
    NO_UNROLL
    for (int i = 0; i < TALLY_WORDS; i++)
        add_pieces(pieces, i, tally.word[i * GROUP], self);
    add_pieces(pieces, LIMBS, (i64)infinities_of(&tally), self);
    store_pieces(to, pieces, exists, team, self);
}
#endif

/* One thread sums so many addends from `first` on. */
INLINE void sum_alone(Limbs *sum, const Addends *row, i64 first, i64 count, Thread self) {
    clear_limbs(sum);
    for (i64 end = least(first + count, row->length); first < end; first += EXACT_STRIP) {
        Tally tally;
        start_tally(&tally, self);
        add_strip(sum, &tally, row, first, 0, 1);
        empty_tally(sum, &tally);
    }
}

/* Neighbouring items take neighbouring rows, which may lie side by side in memory. */
INLINE Tile find_exact_tile(const RowReduction *a, i64 item, i64 tiles) {
    i64 rows = a->tiles.by > 1 && item < tiles ? tiles / a->tiles.by : 0;
    return find_tile(a, rows ? item % rows * a->tiles.by + item / rows : item, tiles, REDUCE_PLAIN);
}

INLINE Addends addends_of(const ExactRowArgs *a, const Tile *tile) {
    Addends row = {tile->a,
                   a->rows.a.outer,
                   a->rows.a.inner,
                   tile->length,
                   a->rows.inner,
                   a->rows.a.dtype,
                   a->rows.kind == REDUCE_SQUARES,
                   a->packs != 0};
    return row;
}

/* Of the sums from `first` on, which are a team apart. */
INLINE void add_words(Limbs *sum, const Tile *tile, i64 first, i64 count, int team) {
    clear_limbs(sum);
    for (i64 i = first, end = least(first + count, tile->length); i < end; i += team) {
        const GLOBAL i64 *words = AT(i64, tile->a) + i * STORED_WORDS;
#if DTYPE == DTYPE_f64 /* whose limbs would spill */
        NO_UNROLL
#else
        UNROLL
#endif
        for (int k = 0; k < LIMBS; k++)
            sum->limb[k] += words[k];
        sum->infinities |= infinities_in((u64)words[LIMBS]);
    }
}

/* Teams of one. */
KERNEL(exact_rows_alone, ExactRowArgs) {
    const RowReduction *r = &a->rows;
    i64 tiles = failed(r->fault) ? 0 : count_tiles(r);
    FOR_EACH (item, tiles) {
        Tile tile = find_exact_tile(r, item, tiles);
        Addends row = addends_of(a, &tile);
        Limbs sum;
        if (r->a.dtype == DTYPE_i64)
            add_words(&sum, &tile, tile.number * a->tile, a->tile, 1);
        else
            sum_alone(&sum, &row, tile.number * a->tile, a->tile, self);
        if (r->out.dtype == DTYPE_i64) {
            store_words(tile.out, &sum);
            continue;
        }
        State x[MAX_LANES];
        x[0] = round_limbs(&sum);
        store_exact(x, 0, &r->store, 1, tile.out, lanes_for(SINGLE, 1), r->out.dtype);
    }
}

#if SHAPE_GPU
/* There is a team for each tile that the rows may have. */
INLINE Tile tile_of_team(const RowReduction *r, Thread self) {
    return find_exact_tile(r, self.id >> r->team_bits, failed(r->fault) ? 0 : count_tiles(r));
}

KERNEL(exact_rows_in_teams, ExactRowArgs) {
    Tile tile = tile_of_team(&a->rows, self);
    Addends row = addends_of(a, &tile);
    sum_in_team(tile.out, &row, tile.number * a->tile, tile.exists, 1 << a->rows.team_bits, self);
}

KERNEL(merge_words_in_teams, ExactRowArgs) {
    Tile tile = tile_of_team(&a->rows, self);
    int team = 1 << a->rows.team_bits, member = self.local_id & (team - 1);
    Limbs sum;
    add_words(&sum, &tile, tile.number * a->tile + member, a->tile - member, team);
    store_team_limbs(tile.out, &sum, tile.exists, team, self);
}
#endif
