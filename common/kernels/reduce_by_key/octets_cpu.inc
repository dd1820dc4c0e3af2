/* The tree of up to an octet of rows, on a CPU. Fewer rows are padded to a power of two, so that a
 * few loops serve every count. */

typedef struct {
    u64 at[OCTET];
    Acc weight[OCTET];
    Bits kept[OCTET]; /* of what is loaded: all bits, or for padding none */
} Rows;

/* `terms` and `certain`, the least that `count` can be, are constants. */
INLINE Rows rows_of(const u64 *at, const Acc *weight, int count, int certain, int terms) {
    Rows rows;
    UNROLL
    for (int k = 0; k < terms; k++) {
        bool exists = k < certain || k < count;
        rows.at[k] = at[k & -(int)exists];
        rows.weight[k] = addend_of(1, weight[k & -(int)exists], exists);
        rows.kept[k] = -(Bits)exists;
    }
    return rows;
}

/* Of one part of each row's word `i`. */
INLINE State tree_of_column(const Rows *rows, i64 offset, i64 i, int part, int terms) {
    State x[OCTET];
    UNROLL
    for (int k = 0; k < OCTET; k++) {
        Bits word = k < terms ? load_bits(rows->at[k] + offset, i, WORD) & rows->kept[k] : 0;
        x[k] = k < terms ? addend_of(decode(part_of(word, part), DTYPE), rows->weight[k], true)
                         : IDENTITY;
    }
    return tree_of_octet(x);
}

/* Whether vectors are loaded from the rows themselves. f16 converts faster a row at a time. */
INLINE bool sums_in_place(const Reduction *r) {
    return has_words(r->values, r->extents) && !r->squares &&
           !(CONVERTS_OCTETS && DTYPE == DTYPE_f16);
}

/* What becomes of a tree: it is kept in `x`, or goes to an output that has words. */
typedef enum { KEPT, WRITTEN, ACCUMULATED } Fate;

INLINE void sum_terms(Fate fate, State *x, u64 out, Acc alpha, const u64 *at, const Acc *weight,
                      int count, int n, int terms) {
    Rows rows = rows_of(at, weight, count, terms / 2 + 1, terms);
    FOR_SPAN (i, n / IN_WORD) {
        Bits old = fate == ACCUMULATED ? load_bits(out, i, WORD) : 0, word = 0;
        UNROLL
        for (int part = 0; part < IN_WORD; part++) {
            State tree = tree_of_column(&rows, 0, i, part, terms);
            if (fate == KEPT)
                x[i * IN_WORD + part] = tree;
            word |= result_bits(tree, alpha, fate == ACCUMULATED, part_of(old, part), DTYPE)
                    << 16 * part;
        }
        if (fate != KEPT)
            store_bits(out, i, WORD, word);
    }
}

INLINE void sum_in_place(Fate fate, State *x, u64 out, Acc alpha, const u64 *at, const Acc *weight,
                         int count, int n) {
    if (count > 4)
        sum_terms(fate, x, out, alpha, at, weight, count, n, 8);
    else if (count > 2)
        sum_terms(fate, x, out, alpha, at, weight, count, n, 4);
    else if (count > 1)
        sum_terms(fate, x, out, alpha, at, weight, count, n, 2);
    else
        sum_terms(fate, x, out, alpha, at, weight, count, n, 1);
}

/* In functions of their own, these keep the rows in registers. */
OUTLINED void keep_octet(State *RESTRICT x, const u64 *at, const Acc *weight, int count, int n) {
    sum_in_place(KEPT, x, 0, 1, at, weight, count, n);
}

OUTLINED void write_octet(u64 out, Acc alpha, const u64 *at, const Acc *weight, int count, int n) {
    sum_in_place(WRITTEN, 0, out, alpha, at, weight, count, n);
}

OUTLINED void accumulate_octet(u64 out, Acc alpha, const u64 *at, const Acc *weight, int count,
                               int n) {
    sum_in_place(ACCUMULATED, 0, out, alpha, at, weight, count, n);
}

/* A batch of rows that sums_in_place refuses. `weight` is optional. */
OUTLINED void sum_buffered(State *x, const u64 *at, const Acc *weight, int count, i64 apart,
                           bool squares, int n) {
    Acc terms[BATCH][SPAN];
    for (int k = 0; k < BATCH; k++) {
        Acc *term = terms[k];
        if (k >= count) {
            FOR_SPAN (i, n) {
                term[i] = IDENTITY;
            }
            continue;
        }
        load_span(term, at[k], apart, n, DTYPE);
        if (weight) {
            Acc factor = weight[k];
            FOR_SPAN (i, n) {
                term[i] = addend_of(term[i], factor, true);
            }
        }
    }
    const Acc *p = terms[0], *q = terms[1], *r = terms[2], *s = terms[3];
    if (squares) {
        /* Padding squares to +0, which changes no square. */
        FOR_SPAN (i, n) {
            x[i] = tree_of_four(p[i] * p[i], q[i] * q[i], r[i] * r[i], s[i] * s[i]);
        }
    } else {
        FOR_SPAN (i, n) {
            x[i] = tree_of_four(p[i], q[i], r[i], s[i]);
        }
    }
}

/* Leaves the tree of `n` columns in x[0], and may overwrite x[1]. */
INLINE void sum_octet(State (*x)[SPAN], const Reduction *r, const u64 *at, const Acc *weight,
                      int count, int n) {
    if (sums_in_place(r)) {
        keep_octet(x[0], at, weight, count, n);
        return;
    }
    for (int done = 0, depth = 0; done < count; done += BATCH) {
        sum_buffered(x[depth], at + done, r->weights.buffer ? weight + done : 0, count - done,
                     r->values.inner, r->squares, n);
        depth = climb_stack(x, depth, done / BATCH, false, n);
    }
}
