/* From a point's coordinates to its neighbours and their weights. */

#define FOR_AXES(k)                                                                                \
    UNROLL                                                                                         \
    for (int k = 0; k < GRID_AXES; k++)
#define FAR_COORDINATE ((Acc)0x1.8p30f) /* beyond any extent, and within i32 */

/* A point along one axis. */
typedef struct {
    i32 below;        /* the floor of its coordinate */
    Acc lower, upper; /* the two neighbours' factors */
} Between;

/* Within FAR_COORDINATE. A CPU may have no instruction for it. */
INLINE Acc floor_of(Acc x) {
#if SHAPE_GPU
    return floor(x);
#else
    i32 whole = (i32)x;
    return (Acc)(whole - ((Acc)whole > x));
#endif
}

INLINE Between between(Acc x) {
    Acc below = floor_of(x);
    Between b;
    b.below = (i32)below;
    b.lower = 1 - (x - below);
    /* Between -1 and 0 that distance may be rounded, and the other is then -x itself. */
    b.upper = 1 - (below == -1 ? -x : b.lower);
    return b;
}

INLINE u64 coordinate_address(const Points *p, View like, i64 sample, i64 row, int k) {
    return address_of(like, sample, row, 0, k - p->first_axis);
}

INLINE Acc coordinate_of(const Points *p, i64 sample, i64 row, int k) {
    return k < p->first_axis ? 0 : *AT(Acc, coordinate_address(p, p->coordinates, sample, row, k));
}

/* Sets *b, to that of 0 if x is far away. */
INLINE bool accept_coordinate(Between *b, Acc x, i32 extent, int bounds) {
    bool is_near = magnitude_of(x) < FAR_COORDINATE;
    x = is_near ? x : 0;
    *b = between(x);
    i32 low = bounds == BOUNDS_WRAP ? -extent : bounds == BOUNDS_SKIP ? -1 : 0;
    i32 high = bounds == BOUNDS_ERROR ? extent - 1 : extent;
    bool is_at_end = bounds != BOUNDS_SKIP && b->below == high && x == floor_of(x);
    return is_near && extent > 0 && b->below >= low && (b->below < high || is_at_end);
}

INLINE bool is_upper(int neighbour, int k) {
    return neighbour >> (GRID_AXES - 1 - k) & 1;
}

INLINE Acc factor_of(Between b, int neighbour, int k) {
    Bits is_set = -(Bits)is_upper(neighbour, k); /* a CPU would branch, and guess wrongly */
    return constant_of((BITS_OF(b.upper) & is_set) | (BITS_OF(b.lower) & ~is_set));
}

INLINE int count_neighbours(const Points *p) {
    return NEIGHBOURS >> p->first_axis;
}

/* A CPU spends no time on an absent axis. A GPU's threads have it to spare. */
INLINE bool is_passed_over(const Points *p, int k) {
    return !SHAPE_GPU && k < p->first_axis;
}

typedef struct {
    i64 sample, row, grid, source;
    Between along[GRID_AXES]; /* after wrapping */
    bool is_accepted, is_kept;
} Point;

INLINE Point point_at(const Points *p, i64 number) {
    Point point;
    point.sample = number;
    point.row = split(&point.sample, p->n);
    point.grid = p->index.buffer ? integer_at(p->index, point.row) : point.sample;
    point.source = entry_or_self(p->source, point.row);
    point.is_accepted = true;
    FOR_AXES (k) {
        if (is_passed_over(p, k)) {
            point.along[k] = between(0);
            continue;
        }
        Acc x = coordinate_of(p, point.sample, point.row, k);
        i32 extent = (i32)p->extents[k].by;
        Between b;
        point.is_accepted &= accept_coordinate(&b, x, extent, p->bounds);
        if (p->bounds == BOUNDS_WRAP)
            b.below += b.below < 0 ? extent : b.below == extent ? -extent : 0;
        point.along[k] = b;
    }
    point.is_kept = point.is_accepted && !outside(point.grid, p->grids) &&
                    !outside(point.source, p->source_rows);
    return point;
}

typedef struct {
    bool exists;
    i64 cell; /* row-major, through all the grids */
    u64 at;
    Acc weight;
} Neighbour;

INLINE Neighbour neighbour_of(const Points *p, const Point *point, int number) {
    Neighbour found = {point->is_kept && number < count_neighbours(p), point->grid,
                       p->grid.at + (u64)point->grid * (u64)p->grid.outer, 1};
    FOR_AXES (k) {
        if (is_passed_over(p, k))
            continue;
        u32 extent = (u32)p->extents[k].by,
            place = (u32)point->along[k].below + is_upper(number, k);
        place = p->bounds == BOUNDS_WRAP && place == extent ? 0 : place;
        found.exists &= place < extent;
        found.cell = found.exists ? found.cell * extent + place : 0;
        found.at += place * (u64)p->strides[k];
        found.weight *= factor_of(point->along[k], number, k);
    }
    return found;
}

/* A column is `width` channels: BATCH, or 1 in the kernels for scalars. */
INLINE Lanes column_lanes(const Points *p, i64 column, int width) {
    return lanes_of(width, width == 1 ? 1 : p->channels - column * width, false);
}
