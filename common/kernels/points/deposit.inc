/* Depositing points that are sorted by box. A cell's addends are the points of the 2^K boxes round
 * it. Each box has them in order, so merging the boxes gives the order of the sum rule. */

#define NO_POINT 0xffffffffu
#define FOR_BOXES(j, boxes)                                                                        \
    UNROLL                                                                                         \
    for (int j = 0; j < NEIGHBOURS; j++)                                                           \
        if (j < (boxes))

/* Box j has the points whose neighbour j is the cell. `boxes` is a constant below, and subscripts
 * are too once the loops are unrolled, so this lives in registers. */
typedef struct {
    u32 next[NEIGHBOURS], end[NEIGHBOURS]; /* positions */
    u32 head[NEIGHBOURS];                  /* point * boxes + j, or NO_POINT */
} Merge;

typedef struct {
    i64 grid;
    u32 place[GRID_AXES];
    u64 at;
} Cell;

INLINE Cell cell_at(const Points *p, i64 number) {
    Cell cell;
    cell.at = p->grid.at;
    UNROLL
    for (int k = GRID_AXES - 1; k >= 0; k--) {
        cell.place[k] = (u32)split_rare(&number, p->extents[k]);
        cell.at += cell.place[k] * (u64)p->strides[k];
    }
    cell.grid = number;
    cell.at += number * p->grid.outer;
    return cell;
}

/* Returns the cell's addends. */
INLINE u32 open_boxes(const DepositArgs *a, const Cell *cell, Merge *m, int boxes) {
    const Points *p = &a->p;
    u32 count = 0;
    FOR_BOXES (j, boxes) {
        u32 box = (u32)cell->grid;
        FOR_AXES (k) {
            u32 along = (u32)boxes_along(p, k), place = cell->place[k];
            bool wraps = p->bounds == BOUNDS_WRAP && place == 0;
            box = box * along +
                  (is_upper(j, k) ? (wraps ? along - 1 : place) : place + (k >= p->first_axis));
        }
        m->next[j] = words_of(a->starts)[box];
        m->end[j] = j < count_neighbours(p) ? words_of(a->starts)[box + 1] : m->next[j];
        count += m->end[j] - m->next[j];
    }
    return count;
}

/* The order of heads is that of the addends. */
INLINE u32 head_at(const DepositArgs *a, u32 position, u32 end, u32 j, int boxes) {
#if SHAPE_GPU
    return position < end ? words_of(a->order)[position] * (u32)boxes + j : NO_POINT;
#else /* which could not predict that branch */
    u32 is_past = -(u32)(position >= end);
    return (words_of(a->order)[position & ~is_past] * (u32)boxes + j) | is_past;
#endif
}

INLINE void look_ahead(const DepositArgs *a, Merge *m, u32 by, int boxes) {
    FOR_BOXES (j, boxes) {
        m->head[j] = head_at(a, m->next[j] + by, m->end[j], (u32)j, boxes);
    }
}

INLINE u32 earliest_head(const Merge *m, int boxes) {
    u32 earliest = NO_POINT;
    FOR_BOXES (j, boxes) {
        earliest = m->head[j] < earliest ? m->head[j] : earliest;
    }
    return earliest;
}

/* Passes over `count` addends. If each box looks count / boxes points ahead, all of those in the
 * box that sees the earliest are among them. */
INLINE void skip_addends(const DepositArgs *a, Merge *m, u32 count, int boxes) {
    while (count > 0) {
        u32 step = count < (u32)boxes ? 1 : count / (u32)boxes;
        look_ahead(a, m, step - 1, boxes);
        u32 earliest = earliest_head(m, boxes);
        FOR_BOXES (j, boxes) {
            m->next[j] += m->head[j] == earliest ? step : 0;
        }
        count -= step;
    }
}

INLINE u32 take_head(const DepositArgs *a, Merge *m, int boxes) {
    u32 taken = earliest_head(m, boxes), best = taken % (u32)boxes;
#if SHAPE_GPU
    u32 next = 0, end = 0;
    FOR_BOXES (j, boxes) {
        m->next[j] += m->head[j] == taken;
        next = m->head[j] == taken ? m->next[j] : next;
        end = m->head[j] == taken ? m->end[j] : end;
    }
    u32 head = head_at(a, next, end, best, boxes);
    FOR_BOXES (j, boxes) {
        m->head[j] = m->head[j] == taken ? head : m->head[j];
    }
#else
    m->head[best] = head_at(a, ++m->next[best], m->end[best], best, boxes);
#endif
    return taken;
}

/* The tree of the next `count` addends, which is 1 to RUN. */
INLINE void sum_merged(const DepositArgs *a, Merge *m, State *x, int count, i64 sample, i64 column,
                       Lanes lanes, int boxes) {
    const Points *p = &a->p;
    u64 values = address_of(p->values, sample, 0, 0, column * lanes.count);
    u32 first_point = (u32)(sample * p->n.by);
    State waiting[RUN_LEVELS][MAX_LANES] = {{0}};
    look_ahead(a, m, 0, boxes);
#if !SHAPE_GPU /* the merge would wait for each point in turn */
    for (int j = 0; j < boxes; j++) {
        for (i64 i = m->next[j]; i < least(m->end[j], m->next[j] + (i64)count); i++) {
            u32 row = words_of(a->order)[i] - first_point;
            fetch_line(p->source.buffer ? p->source.at + row * p->source.row
                                        : values + row * p->values.row);
            fetch_line(address_of(p->coordinates, sample, row, 0, 0));
        }
    }
#endif
    for (int done = 0; done < count; done += BATCH) {
        u32 row[BATCH];
        int neighbour[BATCH];
        UNROLL
        for (int i = 0; i < BATCH; i++) {
            u32 head = take_head(a, m, boxes);
            neighbour[i] = (int)(head % (u32)boxes);
            row[i] = done + i < count ? head / (u32)boxes - first_point : 0;
        }
        Acc weight[BATCH];
        Raw raw[BATCH];
        UNROLL
        for (int i = 0; i < BATCH; i++) {
            u64 at = values + (u64)entry_or_self(p->source, row[i]) * (u64)p->values.row;
            raw[i] = done + i < count ? load_raw(at, p->values.inner, lanes, SIZE) : no_bits();
            weight[i] = 1;
            FOR_AXES (k) {
                if (boxes < NEIGHBOURS && k == 0)
                    continue;
                bool is_read = done + i < count && (boxes == NEIGHBOURS || k >= p->first_axis);
                u64 x_at = coordinate_address(p, p->coordinates, sample, row[i], k);
                weight[i] *= factor_of(between(is_read ? *AT(Acc, x_at) : 0), neighbour[i], k);
            }
        }
        FOR_LANES (l, lanes) {
            State term[BATCH];
            UNROLL
            for (int i = 0; i < BATCH; i++)
                term[i] = addend_of(decode(lane_of(&raw[i], lanes, SIZE, l), DTYPE), weight[i],
                                    done + i < count);
            x[l] = tree_of_four(term[0], term[1], term[2], term[3]);
        }
        climb(x, waiting, RUN_LEVELS, done / BATCH, lanes);
    }
}

/* Their order among the cells depends on timing, and changes nothing. */
INLINE void list_cell_runs(const DepositArgs *a, u32 cell, u32 addends) {
    u32 count = (addends + RUN - 1) / RUN;
    GLOBAL CellRun *runs = AT(CellRun, a->runs.at) + atomic_add_u32(words_of(a->run_count), count);
    for (u32 number = 0; number < count; number++)
        runs[number].cell = cell, runs[number].number = number, runs[number].count = count;
}

INLINE u64 partial_address(const DepositArgs *a, i64 slot, i64 channel) {
    return a->partials.at + (slot * a->p.channels + channel) * ACC_SIZE;
}

/* One item, one column of a cell or of a run. A cell with several runs only lists them, and the
 * second launch sums those. */
INLINE void deposit_cells(const DepositArgs *a, Thread self, int boxes, int width) {
    const Points *p = &a->p;
    if (failed(a->fault))
        return;
    i64 places = a->takes_runs ? words_of(a->run_count)[0] : a->cells.by;
    FOR_EACH (item, places * a->columns.by) {
        i64 slot = item, column = item;
        if (width == 1)
            column = 0;
        else if (a->is_by_channel || a->takes_runs)
            column = split_rare(&slot, a->columns);
        else
            slot = split(&column, a->cells);
        u32 number = a->takes_runs ? AT(CellRun, a->runs.at)[slot].cell : (u32)slot;
        u32 skipped = a->takes_runs ? AT(CellRun, a->runs.at)[slot].number * RUN : 0;
        Cell cell = cell_at(p, number);
        Merge merge;
        u32 count = open_boxes(a, &cell, &merge, boxes);
        Lanes lanes = column_lanes(p, column, width);
        u64 out = cell.at + column * width * p->grid.inner;
        if (count == 0) {
            store_empty(a->store.accumulate, out, p->grid.inner, lanes, p->grid.dtype);
        } else if (count > RUN && !a->takes_runs) {
            if (column == 0)
                list_cell_runs(a, number, count);
        } else {
            State x[MAX_LANES] = {0};
            skip_addends(a, &merge, skipped, boxes);
            sum_merged(a, &merge, x, (int)least(count - skipped, RUN),
                       p->index.buffer ? 0 : cell.grid, column, lanes, boxes);
            if (a->takes_runs)
                store_lanes(x, 1, false, partial_address(a, slot, column * width), ACC_SIZE, lanes,
                            ACC_DTYPE);
            else
                store_lanes(x, alpha_of(&a->store), a->store.accumulate, out, p->grid.inner, lanes,
                            p->grid.dtype);
        }
    }
}

KERNEL(deposit_in_planes, DepositArgs) {
    deposit_cells(a, self, NEIGHBOURS / 2, BATCH);
}

KERNEL(deposit_in_volumes, DepositArgs) {
    deposit_cells(a, self, NEIGHBOURS, BATCH);
}

KERNEL(scalars_in_planes, DepositArgs) {
    deposit_cells(a, self, NEIGHBOURS / 2, 1);
}

KERNEL(scalars_in_volumes, DepositArgs) {
    deposit_cells(a, self, NEIGHBOURS, 1);
}

/* One item, one column of a run. The first of each RUN sums of the level before adds up those, in
 * the place of its own. */
KERNEL(join_cell_runs, DepositArgs) {
    const Points *p = &a->p;
    if (failed(a->fault))
        return;
    int bits = (int)a->level_bits;
    FOR_EACH (item, words_of(a->run_count)[0] * a->columns.by) {
        i64 slot = item, column = split_rare(&slot, a->columns);
        CellRun run = AT(CellRun, a->runs.at)[slot];
        i64 sums = ceil_shift(run.count, bits);
        if (sums == 1 || (run.number & (((i64)RUN << bits) - 1)))
            continue;
        int count = (int)least(sums - (run.number >> bits), RUN);
        Lanes lanes = column_lanes(p, column, BATCH);
        State x[MAX_LANES] = {0}, waiting[RUN_BITS][MAX_LANES] = {{0}};
        for (int i = 0; i < count; i++) {
            load_lanes(x, partial_address(a, slot + ((i64)i << bits), column * BATCH), ACC_SIZE,
                       lanes, ACC_DTYPE);
            climb(x, waiting, RUN_BITS, i, lanes);
        }
        if (sums > RUN)
            store_lanes(x, 1, false, partial_address(a, slot, column * BATCH), ACC_SIZE, lanes,
                        ACC_DTYPE);
        else
            store_lanes(x, alpha_of(&a->store), a->store.accumulate,
                        cell_at(p, run.cell).at + column * BATCH * p->grid.inner, p->grid.inner,
                        lanes, p->grid.dtype);
    }
}
