/* Lists that are made from a plan's keys, or from segments. */

/* One item, one key that a plan keeps in input order. After a fault all are skipped. */
KERNEL(keep_keys, KeepArgs) {
    bool empty = failed(a->fault);
    if (self.id == 0)
        *words_of(a->is_broken) = empty;
    FOR_EACH (i, empty || a->keys.at != a->kept.at ? a->n : 0) {
        put_integer(a->kept, i, empty ? a->rows : integer_at(a->keys, i));
    }
}

KERNEL(raise_broken_plan, BrokenPlanArgs) {
    if (self.id == 0 && !failed(a->fault) && *words_of(a->is_broken))
        raise_fault(a->fault, FAULT_BROKEN_PLAN, fault_of(a->names, -1, -1, 0, 0, 0));
}

KERNEL(zero_list, ListingArgs) {
    i64 rows = failed(a->fault) ? 0 : a->segments.rows;
    FOR_EACH (key, rows) {
        put_integer(a->out, key, 0);
    }
}

/* One item, one segment: writes its size, or its number + 1, at its key. */
KERNEL(list_segments, ListingArgs) {
    const GLOBAL u32 *offsets = words_of(a->segments.offsets);
    i64 segments = failed(a->fault) ? 0 : words_of(a->segments.counts)[0];
    FOR_EACH (segment, segments) {
        put_integer(a->out, integer_at(a->segments.keys, segment),
                    a->writes_sizes ? offsets[segment + 1] - offsets[segment] : segment + 1);
    }
}

/* One item, one segment. */
KERNEL(list_last_entries, LastEntryArgs) {
    i64 segments = failed(a->fault) ? 0 : words_of(a->counts)[0];
    FOR_EACH (segment, segments) {
        u32 last = words_of(a->offsets)[segment + 1] - 1;
        put_integer(a->entries, segment, a->order.buffer ? words_of(a->order)[last] : last);
        if (a->places.buffer)
            put_integer(a->places, segment, place_of(&a->walk, integer_at(a->keys, segment)).a);
    }
}
