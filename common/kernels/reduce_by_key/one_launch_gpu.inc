/* A short index checked and summed in one launch, with no sort. It only accumulates.
 *
 * Every work-group checks the whole index, so each knows of a fault before any writes. It then
 * owns SMALL_OWNED entries, marks the entries that share their keys, and sums for those that come
 * first among theirs. */

#define MARK_WORDS (SMALL_ENTRIES / 32)
#define SMALL_LEVELS 9 /* log2(SMALL_ENTRIES / BATCH) */

typedef struct {
    i64 key[SMALL_OWNED];
    u32 marks[SMALL_OWNED][MARK_WORDS];
    u32 used[SMALL_OWNED][MARK_WORDS / 32]; /* which words of marks are not 0 */
    u32 first_bad;
    u32 stopped;
} SmallShared;
ASSERT_FITS(SmallShared, SMALL_LOCAL_BYTES);

INLINE i64 small_key(const ScatterArgs *a, i64 entry) {
    return wrapped(integer_at(a->keys, entry), a->rows, a->bounds);
}

INLINE void mark_entries(const ScatterArgs *a, Thread self, LOCAL SmallShared *s) {
    i64 key[SMALL_ENTRIES / GROUP];
    UNROLL
    for (int k = 0; k < SMALL_ENTRIES / GROUP; k++)
        key[k] = k * GROUP < a->n ? small_key(a, least(k * GROUP + self.local_id, a->n - 1)) : 0;
    for (int i = self.local_id; i < SMALL_OWNED * MARK_WORDS; i += GROUP)
        s->marks[i / MARK_WORDS][i % MARK_WORDS] = 0;
    if (self.local_id < SMALL_OWNED) {
        i64 entry = self.group * SMALL_OWNED + self.local_id;
        s->key[self.local_id] = entry < a->n ? small_key(a, entry) : -1;
        s->used[self.local_id][0] = s->used[self.local_id][1] = 0;
    }
    if (self.local_id == 0) {
        s->first_bad = NONE_BAD;
        s->stopped = peek_u32(&AT(Fault, a->fault.at)->kind);
    }
    group_barrier();
    UNROLL
    for (int k = 0; k < SMALL_ENTRIES / GROUP; k++) {
        int entry = k * GROUP + self.local_id;
        if (entry >= a->n)
            continue;
        if (outside(key[k], a->rows)) {
            if (a->bounds != BOUNDS_SKIP)
                local_min_u32(&s->first_bad, (u32)entry);
            continue;
        }
        for (int owned = 0; owned < SMALL_OWNED; owned++) {
            if (key[k] == s->key[owned]) {
                local_or_u32(&s->marks[owned][entry / 32], 1u << entry % 32);
                local_or_u32(&s->used[owned][entry / 1024], 1u << entry / 32 % 32);
            }
        }
    }
    group_barrier();
}

/* The marked entries of one key that are still to come. */
typedef struct {
    u64 words;
    u32 bits;
    int word;
} Marks;

INLINE bool any_left(const Marks *left) {
    return left->bits || left->words;
}

INLINE int next_entry(Marks *left, const LOCAL u32 *marks) {
    if (!left->bits) {
        left->word = lowest_bit(left->words);
        left->words &= left->words - 1;
        left->bits = marks[left->word];
    }
    int bit = lowest_bit(left->bits);
    left->bits &= left->bits - 1;
    return left->word * 32 + bit;
}

INLINE Acc sum_marked(const ScatterArgs *a, Marks left, const LOCAL u32 *marks, u64 values,
                      u64 weights) {
    Lanes one = lanes_for(SINGLE, 1);
    Acc x[MAX_LANES] = {0}, waiting[SMALL_LEVELS][MAX_LANES] = {{0}};
    int number = 0, entry = 0;
    while (any_left(&left)) {
        u64 at[BATCH], weight_at[BATCH];
        Acc weight[BATCH];
        int count = 0;
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            if (any_left(&left))
                entry = next_entry(&left, marks), count++;
            at[k] = values + entry * a->values.row;
            weight_at[k] = weights + entry * a->weights.row;
            weight[k] = 1;
        }
        if (a->weights.buffer)
            load_batch(weight, weight_at, a->weights.dtype);
        sum_batch(x, at, weight, count, false, 0, one);
        climb(x, waiting, SMALL_LEVELS, number++, one);
    }
    return x[0];
}

/* One item, one owned entry, one column. */
KERNEL(sum_one_launch, ScatterArgs) {
    LOCAL SmallShared *s = (LOCAL SmallShared *)self.shared;
    mark_entries(a, self, s);
    if (s->stopped)
        return;
    if (s->first_bad != NONE_BAD) {
        if (self.id == 0)
            raise_fault(a->fault, FAULT_INDEX,
                        fault_of(a->names, -1, s->first_bad, integer_at(a->keys, s->first_bad),
                                 lowest_index(a->rows, a->bounds), a->rows - 1));
        return;
    }
    for (i64 item = self.local_id; item < SMALL_OWNED * a->outer * a->mid.by * a->inner.by;
         item += GROUP) {
        i64 rest = item;
        i64 column = split_rare(&rest, a->inner);
        i64 mid = split_rare(&rest, a->mid);
        i64 owned = rest % SMALL_OWNED, outer = rest / SMALL_OWNED;
        Marks all_marks = {(u64)s->used[owned][1] << 32 | s->used[owned][0], 0, 0};
        Marks first = all_marks;
        if (!any_left(&first) ||
            next_entry(&first, s->marks[owned]) != self.group * SMALL_OWNED + owned)
            continue;
        Acc x[MAX_LANES];
        x[0] =
            sum_marked(a, all_marks, s->marks[owned], address_of(a->values, outer, 0, mid, column),
                       a->weights.at + mid * a->weights.mid);
        store_lanes(x, alpha_of(a->alpha, a->store), true,
                    address_of(a->out, outer, s->key[owned], mid, column), 0, lanes_for(SINGLE, 1),
                    a->out.dtype);
    }
}
