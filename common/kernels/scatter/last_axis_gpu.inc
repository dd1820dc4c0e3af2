/* Scatters and gathers along the last axis of many rows, as a count sketch makes them. Every row
 * reads the same entries, so each entry's key and sign are first packed into one word. */

#define CODE_NEGATIVE 1u
#define CODE_WEIGHTED 2u /* its weight is neither 1 nor -1, and must be read */
#define CODE_SKIPPED 4u  /* its key is 0 */
#define CODE_KEY_SHIFT 3

INLINE Acc first_weight(const LastAxisArgs *a) {
    return load_value(a->r.weights.at, a->r.weights.dtype);
}

/* One item, one entry. */
KERNEL(encode_entries, LastAxisArgs) {
    FOR_EACH (i, a->n * a->each) {
        i64 key = integer_at(a->keys, i);
        Acc weight = 1;
        if (a->r.weights.buffer)
            weight = load_value(a->r.weights.at + i * a->r.weights.row, a->r.weights.dtype);
        u32 kind = weight == 1 ? 0 : weight == (Acc)-1 ? CODE_NEGATIVE : CODE_WEIGHTED;
        if (IS_FLOAT && a->each > 1) /* they differ in their signs alone */
            kind = weight != first_weight(a) ? CODE_NEGATIVE : 0;
        words_of(a->codes)[i] =
            outside(key, a->rows) ? CODE_SKIPPED : (u32)key << CODE_KEY_SHIFT | kind;
    }
}

/* A work-group's chunk of one row's entries. */
typedef struct {
    u64 out, values;
    u32 begin, end, rows;
} Chunk;

/* Neighbouring work-groups share in the caches a chunk's codes, or a row of the table if that is
 * not in local memory. After a fault a chunk has no entries and no rows. */
INLINE Chunk chunk_of(const LastAxisArgs *a, Thread self, bool local_table) {
    i64 slow = self.group;
    i64 fast = split(&slow, local_table ? a->outer : a->chunks);
    i64 outer = local_table ? fast : slow, chunk = local_table ? slow : fast;
    bool stopped = failed(a->fault);
    Chunk own = {a->r.out.at + outer * a->r.out.outer, a->r.values.at + outer * a->r.values.outer,
                 (u32)(chunk * a->chunk), stopped ? 0 : (u32)least((chunk + 1) * a->chunk, a->n),
                 stopped ? 0 : (u32)a->rows};
    return own;
}

/* A thread takes DEEP_BATCH entries that lie GROUP apart while there are that many, and then one
 * at a time. So `count` is a constant, and no load waits on a condition. */
INLINE bool has_batch(u32 first, u32 end) {
    return first + (DEEP_BATCH - 1) * GROUP < end;
}

#define FOR_BATCH(k, count)                                                                        \
    UNROLL                                                                                         \
    for (int k = 0; k < DEEP_BATCH; k++)                                                           \
        if (k < (count))

INLINE void load_codes(const LastAxisArgs *a, u32 first, int count, u32 *code) {
    const GLOBAL u32 *codes = words_of(a->codes) + first;
    FOR_BATCH (k, count) {
        code[k] = codes[k * GROUP];
    }
}

INLINE void load_elements(u64 row, u32 first, int count, Acc *x) {
    const GLOBAL Element *elements = AT(Element, row) + first;
    FOR_BATCH (k, count) {
        x[k] = decode(elements[k * GROUP], DTYPE);
    }
}

INLINE void apply_weights(const LastAxisArgs *a, u32 first, int count, const u32 *code, Acc *x) {
    u32 kinds = 0;
    FOR_BATCH (k, count) {
        kinds |= code[k];
    }
    if (kinds & CODE_WEIGHTED) {
        u64 at[DEEP_BATCH];
        Acc weight[DEEP_BATCH];
        FOR_BATCH (k, DEEP_BATCH) {
            at[k] = a->r.weights.at + (first + (k < count ? k * GROUP : 0)) * a->r.weights.row;
        }
        load_batch(weight, at, a->r.weights.dtype);
        load_batch(weight + BATCH, at + BATCH, a->r.weights.dtype);
        FOR_BATCH (k, count) {
            x[k] = x[k] * weight[k];
        }
        return;
    }
    FOR_BATCH (k, count) {
        x[k] = code[k] & CODE_NEGATIVE ? -x[k] : x[k];
    }
}

INLINE void cache_elements(LOCAL Acc *table, u64 row, u32 first, int count) {
    Acc x[DEEP_BATCH];
    load_elements(row, first, count, x);
    FOR_BATCH (k, count) {
        table[first + k * GROUP] = x[k];
    }
}

INLINE void cache_row(LOCAL Acc *table, Chunk own, Thread self) {
    u32 cell = self.local_id, rows = own.rows;
    for (; has_batch(cell, rows); cell += DEEP_BATCH * GROUP)
        cache_elements(table, own.values, cell, DEEP_BATCH);
    for (; cell < rows; cell += GROUP)
        cache_elements(table, own.values, cell, 1);
    group_barrier();
}

INLINE void gather_entries(const LastAxisArgs *a, Chunk own, const LOCAL Acc *table, bool cached,
                           Acc alpha, u32 first, int count, const u32 *code) {
    Acc x[DEEP_BATCH];
    const GLOBAL Element *row = AT(Element, own.values);
    FOR_BATCH (k, count) {
        u32 key = code[k] >> CODE_KEY_SHIFT;
        x[k] = cached ? table[key] : decode(row[key], DTYPE);
    }
    apply_weights(a, first, count, code, x);
    GLOBAL Element *out = AT(Element, own.out) + first;
    FOR_BATCH (k, count) {
        out[k * GROUP] = (Element)written_bits(x[k], alpha, !(code[k] & CODE_SKIPPED));
    }
}

/* Reads the row of the table from local memory if it is `cached`, and otherwise where it lies. */
INLINE void gather_chunk(const LastAxisArgs *a, Thread self, bool cached) {
    Chunk own = chunk_of(a, self, cached);
    LOCAL Acc *table = (LOCAL Acc *)self.shared;
    if (cached)
        cache_row(table, own, self);
    Acc alpha = alpha_of(&a->r.store);
    u32 first = own.begin + self.local_id;
    u32 code[DEEP_BATCH], next[DEEP_BATCH];
    if (has_batch(first, own.end))
        load_codes(a, first, DEEP_BATCH, next);
    for (; has_batch(first, own.end); first += DEEP_BATCH * GROUP) {
        FOR_BATCH (k, DEEP_BATCH) {
            code[k] = next[k];
        }
        if (has_batch(first + DEEP_BATCH * GROUP, own.end))
            load_codes(a, first + DEEP_BATCH * GROUP, DEEP_BATCH, next);
        gather_entries(a, own, table, cached, alpha, first, DEEP_BATCH, code);
    }
    for (; first < own.end; first += GROUP) {
        load_codes(a, first, 1, code);
        gather_entries(a, own, table, cached, alpha, first, 1, code);
    }
}

KERNEL(gather_last_axis, LastAxisArgs) {
    gather_chunk(a, self, false);
}

KERNEL(gather_last_axis_cached, LastAxisArgs) {
    gather_chunk(a, self, true);
}

/* The transpose of a seeded sketch, whose columns have up to RUN entries each. A thread takes BATCH
 * columns that lie GROUP apart, as its lanes. */
KERNEL(sum_last_axis, LastAxisArgs) {
    Chunk own = chunk_of(a, self, a->is_cached);
    LOCAL Acc *table = (LOCAL Acc *)self.shared;
    Chunk cached = own;
    cached.rows = a->is_cached ? own.rows : 0;
    cache_row(table, cached, self);
    Acc alpha = alpha_of(&a->r.store), weight = first_weight(a);
    Lanes lanes = lanes_of(BATCH, BATCH, false);
    int each = a->each;
    for (u32 first = own.begin + self.local_id; IS_FLOAT && first < own.end;
         first += BATCH * GROUP) {
        State x[MAX_LANES] = {0}, waiting[RUN_LEVELS][MAX_LANES] = {{0}};
        for (int done = 0; done < each; done += BATCH) {
            u32 code[BATCH][BATCH];
            FOR_LANES (l, lanes) {
                u32 column = first + l * GROUP < own.end ? first + l * GROUP : first;
                const GLOBAL u32 *codes = words_of(a->codes) + (column * each + done);
                if (each % BATCH == 0) {
                    uint4 four = *(const GLOBAL uint4 *)codes;
                    code[l][0] = four.x, code[l][1] = four.y, code[l][2] = four.z,
                    code[l][3] = four.w;
                } else {
                    FOR_BATCH (k, BATCH) {
                        code[l][k] = done + k < each ? codes[k] : 0;
                    }
                }
            }
            FOR_LANES (l, lanes) {
                State term[BATCH];
                FOR_BATCH (k, BATCH) {
                    u32 key = code[l][k] >> CODE_KEY_SHIFT;
                    Acc value =
                        a->is_cached ? table[key] : decode(AT(Element, own.values)[key], DTYPE);
                    term[k] =
                        done + k < each
                            ? addend_of(value, code[l][k] & CODE_NEGATIVE ? -weight : weight, true)
                            : IDENTITY;
                }
                x[l] = tree_of(term, BATCH);
            }
            if (each > BATCH)
                climb(x, waiting, RUN_LEVELS, done / BATCH, lanes);
        }
        FOR_LANES (l, lanes) {
            if (first + l * GROUP < own.end)
                AT(Element, own.out)[first + l * GROUP] = (Element)written_bits(x[l], alpha, true);
        }
    }
}

#if HAS_ATOMICS
INLINE void scatter_entries(const LastAxisArgs *a, Chunk own, LOCAL Acc *table, u32 first,
                            int count) {
    u32 code[DEEP_BATCH];
    Acc x[DEEP_BATCH];
    load_elements(own.values, first, count, x);
    load_codes(a, first, count, code);
    apply_weights(a, first, count, code, x);
    FOR_BATCH (k, count) {
        if (!(code[k] & CODE_SKIPPED))
            COMBINE_INTO(local)(table + (code[k] >> CODE_KEY_SHIFT), x[k]);
    }
}

/* The unordered sum, in a local copy of the row of the table. With several chunks it only
 * accumulates. */
KERNEL(scatter_last_axis, LastAxisArgs) {
    Chunk own = chunk_of(a, self, true);
    LOCAL Acc *table = (LOCAL Acc *)self.shared;
    int rows = (int)own.rows;
    for (int i = self.local_id; i < rows; i += GROUP)
        table[i] = EMPTY_CELL;
    group_barrier();
    u32 first = own.begin + self.local_id;
    for (; has_batch(first, own.end); first += DEEP_BATCH * GROUP)
        scatter_entries(a, own, table, first, DEEP_BATCH);
    for (; first < own.end; first += GROUP)
        scatter_entries(a, own, table, first, 1);
    group_barrier();
    Acc alpha = alpha_of(&a->r.store);
    GLOBAL Acc *out = AT(Acc, own.out);
    for (int cell = self.local_id; cell < rows; cell += BATCH * GROUP) {
        FOR_BATCH (k, BATCH) {
            if (cell + k * GROUP < rows)
                store_cell(out + cell + k * GROUP, table[cell + k * GROUP], alpha,
                           a->r.store.accumulate);
        }
    }
}
#endif
