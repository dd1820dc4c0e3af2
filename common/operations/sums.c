#include "common/operations/sums.h"

#include "common/operations/compact.h"
#include "common/primitives/last_axis.h"
#include "common/primitives/map.h"

#define PACKED_ROWS_EACH 4 /* for each entry, beyond which a table is not worth packing */

void store_nothing(Call *call, const samesum_tensor *out, const samesum_options *options) {
    if (!options->accumulate)
        copy_tensor(call, out, NULL);
}

Reduction reduction_of(Call *call, const Indexed *x, const Arrangement *arranged) {
    return (Reduction){.out = arranged->table,
                       .values = arranged->entries,
                       .weights = arranged->weights,
                       .extents = arranged->extents,
                       .store = store_for(call, &x->options, x->entries.dtype)};
}

bool has_no_addends(const Indexed *x) {
    return x->index.n == 0 || is_empty(&x->table) || is_empty(&x->entries);
}

void sum_into_table(Call *call, const Indexed *x, const samesum_tensor *from) {
    Start start = {&x->table, from};
    /* An output that may have to be packed must have its start before that. */
    if (has_no_addends(x) || (from && !is_row_major(&x->table))) {
        check_alone(call, &x->index);
        if (from)
            copy_tensor(call, start.out, from);
        from = NULL;
    }
    if (has_no_addends(x)) {
        store_nothing(call, &x->table, &x->options);
        return;
    }
    if (x->options.accumulate && x->indexed_axes > 1 &&
        x->index.rows / PACKED_ROWS_EACH > x->index.n && has_scattered_rows(x)) {
        Compact compact = group_entries(call, x);
        apply_sums(call, x, &compact, true);
        return;
    }
    Arrangement arranged;
    arrange(call, x, INTO_TABLE, &arranged);
    Reduction sum = reduction_of(call, x, &arranged);
    sum.store.averages = x->averages;
    reduce_by_index(call, &sum, &x->index, rule_for(&x->options, sum.values.dtype),
                    from ? &start : NULL);
    finish_arrangement(call, &arranged);
}

/* Sorts the entries by the row that they read, and takes from the table by key. */
static void sum_by_source(Call *call, const Index *index, Reduction *sum, const Spread *spread,
                          Rule rule) {
    Located located = locate(
        call, index, WANT_KEYS | WANT_TAKE | order_if_needed(call, index->n, index->source_rows));
    sum->take = located.keys;
    if (spread->total == 1 && index->rows <= INT32_MAX &&
        reduce_keys_locally(call, sum, checked_keys(located.take, index->source_rows), index->n,
                            rule))
        return;
    Segments segments = segments_by_sort(call, located.take, located.order, index->n,
                                         index->source_rows, may_skip(index), spread->total);
    reduce_segments(call, sum, &segments, spread, rule);
}

/* A map would keep a -0, which is no addend in an exact sum. */
static void take_exactly(Call *call, const Index *index, Reduction *sum) {
    Segments each_alone = equal_segments(index->n, 1);
    sum->take = locate_in_place(call, index).keys;
    reduce_segments(call, sum, &each_alone, NULL, EXACT);
}

void sum_into_entries(Call *call, const Indexed *x, const samesum_tensor *out) {
    const Index *index = &x->index;
    if (has_no_addends(x)) {
        locate(call, index, 0);
        store_nothing(call, out, &x->options);
        return;
    }
    Arrangement arranged;
    arrange(call, x, INTO_ENTRIES, &arranged);
    Reduction sum = {.out = arranged.entries,
                     .values = arranged.table,
                     .weights = arranged.weights,
                     .extents = arranged.extents,
                     .store = store_for(call, &x->options, x->table.dtype)};
    Rule rule = rule_for(&x->options, sum.values.dtype);
    if (index->source.buffer || index->source_rows != index->n || arranged.spread.total > 1 ||
        (rule == EXACT && may_skip(index)))
        sum_by_source(call, index, &sum, &arranged.spread, rule);
    else if (rule == EXACT)
        take_exactly(call, index, &sum);
    else if (suits_codes(call, &sum, index) && !sum.store.accumulate)
        gather_last_axis(call, &sum, index);
    else
        map(call, &(Map){.kind = MAP_PRODUCT,
                         .out = sum.out,
                         .a = sum.values,
                         .b = sum.weights,
                         .take = locate_in_place(call, index).keys,
                         .limit = index->rows,
                         .rows = index->n,
                         .extents = sum.extents,
                         .store = sum.store});
    finish_arrangement(call, &arranged);
}

void gather_rows(Call *call, const Indexed *x, const samesum_tensor *out, bool copies) {
    View keys = locate_in_place(call, &x->index).keys;
    if (is_empty(&x->table) || is_empty(out)) {
        store_nothing(call, out, &x->options);
        return;
    }
    Arrangement arranged;
    arrange(call, x, INTO_ENTRIES, &arranged);
    map(call, &(Map){.kind = copies ? MAP_COPY : MAP_PRODUCT,
                     .out = arranged.entries,
                     .a = arranged.table,
                     .b = arranged.weights,
                     .take = keys,
                     .limit = x->index.rows,
                     .rows = x->index.n,
                     .extents = arranged.extents,
                     .store = plain_store(x->table.dtype)});
    finish_arrangement(call, &arranged);
}
