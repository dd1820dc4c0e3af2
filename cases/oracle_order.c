/* What offsets mean, and when they or a sorted index are out of order. */
#include <inttypes.h>

#include "oracle.h"

bool offsets_are_good(test_case *c) {
    int64_t previous = 0;
    for (int64_t r = 0; r < c->index->shape.at[0]; r++) {
        int64_t offset = operand_integer(c->index, r);
        if (offset < previous || offset > c->offsets_end) {
            c->status = SAMESUM_BAD_ORDER;
            snprintf(c->fault, sizeof c->fault, "offsets[%" PRId64 "] is %" PRId64, r, offset);
            return false;
        }
        previous = offset;
    }
    return true;
}

int64_t segment_of(const operand *offsets, int64_t i) {
    int64_t low = 0;
    int64_t high = offsets->shape.at[0] - 1;
    if (i < operand_integer(offsets, low) || i >= operand_integer(offsets, high))
        return NOWHERE;
    while (high - low > 1) {
        int64_t middle = (low + high) / 2;
        if (operand_integer(offsets, middle) <= i)
            low = middle;
        else
            high = middle;
    }
    return low;
}

bool line_is_sorted(test_case *c, const oracle_entry *line) {
    int64_t descent = NOWHERE;
    bool has_gap = false;
    int64_t last_kept = NOWHERE;
    int64_t previous = 0;
    for (int64_t i = 0; i < oracle_entry_count(c); i++) {
        /* A plan is judged before a source has skipped anything. */
        int64_t destination = c->planned ? oracle_destination(c, i) : line[i].destination;
        if (destination == NOWHERE)
            continue;
        has_gap |= last_kept != NOWHERE && last_kept != i - 1;
        if (destination < previous && descent == NOWHERE)
            descent = i;
        last_kept = i;
        previous = destination;
    }
    if (!has_gap && descent == NOWHERE)
        return true;

    /* The contract does not say which entry of a gap is named, or how one of several lines is. */
    c->status = SAMESUM_BAD_ORDER;
    if (has_gap || !has_one_line(c))
        snprintf(c->fault, sizeof c->fault, "is said to be sorted, but ");
    else
        snprintf(c->fault, sizeof c->fault, "decreases at position %" PRId64, descent);
    return false;
}
