/* The last check of a call that changes an accumulator, and so also its first write. */

KERNEL(count_entries, EntryCountArgs) {
    if (self.id != 0 || failed(a->fault))
        return;
    i64 held = integer_at(a->count, 0), more = stored_rows(a->other, a->n);
    if (outside(held, a->most + 1) || outside(more, a->most - held + 1))
        raise_fault(a->fault, FAULT_FULL, fault_of(a->names, -1, -1, more, held, a->most));
    else
        put_integer(a->count, 0, held + more);
}
