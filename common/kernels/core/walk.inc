/* From an item's number to its place in two tensors of any rank. */

typedef struct {
    i64 a, b, position;
    i64 column, row; /* its coordinates along the first two axes */
} Place;

/* Unrolled, so that constant subscripts keep the walk out of private memory. */
INLINE Place place_of(const Walk *walk, i64 item) {
    Place place = {0, 0, 0, 0, 0};
    UNROLL
    for (int axis = 0; axis < MAX_AXES; axis++) {
        bool last = axis + 1 >= walk->rank;
        i64 i = last ? item : split(&item, walk->extent[axis]);
        place.a += i * walk->a[axis];
        place.b += i * walk->b[axis];
        place.position += i * walk->position[axis];
        if (axis == 0)
            place.column = i;
        if (axis == 1)
            place.row = i;
        if (last)
            break;
    }
    return place;
}
