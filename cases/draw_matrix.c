/* Sparse matrices, good and bad: in order or not, and with or without duplicates and zeros. */
#include <stdlib.h>

#include "draw.h"
#include "oracle.h"

enum { MOST_LISTED_COLUMNS = 30000 };

typedef struct {
    int64_t major, minor; /* the compressed axis is the major one, as rows are in COO */
    int64_t rank;         /* among the entries of one major place */
} entry_place;

static int compare_places(const void *first, const void *second) {
    const entry_place *a = first;
    const entry_place *b = second;
    return a->major != b->major ? compare_ids(&a->major, &b->major)
                                : compare_ids(&a->rank, &b->rank);
}

int64_t draw_matrix_form(generator *g, bool may_be_vast) {
    static const samesum_format formats[] = {SAMESUM_CSR, SAMESUM_CSC, SAMESUM_COO};
    static const int64_t vast[] = {INT32_MAX, INT64_C(1) << 31, INT64_C(1) << 40, INT64_C(1) << 62};
    test_case *c = g->c;
    case_sizes *sizes = &g->sizes;
    c->matrix.format = RANDOM_ITEM(&g->form, formats);
    c->axis = (int)random_below(&g->form, 2);
    if (!g->is_sized) {
        *(one_in(&g->form, 2) ? &sizes->outer : &sizes->length) *= sizes->inner;
        const int64_t widths[] = {sizes->length / 8, sizes->length, 8 * sizes->length,
                                  MOST_LISTED_COLUMNS};
        sizes->inner =
            draw_extent(&g->form, smaller(RANDOM_ITEM(&g->form, widths), MOST_LISTED_COLUMNS));
        if (sizes->length == 0 && one_in(&g->form, 2))
            sizes->inner = 0;
    }
    int64_t columns = sizes->inner;
    if (columns == 0)
        sizes->length = 0;
    if (may_be_vast && !g->is_sized && !has_offsets_along(c, c->axis) && one_in(&g->form, 3))
        columns = RANDOM_ITEM(&g->form, vast);
    c->matrix.shape = tuple_with(&TUPLE(sizes->outer, sizes->outer), c->axis, columns);
    g->owes_fault &= sizes->outer * sizes->length > 0;
    return columns;
}

/* Each gets a stretch of the places to itself, if there are enough of them. */
static void draw_distinct_places(generator *g, entry_place *places, int64_t n, int64_t majors,
                                 int64_t minors) {
    for (int64_t i = 0; i < n; i++) {
        int64_t first = i * majors * minors / n;
        int64_t flat = first + random_below(&g->data, (i + 1) * majors * minors / n - first);
        places[i] = (entry_place){flat / minors, flat % minors, i};
    }
}

static void draw_any_places(generator *g, entry_place *places, int64_t n, int64_t majors,
                            int64_t minors) {
    int64_t *major = draw_members(&g->data, n, majors);
    int64_t *minor = draw_members(&g->data, n, minors);
    for (int64_t i = 0; i < n; i++)
        places[i] = (entry_place){major[i], minor[i], i};
    free(major);
    free(minor);
}

static void reorder_places(generator *g, entry_place *places, int64_t n) {
    for (int64_t i = n - 1; i > 0; i--) {
        int64_t other = random_below(&g->data, i + 1);
        entry_place held = places[i];
        places[i] = places[other];
        places[other] = held;
        places[i].rank = i;
    }
    if (n > 0)
        places[0].rank = 0;
}

/* They count columns within sizes.inner, which a vast axis then spreads out. */
static entry_place *draw_places(generator *g, int64_t n, int major_axis) {
    const test_case *c = g->c;
    entry_place *places = must_allocate(n, sizeof *places);
    tuple pools = tuple_with(&c->matrix.shape, c->axis, g->sizes.inner);
    (one_in(&g->data, 3) ? draw_any_places : draw_distinct_places)(
        g, places, n, pools.at[major_axis], pools.at[1 - major_axis]);
    if (one_in(&g->data, 2))
        reorder_places(g, places, n);
    if (c->matrix.format != SAMESUM_COO)
        qsort(places, (size_t)n, sizeof *places, compare_places);
    return places;
}

static operand *draw_places_along(generator *g, int axis, const entry_place *places, int64_t n,
                                  bool is_major) {
    const test_case *c = g->c;
    int64_t extent = c->matrix.shape.at[axis];
    bool has_offsets = has_offsets_along(c, axis);
    samesum_dtype dtype = draw_index_dtype(g, extent, false);
    operand *list = draw_operand(g, axis == 0 ? "x.rows" : "x.columns", dtype,
                                 TUPLE(has_offsets ? extent + 1 : n), LAYOUT_NO_REPEATS);
    int64_t gap = axis == c->axis ? extent / larger(g->sizes.inner, 1) : 1;
    int64_t passed = 0;
    FOR_EACH (walk, list->shape) {
        int64_t i = walk.element;
        while (has_offsets && passed < n && places[passed].major < i)
            passed++;
        int64_t stored =
            has_offsets ? passed : ((is_major ? places[i].major : places[i].minor) + 1) * gap - 1;
        image_set(list, list->before, &walk.position, (uint64_t)stored);
    }
    return list;
}

/* Most likely a bad one: the oracle decides. */
static void spoil_places(generator *g, operand *list, int axis, int64_t n) {
    const test_case *c = g->c;
    int64_t last = list->shape.at[0] - 1;
    const int64_t positions[] = {0, last, random_below(&g->data, last + 1)};
    int64_t i = RANDOM_ITEM(&g->data, positions);
    const int64_t offsets[] = {-1, n + 1, operand_integer(list, i) + 1, 0, INT32_MIN};
    if (has_offsets_along(c, axis))
        image_set(list, list->before, &TUPLE(i), (uint64_t)RANDOM_ITEM(&g->data, offsets));
    else
        spoil_entry(g, list, &TUPLE(c->matrix.shape.at[axis]), i, SAMESUM_BOUNDS_ERROR);
}

void draw_matrix(generator *g) {
    test_case *c = g->c;
    int64_t n = g->sizes.outer * g->sizes.length;
    int major_axis = c->matrix.format == SAMESUM_CSC;
    entry_place *places = draw_places(g, n, major_axis);
    for (int axis = 0; axis < 2; axis++) {
        c->matrix.places[axis] = draw_places_along(g, axis, places, n, axis == major_axis);
        if (take_fault(g, 2 - axis))
            spoil_places(g, c->matrix.places[axis], axis, n);
    }
    free(places);

    operand *values = c->x.values = draw_input(g, "x.values", c->dtype, TUPLE(n));
    bool stores_zeros = one_in(&g->data, 3);
    for (int64_t i = 0; stores_zeros && i < n; i++)
        if (one_in(&g->data, 8))
            image_set(values, values->before, &TUPLE(i), 0);
}
