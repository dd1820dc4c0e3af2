/* Offsets, and what a sorted index needs beyond another. */
#include <stdlib.h>

#include "draw.h"

entry_range draw_kept_entries(generator *g) {
    int64_t length = g->sizes.length;
    int64_t skipped[2] = {0, 0};
    for (int side = 0; side < 2 && !g->is_sized; side++)
        if (one_in(&g->data, 2))
            skipped[side] = draw_extent(&g->data, one_in(&g->data, 4) ? length : length / 8);
    int64_t first = smaller(skipped[0], length);
    return (entry_range){first, larger(length - skipped[1], first)};
}

void plant_disorder(generator *g, operand *line) {
    const test_case *c = g->c;
    int64_t i = random_below(&g->data, g->sizes.length);
    int64_t last = tuple_product(&c->extents) - 1;
    if (c->index_bounds == SAMESUM_BOUNDS_SKIP && one_in(&g->data, 2))
        spoil_entry(g, line, &c->extents, i, c->index_bounds);
    else
        set_destination(line, &c->extents, i, 2 * i < g->sizes.length ? last : 0);
}

static operand *draw_good_offsets(generator *g, const char *name, int64_t rows) {
    samesum_dtype dtype = draw_index_dtype(g, g->sizes.length, false);
    operand *offsets = draw_operand(g, name, dtype, TUPLE(rows + 1), LAYOUT_NO_REPEATS);
    entry_range kept = draw_kept_entries(g);
    int64_t *members = draw_members(&g->data, kept.end - kept.first, rows);
    int64_t *counts = must_allocate(rows + 1, sizeof *counts);
    for (int64_t i = 0; i < kept.end - kept.first; i++)
        counts[members[i]]++;
    for (int64_t r = 0, offset = kept.first; r <= rows; offset += counts[r++])
        image_set(offsets, offsets->before, &TUPLE(r), (uint64_t)offset);
    free(counts);
    free(members);
    return offsets;
}

void plant_bad_offset(generator *g, operand *offsets) {
    int64_t r = random_below(&g->data, offsets->shape.at[0]);
    int64_t previous = r > 0 ? operand_integer(offsets, r - 1) : 0;
    /* The last one looks good once narrowed. */
    const int64_t bad[] = {previous - 1, -1, g->sizes.length + 1,
                           offsets->dtype == SAMESUM_I32 ? INT32_MAX
                                                         : (INT64_C(1) << 32) + previous};
    image_set(offsets, offsets->before, &TUPLE(r), (uint64_t)RANDOM_ITEM(&g->data, bad));
}

void draw_offsets(generator *g, int64_t rows) {
    test_case *c = g->c;
    c->extents = TUPLE(rows);
    c->planned = true;
    c->index_bounds = SAMESUM_BOUNDS_SKIP;
    c->offsets_end = g->sizes.length;
    c->index = draw_good_offsets(g, "offsets", rows);
    if (g->has_variants || one_in(&g->form, 3))
        c->first_index = draw_good_offsets(g, "first offsets", rows);
    if (take_fault(g, 2))
        plant_bad_offset(g, c->index);
}
