#include "common/operations/squares.h"

#include "common/layout.h"

static samesum_status find_summed_axes(Squares *s, const char *name, const samesum_array *sums) {
    samesum_tensor x = logical_shape(s->x), shape = logical_shape(sums);
    if (s->options.axis == SAMESUM_AUTO) {
        s->summed = axes_below(x.rank);
    } else if (s->options.axis == SAMESUM_UNIT_AXES) {
        REQUIRE(shape.rank == x.rank, SAMESUM_BAD_ARGUMENT,
                "%s has shape %s, but SAMESUM_UNIT_AXES needs the rank of x, %d", name,
                shape_text(&shape).text, x.rank);
        for (int axis = sums->sparse ? 1 : 0; axis < x.rank; axis++)
            s->summed |= (unsigned)(shape.shape[axis] == 1) << axis;
    } else {
        TRY(check_axis(&s->options.axis, 0, "x", &x));
        s->summed = 1u << s->options.axis;
    }
    s->kept = axes_below(x.rank) & ~s->summed;
    return SAMESUM_OK;
}

samesum_status check_squares(Squares *s, const samesum_array *x, const char *name,
                             const samesum_array *sums) {
    s->x = x;
    s->stored = *values_of(x);
    s->sums = *values_of(sums);
    TRY(find_summed_axes(s, name, sums));
    REQUIRE(sums->dense || s->kept & 1, SAMESUM_BAD_ARGUMENT,
            "%s is row-sparse, so axis 0 cannot be summed", name);
    samesum_tensor shape = logical_shape(sums), expected = logical_shape(x);
    bool keeps_rank = shape.rank == expected.rank;
    for (int axis = expected.rank - 1; axis >= 0; axis--) {
        if (s->summed >> axis & 1)
            expected =
                keeps_rank ? replace_axes(expected, axis, 1, 1, 0) : drop_axis(expected, axis);
    }
    TRY(check_same_shape(name, &shape, &expected));
    for (int axis = 0; !keeps_rank && axis < s->stored.rank; axis++) {
        if (s->summed >> axis & 1)
            s->sums = replace_axes(s->sums, axis, 0, 1, 0);
    }
    return SAMESUM_OK;
}
