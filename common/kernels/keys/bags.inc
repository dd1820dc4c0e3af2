/* Checking bags of ids, and listing each id's row and bag. One item, one step of entries. */

/* The first bad position counts the offsets, and then the ids. */
INLINE i64 place_of_id(const BagArgs *a, i64 entry) {
    return a->bags.rows + 1 + entry;
}

INLINE i64 start_of_table(const BagArgs *a, i64 table) {
    return AT(i64, a->starts.at)[table];
}

INLINE i64 rows_of_table(const BagArgs *a, i64 table) {
    return start_of_table(a, table + 1) - start_of_table(a, table);
}

/* The offsets at which tables begin. */
INLINE View table_offsets(const BagArgs *a) {
    View offsets = a->bags.offsets;
    offsets.row *= a->batch.by;
    return offsets;
}

/* Bad offsets give some table. */
INLINE i64 table_of(const BagArgs *a, i64 entry) {
    return count_up_to(table_offsets(a), entry, 1, a->tables) - 1;
}

KERNEL(check_bags, BagArgs) {
    FOR_EACH (i, a->bags.rows + 1) {
        if (fault_of_offset(&a->bags, i) != FAULT_NONE)
            note_bad(a->bags.fault, i);
    }
    FOR_EACH (step, count_steps(a->bags.n)) {
        i64 next = 0, rows = 0, end = end_of_step(step, a->bags.n);
        for (i64 entry = begin_of_step(step); entry < end; entry += STEP_APART) {
            if (entry >= next) {
                i64 table = table_of(a, entry);
                next = integer_at(table_offsets(a), table + 1);
                rows = rows_of_table(a, table);
            }
            if (outside(integer_at(a->ids, entry), rows))
                note_bad(a->bags.fault, place_of_id(a, entry));
        }
    }
}

KERNEL(raise_bad_bag, BagArgs) {
    i64 place = self.id == 0 ? take_first_bad(a->bags.fault) : -1;
    i64 entry = place - place_of_id(a, 0);
    FaultNames ids = {a->bags.names.operation, a->ids_name};
    if (place > a->bags.rows)
        raise_fault(a->bags.fault, FAULT_INDEX,
                    fault_of(ids, -1, entry, integer_at(a->ids, entry), 0,
                             rows_of_table(a, table_of(a, entry)) - 1));
    else if (place >= 0)
        raise_offset(&a->bags, place);
}

KERNEL(list_bags, BagArgs) {
    FOR_EACH (step, failed(a->bags.fault) ? 0 : count_steps(a->bags.n)) {
        i64 passed = 0, end = end_of_step(step, a->bags.n);
        for (i64 entry = begin_of_step(step); entry < end;) {
            passed = offsets_up_to(&a->bags, entry, passed);
            i64 table = passed - 1, sample = split(&table, a->batch);
            i64 start = start_of_table(a, table), bag = sample * a->tables + table;
            for (i64 next = least(integer_at(a->bags.offsets, passed), end); entry < next;
                 entry += STEP_APART) {
                put_integer(a->index, entry, start + integer_at(a->ids, entry));
                put_integer(a->source, entry, bag);
            }
        }
    }
}
