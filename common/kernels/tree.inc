/* The tree of the sum rule, and the only place where addends are paired: neighbours first, and the
 * earlier on the left. What is missing from a subtree is the identity. */

#define RUN_LEVELS (RUN_BITS - 2) /* above a batch */

INLINE State tree_of_four(State p, State q, State r, State s) {
    return combine(combine(p, q), combine(r, s));
}

/* It overwrites x. The count is a constant power of two, up to RUN. */
INLINE State tree_of(State *x, int count) {
    UNROLL
    for (int level = 1; level <= RUN_BITS; level++) {
        UNROLL
        for (int i = 0; i < (SHAPE_GPU ? RUN : count) / 2; i++) {
            if (i < count >> level)
                x[i] = combine(x[2 * i], x[2 * i + 1]);
        }
    }
    return x[0];
}

/* Takes subtree `number` up the tree, which makes x the tree of all subtrees so far. Where bit
 * `level` of the number is set, waiting[level] holds the 2^level subtrees before. */
INLINE void climb(State *x, State (*waiting)[MAX_LANES], int levels, int number, Lanes lanes) {
    UNROLL
    for (int level = 0; level < levels; level++) {
        bool waits = number >> level & 1;
        FOR_LANES (l, lanes) {
            if (waits)
                x[l] = combine(waiting[level][l], x[l]);
            else
                waiting[level][l] = x[l];
        }
    }
}

#if SHAPE_GPU
/* Of a team of neighbouring threads, in its first: in pairs, never by the halving shuffle. */
INLINE State tree_of_team(State x, int team, Thread self) {
    int apart = 1;
#ifdef WARP
    for (; apart < team && apart < WARP; apart *= 2)
        x = combine(x, value_across(x, apart));
#endif
    if (apart >= team)
        return x;
    LOCAL State *own = (LOCAL State *)self.shared + self.local_id;
    for (; apart < team; apart *= 4) {
        if ((self.local_id & (apart - 1)) == 0)
            *own = x;
        group_barrier();
        bool four = 4 * apart <= team;
        if ((self.local_id & ((four ? 4 : 2) * apart - 1)) == 0) {
            x = combine(x, own[apart]);
            if (four)
                x = combine(x, combine(own[2 * apart], own[3 * apart]));
        }
        group_barrier();
    }
    return x;
}
#else
INLINE State tree_of_octet(const State *x) {
    return combine(tree_of_four(x[0], x[1], x[2], x[3]), tree_of_four(x[4], x[5], x[6], x[7]));
}

INLINE State tree_of_octet_apart(const State *x, int apart) {
    return combine(tree_of_four(x[0], x[apart], x[2 * apart], x[3 * apart]),
                   tree_of_four(x[4 * apart], x[5 * apart], x[6 * apart], x[7 * apart]));
}

/* Of up to two octets of terms. It reads both. */
INLINE State tree_of_few(const State *x, int count) {
    State pairs[OCTET];
    FOR_SPAN (i, OCTET) {
        State left = x[2 * i], right = x[2 * i + 1];
        pairs[i] = combine(2 * i < count ? left : IDENTITY, 2 * i + 1 < count ? right : IDENTITY);
    }
    return tree_of_octet(pairs);
}

/* Of 0 to RUN terms. It may read all RUN, and selects rather than branches, since no processor
 * predicts the lengths of runs. */
INLINE State tree_of_terms(const State *x, int count) {
    if (count > OCTET && count <= 2 * OCTET)
        return tree_of_few(x, count);
    int whole = (count - 1) / OCTET;
    State last[OCTET], octets[RUN / OCTET];
    FOR_SPAN (i, OCTET) {
        State term = x[whole * OCTET + i];
        last[i] = i < count - whole * OCTET ? term : IDENTITY;
    }
    State rest = tree_of_octet(last);
    if (whole == 0)
        return rest;
#ifdef trees_of_octets
    trees_of_octets(octets, x);
    FOR_SPAN (k, RUN / OCTET) {
        State tree = octets[k], other = k == whole ? rest : IDENTITY;
        octets[k] = k < whole ? tree : other;
    }
#else
    UNROLL
    for (int k = 0; k < RUN / OCTET; k++)
        octets[k] = k < whole ? tree_of_octet(x + k * OCTET) : k == whole ? rest : IDENTITY;
#endif
    return tree_of_octet(octets);
}

/* Halves `count` tiles of `width` terms until each is one, and returns the buffer of those. */
INLINE const State *trees_of_tiles(State *from, State *to, int count, int width) {
    int terms = count * width;
#ifdef trees_of_octets
    for (; terms >= count * OCTET && terms % (OCTET * OCTET) == 0; terms /= OCTET) {
        for (int i = 0; i < terms / OCTET; i += OCTET)
            trees_of_octets(to + i, from + i * OCTET);
        State *spare = from;
        from = to, to = spare;
    }
#endif
    for (int n = terms / 2; n >= count; n /= 2) {
        FOR_SPAN (i, n) {
            to[i] = combine(from[2 * i], from[2 * i + 1]);
        }
        State *spare = from;
        from = to, to = spare;
    }
    return from;
}

/* Sets `n` sums, a multiple of an octet, to the trees of as many octets. */
INLINE void trees_of_each_octet(State *to, const State *from, int n) {
#ifdef trees_of_octets
    for (int i = 0; i < n; i += OCTET)
        trees_of_octets(to + i, from + i * OCTET);
#else
    FOR_SPAN (i, n) {
        to[i] = tree_of_octet(from + i * OCTET);
    }
#endif
}

/* Pairs the next two subtrees of `n` sums, in x and y. Where bit `level` of a sum's place is set, x
 * is the right half of a pair instead, and y waits for the next turn. */
INLINE void pair_across(State *x, const State *y, State *waiting, const Bits *place, int level,
                        int n) {
    Bits bit = (Bits)1 << level;
    FOR_SPAN (i, n) {
        State before = waiting[i], after = y[i];
        x[i] = combine(x[i], place[i] & bit ? before : after); /* either side gives the same bits */
        waiting[i] = after;
    }
}

/* Of 1 to OCTET spans. It may overwrite those after them, up to that many. */
INLINE void tree_of_spans(State *to, State (*x)[SPAN], int count, int n) {
    int whole = count > 4 ? OCTET : count > 2 ? 4 : 2;
    for (; count < whole; count++) {
        FOR_SPAN (i, n) {
            x[count][i] = IDENTITY;
        }
    }
    if (whole == OCTET) {
        FOR_SPAN (i, n) {
            to[i] = combine(tree_of_four(x[0][i], x[1][i], x[2][i], x[3][i]),
                            tree_of_four(x[4][i], x[5][i], x[6][i], x[7][i]));
        }
    } else if (whole == 4) {
        FOR_SPAN (i, n) {
            to[i] = tree_of_four(x[0][i], x[1][i], x[2][i], x[3][i]);
        }
    } else {
        FOR_SPAN (i, n) {
            to[i] = combine(x[0][i], x[1][i]);
        }
    }
}

/* `climb` for spans. Subtree `number` is at `depth` on a stack, above the larger ones that wait.
 * Returns the next one's depth. After the last, the whole tree is at the bottom. */
INLINE int climb_stack(State (*stack)[SPAN], int depth, int number, bool is_last, int n) {
    for (; is_last ? depth > 0 : number & 1; number >>= 1, depth--) {
        State *left = stack[depth - 1], *right = stack[depth];
        FOR_SPAN (i, n) {
            left[i] = combine(left[i], right[i]);
        }
    }
    return depth + 1;
}

/* `climb` for subtrees that wait in memory, `apart` from level to level. Returns where x is to
 * wait. The last one goes on past the levels where none does. */
INLINE GLOBAL State *climb_memory(State *x, GLOBAL State *waiting, i64 apart, u32 number,
                                  bool is_last, int n) {
    for (; is_last ? number : number & 1; number >>= 1, waiting += apart) {
        if (!(number & 1))
            continue;
        FOR_SPAN (i, n) {
            x[i] = combine(waiting[i], x[i]);
        }
    }
    return waiting;
}

/* The same for the last subtrees of `n` trees, each with its own number. `all` has their bits. */
INLINE void end_trees(State *x, const GLOBAL State *waiting, i64 apart, const u32 *number, u32 all,
                      int n) {
    for (int level = 0; all >> level; level++, waiting += apart) {
        FOR_SPAN (i, n) {
            State left = waiting[i];
            x[i] = combine(number[i] >> level & 1 ? left : IDENTITY, x[i]);
        }
    }
}
#endif
