/* One level of an update. One item, one run, a span of columns at a time. */

#define ADDENDS_AHEAD 16

/* The tree of `count` rows, which is a constant. */
INLINE void sum_weighted_rows(State *x, const u64 *at, const Acc *weight, int count, int n) {
    u64 row[OCTET];
    Acc factor[OCTET];
    UNROLL
    for (int k = 0; k < count; k++)
        row[k] = at[k], factor[k] = weight[k];
    FOR_SPAN (i, n) {
        State term[OCTET];
        UNROLL
        for (int k = 0; k < OCTET; k++)
            term[k] = k < count ? addend_of(AT(Acc, row[k])[i], factor[k], true) : IDENTITY;
        x[i] = tree_of_octet(term);
    }
}

/* The same for rows that are strided, or of a half type. */
OUTLINED void sum_other_rows(State *x, View values, const u64 *at, const Acc *weight, int count,
                             int n) {
    State terms[OCTET][SPAN];
    for (int k = 0; k < OCTET; k++) {
        if (k < count)
            load_span(terms[k], at[k], values.inner, n, values.dtype);
        Acc factor = k < count ? weight[k] : 1;
        FOR_SPAN (i, n) {
            terms[k][i] = k < count ? addend_of(terms[k][i], factor, true) : IDENTITY;
        }
    }
    FOR_SPAN (i, n) {
        x[i] = tree_of_octet_apart(terms[0] + i, SPAN);
    }
}

INLINE u64 gradient_at(const UpdateArgs *a, i64 position, i64 column) {
    return element_at(a->values, entry_or_self(a->take, entry_in_order(a, position)), column);
}

/* The tree of `count` addends from a position on, up to an octet. Those before `end` may be
 * fetched.
 */
INLINE void sum_gradient_octet(State *x, const UpdateArgs *a, i64 first, int count, i64 end,
                               i64 column, int n) {
    u64 at[OCTET];
    Acc weight[OCTET];
    for (int k = 0; k < count; k++) {
        if (first + k + ADDENDS_AHEAD < end)
            fetch_span(gradient_at(a, first + k + ADDENDS_AHEAD, column), n * ACC_SIZE);
        at[k] = gradient_at(a, first + k, column);
        weight[k] = a->weights.buffer
                        ? load_value(a->weights.at + entry_in_order(a, first + k) * a->weights.row,
                                     a->weights.dtype)
                        : 1;
    }
    if (a->values.dtype != ACC_DTYPE || a->values.inner != ACC_SIZE) {
        sum_other_rows(x, a->values, at, weight, count, n);
        return;
    }
    UNROLL
    for (int known = 1; known <= OCTET; known++) {
        if (count == known)
            sum_weighted_rows(x, at, weight, known, n);
    }
}

/* Leaves the run's sum in stack[0]. If that is a whole gradient, it is rounded and gets the decay.
 */
INLINE void find_gradient(State (*stack)[SPAN], const UpdateArgs *a, const Run *run, i64 end,
                          i64 column, int n) {
    for (int done = 0, depth = 0; done < run->count; done += OCTET) {
        int count = (int)least(run->count - done, OCTET);
        sum_gradient_octet(stack[depth], a, run->first + done, count, end, column, n);
        depth = climb_stack(stack, depth, done / OCTET, done + count == run->count, n);
    }
    State *x = stack[0], *weight = stack[1];
    if (run->last && a->summed_dtype != ACC_DTYPE) {
        WITH_DTYPE (known, a->summed_dtype) {
            FOR_SPAN (i, n) {
                x[i] = as_summed(x[i], known);
            }
        }
    }
    if (run->last && a->optimiser.decays) {
        load_span(weight, element_at(a->table, run->target, column), a->table.inner, n, DTYPE);
        FOR_SPAN (i, n) {
            x[i] = with_decay(&a->optimiser, x[i], weight[i]);
        }
    }
}

/* The loop vectorises where the last three arguments are constants, and the rows contiguous. */
INLINE void update_elements(const Acc *gradient, const UpdateArgs *a, i64 row, i64 column, int n,
                            Acc rate, int rule, bool is_stochastic, bool are_contiguous) {
    const Optimiser o = a->optimiser;
    u64 weights = element_at(a->table, row, column), firsts = element_at(a->first, row, column),
        seconds = element_at(a->second, row, column);
    i64 weight_step = are_contiguous ? 1 : a->table.inner / SIZE,
        first_step = are_contiguous ? 1 : a->first.inner / ACC_SIZE,
        second_step = are_contiguous ? 1 : a->second.inner / ACC_SIZE;
    u64 noise = is_stochastic ? noise_of_row(&o, row) : 0;
    int states = states_of(rule);
    FOR_SPAN (i, n) {
        Acc first = states > 0 ? AT(Acc, firsts)[i * first_step] : 0;
        Acc second = states > 1 ? AT(Acc, seconds)[i * second_step] : 0;
        Acc weight = decode(load_bits(weights, i * weight_step, SIZE), DTYPE) -
                     change_of(&o, rule, rate, gradient[i], &first, &second);
        if (states > 0)
            store_bits(firsts, i * first_step, ACC_SIZE, encode(first, ACC_DTYPE));
        if (states > 1)
            store_bits(seconds, i * second_step, ACC_SIZE, encode(second, ACC_DTYPE));
        store_bits(weights, i * weight_step, SIZE,
                   is_stochastic
                       ? rounded_by_noise(weight, noise_of_column(noise, (u32)column + (u32)i))
                       : encode(weight, DTYPE));
    }
}

INLINE void update_contiguous(const Acc *gradient, const UpdateArgs *a, i64 row, i64 column, int n,
                              Acc rate, bool is_stochastic) {
    if (a->optimiser.rule == RULE_ADAM)
        update_elements(gradient, a, row, column, n, rate, RULE_ADAM, is_stochastic, true);
    else if (a->optimiser.rule == RULE_ADAGRAD)
        update_elements(gradient, a, row, column, n, rate, RULE_ADAGRAD, is_stochastic, true);
    else
        update_elements(gradient, a, row, column, n, rate, RULE_SGD, is_stochastic, true);
}

INLINE void update_span(const Acc *gradient, const UpdateArgs *a, i64 row, i64 column, int n,
                        Acc rate) {
    int rule = a->optimiser.rule, states = states_of(rule);
    bool is_stochastic = SIZE == 2 && a->optimiser.is_stochastic;
    if (a->table.inner != SIZE || (states > 0 && a->first.inner != ACC_SIZE) ||
        (states > 1 && a->second.inner != ACC_SIZE))
        update_elements(gradient, a, row, column, n, rate, rule, is_stochastic, false);
    else if (is_stochastic)
        update_contiguous(gradient, a, row, column, n, rate, true);
    else
        update_contiguous(gradient, a, row, column, n, rate, false);
}

INLINE State sum_squares(const Acc *x, State *squares, int n) {
    State trees[SPAN / RUN];
    FOR_SPAN (i, n) {
        squares[i] = x[i] * x[i];
    }
    NO_UNROLL
    for (int k = 0; k < SPAN / RUN; k++)
        trees[k] =
            k * RUN < n ? tree_of_terms(squares + k * RUN, (int)least(n - k * RUN, RUN)) : IDENTITY;
    return tree_of(trees, SPAN / RUN);
}

INLINE void fetch_updated_rows(const UpdateArgs *a, i64 row) {
    fetch_span(element_at(a->table, row, 0), a->width * SIZE);
    if (a->first.buffer)
        fetch_span(element_at(a->first, row, 0), a->first.inner ? a->width * ACC_SIZE : 1);
    if (a->second.buffer)
        fetch_span(element_at(a->second, row, 0), a->width * ACC_SIZE);
}

/* Row-wise Adagrad needs all of a row's squares before it changes any column, so it sums a row of
 * several spans twice. */
KERNEL(update_spans, UpdateArgs) {
    const Segments *s = &a->segments;
    i64 runs = count_update_runs(a), long_runs = runs ? count_long_runs(s, &a->level) : 0;
    i64 end = runs && s->order.buffer ? words_of(s->offsets)[count_segments(s)] : 0;
    bool is_rowwise = a->optimiser.rule == RULE_ROWWISE_ADAGRAD;
    int first_turn = is_rowwise && a->chunks > 1 ? -a->chunks : 0;
    State stack[RUN_BITS - OCTET_BITS + 1][SPAN] = {{0}}, spans_before[MOST_CHUNK_BITS][MAX_LANES];
    FOR_EACH (place, runs) {
        if (place >= long_runs && place + FETCH_AHEAD < runs)
            fetch_updated_rows(a, entry_or_self(s->keys, place - long_runs + FETCH_AHEAD));
        Run run;
        if (!find_run(s, &a->level, place, &run))
            continue;
        Acc rate = constant_of(a->optimiser.rate);
        for (int turn = run.last ? first_turn : 0; turn < a->chunks; turn++) {
            u32 chunk = (u32)(turn < 0 ? turn + a->chunks : turn);
            i64 column = chunk * SPAN;
            int n = (int)least(a->width - column, SPAN);
            find_gradient(stack, a, &run, end, column, n);
            if (run.last && is_rowwise && turn < first_turn + a->chunks) {
                State squares[MAX_LANES];
                squares[0] = sum_squares(stack[0], stack[1], n);
                climb(squares, spans_before, a->chunk_bits, (int)chunk, lanes_for(SINGLE, 1));
                if (chunk + 1 == (u32)a->chunks)
                    rate = rate_of_row(a, run.target, squares[0]);
            }
            if (!run.last)
                store_adjacent(stack[0], 1, false,
                               element_at(a->level.partials, run.target, column), n, ACC_DTYPE);
            else if (turn >= 0)
                update_span(stack[0], a, run.target, column, n, rate);
        }
    }
}
