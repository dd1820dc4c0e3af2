/* A CPU lists the non-zero elements of one row by column. There are fewer than 2^31 columns. */

#define RANKED_MOST 40 /* entries, up to which comparing all pairs beats the passes of digits */

/* Keys, and the bits of a value for each. */
typedef struct {
    GLOBAL u64 *keys, *values;
} Pairs;

/* An entry's key is its column and then its place in the list, so no two are equal. */
INLINE u64 entry_key(i64 column, i64 place) {
    return (u64)column << 32 | (u64)place;
}

INLINE i64 column_of(u64 key) {
    return (i64)(key >> 32);
}

/* With no branch that depends on a key. */
INLINE void sort_by_rank(GLOBAL u64 *to, const GLOBAL u64 *from, int n) {
    for (int i = 0; i < n; i++) {
        i64 key = (i64)from[i], rank = 0;
        FOR_SPAN (other, n) {
            rank += (i64)from[other] < key;
        }
        to[rank] = (u64)key;
    }
}

INLINE void sort_by_digit(GLOBAL u64 *to, const GLOBAL u64 *from, i64 n, int shift, int bits) {
    u32 next[1 << CPU_DIGIT_BITS], mask = (1u << bits) - 1, before = 0;
    for (u32 digit = 0; digit <= mask; digit++)
        next[digit] = 0;
    for (i64 i = 0; i < n; i++)
        next[from[i] >> shift & mask]++;
    for (u32 digit = 0; digit <= mask; digit++) {
        u32 count = next[digit];
        next[digit] = before;
        before += count;
    }
    for (i64 i = 0; i < n; i++)
        to[next[from[i] >> shift & mask]++] = from[i];
}

INLINE void swap_lists(GLOBAL u64 **x, GLOBAL u64 **y) {
    GLOBAL u64 *first = *x;
    *x = *y, *y = first;
}

/* A pass costs a step for each digit too, so a short row takes short digits. */
INLINE void sort_keys(Pairs *row, Pairs *spare, i64 n, int column_bits) {
    if (n <= RANKED_MOST) {
        sort_by_rank(spare->keys, row->keys, (int)n);
        swap_lists(&row->keys, &spare->keys);
        return;
    }
    int widest = 1;
    while (widest < CPU_DIGIT_BITS && 2 * n >> widest)
        widest++;
    int passes = (column_bits + widest - 1) / widest, bits = (column_bits + passes - 1) / passes;
    for (int pass = 0; pass < passes; pass++) {
        sort_by_digit(spare->keys, row->keys, n, 32 + pass * bits, bits);
        swap_lists(&row->keys, &spare->keys);
    }
}

/* Adds the sorted entries of each column from left to right, and returns how many sums are not 0.
 */
INLINE i64 merge_sorted(Pairs *row, Pairs *spare, i64 n) {
    i64 kept = 0;
    for (i64 i = 0; i < n;) {
        u64 key = row->keys[i];
        Acc element = constant_of(row->values[(u32)key]);
        for (i++; i < n && column_of(row->keys[i]) == column_of(key); i++)
            element = combine(element, constant_of(row->values[(u32)row->keys[i]]));
        row->keys[kept] = key;
        spare->values[kept] = BITS_OF(element);
        kept += element != 0;
    }
    swap_lists(&row->values, &spare->values);
    return kept;
}

/* Returns how many there are. A stored zero can go at once, since it changes no sum that stays. */
INLINE i64 list_elements(const RowSketchArgs *a, Pairs *row, Pairs *spare, i64 first, i64 end) {
    i64 n = 0, before = -1, descents = 0;
    for (i64 i = first; i < end; i++) {
        i64 column = integer_at(a->columns, i);
        Bits value = load_bits(a->values.at + i * a->values.row, 0, SIZE);
        row->keys[n] = entry_key(column, n);
        row->values[n] = value;
        n += (Bits)(value << 1) != 0;
        descents |= column - before - 1;
        before = column;
    }
    if (descents >= 0)
        return n;
    sort_keys(row, spare, n, a->column_bits);
    return merge_sorted(row, spare, n);
}
