/* Keys from offsets. */

/* A step is so many entries. Those of a GPU's neighbouring threads interleave, so that they read
 * and write whole sectors. */
#define OFFSET_STEP OFFSET_STEP_OF(SHAPE_GPU)
#define STEP_APART (SHAPE_GPU ? 8 : 1)
#define STEP_SPAN (OFFSET_STEP * STEP_APART)

INLINE i64 count_steps(i64 n) {
    return (n + STEP_SPAN - 1) / STEP_SPAN * STEP_APART;
}

INLINE i64 begin_of_step(i64 step) {
    return (u64)step / STEP_APART * STEP_SPAN + (u64)step % STEP_APART;
}

INLINE i64 end_of_step(i64 step, i64 n) {
    return least(((u64)step / STEP_APART + 1) * STEP_SPAN, n);
}

/* How many of the offsets are at most `entry`, which is known to be from `low` to `high`. Bad ones
 * give some number in that range. */
INLINE i64 count_up_to(View offsets, i64 entry, i64 low, i64 high) {
    while (low < high) {
        i64 middle = (low + high) >> 1;
        if (integer_at(offsets, middle) <= entry)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A bound on that number: `guess` if that is one, and otherwise `high`. */
INLINE i64 lowered(View offsets, i64 entry, i64 high, i64 guess) {
    return guess < high && integer_at(offsets, guess) > entry ? guess : high;
}

/* It looks near `low` first, which is the answer for the step's entry before. */
INLINE i64 offsets_up_to(const OffsetArgs *a, i64 entry, i64 low) {
    i64 high = lowered(a->offsets, entry, a->rows + 1, low + 2 * STEP_APART - 1);
    return count_up_to(a->offsets, entry, low,
                       SHAPE_GPU ? lowered(a->offsets, entry, high, low + 1) : high);
}

INLINE i64 least_offset(const OffsetArgs *a, i64 i) {
    return i ? integer_at(a->offsets, i - 1) : 0;
}

INLINE FaultKind fault_of_offset(const OffsetArgs *a, i64 i) {
    i64 offset = integer_at(a->offsets, i);
    if (offset < least_offset(a, i) || offset > a->n)
        return FAULT_OFFSET;
    bool leaves_entries = (i == 0 && offset > 0) || (i == a->rows && offset < a->n);
    return leaves_entries ? (FaultKind)a->uncovered : FAULT_NONE;
}

/* One item, one offset to check; and then one step of entries. */
KERNEL(expand_offsets, OffsetArgs) {
    FOR_EACH (i, a->rows + 1) {
        if (fault_of_offset(a, i) != FAULT_NONE)
            note_bad(a->fault, i);
    }
    if (!a->keys.buffer)
        return;
    FOR_EACH (step, count_steps(a->n)) {
        i64 passed = 0, next = 0, end = end_of_step(step, a->n);
        for (i64 entry = begin_of_step(step); entry < end; entry += STEP_APART) {
            if (entry >= next) {
                passed = offsets_up_to(a, entry, passed);
                next = passed > a->rows ? a->n : integer_at(a->offsets, passed);
            }
            i64 key = passed ? passed - 1 : a->rows;
            put_integer(a->keys, entry, key);
#if !SHAPE_GPU
            /* Whole octets, whose surplus the next row overwrites. */
            for (; a->keys.dtype == DTYPE_i32 && entry + 1 < next && entry + OCTET < end;
                 entry = least(entry + OCTET, next - 1)) {
                VECTORIZE
                for (int k = 1; k <= OCTET; k++)
                    AT(i32, a->keys.at)[entry + k] = (i32)key;
            }
#endif
        }
    }
}

INLINE void raise_offset(const OffsetArgs *a, i64 i) {
    raise_fault(a->fault, fault_of_offset(a, i),
                fault_of(a->names, -1, i, integer_at(a->offsets, i), least_offset(a, i), a->n));
}

KERNEL(raise_bad_offset, OffsetArgs) {
    i64 i = self.id == 0 ? take_first_bad(a->fault) : -1;
    if (i >= 0)
        raise_offset(a, i);
}
