/* The error flag: noting a bad position, and raising the fault. */

INLINE bool failed(View fault) {
    return AT(Fault, fault.at)->kind != FAULT_NONE;
}

INLINE void note_bad(View fault, i64 position) {
    GLOBAL u32 *lowest = &AT(Fault, fault.at)->first_bad;
    if (position < peek_u32(lowest))
        atomic_min_u32(lowest, (u32)position);
}

/* The lowest position that the check before found bad, or -1. One thread calls this. */
INLINE i64 take_first_bad(View fault) {
    GLOBAL Fault *record = AT(Fault, fault.at);
    u32 position = record->first_bad;
    record->first_bad = NONE_BAD;
    return position == NONE_BAD || failed(fault) ? (i64)-1 : (i64)position;
}

INLINE Fault fault_of(FaultNames names, i64 part, i64 position, i64 value, i64 low, i64 high) {
    Fault cause = {FAULT_NONE,     NONE_BAD, 0,        names.operation,
                   names.argument, part,     position, value,
                   DTYPE_i64,      low,      high};
    return cause;
}

/* The kind goes last, so that a host that sees it in the mirror sees the cause too. It is
 * FAULT_NONE until then, and changes atomically, as other work-groups may be peeking at it. A
 * kernel that calls this is listed in `may_raise` of the CUDA prelude. */
INLINE void raise_fault(View fault, FaultKind kind, Fault cause) {
    GLOBAL Fault *record = AT(Fault, fault.at);
    cause.mirror = record->mirror;
    record->operation = cause.operation, record->argument = cause.argument;
    record->part = cause.part, record->position = cause.position;
    record->value = cause.value, record->dtype = cause.dtype;
    record->low = cause.low, record->high = cause.high;
    atomic_add_u32(&record->kind, (u32)kind);
    if (cause.mirror) {
        *AT(Fault, cause.mirror) = cause;
        fence_for_host();
        AT(Fault, cause.mirror)->kind = kind;
    }
}

INLINE i64 lowest_index(i64 extent, int bounds) {
    return bounds == BOUNDS_WRAP ? -extent : 0;
}

/* For an index that is one list of integers. */
INLINE void raise_bad_key(View fault, FaultNames names, Keys keys, i64 entry) {
    raise_fault(fault, FAULT_INDEX,
                fault_of(names, -1, entry, integer_at(keys.list, entry),
                         lowest_index(keys.rows, (int)keys.bounds), keys.rows - 1));
}
