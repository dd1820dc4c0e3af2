/* Indices, sources and row ids, good and bad. */
#include <math.h>
#include <stdlib.h>

#include "draw.h"
#include "oracle.h"

bool take_fault(generator *g, int odds) {
    bool taken = g->owes_fault && one_in(&g->data, odds);
    g->owes_fault &= !taken;
    return taken;
}

/* Maps 0..pool-1 into 0..extent-1, ascending, so that rows of a vast array still meet. */
static int64_t spread(int64_t member, int64_t pool, int64_t extent) {
    if (member == pool - 1)
        return extent - 1;
    int64_t gap = extent / larger(pool, 1);
    /* Odd members stay on multiples of the gap, which may differ in their high bits alone. */
    uint64_t jitter = member % 2 ? 0 : scramble((uint64_t)member) % (uint64_t)larger(gap, 1);
    return member * gap + (int64_t)jitter;
}

static void shuffle(random_stream *stream, int64_t *items, int64_t count) {
    for (int64_t i = count - 1; i > 0; i--) {
        int64_t other = random_below(stream, i + 1);
        int64_t held = items[i];
        items[i] = items[other];
        items[other] = held;
    }
}

typedef enum { UNIFORM, HOT_ROW, EVEN, RUNS, DISTRIBUTIONS } distribution;

/* EVEN ones are distinct if they can be; RUNS gives destinations as many entries as a tile holds.
 * Both are sometimes left in order. */
int64_t *draw_members(random_stream *stream, int64_t count, int64_t pool) {
    int64_t *members = must_allocate(count, sizeof *members);
    distribution kind = (distribution)random_below(stream, DISTRIBUTIONS);
    int64_t current = random_below(stream, pool);
    int64_t run = 0;
    for (int64_t i = 0; i < count; i++) {
        if (kind == RUNS && run-- == 0) {
            run = draw_extent(stream, count - i) - 1;
            current = (current + 1) % larger(pool, 1);
        }
        if (kind == EVEN)
            members[i] = i * pool / count;
        else if (kind == UNIFORM || (kind == HOT_ROW && one_in(stream, 4)))
            members[i] = random_below(stream, pool);
        else
            members[i] = current;
    }
    if (kind >= EVEN && one_in(stream, 2))
        shuffle(stream, members, count);
    return members;
}

static void set_coordinate(operand *index, int k, int64_t i, double value) {
    uint64_t bits = number_to_bits(index->dtype, number_from_double(index->dtype, value));
    image_set(index, index->before, &TUPLE(k, i), bits);
}

void set_destination(operand *index, const tuple *extents, int64_t i, int64_t destination) {
    tuple position = tuple_position(extents, destination);
    for (int k = 0; k < extents->rank; k++)
        set_coordinate(index, k, i, (double)position.at[k]);
}

/* Outside 0..extent-1, and beyond what the policy wraps. Some look good once narrowed. */
static double draw_bad_coordinate(random_stream *stream, samesum_dtype dtype, int64_t extent,
                                  samesum_bounds bounds) {
    double end = (double)extent;
    double below = bounds == SAMESUM_BOUNDS_WRAP ? -end - 1 : -1;
    const double of_i32[] = {below, below, end, INT32_MAX, INT32_MIN};
    const double of_i64[] = {below, below, end, 0x1p42 + 1, -0x1p42, -0x1p63};
    const double of_reals[] = {below, end, 0.5, NAN, INFINITY, -0x1p100};
    if (is_real_type(dtype))
        return RANDOM_ITEM(stream, of_reals);
    return dtype == SAMESUM_I32 ? RANDOM_ITEM(stream, of_i32) : RANDOM_ITEM(stream, of_i64);
}

void spoil_entry(generator *g, operand *index, const tuple *extents, int64_t i,
                 samesum_bounds bounds) {
    int k = (int)random_below(&g->data, extents->rank);
    set_coordinate(index, k, i,
                   draw_bad_coordinate(&g->data, index->dtype, extents->at[k], bounds));
}

typedef enum { ANYHOW, WITHOUT_GAPS, ASCENDING_WITHOUT_GAPS } arrangement;

/* Entries that `bounds` accepts: under skip some are out of range, and under wrap negative. */
static void fill_index(generator *g, operand *index, const tuple *extents, int64_t pool,
                       samesum_bounds bounds, arrangement how) {
    static const int rarities[] = {1, 2, 2, 8, 8, 8, 64, 64};
    int rarity = RANDOM_ITEM(&g->data, rarities);
    int64_t destinations = tuple_product(extents);
    int64_t *members = draw_members(&g->data, g->sizes.length, pool);
    if (how == ASCENDING_WITHOUT_GAPS)
        qsort(members, (size_t)g->sizes.length, sizeof *members, compare_ids);
    entry_range kept = how == ANYHOW ? (entry_range){0} : draw_kept_entries(g);
    for (int64_t i = 0; i < g->sizes.length && destinations > 0; i++) {
        tuple position = tuple_position(extents, spread(members[i], pool, destinations));
        for (int k = 0; k < extents->rank; k++) {
            bool wrapped = bounds == SAMESUM_BOUNDS_WRAP && one_in(&g->data, rarity);
            set_coordinate(index, k, i, (double)(position.at[k] - (wrapped ? extents->at[k] : 0)));
        }
        if (bounds == SAMESUM_BOUNDS_SKIP && !g->is_sized &&
            (how == ANYHOW ? one_in(&g->data, rarity) : i < kept.first || i >= kept.end))
            spoil_entry(g, index, extents, i, bounds);
    }
    free(members);
}

static void plant_bad_entries(generator *g, operand *index, const tuple *extents,
                              samesum_bounds bounds) {
    for (int64_t count = 1 + random_below(&g->data, 3); count > 0; count--)
        spoil_entry(g, index, extents, random_below(&g->data, g->sizes.length), bounds);
}

void fill_line(generator *g, operand *line) {
    const test_case *c = g->c;
    int64_t pool = smaller(g->sizes.rows, tuple_product(&c->extents));
    fill_index(g, line, &c->extents, pool, c->index_bounds,
               c->index_form == INDEX_SORTED ? ASCENDING_WITHOUT_GAPS : ANYHOW);
}

void plant_bad_indices(generator *g, operand *line) {
    plant_bad_entries(g, line, &g->c->extents, g->c->index_bounds);
}

static samesum_bounds draw_bounds(generator *g) {
    static const samesum_bounds policies[] = {SAMESUM_BOUNDS_ERROR, SAMESUM_BOUNDS_ERROR,
                                              SAMESUM_BOUNDS_SKIP, SAMESUM_BOUNDS_WRAP};
    return RANDOM_ITEM(&g->form, policies);
}

samesum_dtype draw_index_dtype(generator *g, int64_t extent, bool may_be_real) {
    /* f64 is left to f64 cases, so that a device without it can run all the others. */
    samesum_dtype real = is_real_type(g->c->dtype) ? g->c->dtype : SAMESUM_F32;
    if (may_be_real && one_in(&g->form, 4) && extent < INT64_C(1) << format_of(real)->fraction_bits)
        return real;
    return one_in(&g->form, 2) && extent < INT32_MAX ? SAMESUM_I32 : SAMESUM_I64;
}

static tuple draw_index_shape(generator *g, int k, bool is_hash) {
    int64_t length = g->sizes.length;
    if (k > 1 || one_in(&g->form, 5))
        return TUPLE(k, length);
    return length == 1 && !is_hash && one_in(&g->form, 2) ? NO_AXES : TUPLE(length);
}

static operand *draw_good_index(generator *g, const char *name, tuple shape, bool is_hash) {
    test_case *c = g->c;
    int64_t destinations = tuple_product(&c->extents);
    /* A device may lack what a plan of floats needs, and some operations must run on any. */
    bool may_be_real = is_hash || (c->planned && !case_only_moves_bits(c->operation));
    samesum_dtype dtype = draw_index_dtype(g, destinations, may_be_real);
    bool may_repeat = c->extents.rank == 1 && !g->is_sized;
    operand *index =
        draw_operand(g, name, dtype, shape, may_repeat ? LAYOUT_ANY : LAYOUT_NO_REPEATS);
    fill_line(g, index);
    return index;
}

void draw_index_options(generator *g, tuple extents) {
    test_case *c = g->c;
    c->extents = extents;
    c->index_bounds = tuple_product(&extents) == 0 ? SAMESUM_BOUNDS_SKIP : draw_bounds(g);
    if (c->planned)
        return;
    c->options.bounds = c->index_bounds;
    c->options.sorted = c->index_form == INDEX_SORTED;
}

void draw_index(generator *g, tuple extents, bool is_hash) {
    test_case *c = g->c;
    c->planned |= one_in(&g->form, 3);
    draw_index_options(g, extents);

    tuple shape = draw_index_shape(g, extents.rank, is_hash);
    c->index = draw_good_index(g, is_hash ? "h" : "index", shape, is_hash);
    if (c->planned && (g->has_variants || one_in(&g->form, 3)))
        c->first_index = draw_good_index(g, "first index", shape, is_hash);

    /* A bad plan stops the CPU before the call that would have emptied a row-sparse output. */
    bool same_on_all = !(c->planned && c->operation == CASE_COALESCE);
    if (same_on_all && c->index_bounds != SAMESUM_BOUNDS_SKIP && take_fault(g, 2))
        plant_bad_indices(g, c->index);
    if (c->index_form == INDEX_SORTED && take_fault(g, 2))
        plant_disorder(g, c->index);
}

/* The source of a skipped entry must go unchecked, whatever its own policy. */
static void spoil_unused_sources(generator *g, const tuple *rows) {
    test_case *c = g->c;
    for (int64_t i = 0; i < g->sizes.length; i++)
        if (oracle_destination(c, i) == NOWHERE && one_in(&g->data, 2))
            spoil_entry(g, c->source, rows, i, c->options.bounds);
}

tuple draw_source(generator *g, tuple shape) {
    test_case *c = g->c;
    if (!one_in(&g->form, 3))
        return draw_broadcast(g, shape, -1);

    tuple rows = TUPLE(0);
    rows.at[0] = draw_extent(&g->form, one_in(&g->form, 2) ? g->sizes.length : g->sizes.rows);
    rows.at[0] = smaller(rows.at[0], 2 * g->sizes.length + 1);
    if (c->planned)
        c->options.bounds = draw_bounds(g);
    samesum_dtype dtype = draw_index_dtype(g, rows.at[0], false);
    c->source = draw_operand(g, "source", dtype, TUPLE(g->sizes.length), LAYOUT_NO_REPEATS);
    bool is_judged = c->index_form == INDEX_SORTED && !c->planned;
    fill_index(g, c->source, &rows, rows.at[0], c->options.bounds,
               is_judged ? WITHOUT_GAPS : ANYHOW);
    if (c->index_bounds == SAMESUM_BOUNDS_SKIP && !c->per_element)
        spoil_unused_sources(g, &rows);
    if (c->options.bounds != SAMESUM_BOUNDS_SKIP && take_fault(g, 1))
        plant_bad_entries(g, c->source, &rows, c->options.bounds);
    return draw_broadcast(g, tuple_with(&shape, c->axis, rows.at[0]), c->axis);
}

void draw_weights(generator *g, tuple shape) {
    int heads_axis = g->c->axis + 1;
    if (one_in(&g->form, 2))
        return;
    bool by_head = heads_axis < shape.rank && one_in(&g->form, 2);
    int64_t length = g->sizes.length;
    g->c->weights =
        draw_factor(g, "weights", by_head ? TUPLE(length, shape.at[heads_axis]) : TUPLE(length));
}

static void set_integer(operand *tensor, int64_t i, int64_t value) {
    image_set(tensor, tensor->before, &TUPLE(i), (uint64_t)value);
}

/* One id from each of `count` bands of the pool. Later ids stay guard bytes. */
static void fill_row_ids(generator *g, const operand_array *array, int64_t count, int64_t pool) {
    for (int64_t i = 0; i < count; i++) {
        int64_t first = i * pool / count;
        int64_t member = first + random_below(&g->data, (i + 1) * pool / count - first);
        set_integer(array->rows, i, spread(member, pool, array->num_rows));
    }
}

static void plant_bad_rows(generator *g, const operand_array *array, int64_t count) {
    if (array->count && (count == 0 || one_in(&g->data, 3))) {
        const int64_t counts[] = {-1, array->rows->shape.at[0] + 1, (INT64_C(1) << 32) + count};
        set_integer(array->count, 0, RANDOM_ITEM(&g->data, counts));
    } else if (count > 0) {
        int64_t i = random_below(&g->data, count);
        int64_t previous = i > 0 ? operand_integer(array->rows, i - 1) : -1;
        const int64_t ids[] = {previous, previous - 1, -1, array->num_rows, INT64_MAX};
        set_integer(array->rows, i, RANDOM_ITEM(&g->data, ids));
    }
}

operand_array draw_sparse_input(generator *g, const char *name, samesum_dtype dtype, tuple shape,
                                int64_t num_rows) {
    operand_array array = {.num_rows = num_rows};
    int64_t count = shape.at[0] = smaller(shape.at[0], num_rows);
    int64_t pool = smaller(larger(g->sizes.rows, count), num_rows);
    if (one_in(&g->form, 2)) {
        shape.at[0] += random_below(&g->form, 4);
        if (!g->is_sized && one_in(&g->data, 2))
            count = one_in(&g->data, 8) ? 0 : smaller(draw_extent(&g->data, count), count);
        array.count = draw_scalar(g, "count", SAMESUM_I64);
        set_integer(array.count, 0, count);
    }
    array.rows = draw_operand(g, "rows", SAMESUM_I64, TUPLE(shape.at[0]), LAYOUT_NO_REPEATS);
    fill_row_ids(g, &array, count, pool);
    if (take_fault(g, 2 + g->c->input_count / 2))
        plant_bad_rows(g, &array, count);
    array.values = draw_input(g, name, dtype, shape);
    return array;
}

/* Just enough, a little more, or too little. */
static int64_t draw_close_capacity(generator *g, int rank) {
    row_list rows = oracle_result_rows(g->c, rank);
    free(rows.ids);
    if (rows.count > 0 && take_fault(g, 1))
        return one_in(&g->data, 2) ? rows.count - 1 : random_below(&g->data, rows.count);
    return rows.count + (one_in(&g->data, 2) ? 0 : random_below(&g->data, 9));
}

void draw_sparse_output(generator *g, samesum_dtype dtype, tuple shape, int64_t num_rows) {
    operand_array *out = &g->c->out;
    if (!g->has_variants && (g->owes_fault || one_in(&g->data, 2)))
        shape.at[0] = draw_close_capacity(g, shape.rank);
    out->num_rows = num_rows;
    out->count = draw_scalar(g, "out count", SAMESUM_I64);
    out->rows = draw_operand(g, "out rows", SAMESUM_I64, TUPLE(shape.at[0]), LAYOUT_NO_REPEATS);
    draw_output(g, dtype, shape);
}
