/* Exact sums with no sort, for an f32 accumulator. Each element of the output has a word in each of
 * PLANES planes, to which integers are added in any order. A plane stands for `bits` binary places,
 * which leaves room for the carries of all the entries.
 *
 * A sample of the addends sets the planes so that most of them lie wholly in the middle one of the
 * first three, the window. The first round clears and fills those alone. Only if an addend lies
 * elsewhere does the second round do anything: it clears the other planes, and adds the rest. So a
 * poor sample costs time, and never a bit. The planes wrap around: the lowest come last. */

#define WINDOW 3
#define SAMPLES 64
#define HEADROOM 2           /* binades of the middle plane above the largest sample */
#define PLANES_BELOW 10      /* more than can lie below the window */
#define HIGHEST_POSITION 276 /* of a finite number's bits */

typedef struct {
    i32 origin;    /* the position of the first plane's unit, which may be below 0 */
    u32 is_enough; /* whether the window holds every addend so far */
} Window;

INLINE GLOBAL Window *window_of(const PlaneArgs *a) {
    return AT(Window, a->window.at);
}

INLINE bool has_work(const PlaneArgs *a) {
    return !failed(a->scatter.fault) && (a->round == 0 || !window_of(a)->is_enough);
}

/* The first plane's words for one column of a table, whose rows are `pitch` apart. */
INLINE GLOBAL u64 *words_for(const PlaneArgs *a, i64 table, i64 mid, i64 column) {
    const ScatterArgs *s = &a->scatter;
    return AT(u64, s->tables.at) + table * a->table_words + mid * s->inner.by + column;
}

/* With no check of its key, unless it needs one to find its row. */
INLINE Acc addend_at(const ScatterArgs *s, i64 outer, i64 entry, i64 mid, i64 column) {
    const Reduction *r = &s->r;
    if (r->take.buffer && outside(integer_at(s->keys, entry), s->rows))
        return 0;
    Acc value =
        load_value(address_of(r->values, outer, entry_or_self(r->take, entry), mid, column), DTYPE);
    return r->weights.buffer
               ? value * load_value(address_of(r->weights, 0, entry, mid, 0), r->weights.dtype)
               : value;
}

/* How far a sample's exponent lies below that of infinity. Zeros and infinities say nothing. */
INLINE u32 sampled_depth(const ScatterArgs *s, i64 sample) {
    Parts parts = parts_of(addend_at(s, sample % s->r.extents.outer, sample * s->n / SAMPLES,
                                     sample % s->mid.by, sample % s->inner.by));
    bool counts = parts.magnitude && !parts.infinities;
    return counts ? (u32)(TOP_EXPONENT - 1 - parts.position) : TOP_EXPONENT;
}

INLINE void set_window(const PlaneArgs *a, u32 depth) {
    int position = depth == TOP_EXPONENT ? TOP_EXPONENT / 2 : TOP_EXPONENT - 1 - (int)depth;
    window_of(a)->origin = position + FRACTION_BITS + 1 + HEADROOM - 2 * a->bits;
    window_of(a)->is_enough = true;
}

/* One item, one word. The first work-group also takes the sample. */
KERNEL(clear_planes, PlaneArgs) {
    bool is_wanted = has_work(a), samples = is_wanted && a->round == 0 && self.group == 0;
#if SHAPE_GPU
    LOCAL u32 *depth = (LOCAL u32 *)self.shared;
    if (self.local_id == 0)
        *depth = TOP_EXPONENT;
    group_barrier();
    if (samples && self.local_id < SAMPLES)
        local_min_u32(depth, sampled_depth(&a->scatter, self.local_id));
    group_barrier();
    if (samples && self.local_id == 0)
        set_window(a, *depth);
#else
    i64 depth = TOP_EXPONENT;
    for (int sample = 0; samples && sample < SAMPLES; sample++)
        depth = least(depth, sampled_depth(&a->scatter, sample));
    if (samples)
        set_window(a, (u32)depth);
#endif
    GLOBAL u64 *words = words_for(a, 0, 0, 0) + (a->round ? WINDOW * a->plane_words : 0);
    FOR_EACH (item, is_wanted ? (a->round ? PLANES + 1 - WINDOW : WINDOW) * a->plane_words : 0)
        words[item] = 0;
}

#if SHAPE_GPU
#define add_to_word atomic_add_u64
#else
#define add_to_word(word, x) (*(word) += (x))
#endif

/* Adds x to an element's words, if this is its round. False if it has to wait for the second. */
INLINE bool deposit(const PlaneArgs *a, int origin, GLOBAL u64 *words, Acc x) {
    Parts parts = parts_of(x);
    int above = parts.position - origin + PLANES_BELOW * a->bits;
    int plane = above * a->inverse >> 16, up = above - plane * a->bits;
    u64 low = parts.magnitude << up & (((u64)1 << a->bits) - 1);
    u64 high = parts.magnitude >> (a->bits - up);
    plane -= PLANES_BELOW;
    bool is_within =
        !parts.infinities && (!parts.magnitude || (plane >= 0 && plane + (high != 0) < WINDOW));
    if (is_within != (a->round == 0))
        return is_within;
    if (parts.infinities) {
        add_to_word(words + PLANES * a->plane_words, parts.infinities);
        return true;
    }
    if (low)
        add_to_word(words + (plane < 0 ? plane + PLANES : plane) * a->plane_words,
                    parts.is_negative ? -low : low);
    if (high)
        add_to_word(words + (plane < -1 ? plane + 1 + PLANES : plane + 1) * a->plane_words,
                    parts.is_negative ? -high : high);
    return true;
}

INLINE void ask_for_second_round(const PlaneArgs *a) {
    if (peek_u32(&window_of(a)->is_enough))
        atomic_min_u32(&window_of(a)->is_enough, 0);
}

#if SHAPE_GPU
/* One item, one column of BATCH entries that lie far apart. */
KERNEL(fill_planes, PlaneArgs) {
    const ScatterArgs *s = &a->scatter;
    int origin = window_of(a)->origin;
    bool are_added = true;
    FOR_EACH (item,
              has_work(a) ? s->r.extents.outer * s->batches.by * s->mid.by * s->inner.by : 0) {
        i64 outer = item;
        i64 column = split_rare(&outer, s->inner), mid = split_rare(&outer, s->mid);
        i64 first = split(&outer, s->batches), key[BATCH];
        State x[BATCH];
        load_addends(s, first, s->batches.by, s->n, outer, mid, column, key, x);
        GLOBAL u64 *words = words_for(a, outer, mid, column);
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            if (key[k] >= 0)
                are_added &= deposit(a, origin, words + key[k] * a->pitch, x[k]);
        }
    }
    if (!are_added)
        ask_for_second_round(a);
}
#else
/* A skipped entry goes to the spare row. The loop also starts loading later keys and values. */
INLINE void add_block(const ScatterArgs *s, const KeyBlock *block, GLOBAL u64 *plane, i64 pitch,
                      const u64 *whole, i64 first, u64 values) {
    Keys keys = {s->keys, s->rows, s->bounds};
    int i = 0;
    for (; i + OCTET <= block->count; i += OCTET) {
        fetch_keys(keys, first + i);
        fetch_line(values + (first + i + 2 * BLOCK_KEYS) * s->r.values.row);
        UNROLL
        for (int k = 0; k < OCTET; k++)
            plane[block->key[i + k] * pitch] += whole[i + k];
    }
    for (; i < block->count; i++)
        plane[block->key[i] * pitch] += whole[i];
}

/* The addends as units of the middle plane, in a loop that vectorises. One that does not lie wholly
 * there gives 0, and is marked. Returns whether any is. */
INLINE bool to_middle_plane(const PlaneArgs *a, const Acc *x, int count, u64 *whole,
                            u32 *is_elsewhere) {
    /* The stored exponents that fit, of normal numbers. */
    int lowest = window_of(a)->origin + a->bits + 1, highest = lowest + a->bits - FRACTION_BITS - 1;
    int below = lowest > 1 ? lowest - 1 : 0, above = (int)least(highest + 1, TOP_EXPONENT);
    u32 has_others = 0;
    FOR_SPAN (i, count) {
        u32 bits = bits_of_float(x[i]);
        i32 exponent = (i32)(bits >> FRACTION_BITS & TOP_EXPONENT), sign = (i32)bits >> 31;
        i32 fits = -((exponent > below) & (exponent < above));
        i32 units = ((((i32)(bits & 0x7fffff) | 0x800000) ^ sign) - sign) & fits;
        whole[i] = (u64)((i64)units * (i32)(1u << ((exponent - lowest) & fits)));
        has_others |= is_elsewhere[i] = (u32)~fits & bits << 1;
    }
    return has_others != 0;
}

INLINE void load_column(const ScatterArgs *s, i64 outer, i64 first, int count, i64 mid, i64 column,
                        Acc *x) {
    const Reduction *r = &s->r;
    if (r->take.buffer || r->weights.buffer) {
        for (int i = 0; i < count; i++)
            x[i] = addend_at(s, outer, first + i, mid, column);
    } else {
        load_span(x, address_of(r->values, outer, first, mid, column), r->values.row, count, DTYPE);
    }
}

/* One column of a block of entries. False if an addend has to wait for the second round. */
INLINE bool deposit_block(const PlaneArgs *a, const KeyBlock *block, i64 table, i64 first, i64 mid,
                          i64 column) {
    const ScatterArgs *s = &a->scatter;
    Acc x[BLOCK_KEYS];
    u64 whole[BLOCK_KEYS];
    u32 is_elsewhere[BLOCK_KEYS];
    load_column(s, table / s->copies, first, block->count, mid, column, x);
    bool has_others = to_middle_plane(a, x, block->count, whole, is_elsewhere), are_added = true;
    GLOBAL u64 *words = words_for(a, table, mid, column);
    u64 values = address_of(s->r.values, table / s->copies, 0, mid, column);
    if (a->round == 0 && a->pitch == 1)
        add_block(s, block, words + a->plane_words, 1, whole, first, values);
    else if (a->round == 0)
        add_block(s, block, words + a->plane_words, a->pitch, whole, first, values);
    int origin = window_of(a)->origin;
    for (int i = 0; has_others && i < block->count; i++) {
        if (is_elsewhere[i] && block->key[i] < s->rows)
            are_added &= deposit(a, origin, words + block->key[i] * a->pitch, x[i]);
    }
    return are_added;
}

/* One item, one of the `copies` tables of an outer row, and a chunk of entries. */
KERNEL(fill_planes, PlaneArgs) {
    const ScatterArgs *s = &a->scatter;
    Keys keys = {s->keys, s->rows, s->bounds};
    bool are_added = true;
    FOR_EACH (table, has_work(a) ? s->r.extents.outer * s->copies : 0) {
        i64 first = table % s->copies * s->chunk, end = least(first + s->chunk, s->n);
        for (; first < end; first += BLOCK_KEYS) {
            KeyBlock block;
            read_keys(&block, s->fault, keys, first, end);
            for (i64 mid = 0; mid < s->mid.by; mid++) {
                for (i64 column = 0; column < s->inner.by; column++)
                    are_added &= deposit_block(a, &block, table, first, mid, column);
            }
        }
    }
    if (!are_added)
        ask_for_second_round(a);
}
#endif

/* An element's word of one plane, summed over the copies. */
INLINE i64 plane_total(const PlaneArgs *a, const GLOBAL u64 *words, int plane) {
    u64 total = 0;
    for (int copy = 0; copy < (SHAPE_GPU ? 1 : a->scatter.copies); copy++)
        total += words[plane * a->plane_words + copy * a->table_words];
    return (i64)total;
}

INLINE Acc round_planes(const PlaneArgs *a, const GLOBAL u64 *words, int origin, bool is_enough) {
    Limbs sum;
    clear_limbs(&sum);
    for (int plane = 0; plane < (is_enough ? WINDOW : PLANES); plane++) {
        i64 total = plane_total(a, words, plane);
        int position = origin + plane * a->bits;
        position -= position > HIGHEST_POSITION ? PLANES * a->bits : 0;
        if (total) /* which has no bits below position 0 */
            add_shifted(&sum, position < 0 ? total >> -position : total,
                        position < 0 ? 0 : position);
    }
    sum.infinities = is_enough ? 0 : (u64)plane_total(a, words, PLANES);
    return round_limbs(&sum);
}

/* Most sums are one integer of the middle plane's units, with a last bit that stands for any below
 * it. If that is long enough, the conversion to a float is their one rounding. */
INLINE Acc sum_of_planes(const PlaneArgs *a, const GLOBAL u64 *words, int origin, bool is_enough) {
    i64 low = plane_total(a, words, 0), high = plane_total(a, words, 2);
    i64 whole = plane_total(a, words, 1) + (low >> a->bits), long_enough = (i64)1 << 26;
    bool has_more = (u64)low << (64 - a->bits) != 0;
    int unit = origin + a->bits - (FRACTION_BITS - 1); /* as a stored exponent */
    if (is_enough && high == 0 && unit > 0 && unit < TOP_EXPONENT &&
        (!has_more || whole > long_enough || whole < -long_enough))
        return (float)(whole | has_more) * float_of_bits((u32)unit << FRACTION_BITS);
    return round_planes(a, words, origin, is_enough);
}

/* One item, one element of the output. */
KERNEL(store_planes, PlaneArgs) {
    const ScatterArgs *s = &a->scatter;
    i64 elements = s->r.extents.outer * s->rows * s->mid.by * s->inner.by;
    int origin = window_of(a)->origin;
    bool is_enough = window_of(a)->is_enough;
    FOR_EACH (item, failed(s->fault) ? 0 : elements) {
        i64 outer = item;
        i64 column = split_rare(&outer, s->inner), mid = split_rare(&outer, s->mid);
        i64 row = split(&outer, a->rows);
        const GLOBAL u64 *words = words_for(a, outer * s->copies, mid, column) + row * a->pitch;
        State x = sum_of_planes(a, words, origin, is_enough);
        store_exact(&x, &s->r.store, 1, address_of(s->r.out, outer, row, mid, column),
                    lanes_for(SINGLE, 1), s->r.out.dtype);
    }
}
