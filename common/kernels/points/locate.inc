/* Checking points, and listing where they go. */

/* A box is the space between 2^K neighbouring cells. It has the place of its upper corner, in a
 * grid with one more along each axis that is present. */
INLINE i64 boxes_along(const Points *p, int k) {
    return p->extents[k].by + (k >= p->first_axis);
}

INLINE i64 box_of(const Points *p, const Point *point) {
    i64 box = point->grid;
    FOR_AXES (k) {
        box = box * boxes_along(p, k) + (u32)(point->along[k].below + (k >= p->first_axis));
    }
    return box;
}

#if DTYPE == ACC_DTYPE
/* One item, one point. */
KERNEL(locate_points, PointArgs) {
    const Points *p = &a->p;
    if (self.id == 0 && a->run_count.buffer)
        words_of(a->run_count)[0] = 0;
    FOR_EACH (number, p->total) {
        Point point = point_at(p, number);
        if (!point.is_accepted && p->bounds != BOUNDS_SKIP)
            note_bad(a->fault, number);
        if (a->boxes.buffer)
            put_integer(a->boxes, number, point.is_kept ? box_of(p, &point) : a->box_count);
        if (a->order.buffer)
            put_integer(a->order, number, number);
    }
}

/* One item, one neighbour. One that does not exist gets the key -1. */
KERNEL(list_neighbours, PointArgs) {
    const Points *p = &a->p;
    FOR_EACH (entry, p->total * count_neighbours(p)) {
        Point point = point_at(p, entry >> (GRID_AXES - p->first_axis));
        Neighbour found = neighbour_of(p, &point, (int)entry & (count_neighbours(p) - 1));
        put_integer(a->keys, entry, found.exists ? found.cell : (i64)-1);
        put_integer(a->take, entry,
                    found.exists ? point.sample * p->source_rows + point.source : 0);
        if (a->weights.buffer)
            AT(Acc, a->weights.at)[entry] = found.weight;
    }
}

KERNEL(raise_bad_point, PointArgs) {
    const Points *p = &a->p;
    i64 number = self.id == 0 ? take_first_bad(a->fault) : -1;
    if (number < 0)
        return;
    i64 sample = number, row = split(&sample, p->n);
    Fault cause = fault_of(a->names, FLAT_PART, 0, 0, 0, 0);
    UNROLL
    for (int k = GRID_AXES - 1; k >= 0; k--) {
        Acc x = coordinate_of(p, sample, row, k);
        i64 extent = p->extents[k].by;
        Between b;
        if (accept_coordinate(&b, x, (i32)extent, p->bounds))
            continue;
        cause.position = number * (GRID_AXES - p->first_axis) + k - p->first_axis;
        cause.value = (i64)BITS_OF(x);
        cause.low = lowest_index(extent, p->bounds);
        cause.high = p->bounds == BOUNDS_WRAP && extent ? extent : extent - 1;
    }
    cause.dtype = ACC_DTYPE;
    raise_fault(a->fault, FAULT_COORDINATE, cause);
}

/* The first position from `start` on, and up to `end`, whose box is not before that one. */
INLINE u32 search_boxes(const GLOBAL u32 *boxes, u32 box, u32 start, u32 end) {
    while (start < end) {
        u32 middle = (start + end) / 2;
        bool is_before = boxes[middle] < box;
        start = is_before ? middle + 1 : start;
        end = is_before ? end : middle;
    }
    return start;
}

/* One item, a stretch of boxes. Each but the first looks on from the one before, in growing steps.
 */
KERNEL(find_box_starts, DepositArgs) {
    const GLOBAL u32 *boxes = words_of(a->boxes);
    u32 total = (u32)a->p.total;
    FOR_EACH (item, a->box_count / BOX_STRETCH(SHAPE_GPU) + 1) {
        u32 box = (u32)item * BOX_STRETCH(SHAPE_GPU), start = search_boxes(boxes, box, 0, total);
        for (u32 last = (u32)least(box + BOX_STRETCH(SHAPE_GPU) - 1, a->box_count); box <= last;
             box++) {
            u32 end = start;
            for (u32 step = 1; end < total && boxes[end] < box; step *= 2)
                start = end + 1, end = (u32)least((i64)end + step, total);
            start = search_boxes(boxes, box, start, end);
            words_of(a->starts)[box] = start;
        }
    }
}
#endif
