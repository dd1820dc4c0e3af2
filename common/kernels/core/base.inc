/* What every kernel uses: its share of the work, division and index lists. */

#if SHAPE_GPU
/* Neighbouring threads take neighbouring items. */
#define FOR_EACH(item, n)                                                                          \
    for (i64 item = self.id, item##_end = (n); item < item##_end; item += self.count)
#else
/* Each thread takes one stretch. */
#define FOR_EACH(item, n)                                                                          \
    for (i64 item##_share = ((n) + self.count - 1) / self.count, item = self.id * item##_share,    \
             item##_end = least((n), item + item##_share);                                         \
         item < item##_end; item++)
#endif

/* OpenCL C 1.2 has no static assertion. */
#define ASSERT_FITS(Type, bytes) typedef char Type##Fits[sizeof(Type) <= (bytes) ? 1 : -1]

INLINE i64 least(i64 x, i64 y) {
    return x < y ? x : y;
}

INLINE i64 ceil_shift(i64 x, int bits) {
    return (x + ((i64)1 << bits) - 1) >> bits;
}

INLINE int lowest_bit(u64 mask) {
    return count_bits(~mask & (mask - 1));
}

/* Divides *x, and returns the remainder. The estimate is at most one too low. */
INLINE i64 split(i64 *x, Divider d) {
    i64 quotient = (i64)multiply_high((u64)*x, d.magic);
    i64 remainder = *x - quotient * d.by;
    bool low = remainder >= d.by;
    *x = quotient + low;
    return low ? remainder - d.by : remainder;
}

/* The same for an axis that is often absent. */
INLINE i64 split_rare(i64 *x, Divider d) {
    return d.by == 1 ? 0 : split(x, d);
}

INLINE u64 address_of(View v, i64 outer, i64 row, i64 mid, i64 inner) {
    return v.at + outer * v.outer + row * v.row + mid * v.mid + inner * v.inner;
}

/* Lists of keys, rows and counts are i32 or i64. */
INLINE i64 integer_at(View list, i64 i) {
    u64 at = list.at + i * list.row;
    return list.dtype == DTYPE_i32 ? *AT(i32, at) : *AT(i64, at);
}

/* Replaces each of BATCH positions by the list's entry there; an absent list leaves them. */
INLINE void look_up(View list, i64 *i) {
    if (!list.buffer)
        return;
    if (list.dtype == DTYPE_i32) {
        UNROLL
        for (int k = 0; k < BATCH; k++)
            i[k] = *AT(i32, list.at + i[k] * list.row);
    } else {
        UNROLL
        for (int k = 0; k < BATCH; k++)
            i[k] = *AT(i64, list.at + i[k] * list.row);
    }
}

INLINE GLOBAL u32 *words_of(List list) {
    return AT(u32, list.at);
}

INLINE i64 entry_or_self(View list, i64 i) {
    return list.buffer ? integer_at(list, i) : i;
}

INLINE void put_integer(View list, i64 i, i64 value) {
    u64 at = list.at + i * list.row;
    if (list.dtype == DTYPE_i32)
        *AT(i32, at) = (i32)value;
    else
        *AT(i64, at) = value;
}

/* A checked count, or the capacity where there is no count. */
INLINE i64 stored_rows(View count, i64 capacity) {
    return count.buffer ? integer_at(count, 0) : capacity;
}

INLINE bool outside(i64 value, i64 extent) {
    return (u64)value >= (u64)extent;
}

INLINE i64 wrapped(i64 value, i64 extent, int bounds) {
    return bounds == BOUNDS_WRAP && value < 0 ? value + extent : value;
}

INLINE i64 key_of(Keys keys, i64 value) {
    i64 key = wrapped(value, keys.rows, (int)keys.bounds);
    return outside(key, keys.rows) ? keys.rows : key;
}

/* In local memory, leaves a gap after every 32 elements, so that equal stretches start on different
 * banks. */
INLINE int banked(int element) {
    return element + (element >> 5);
}

#if !SHAPE_GPU
#define FETCH_AHEAD 8   /* rows */
#define FETCH_BYTES 512 /* of each; the hardware follows a longer row by itself */

INLINE void fetch_lines(u64 at, i64 bytes) {
    for (u64 line = at & ~(u64)(CACHE_LINE - 1); line < at + bytes; line += CACHE_LINE)
        fetch_line(line);
}

INLINE void fetch_span(u64 at, i64 bytes) {
    fetch_lines(at, least(bytes, FETCH_BYTES));
}
#endif
