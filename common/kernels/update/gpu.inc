/* One level of an update. One team, one run; each thread has a few neighbouring columns, and a row
 * that is wider than a team takes several turns. */

#define LANES UPDATE_LANES(ACC_SIZE)

/* The tree of the run's addends from `done` on, up to BATCH. */
INLINE void sum_gradient_batch(State *x, const UpdateArgs *a, const Run *run, int done, u64 values,
                               Lanes lanes) {
    int count = run->count - done;
    i64 entry[BATCH];
    u64 weight_at[BATCH];
    Acc weight[BATCH];
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        entry[k] = entry_in_order(a, run->first + done + (k < count ? k : count - 1));
        weight_at[k] = a->weights.at + entry[k] * a->weights.row;
        weight[k] = 1;
    }
    look_up(a->take, entry);
    if (a->weights.buffer)
        load_batch(weight, weight_at, a->weights.dtype);
    WITH_DTYPE (known, a->values.dtype) {
        Raw raw[BATCH];
        UNROLL
        for (int k = 0; k < BATCH; k++)
            raw[k] = k == 0 || k < count ? load_raw(values + entry[k] * a->values.row,
                                                    a->values.inner, lanes, SIZE_OF(known))
                                         : no_bits();
        FOR_LANES (l, lanes) {
            State term[BATCH];
            UNROLL
            for (int k = 0; k < BATCH; k++)
                term[k] = addend_of(decode(lane_of(&raw[k], lanes, SIZE_OF(known), l), known),
                                    weight[k], k < count);
            x[l] = tree_of(term, BATCH);
        }
    }
}

/* The run's sum. If that is a whole gradient, it is rounded and gets the decay. */
INLINE void find_gradient(State *x, const UpdateArgs *a, const Run *run, i64 column, Lanes lanes) {
    const Optimiser *o = &a->optimiser;
    u64 weights = element_at(a->table, run->target, column);
    if (run->last) {
        fetch_line(weights);
        if (a->first.buffer)
            fetch_line(element_at(a->first, run->target, column));
        if (a->second.buffer)
            fetch_line(element_at(a->second, run->target, column));
    }
    State waiting[RUN_LEVELS][MAX_LANES] = {{0}};
    for (int done = 0; done < run->count; done += BATCH) {
        sum_gradient_batch(x, a, run, done, element_at(a->values, 0, column), lanes);
        climb(x, waiting, RUN_LEVELS, done / BATCH, lanes);
    }
    if (run->last && a->summed_dtype != ACC_DTYPE) {
        FOR_LANES (l, lanes) {
            x[l] = as_summed(x[l], a->summed_dtype);
        }
    }
    if (run->last && o->decays) {
        Raw raw = load_raw(weights, a->table.inner, lanes, SIZE);
        FOR_LANES (l, lanes) {
            x[l] = with_decay(o, x[l], decode(lane_of(&raw, lanes, SIZE, l), DTYPE));
        }
    }
}

INLINE void load_row_lanes(Acc *x, View v, i64 row, i64 column, Lanes lanes, int dtype) {
    Raw raw = load_raw(element_at(v, row, column), v.inner, lanes, SIZE_OF(dtype));
    decode_lanes(x, &raw, lanes, dtype);
}

INLINE void store_row_lanes(const Acc *x, View v, i64 row, i64 column, Lanes lanes, int dtype) {
    Raw raw = encode_lanes(x, lanes, dtype);
    store_raw(&raw, element_at(v, row, column), v.inner, lanes, SIZE_OF(dtype));
}

INLINE void update_lanes(const Acc *gradient, const UpdateArgs *a, i64 row, i64 column, Acc rate,
                         Lanes lanes) {
    const Optimiser *o = &a->optimiser;
    int states = states_of(o->rule);
    Acc weight[MAX_LANES], first[MAX_LANES] = {0}, second[MAX_LANES] = {0};
    load_row_lanes(weight, a->table, row, column, lanes, DTYPE);
    if (states > 0)
        load_row_lanes(first, a->first, row, column, lanes, ACC_DTYPE);
    if (states > 1)
        load_row_lanes(second, a->second, row, column, lanes, ACC_DTYPE);
    FOR_LANES (l, lanes) {
        weight[l] -= change_of(o, o->rule, rate, gradient[l], &first[l], &second[l]);
    }
    if (states > 0)
        store_row_lanes(first, a->first, row, column, lanes, ACC_DTYPE);
    if (states > 1)
        store_row_lanes(second, a->second, row, column, lanes, ACC_DTYPE);
    if (SIZE > 2 || !o->is_stochastic) {
        store_row_lanes(weight, a->table, row, column, lanes, DTYPE);
        return;
    }
    u64 noise = noise_of_row(o, row);
    Raw raw = no_bits();
    FOR_LANES (l, lanes) {
        set_lane(&raw, lanes, SIZE, l,
                 rounded_by_noise(weight[l], noise_of_column(noise, (u32)column + l)));
    }
    store_raw(&raw, element_at(a->table, row, column), a->table.inner, lanes, SIZE);
}

INLINE State sum_squares(const Acc *x, Lanes lanes) {
    State squares[MAX_LANES];
    FOR_LANES (l, lanes) {
        squares[l] = l < lanes.valid ? x[l] * x[l] : IDENTITY;
    }
    return tree_of(squares, LANES);
}

/* Gives every thread of a team the value of its first. */
INLINE Acc first_of_team(Acc x, int team, Thread self) {
    int member = self.local_id & (team - 1);
#ifdef WARP
    if (team <= WARP)
        return value_across(x, member);
#endif
    LOCAL Acc *own = (LOCAL Acc *)self.shared + self.local_id;
    *own = x;
    group_barrier();
    x = own[-member];
    group_barrier();
    return x;
}

/* A work-group's threads stay in the loops together, for the barriers. Row-wise Adagrad needs all
 * of a row's squares before it changes any column, so it sums a row of several chunks twice. */
INLINE void update_runs(const UpdateArgs *a, Thread self, bool packed) {
    i64 runs = count_update_runs(a);
    int team = 1 << a->team_bits, member = self.local_id & (team - 1);
    bool is_rowwise = a->optimiser.rule == RULE_ROWWISE_ADAGRAD;
    int first_turn = is_rowwise && a->chunks > 1 ? -a->chunks : 0;
    State chunks_before[MOST_CHUNK_BITS][MAX_LANES];
    for (i64 base = self.group * GROUP; base < runs << a->team_bits; base += self.count) {
        i64 place = (base + self.local_id) >> a->team_bits;
        Run run = {0, 0, false, 0, 0, 0};
        bool exists = place < runs && find_run(&a->segments, &a->level, place, &run);
        Acc rate = constant_of(a->optimiser.rate);
        NO_UNROLL
        for (int turn = first_turn; turn < a->chunks; turn++) {
            u32 chunk = (u32)(turn < 0 ? turn + a->chunks : turn);
            i64 column = (chunk * team + member) * LANES;
            bool has_columns = exists && column < a->width;
            Lanes lanes = lanes_of(LANES, packed ? LANES : a->width - column, packed);
            State x[MAX_LANES] = {0};
            if (has_columns)
                find_gradient(x, a, &run, column, lanes);
            if (is_rowwise && turn < first_turn + a->chunks) {
                State squares[MAX_LANES];
                squares[0] =
                    tree_of_team(has_columns ? sum_squares(x, lanes) : IDENTITY, team, self);
                climb(squares, chunks_before, a->chunk_bits, (int)chunk, lanes_for(SINGLE, 1));
                if (exists && run.last && member == 0 && chunk + 1 == (u32)a->chunks)
                    rate = rate_of_row(a, run.target, squares[0]);
                rate = first_of_team(rate, team, self);
            }
            if (has_columns && turn >= 0 && run.last)
                update_lanes(x, a, run.target, column, rate, lanes);
            else if (has_columns && turn >= 0)
                store_row_lanes(x, a->level.partials, run.target, column, lanes, ACC_DTYPE);
        }
    }
}

KERNEL(update_packed, UpdateArgs) {
    update_runs(a, self, true);
}

KERNEL(update_single, UpdateArgs) {
    update_runs(a, self, false);
}
