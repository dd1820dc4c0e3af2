#include "common/operations/sums.h"

#include "common/operations/plan.h"
#include "common/primitives/last_axis.h"
#include "common/primitives/map.h"
#include "common/primitives/scatter.h"
#include "common/primitives/stream_sum.h"

void store_nothing(Call *call, const samesum_tensor *out, const samesum_options *options) {
    if (!options->accumulate)
        copy_tensor(call, out, NULL);
}

static bool skips_sources(const Index *index) {
    return index->source.buffer && index->source_bounds == BOUNDS_SKIP;
}

static bool may_skip(const Index *index) {
    return index->bounds == BOUNDS_SKIP || skips_sources(index);
}

/* An entry that is skipped for its source leaves its group, which moves the others in the tree. */
static bool is_grouped(const Index *index) {
    return index->plan && !skips_sources(index);
}

static unsigned take_if_any(const Index *index) {
    return index->source.buffer ? WANT_TAKE : 0;
}

Segments group_index(Call *call, const Index *index, View *take) {
    unsigned to_sort = is_grouped(index) ? 0 : WANT_KEYS | WANT_ORDER;
    Located located = locate(call, index, to_sort | take_if_any(index));
    *take = located.take;
    if (is_grouped(index))
        return index->plan->groups;
    return group_by_key(call, located.keys, located.order, index->n, index->rows, may_skip(index),
                        1);
}

/* A gather of single words wastes most of each memory access, and they fit the sort's payload. */
static bool suits_carrying(const Sum *sum, i64 n) {
    Extents e = sum->extents;
    return e.outer * e.mid * e.inner == 1 && size_of(accumulator_of(sum->values.dtype)) == 4 &&
           n >= CARRY_LEAST;
}

static void sum_grouped(Call *call, const Sum *sum, const Segments *groups, const Index *index) {
    if (suits_slabs(call, sum, groups, index->source_rows))
        sum_in_slabs(call, sum, groups, index->source_rows);
    else
        sum_groups(call, sum, groups, NULL);
}

void sort_and_sum(Call *call, const Sum *sum, Located located, const Index *index) {
    bool carries = suits_carrying(sum, index->n);
    View payload =
        located.order.buffer ? located.order : sortable_list(call, SAMESUM_I32, index->n);
    if (carries) {
        Map addends = {.kind = MAP_PRODUCT,
                       .out = payload,
                       .a = sum->values,
                       .b = sum->weights,
                       .take = sum->take,
                       .limit = index->source_rows,
                       .rows = index->n,
                       .extents = {1, 1, 1},
                       .scaling = unscaled(sum->values.dtype)};
        addends.out.dtype = accumulator_of(sum->values.dtype);
        map(call, &addends);
    }
    Segments groups =
        group_by_key(call, located.keys, payload, index->n, index->rows, may_skip(index), 1);
    if (carries)
        sum_carried(call, sum, &groups);
    else
        sum_grouped(call, sum, &groups, index);
}

Sum sum_of(Call *call, const Indexed *x, const Arrangement *arranged) {
    return (Sum){.out = arranged->table,
                 .values = arranged->entries,
                 .weights = arranged->weights,
                 .extents = arranged->extents,
                 .scaling = scaling_of(call, &x->options, x->entries.dtype)};
}

/* A plan's order would gather both the values and the weights, from beyond the caches. */
static bool suits_sorting_again(const Call *call, const Sum *sum, i64 n) {
    return suits_carrying(sum, n) && sum->weights.buffer &&
           n >= (call->tuning->gpu_shape ? RESORT_LEAST : CPU_RESORT_LEAST);
}

static void choose_and_sum(Call *call, Sum *sum, const Index *index, bool ordered) {
    if (suits_one_launch(call, sum, index)) {
        sum_in_one_launch(call, sum, index);
    } else if (!ordered && suits_atomics(call, sum, index->n)) {
        check_and_scatter(call, sum, index);
    } else if (suits_streaming(call, sum, index->n, index->rows)) {
        Located located = locate_in_place(call, index);
        sum->take = located.take;
        stream_sum(call, sum, located.keys, index->n, index->rows);
    } else if (!is_grouped(index) || suits_sorting_again(call, sum, index->n)) {
        unsigned order = suits_carrying(sum, index->n) ? 0 : WANT_ORDER;
        Located located = locate(call, index, WANT_KEYS | order | take_if_any(index));
        sum->take = located.take;
        sort_and_sum(call, sum, located, index);
    } else {
        Segments groups = group_index(call, index, &sum->take);
        sum_grouped(call, sum, &groups, index);
    }
}

static bool has_no_addends(const Indexed *x) {
    return x->index.n == 0 || is_empty(&x->table) || is_empty(&x->entries);
}

void sum_into_table(Call *call, const Indexed *x) {
    if (has_no_addends(x)) {
        locate(call, &x->index, 0);
        store_nothing(call, &x->table, &x->options);
        return;
    }
    Arrangement arranged;
    arrange(call, x, INTO_TABLE, &arranged);
    Sum sum = sum_of(call, x, &arranged);
    choose_and_sum(call, &sum, &x->index, x->options.ordered);
    finish_arrangement(call, &arranged);
}

/* Segments the entries by the row that they read, and takes from the table by key. */
static void sum_by_source(Call *call, const Index *index, Sum *sum, const Spread *spread) {
    Located located = locate(call, index, WANT_KEYS | WANT_TAKE | WANT_ORDER);
    Segments groups = group_by_key(call, located.take, located.order, index->n, index->source_rows,
                                   may_skip(index), spread->total);
    sum->take = located.keys;
    sum_groups(call, sum, &groups, spread);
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
    Sum sum = {.out = arranged.entries,
               .values = arranged.table,
               .weights = arranged.weights,
               .extents = arranged.extents,
               .scaling = scaling_of(call, &x->options, x->table.dtype)};
    if (index->source.buffer || index->source_rows != index->n || arranged.spread.total > 1)
        sum_by_source(call, index, &sum, &arranged.spread);
    else if (suits_gathering_lines(call, &sum, index->n, index->rows))
        gather_last_axis(call, &sum, locate_in_place(call, index).keys, index->n, index->rows);
    else
        map(call, &(Map){.kind = MAP_PRODUCT,
                         .out = sum.out,
                         .a = sum.values,
                         .b = sum.weights,
                         .take = locate_in_place(call, index).keys,
                         .limit = index->rows,
                         .rows = index->n,
                         .extents = sum.extents,
                         .scaling = sum.scaling});
    finish_arrangement(call, &arranged);
}
