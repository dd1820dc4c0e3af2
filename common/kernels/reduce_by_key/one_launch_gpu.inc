/* A short index checked and summed in one launch, with no sort. It only accumulates.
 *
 * Every work-group checks the whole index, so each knows of a fault before any writes. It then
 * owns OWNED_ENTRIES entries, marks the entries that share their keys, and sums for those that come
 * first among theirs. */

#define MARK_WORDS (ONE_LAUNCH_ENTRIES / 32)
#define MARK_LEVELS 9 /* log2(ONE_LAUNCH_ENTRIES / BATCH) */

typedef struct {
    i64 key[OWNED_ENTRIES];
    u32 marks[OWNED_ENTRIES][MARK_WORDS];
    u32 used[OWNED_ENTRIES][MARK_WORDS / 32]; /* which words of marks are not 0 */
    u32 first_bad;
    u32 stopped;
} MarksShared;
ASSERT_FITS(MarksShared, ONE_LAUNCH_LOCAL_BYTES);

INLINE i64 key_for(const ScatterArgs *a, i64 entry, i64 value) {
    Keys keys = {a->keys, a->rows, a->bounds};
    return key_of_entry(keys, &a->flat, entry, value);
}

INLINE void mark_entries(const ScatterArgs *a, Thread self, LOCAL MarksShared *s) {
    i64 key[ONE_LAUNCH_ENTRIES / GROUP];
    UNROLL
    for (int k = 0; k < ONE_LAUNCH_ENTRIES / GROUP; k++)
        key[k] =
            k * GROUP < a->n ? integer_at(a->keys, least(k * GROUP + self.local_id, a->n - 1)) : 0;
    for (int i = self.local_id; i < OWNED_ENTRIES * MARK_WORDS; i += GROUP)
        s->marks[i / MARK_WORDS][i % MARK_WORDS] = 0;
    if (self.local_id < OWNED_ENTRIES) {
        i64 entry = self.group * OWNED_ENTRIES + self.local_id;
        s->key[self.local_id] = entry < a->n ? key_for(a, entry, integer_at(a->keys, entry)) : -1;
        s->used[self.local_id][0] = s->used[self.local_id][1] = 0;
    }
    if (self.local_id == 0) {
        s->first_bad = NONE_BAD;
        s->stopped = peek_u32(&AT(Fault, a->fault.at)->kind);
    }
    group_barrier();
    UNROLL
    for (int k = 0; k < ONE_LAUNCH_ENTRIES / GROUP; k++) {
        int entry = k * GROUP + self.local_id;
        if (entry >= a->n)
            continue;
        key[k] = key_for(a, entry, key[k]);
        if (key[k] == a->rows) {
            if (a->bounds != BOUNDS_SKIP)
                local_min_u32(&s->first_bad, (u32)entry);
            continue;
        }
        for (int owned = 0; owned < OWNED_ENTRIES; owned++) {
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

INLINE State sum_marked(const ScatterArgs *a, Marks left, const LOCAL u32 *marks, u64 values,
                        u64 weights) {
    Lanes one = lanes_for(SINGLE, 1);
    State x[MAX_LANES] = {0}, waiting[MARK_LEVELS][MAX_LANES] = {{0}};
    int number = 0, entry = 0;
    while (any_left(&left)) {
        u64 at[BATCH], weight_at[BATCH];
        Acc weight[BATCH];
        int count = 0;
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            if (any_left(&left))
                entry = next_entry(&left, marks), count++;
            at[k] = values + entry * a->r.values.row;
            weight_at[k] = weights + entry * a->r.weights.row;
            weight[k] = 1;
        }
        if (a->r.weights.buffer)
            load_batch(weight, weight_at, a->r.weights.dtype);
        sum_batch(x, at, weight, count, false, 0, one);
        climb(x, waiting, MARK_LEVELS, number++, one);
    }
    return x[0];
}

/* One item, one owned entry, one column. */
KERNEL(sum_one_launch, ScatterArgs) {
    LOCAL MarksShared *s = (LOCAL MarksShared *)self.shared;
    mark_entries(a, self, s);
    if (s->stopped)
        return;
    if (s->first_bad != NONE_BAD) {
        Keys keys = {a->keys, a->rows, a->bounds};
        if (self.id == 0)
            raise_bad_entry(a->fault, a->names, keys, &a->flat, s->first_bad);
        return;
    }
    for (i64 item = self.local_id;
         item < OWNED_ENTRIES * a->r.extents.outer * a->mid.by * a->inner.by; item += GROUP) {
        i64 rest = item;
        i64 column = split_rare(&rest, a->inner);
        i64 mid = split_rare(&rest, a->mid);
        i64 owned = rest % OWNED_ENTRIES, outer = rest / OWNED_ENTRIES;
        Marks all_marks = {(u64)s->used[owned][1] << 32 | s->used[owned][0], 0, 0};
        Marks first = all_marks;
        if (!any_left(&first) ||
            next_entry(&first, s->marks[owned]) != self.group * OWNED_ENTRIES + owned)
            continue;
        State x = sum_marked(a, all_marks, s->marks[owned],
                             address_of(a->r.values, outer, 0, mid, column),
                             a->r.weights.at + mid * a->r.weights.mid);
        store_element(x, alpha_of(&a->r.store), true,
                      address_of(a->r.out, outer, s->key[owned], mid, column), a->r.out.dtype);
    }
}
