/* The squares of many arrays, as if they were joined. Each tile writes its sum, and sums along a
 * row finish the work. */

INLINE GLOBAL Piece *piece_at(const JoinedArgs *a, i64 number) {
    return AT(Piece, a->pieces.at) + number;
}

/* The last piece that begins at or before a place, which is before the end. So it is not empty. */
INLINE i64 find_piece(const JoinedArgs *a, i64 place) {
    i64 low = 0, high = a->count;
    while (high - low > 1) {
        i64 middle = (low + high) >> 1;
        if (piece_at(a, middle)->first <= place)
            low = middle;
        else
            high = middle;
    }
    return low;
}

INLINE i64 length_of(const JoinedArgs *a, const GLOBAL Piece *piece) {
    return piece->has_count ? *AT(i64, a->pieces.at + piece->count) * piece->length : piece->length;
}

INLINE int size_in(const GLOBAL Piece *piece) {
    return IS_OWN(piece->dtype) ? SIZE : 2;
}

#ifdef MODULE_JOINED
/* One thread places the pieces by their counts. */
KERNEL(place_pieces, JoinedArgs) {
    if (self.id > 0 || failed(a->fault))
        return;
    i64 first = 0;
    for (i64 i = 0; i <= a->count; i++) {
        piece_at(a, i)->first = first;
        first += length_of(a, piece_at(a, i));
    }
}

#if SHAPE_GPU
/* The thread's addends from `first` on, of which `count` exist. */
INLINE void load_joined(Acc *x, const JoinedArgs *a, i64 first, int count) {
    const GLOBAL Piece *piece = piece_at(a, find_piece(a, first));
    u64 at = a->pieces.at + piece->values + (first - piece->first) * size_in(piece);
    if (a->packs && at % 16 == 0 && first + JOINED_STRIP <= piece[1].first) {
        WITH_DTYPE (known, piece->dtype) {
            Lanes lanes = lanes_for(PACKED, 1);
            UNROLL
            for (int i = 0; i < JOINED_STRIP; i += PACK) {
                Raw raw = load_raw(at + i * SIZE_OF(known), 0, lanes, SIZE_OF(known));
                decode_lanes(x + i, &raw, lanes, known);
            }
        }
        return;
    }
    UNROLL
    for (int i = 0; i < JOINED_STRIP; i++) {
        while (i < count && first + i >= piece[1].first)
            piece++;
        at = a->pieces.at + piece->values + (first + i - piece->first) * size_in(piece);
        x[i] = i < count ? load_value(at, piece->dtype) : 0;
    }
}

/* One work-group, one tile. Padding squares to +0, which changes no square. */
KERNEL(square_joined, JoinedArgs) {
    i64 first = self.id * JOINED_STRIP, end = failed(a->fault) ? 0 : piece_at(a, a->count)->first;
    Acc x[JOINED_STRIP] = {0};
    if (first < end)
        load_joined(x, a, first, (int)least(end - first, JOINED_STRIP));
    UNROLL
    for (int i = 0; i < JOINED_STRIP; i++)
        x[i] *= x[i];
    State sum = tree_of_team(tree_of(x, JOINED_STRIP), GROUP, self);
    if (self.local_id == 0)
        store_element(sum, 1, false, a->sums.at + self.group * SIZE, DTYPE);
}
#else
/* One item, one tile. Padding squares to +0, which changes no square. */
KERNEL(square_joined, JoinedArgs) {
    i64 end = piece_at(a, a->count)->first;
    Acc terms[SPAN_TILE], pairs[SPAN_TILE / 2];
    FOR_EACH (tile, failed(a->fault) ? 0 : a->tiles) {
        i64 first = tile * SPAN_TILE;
        int done = 0, count = first < end ? (int)least(end - first, SPAN_TILE) : 0;
        for (i64 number = count ? find_piece(a, first) : 0; done < count; number++) {
            const GLOBAL Piece *piece = piece_at(a, number);
            int n = (int)least(piece[1].first - first - done, count - done), size = size_in(piece);
            load_span(terms + done,
                      a->pieces.at + piece->values + (first + done - piece->first) * size, size, n,
                      piece->dtype);
            done += n;
        }
        FOR_SPAN (i, SPAN_TILE) {
            terms[i] = i < count ? terms[i] * terms[i] : 0;
        }
        store_element(*trees_of_tiles(terms, pairs, 1, SPAN_TILE), 1, false,
                      a->sums.at + tile * SIZE, DTYPE);
    }
}
#endif
#endif

#if defined(MODULE_EXACT_ROWS) && IS_FLOAT
/* No order matters, so each tile lies within one piece, and `first` counts tiles. Sets the tile's
 * first addend. */
INLINE Addends addends_of_tile(const JoinedArgs *a, i64 tile, i64 *first) {
    const GLOBAL Piece *piece = piece_at(a, find_piece(a, tile));
    i64 length = failed(a->fault) ? 0 : length_of(a, piece);
    Addends row = {a->pieces.at + piece->values,
                   0,
                   size_in(piece),
                   length,
                   {length, 0},
                   piece->dtype,
                   true,
                   a->packs != 0};
    *first = (tile - piece->first) * EXACT_TILE_OF(SHAPE_GPU, GROUP);
    return row;
}

/* One work-group, one tile. */
KERNEL(square_joined_exactly, JoinedArgs) {
    i64 first;
    Addends row = addends_of_tile(a, self.group, &first);
    u64 to = a->sums.at + self.group * (STORED_WORDS * sizeof(i64));
#if SHAPE_GPU
    sum_in_team(to, &row, first, true, GROUP, self);
#else
    Limbs sum;
    sum_alone(&sum, &row, first, EXACT_TILE_OF(SHAPE_GPU, GROUP), self);
    store_words(to, &sum);
#endif
}
#endif
