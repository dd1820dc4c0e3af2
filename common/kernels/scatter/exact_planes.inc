/* Exact sums with no sort, for an f32 accumulator. Each element of the output has a word in each of
 * several planes, to which integers are added in any order. A plane takes the addends of `binades`
 * exponents, each whole, which leaves room in a word for the carries of all the entries.
 *
 * A sample of the addends sets the planes so that most of them lie in plane 1. Plane 0 is above it,
 * and the later ones go down, and then wrap around to the highest. The first round clears and fills
 * only the planes that the sample suggests, the window. If an addend lies elsewhere, the second
 * clears the others and adds the rest. So a poor sample costs time, and never a bit. */

#define SAMPLES 64
#define HEADROOM 2 /* binades of plane 1 above the largest sample, */
#define LEGROOM 20 /* and of the window below the smallest */
#define LEAST_WINDOW 3

typedef struct {
    i32 top; /* the position of plane 0's unit */
    i32 planes;
    u32 is_enough; /* whether it holds every addend so far */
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

/* The positions of the smallest and the largest sample. The second is counted from the top, so that
 * both are minima. */
typedef struct {
    u32 height, depth;
} Sampled;

/* Zeros and infinities say nothing. */
INLINE Sampled take_sample(const ScatterArgs *s, i64 sample) {
    Parts parts = parts_of(addend_at(s, sample % s->r.extents.outer, sample * s->n / SAMPLES,
                                     sample % s->mid.by, sample % s->inner.by));
    bool counts = parts.magnitude && !parts.infinities;
    Sampled found = {counts ? (u32)parts.position : TOP_EXPONENT,
                     counts ? (u32)(TOP_EXPONENT - 1 - parts.position) : TOP_EXPONENT};
    return found;
}

INLINE Window window_for(const PlaneArgs *a, Sampled all) {
    bool is_known = all.depth != TOP_EXPONENT;
    int top = (is_known ? TOP_EXPONENT - 1 - (int)all.depth : TOP_EXPONENT / 2) + 1 + HEADROOM;
    int planes = is_known ? 2 + (top - (int)all.height + LEGROOM) / a->binades : 0;
    planes = planes < LEAST_WINDOW ? LEAST_WINDOW : planes;
    Window window = {top, planes < a->planes ? planes : a->planes, true};
    return window;
}

/* One item, one word. Every work-group takes the same sample, to learn the window. */
KERNEL(clear_planes, PlaneArgs) {
    bool is_wanted = has_work(a), samples = is_wanted && a->round == 0;
    Sampled all = {TOP_EXPONENT, TOP_EXPONENT};
#if SHAPE_GPU
    LOCAL u32 *shared = (LOCAL u32 *)self.shared;
    if (self.local_id < 2)
        shared[self.local_id] = TOP_EXPONENT;
    group_barrier();
    if (samples && self.local_id < SAMPLES) {
        Sampled own = take_sample(&a->scatter, self.local_id);
        local_min_u32(shared, own.height);
        local_min_u32(shared + 1, own.depth);
    }
    group_barrier();
    all.height = shared[0], all.depth = shared[1];
#else
    for (int sample = 0; samples && sample < SAMPLES; sample++) {
        Sampled own = take_sample(&a->scatter, sample);
        all.height = (u32)least(all.height, own.height),
        all.depth = (u32)least(all.depth, own.depth);
    }
#endif
    Window window = a->round ? *window_of(a) : window_for(a, all);
    if (samples && self.id == 0)
        *window_of(a) = window;
    i64 first = a->round ? window.planes : 0, end = a->round ? a->planes + 1 : window.planes;
    GLOBAL u64 *words = words_for(a, 0, 0, 0) + first * a->plane_words;
    FOR_EACH (item, is_wanted ? (end - first) * a->plane_words : 0)
        words[item] = 0;
}

#if SHAPE_GPU
#define add_to_word atomic_add_u64
#else
#define add_to_word(word, x) (*(word) += (x))
#endif

/* Adds x to an element's words, if this is its round. False if it has to wait for the second. */
INLINE bool deposit(const PlaneArgs *a, Window window, GLOBAL u64 *words, Acc x) {
    Parts parts = parts_of(x);
    /* Counted a whole turn of the planes further down, so that it is never below 0. */
    int depth = window.top + (a->planes + 1) * a->binades - 1 - parts.position;
    int plane = depth * a->inverse >> 16, up = (plane + 1) * a->binades - 1 - depth;
    plane = parts.infinities ? a->planes : plane < a->planes ? plane : plane - a->planes;
    u64 units = parts.is_negative ? -(parts.magnitude << up) : parts.magnitude << up;
    bool is_within = plane < window.planes;
    if (parts.magnitude && is_within == (a->round == 0))
        add_to_word(words + plane * a->plane_words, parts.infinities ? parts.infinities : units);
    return is_within || !parts.magnitude || a->round;
}

INLINE void ask_for_second_round(const PlaneArgs *a) {
    if (peek_u32(&window_of(a)->is_enough))
        atomic_min_u32(&window_of(a)->is_enough, 0);
}

#if SHAPE_GPU
/* One item, one column of BATCH entries that lie far apart. */
KERNEL(fill_planes, PlaneArgs) {
    const ScatterArgs *s = &a->scatter;
    Window window = {window_of(a)->top, window_of(a)->planes, 0};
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
                are_added &= deposit(a, window, words + key[k] * a->pitch, x[k]);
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

/* The addends as units of plane 1, in a loop that vectorises. One that lies elsewhere
 * gives 0, and is marked. Returns whether any is. */
INLINE bool to_usual_plane(const PlaneArgs *a, const Acc *x, int count, u64 *whole,
                           u32 *is_elsewhere) {
    /* The stored exponents that fit, of normal numbers. */
    int lowest = window_of(a)->top - a->binades + 1, highest = window_of(a)->top;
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
    bool has_others = to_usual_plane(a, x, block->count, whole, is_elsewhere), are_added = true;
    GLOBAL u64 *words = words_for(a, table, mid, column);
    u64 values = address_of(s->r.values, table / s->copies, 0, mid, column);
    if (a->round == 0 && a->pitch == 1)
        add_block(s, block, words + a->plane_words, 1, whole, first, values);
    else if (a->round == 0)
        add_block(s, block, words + a->plane_words, a->pitch, whole, first, values);
    Window window = {window_of(a)->top, window_of(a)->planes, 0};
    for (int i = 0; has_others && i < block->count; i++) {
        if (is_elsewhere[i] && block->key[i] < s->rows)
            are_added &= deposit(a, window, words + block->key[i] * a->pitch, x[i]);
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

/* An element's sum from planes that the second round may have filled, or any that is hard to round.
 */
INLINE Acc round_planes(const PlaneArgs *a, const GLOBAL u64 *words, Window window) {
    Limbs sum;
    clear_limbs(&sum);
    for (int plane = 0; plane < (window.is_enough ? window.planes : a->planes); plane++) {
        i64 total = plane_total(a, words, plane);
        int position = window.top - plane * a->binades;
        position += position + a->binades <= 0 ? a->planes * a->binades : 0;
        if (total) /* which has no bits below position 0 */
            add_shifted(&sum, position < 0 ? total >> -position : total,
                        position < 0 ? 0 : position);
    }
    sum.infinities = window.is_enough ? 0 : (u64)plane_total(a, words, a->planes);
    return round_limbs(&sum);
}

/* Most sums are one integer of plane 1's units, with a last bit that stands for any below it. If
 * that is long enough, the conversion to a float is their one rounding. */
INLINE Acc sum_of_planes(const PlaneArgs *a, const GLOBAL u64 *words, Window window) {
    int unit = window.top - a->binades - (FRACTION_BITS - 1); /* as a stored exponent */
    bool wraps = window.top - (window.planes - 2) * a->binades <= 0, has_more = false;
    bool is_usual = window.is_enough && !wraps && unit > 0 && plane_total(a, words, 0) == 0;
    i64 whole = 0, long_enough = (i64)1 << 26;
    for (int plane = window.planes - 1; is_usual && plane > 0; plane--) {
        has_more |= (u64)whole << (64 - a->binades) != 0;
        whole = (whole >> a->binades) + plane_total(a, words, plane);
    }
    if (!is_usual || (has_more && whole <= long_enough && whole >= -long_enough))
        return round_planes(a, words, window);
    return (float)(whole | has_more) * float_of_bits((u32)unit << FRACTION_BITS);
}

/* One item, one element of the output. */
KERNEL(store_planes, PlaneArgs) {
    const ScatterArgs *s = &a->scatter;
    i64 elements = s->r.extents.outer * s->rows * s->mid.by * s->inner.by;
    Window window = *window_of(a);
    FOR_EACH (item, failed(s->fault) ? 0 : elements) {
        i64 outer = item;
        i64 column = split_rare(&outer, s->inner), mid = split_rare(&outer, s->mid);
        i64 row = split(&outer, a->rows);
        const GLOBAL u64 *words = words_for(a, outer * s->copies, mid, column) + row * a->pitch;
        State x = sum_of_planes(a, words, window);
        store_exact(&x, &s->r.store, 1, address_of(s->r.out, outer, row, mid, column),
                    lanes_for(SINGLE, 1), s->r.out.dtype);
    }
}
