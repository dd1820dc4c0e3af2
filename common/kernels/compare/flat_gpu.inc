/* Comparing operands that are both one packed row. */

/* One pack of each operand. An item past its end is all 0. */
INLINE Pair load_flat_pair(const CompareArgs *a, i64 item) {
    Lanes lanes = lanes_of(PACK, item < a->n ? a->width - item * PACK : 0, true);
    Pair pair = {load_raw(a->a.at + item * PACK * SIZE, SIZE, lanes, SIZE),
                 load_raw(a->b.at + item * PACK * SIZE, SIZE, lanes, SIZE), 0};
    return pair;
}

#if defined(WARP) && IS_FLOAT
#include "records_nvidia.inc"
#endif

/* One item, two packs of one row that lie far apart. */
KERNEL(allclose_flat, CompareArgs) {
    Lanes lanes = lanes_for(PACKED, 1);
    Findings found = no_findings();
    for (i64 item = self.id; item < a->n; item += 2 * self.count) {
        Pair pairs[2] = {load_flat_pair(a, item), load_flat_pair(a, item + self.count)};
        UNROLL
        for (int k = 0; k < 2; k++) {
            Bits x[MAX_LANES], y[MAX_LANES];
            unpack(x, &pairs[k].x, lanes);
            unpack(y, &pairs[k].y, lanes);
            note_lanes(a, &found, x, y, lanes, 0, false, false);
        }
    }
    store_findings(a, found, false, self);
}

KERNEL(compare_flat, CompareArgs) {
#if defined(WARP) && IS_FLOAT
    compare_by_records(a, self);
#else
    compare_rows(a, self, true, true);
#endif
}
