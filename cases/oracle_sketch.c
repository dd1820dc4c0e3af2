/* Oracles for the seeded sketch, from the formula in sketch.h, and for sketches of sparse matrices.
 * The formula's mix is SplitMix64's. */
#include <math.h>
#include <stdlib.h>

#include "operations.h"
#include "oracle.h"

typedef struct {
    int64_t bucket;
    number weight;
} sketch_entry;

/* Entry k of the call's column `column`. */
static sketch_entry entry_of(const test_case *c, int64_t column, int64_t k) {
    __extension__ typedef unsigned __int128 product;
    const samesum_sketch *sketch = &c->sketch;
    uint64_t j = (uint64_t)(c->options.offset + column);
    uint64_t bits = scramble(sketch->seed + GOLDEN_RATIO);
    bits = scramble(bits + GOLDEN_RATIO * (j + 1));
    bits = scramble(bits + GOLDEN_RATIO * (uint64_t)(k + 1));

    int64_t q = sketch->out_dim / sketch->nnz;
    int64_t r = sketch->out_dim % sketch->nnz;
    int64_t start = k * q + smaller(k, r);
    int64_t width = q + (k < r);
    double weight = 1.0 / sqrt((double)sketch->nnz);
    return (sketch_entry){start + (int64_t)((product)bits * (product)width >> 64),
                          number_from_double(c->dtype, bits % 2 ? -weight : weight)};
}

void oracle_sketch_apply(test_case *c) {
    if (!rows_are_good(c, &c->x))
        return;
    addend_list *sums = sums_start(c);
    FOR_EACH (walk, stored_shape(&c->x)) {
        for (int64_t k = 0; k < c->sketch.nnz; k++) {
            sketch_entry entry = entry_of(c, stored_id(&c->x, walk.position.at[c->axis]), k);
            tuple to = tuple_with(&walk.position, c->axis, entry.bucket);
            sums_append_input(c, sums, &to, c->x.values, &walk.position, entry.weight);
        }
    }
    sums_finish(c, sums);
}

void oracle_sketch_transpose(test_case *c) {
    addend_list *sums = sums_start(c);
    FOR_EACH (walk, c->out.values->shape) {
        for (int64_t k = 0; k < c->sketch.nnz; k++) {
            sketch_entry entry = entry_of(c, walk.position.at[c->axis], k);
            tuple from = tuple_with(&walk.position, c->axis, entry.bucket);
            sums_append_input(c, sums, &walk.position, c->x.values, &from, entry.weight);
        }
    }
    sums_finish(c, sums);
}

void oracle_sketch_hashes(test_case *c) {
    const operand *h = c->out.values;
    const operand *s = c->second_out;
    FOR_EACH (walk, h->shape) {
        sketch_entry entry = entry_of(c, walk.position.at[1], walk.position.at[0]);
        image_set(h, h->after, &walk.position, (uint64_t)entry.bucket);
        image_set(s, s->after, &walk.position, number_to_bits(s->dtype, entry.weight));
    }
}

/* `h` has each column's bucket, or is NULL for a seeded sketch. */
static void sketch_matrix(test_case *c, const oracle_entry *h) {
    matrix_entry *entries = oracle_matrix_entries(c);
    if (!entries)
        return;
    addend_list *sums = sums_start(c);
    int64_t n = c->x.values->shape.at[0];
    for (int64_t i = 0, count = 0; i < n; i += count) {
        count = entries_at_place(entries + i, n - i);
        int64_t column = entries[i].place[c->axis];
        for (int64_t k = 0; k < (h ? 1 : c->sketch.nnz); k++) {
            sketch_entry entry =
                h ? (sketch_entry){h[column].destination, operand_value(c->s, &TUPLE(column))}
                  : entry_of(c, column, k);
            if (entry.bucket != NOWHERE)
                sums_append_element(c, sums, entries + i, count, entry.bucket, entry.weight);
        }
    }
    sums_finish(c, sums);
    free(entries);
}

void oracle_count_sketch_matrix(test_case *c) {
    oracle_entry *h = oracle_entries(c, NULL, 2);
    if (h)
        sketch_matrix(c, h);
    free(h);
}

void oracle_sketch_apply_matrix(test_case *c) {
    sketch_matrix(c, NULL);
}
