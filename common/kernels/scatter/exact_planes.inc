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

/* What an addend adds in this round, if anything, and how many words from its element's first. */
typedef struct {
    u64 units;
    i64 word;
    bool waits; /* for the second round */
} Deposit;

INLINE Deposit deposit_of(const PlaneArgs *a, Window window, Acc x) {
    Parts parts = parts_of(x);
    /* Counted a whole turn of the planes further down, so that it is never below 0. */
    int depth = window.top + (a->planes + 1) * a->binades - 1 - parts.position;
    int plane = depth * a->inverse >> 16, up = (plane + 1) * a->binades - 1 - depth;
    plane = parts.infinities ? a->planes : plane < a->planes ? plane : plane - a->planes;
    u64 units = parts.is_negative ? -(parts.magnitude << up) : parts.magnitude << up;
    bool is_within = plane < window.planes;
    units = parts.infinities ? parts.infinities : units;
    Deposit deposit = {is_within == (a->round == 0) ? units : 0, plane * a->plane_words,
                       !is_within && parts.magnitude && !a->round};
    return deposit;
}

INLINE void ask_for_second_round(const PlaneArgs *a) {
    if (peek_u32(&window_of(a)->is_enough))
        atomic_min_u32(&window_of(a)->is_enough, 0);
}

/* An element's word of one plane, summed over the copies. */
INLINE i64 plane_total(const PlaneArgs *a, const GLOBAL u64 *words, int plane) {
    u64 total = 0;
    for (int copy = 0; copy < (SHAPE_GPU ? 1 : a->scatter.copies); copy++)
        total += words[plane * a->plane_words + copy * a->table_words];
    return (i64)total;
}

INLINE int count_filled(const PlaneArgs *a, Window window) {
    return window.is_enough ? window.planes : a->planes;
}

/* An element's total in one plane, with the position of its unit. It has no bits below 0. */
INLINE i64 placed_total(const PlaneArgs *a, const GLOBAL u64 *words, Window window, int plane,
                        int *position) {
    int place = window.top - plane * a->binades;
    place += place + a->binades <= 0 ? a->planes * a->binades : 0;
    *position = place < 0 ? 0 : place;
    return plane_total(a, words, plane) >> (*position - place);
}

INLINE u64 infinite_plane(const PlaneArgs *a, const GLOBAL u64 *words, Window window) {
    return window.is_enough ? 0 : (u64)plane_total(a, words, a->planes);
}

/* An element's sum from planes that the second round may have filled, or any that is hard to round.
 */
INLINE Acc round_planes(const PlaneArgs *a, const GLOBAL u64 *words, Window window) {
    Limbs sum;
    clear_limbs(&sum);
    for (int plane = 0, position; plane < count_filled(a, window); plane++) {
        i64 total = placed_total(a, words, window, plane, &position);
        if (total)
            add_shifted(&sum, total, position);
    }
    sum.infinities = infinite_plane(a, words, window);
    return round_limbs(&sum);
}

/* In place of the rounding, for an accumulator. One item, one element. */
OUTLINED void add_planes_to_limbs(const PlaneArgs *a, Thread self) {
    const ScatterArgs *s = &a->scatter;
    Window window = *window_of(a);
    FOR_EACH (item, failed(s->fault) ? 0 : s->r.extents.outer * s->rows * s->mid.by * s->inner.by) {
        i64 outer = item;
        i64 column = split_rare(&outer, s->inner), mid = split_rare(&outer, s->mid);
        i64 row = split(&outer, a->rows);
        const GLOBAL u64 *words = words_for(a, outer * s->copies, mid, column) + row * a->pitch;
        GLOBAL u64 *limbs = AT(u64, address_of(s->r.out, outer, row, mid, column));
        for (int plane = 0, position; plane < count_filled(a, window); plane++) {
            i64 total = placed_total(a, words, window, plane, &position);
            if (total)
                add_shifted_to_stored(limbs, total, position);
        }
        u64 infinities = infinite_plane(a, words, window);
        if (infinities)
            limbs[LIMBS] = infinities_in(limbs[LIMBS] | infinities);
    }
}

/* Most sums are one integer of plane 1's units, with a last bit that stands for any below it. If
 * that is long enough, the conversion to a float is their one rounding. */

/* Of plane 1's unit, as it is stored. */
INLINE int unit_exponent(const PlaneArgs *a, Window window) {
    return window.top - a->binades - (FRACTION_BITS - 1);
}

INLINE bool is_usual_window(const PlaneArgs *a, Window window) {
    bool wraps = window.top - (window.planes - 2) * a->binades <= 0;
    return window.is_enough && !wraps && unit_exponent(a, window) > 0;
}

/* Goes up to the next plane, and adds its total. */
INLINE void carry_plane(const PlaneArgs *a, i64 *whole, u64 *below, i64 total) {
    *below |= (u64)*whole << (64 - a->binades);
    *whole = (*whole >> a->binades) + total;
}

INLINE bool is_long_enough(i64 whole, u64 below) {
    return (below == 0) | ((u64)whole + (1 << 26) > 1 << 27);
}

INLINE Acc round_whole(const PlaneArgs *a, Window window, i64 whole, u64 below) {
    return (float)(whole | (below != 0)) *
           float_of_bits((u32)unit_exponent(a, window) << FRACTION_BITS);
}
