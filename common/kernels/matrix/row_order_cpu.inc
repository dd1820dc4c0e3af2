/* A CPU puts the entries of one row in order of column, and adds those of one column. Each way to
 * do so finds for every entry a rank, which is the same for the same column. */

/* Marking is the quickest with up to so many words of 64 columns for each entry. */
#define MARKED_WORDS_EACH 4
#define COMPARED_MOST 64 /* entries, up to which comparing all pairs beats the passes of digits */

/* Addresses and strides. A column is below 2^31, so the first word of an i64 is all of it. */
typedef struct {
    u64 columns, values;
    i64 column_step, value_step;
    i64 n;
} Row;

INLINE Row empty_row(List columns, List values, i64 first) {
    Row row = {columns.at + 4 * first, values.at + SIZE * first, 4, SIZE, 0};
    return row;
}

INLINE i32 column_in(Row row, i64 i) {
    return *AT(i32, row.columns + i * row.column_step);
}

INLINE Acc value_in(Row row, i64 i) {
    return *AT(Acc, row.values + i * row.value_step);
}

typedef struct {
    Row row;
    GLOBAL u64 *words; /* two for each entry, and for each of SPARE_MARKS */
    GLOBAL u64 *links; /* one for each entry */
    bool is_exact;
} OrderingRoom;

/* The entries of one column must come as they are stored. For an exact sum they are only chained,
 * with the chain's head in the place of the column. */
INLINE void add_at_rank(OrderingRoom to, i64 rank, Row from, i64 i) {
    GLOBAL i32 *column = AT(i32, to.row.columns) + rank;
    GLOBAL Acc *element = AT(Acc, to.row.values) + rank;
    if (to.is_exact) {
        to.links[i] = (u64)*column;
        *column = (i32)i + 1;
    } else {
        *column = column_in(from, i);
        *element = combine(*element, value_in(from, i));
    }
}

/* The rank is the number of marked columns before an entry's own. */
INLINE void rank_by_marks(OrderingRoom to, Row from, i64 words) {
    GLOBAL u64 *marks = to.words, *before = marks + words;
    for (i64 word = 0; word < words; word++)
        marks[word] = 0;
    for (i64 i = 0; i < from.n; i++) {
        u32 column = (u32)column_in(from, i);
        marks[column / 64] |= (u64)1 << column % 64;
    }
    u64 count = 0;
    for (i64 word = 0; word < words; word++) {
        before[word] = count;
        count += count_bits(marks[word]);
    }
    for (i64 i = 0; i < from.n; i++) {
        u32 column = (u32)column_in(from, i);
        u64 up_to_own = marks[column / 64] << (63 - column % 64);
        add_at_rank(to, (i64)before[column / 64] + count_bits(up_to_own) - 1, from, i);
    }
}

/* The rank is the number of entries in earlier columns. */
INLINE void rank_by_comparing(OrderingRoom to, Row from) {
    i32 columns[COMPARED_MOST + OCTET];
    int n = (int)from.n, padded = (n + OCTET - 1) / OCTET * OCTET;
    for (int i = 0; i < n; i++)
        columns[i] = column_in(from, i);
    FOR_SPAN (i, OCTET) {
        columns[n + i] = 0x7fffffff;
    }
    for (int i = 0; i < n; i++) {
        i32 rank = 0;
        FOR_SPAN (other, padded) {
            rank += columns[other] < columns[i];
        }
        add_at_rank(to, rank, from, i);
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

/* A key is a column above its entry's number. A pass also costs a step for each digit, so a short
 * row takes short digits. */
INLINE void rank_by_sorting(OrderingRoom to, Row from, int column_bits) {
    GLOBAL u64 *keys = to.words, *spare = keys + from.n;
    for (i64 i = 0; i < from.n; i++)
        keys[i] = (u64)column_in(from, i) << 32 | (u64)i;
    int widest = 1;
    while (widest < CPU_DIGIT_BITS && 2 * from.n >> widest)
        widest++;
    int passes = (column_bits + widest - 1) / widest, bits = (column_bits + passes - 1) / passes;
    for (int pass = 0; pass < passes; pass++) {
        GLOBAL u64 *sorted = spare;
        sort_by_digit(sorted, keys, from.n, 32 + pass * bits, bits);
        spare = keys, keys = sorted;
    }
    for (i64 i = 0, rank = 0; i < from.n; i++) {
        rank += i > 0 && keys[i] >> 32 != keys[i - 1] >> 32;
        add_at_rank(to, rank, from, (u32)keys[i]);
    }
}

#if IS_FLOAT
INLINE void sum_chained_entries(OrderingRoom to, Row from) {
    Chains chains = {to.links, from.values, from.value_step, 1};
    GLOBAL Acc *elements = AT(Acc, to.row.values);
    for (i64 rank = 0; rank < from.n; rank++) {
        i64 head = column_in(to.row, rank);
        if (head == 0)
            continue;
        AT(i32, to.row.columns)[rank] = column_in(from, head - 1);
        elements[rank] =
            to.links[head - 1] ? exact_chain(chains, (u64)head) : value_in(from, head - 1);
    }
}
#endif

/* A rank that no entry has is left as a zero. */
INLINE Row ordered_row(Row from, OrderingRoom to, i64 columns, int column_bits) {
    to.row.n = from.n;
    for (i64 rank = 0; rank < from.n; rank++)
        AT(Acc, to.row.values)[rank] = IDENTITY;
    for (i64 rank = 0; to.is_exact && rank < from.n; rank++)
        AT(i32, to.row.columns)[rank] = 0;
    i64 words = ceil_shift(columns, 6);
    if (words <= least(MARKED_WORDS_EACH * from.n, from.n + SPARE_MARKS))
        rank_by_marks(to, from, words);
    else if (from.n <= COMPARED_MOST)
        rank_by_comparing(to, from);
    else
        rank_by_sorting(to, from, column_bits);
#if IS_FLOAT
    if (to.is_exact)
        sum_chained_entries(to, from);
#endif
    return to.row;
}
