/* A CPU sketches a matrix in CSR form. One item, one row.
 *
 * Each bucket that the row reaches gets a slot, which gathers an octet of its addends. The octets'
 * sums are the addends of the next level, so the tables stay small whatever a bucket gets. */

#define NO_PLACE 0xffffffffu
#define HAS_MORE_LEVELS 0x80000000u

/* Between levels, every place is NO_PLACE and every octet holds identities. */
typedef struct {
    GLOBAL u32 *places; /* for each bucket, where in `octets` its next addend goes */
    GLOBAL u32 *owners; /* for each slot, its bucket, and whether that HAS_MORE_LEVELS */
    GLOBAL State *octets;
} Slots;

INLINE void clear_octet(GLOBAL State *octet) {
    UNROLL
    for (int i = 0; i < OCTET; i++)
        octet[i] = IDENTITY;
}

INLINE State take_octet(GLOBAL State *octet) {
    State x[OCTET];
    UNROLL
    for (int i = 0; i < OCTET; i++)
        x[i] = octet[i];
    clear_octet(octet);
    return tree_of_octet(x);
}

/* Those of entry k of the sketch, with their buckets as keys. Returns how many there are. */
INLINE i64 list_row_addends(const Hashes *hashes, u64 stream, Pairs addends, Pairs row, i64 n,
                            i64 k) {
    i64 kept = 0;
    for (i64 i = 0; i < n; i++) {
        SketchEntry hashed = sketch_entry(hashes, stream, column_of(row.keys[i]), k);
        addends.keys[kept] = (u64)hashed.bucket;
        addends.values[kept] = BITS_OF(addend_of(constant_of(row.values[i]), hashed.weight, true));
        kept += !hashes->buckets.buffer || !outside(hashed.bucket, hashes->seeded.out_dim);
    }
    return kept;
}

/* Stores the buckets that have under an octet of addends. The others' sums replace the list, and
 * it returns how many those are. */
INLINE i64 sum_level(const RowSketchArgs *a, Slots slots, Pairs addends, i64 n, u64 out,
                     Acc alpha) {
    i64 sums = 0;
    u32 used = 0;
    for (i64 i = 0; i < n; i++) {
        u32 bucket = (u32)addends.keys[i], place = slots.places[bucket];
        slots.owners[used] = bucket;
        u32 fresh = used * OCTET;
        used += place == NO_PLACE;
        place = place < fresh ? place : fresh;
        slots.octets[place++] = constant_of(addends.values[i]);
        if (place % OCTET == 0) {
            place -= OCTET;
            slots.owners[place / OCTET] |= HAS_MORE_LEVELS;
            addends.keys[sums] = bucket;
            addends.values[sums++] = BITS_OF(take_octet(slots.octets + place));
        }
        slots.places[bucket] = place;
    }
    for (u32 slot = 0; slot < used; slot++) {
        u32 owner = slots.owners[slot], bucket = owner & ~HAS_MORE_LEVELS;
        State sum = take_octet(slots.octets + (i64)slot * OCTET);
        slots.places[bucket] = NO_PLACE;
        if (owner & HAS_MORE_LEVELS) {
            addends.keys[sums] = bucket;
            addends.values[sums++] = BITS_OF(sum);
        } else {
            store_element(sum, alpha, a->store.accumulate, out + bucket * a->out.inner, DTYPE);
        }
    }
    return sums;
}

INLINE Slots empty_slots(const RowSketchArgs *a, i64 thread, i64 entries) {
    i64 buckets = a->hashes.seeded.out_dim;
    Slots slots = {words_of(a->places) + thread * buckets, words_of(a->owners) + thread * a->slots,
                   AT(State, a->octets.at) + thread * a->slots * OCTET};
    for (i64 bucket = 0; entries > 0 && bucket < buckets; bucket++)
        slots.places[bucket] = NO_PLACE;
    for (i64 slot = 0; slot < least(entries, a->slots); slot++)
        clear_octet(slots.octets + slot * OCTET);
    return slots;
}

/* A thread's lists begin at its first entry, and serve each of its rows, so they stay in a cache.
 */
KERNEL(sketch_rows, RowSketchArgs) {
    if (failed(a->fault))
        return;
    i64 row = a->height * self.id / self.count, last = a->height * (self.id + 1) / self.count;
    i64 first = integer_at(a->offsets, row);
    Slots slots = empty_slots(a, self.id, integer_at(a->offsets, last) - first);
    GLOBAL u64 *lists = AT(u64, a->lists.at) + first;
    Pairs elements = {lists, lists + a->n}, spare = {lists + 2 * a->n, lists + 3 * a->n};
    u64 stream = stream_of(&a->hashes.seeded);
    Acc alpha = alpha_of(&a->store);
    for (; row < last; row++) {
        u64 out = a->out.at + row * a->out.row;
        if (a->clears)
            store_empty_span(false, out, SIZE, (int)a->hashes.seeded.out_dim, DTYPE);
        i64 end = integer_at(a->offsets, row + 1);
        i64 n = list_elements(a, &elements, &spare, first, end);
        for (i64 k = 0; n > 0 && k < a->hashes.seeded.nnz.by; k++) {
            i64 addends = list_row_addends(&a->hashes, stream, spare, elements, n, k);
            while (addends > 0)
                addends = sum_level(a, slots, spare, addends, out, alpha);
        }
        first = end;
    }
}
