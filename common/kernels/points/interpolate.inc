/* Reading a grid at points, and the derivative of that by their coordinates. */

/* One item, one column of a point. The neighbours that exist fill a box, so the identity in the
 * places of the others leaves them the tree that they would have alone. */
KERNEL(interpolate_points, InterpolateArgs) {
    const Points *p = &a->p;
    if (failed(a->fault))
        return;
    FOR_EACH (item, p->total * a->columns.by) {
        i64 number = item, column;
        if (a->is_by_channel) {
            column = split_rare(&number, a->columns);
        } else {
            i64 row = split(&number, p->n);
            column = split_rare(&number, a->columns);
            number = number * p->n.by + row;
        }
        Point point = point_at(p, number);
        Lanes lanes = column_lanes(p, column, BATCH);
        State x[MAX_LANES], term[BATCH][NEIGHBOURS];
        bool has_addends = false;
        UNROLL
        for (int j = 0; j < NEIGHBOURS; j++) {
            if (!SHAPE_GPU && j >= count_neighbours(p)) {
                UNROLL
                for (int l = 0; l < BATCH; l++)
                    term[l][j] = IDENTITY;
                continue;
            }
            Neighbour found = neighbour_of(p, &point, j);
            u64 at = found.at + column * BATCH * p->grid.inner;
            Raw raw = found.exists ? load_raw(at, p->grid.inner, lanes, SIZE) : no_bits();
            UNROLL
            for (int l = 0; l < BATCH; l++)
                term[l][j] = addend_of(decode(lane_of(&raw, lanes, SIZE, l), DTYPE), found.weight,
                                       found.exists);
            has_addends |= found.exists;
        }
        UNROLL
        for (int l = 0; l < BATCH; l++)
            x[l] = tree_of(term[l], NEIGHBOURS);
        u64 out = address_of(a->out, point.sample, point.row, 0, column * BATCH);
        if (has_addends)
            store_lanes(x, alpha_of(&a->store), a->store.accumulate, out, a->out.inner, lanes,
                        a->out.dtype);
        else
            store_empty(a->store.accumulate, out, a->out.inner, lanes, a->out.dtype);
    }
}

/* For BATCH neighbours from `first` on, the sums over at most RUN channels. */
INLINE void dot_neighbours(const Points *p, const Point *point, int first, State *dots) {
    Lanes each = lanes_of(BATCH, BATCH, false);
    u64 at[BATCH]; /* rusticl miscompiles an array of the structs */
    bool exists[BATCH];
    UNROLL
    for (int j = 0; j < BATCH; j++) {
        Neighbour found = neighbour_of(p, point, first + j);
        at[j] = found.at, exists[j] = found.exists;
    }
    u64 values = address_of(p->values, point->sample, point->row, 0, 0);
    State x[MAX_LANES] = {0}, waiting[RUN_LEVELS][MAX_LANES] = {{0}};
    int channels = (int)p->channels;
    for (int done = 0; done < channels; done += BATCH) {
        Lanes lanes = {BATCH, channels - done, false, false};
        Acc value[MAX_LANES];
        load_lanes(value, values, p->values.inner, lanes, DTYPE);
        values += BATCH * p->values.inner;
        UNROLL
        for (int j = 0; j < BATCH; j++) {
            Raw raw = exists[j] ? load_raw(at[j], p->grid.inner, lanes, SIZE) : no_bits();
            at[j] += BATCH * p->grid.inner;
            State term[BATCH];
            UNROLL
            for (int l = 0; l < BATCH; l++)
                term[l] = addend_of(decode(lane_of(&raw, lanes, SIZE, l), DTYPE), value[l],
                                    l < lanes.valid);
            x[j] = tree_of_four(term[0], term[1], term[2], term[3]);
        }
        climb(x, waiting, RUN_LEVELS, done / BATCH, each);
    }
    UNROLL
    for (int j = 0; j < BATCH; j++)
        dots[j] = exists[j] ? x[j] : 0;
}

/* The same for one channel, and all the neighbours. */
INLINE void multiply_neighbours(const Points *p, const Point *point, State *dots) {
    Acc value = load_value(address_of(p->values, point->sample, point->row, 0, 0), DTYPE);
    UNROLL
    for (int j = 0; j < NEIGHBOURS; j++) {
        Neighbour found = neighbour_of(p, point, j);
        Acc product = decode(found.exists ? load_bits(found.at, 0, SIZE) : 0, DTYPE) * value;
        dots[j] = found.exists ? product : 0;
    }
}

/* One item, one point. */
INLINE void differentiate(const InterpolateArgs *a, Thread self, bool has_scalars) {
    const Points *p = &a->p;
    if (failed(a->fault))
        return;
    int count = count_neighbours(p);
    FOR_EACH (number, p->total) {
        Point point = point_at(p, number);
        State dots[NEIGHBOURS] = {0};
        if (has_scalars) {
            multiply_neighbours(p, &point, dots);
        } else if (a->dots.buffer) {
            UNROLL
            for (int j = 0; j < NEIGHBOURS; j++)
                dots[j] = j < count ? AT(Acc, a->dots.at)[number * count + j] : 0;
        } else if (point.is_kept) {
            dot_neighbours(p, &point, 0, dots);
            if (count > BATCH)
                dot_neighbours(p, &point, BATCH, dots + BATCH);
        }
        FOR_AXES (axis) {
            if (axis < p->first_axis)
                continue;
            u64 scale_at = coordinate_address(p, a->scale, point.sample, point.row, axis);
            Acc scale = a->scale.buffer ? *AT(Acc, scale_at) : 1;
            State term[NEIGHBOURS];
            UNROLL
            for (int j = 0; j < NEIGHBOURS; j++) {
                Acc weight = 1, slope = is_upper(j, axis) ? scale : -scale;
                FOR_AXES (k) {
                    weight *= k == axis ? slope : factor_of(point.along[k], j, k);
                }
                term[j] = addend_of(dots[j], weight, j < count);
            }
            u64 out = coordinate_address(p, a->out, point.sample, point.row, axis);
            if (point.is_kept)
                store_element(tree_of(term, NEIGHBOURS), alpha_of(&a->store), a->store.accumulate,
                              out, a->out.dtype);
            else
                store_empty(a->store.accumulate, out, 0, lanes_of(1, 1, false), a->out.dtype);
        }
    }
}

KERNEL(differentiate_points, InterpolateArgs) {
    differentiate(a, self, false);
}

KERNEL(differentiate_scalars, InterpolateArgs) {
    differentiate(a, self, true);
}
