/* The ordered sum of a whole transposed matrix, whose rows lie side by side in memory. One item, a
 * span of rows and a stretch of columns, which it reads in the order of memory.
 *
 * It writes the sum of each block of 2^team_bits addends that begins in the stretch. A block that
 * passes the end of its row goes on in the next. Vectors lie across the rows, each of which is at
 * its own place within a block, and `pair_across` lets them all take the same steps. */

#define ACROSS_AHEAD 8 /* columns */

/* Of `n` rows from `row` on. Columns past the last are those of the next rows. */
INLINE void load_across(Acc *x, const RowReduction *a, i64 row, i64 column, int n) {
    if (column >= a->inner.by)
        row++, column -= a->inner.by;
    int present = (int)least(a->extents.outer - row, n);
    u64 from = a->a.at + row * SIZE + column * a->a.inner;
    fetch_lines(from + ACROSS_AHEAD * a->a.inner, present * SIZE);
    load_terms(x, a, from, SIZE, present);
    if (present < n)
        x[present] = IDENTITY;
}

KERNEL(reduce_across, RowReduction) {
    i64 width = a->inner.by, stretches = (width + ACROSS_COLUMNS - 1) / ACROSS_COLUMNS;
    int bits = a->team_bits, block = 1 << bits;
    State stack[RUN_BITS + 1][SPAN], carried[RUN_BITS][SPAN];
    Bits place[SPAN];
    FOR_EACH (item, failed(a->fault) ? 0 : (a->extents.outer + SPAN - 1) / SPAN * stretches) {
        i64 row = item / stretches * SPAN, first = item % stretches * ACROSS_COLUMNS;
        int n = (int)least(a->extents.outer - row, SPAN);
        int columns = (int)least(width - first, ACROSS_COLUMNS);
        for (int i = 0; i < n; i++) {
            place[i] = (Bits)((row + i) * width + first) & (block - 1);
            for (int level = 0; level < bits; level++)
                carried[level][i] = IDENTITY;
        }
        for (int done = 0; done < columns + block - 1; done += block) {
            for (int k = 0, depth = 0; k < block; k++, depth++) {
                load_across(stack[depth], a, row, first + done + k, n);
                for (int level = 0; k >> level & 1; level++, depth--)
                    pair_across(stack[depth - 1], stack[depth], carried[level], place, level, n);
            }
            for (int i = 0; i < n; i++) {
                i64 start = done - (i64)place[i],
                    number = ((row + i) * width + first + start) >> bits;
                if (!outside(start, columns))
                    store_bits(a->out.at, number, SIZE_OF(ACC_DTYPE), BITS_OF(stack[0][i]));
            }
        }
    }
}
