/* Merging and rounding accumulators, carried or not. One item, one element. */

KERNEL(merge_limbs, LimbArgs) {
    FOR_EACH (item, failed(a->fault) ? 0 : a->n) {
        GLOBAL u64 *words = AT(u64, a->out.at) + item * STORED_WORDS;
        const GLOBAL u64 *more =
            a->limbs.buffer ? AT(u64, a->limbs.at) + item * STORED_WORDS : words;
        u64 carry = 0, mask = a->limbs.buffer ? ~(u64)0 : 0;
        NO_UNROLL
        for (int i = 0; i + 1 < LIMBS; i++)
            carry = settle_limb(words + i, words[i] + (more[i] & mask) + carry);
        words[LIMBS - 1] += (more[LIMBS - 1] & mask) + carry;
        words[LIMBS] = infinities_in(words[LIMBS] | more[LIMBS]);
    }
}

KERNEL(store_limbs, LimbArgs) {
    FOR_EACH (item, failed(a->fault) ? 0 : a->n) {
        Place place = place_of(&a->walk, item);
#if SHAPE_GPU
        State x[MAX_LANES];
        x[0] = round_stored(AT(i64, a->limbs.at + place.b));
        store_exact(x, 0, &a->store, 1, a->out.at + place.a, lanes_for(SINGLE, 1), a->out.dtype);
#else /* it takes the items that follow along the first axis too */
        i64 along = a->walk.rank ? a->walk.extent[0].by - place.column : 1;
        int n = (int)least(least(along, item_end - item), SPAN);
        State x[SPAN];
        for (int i = 0; i < n; i++)
            x[i] = round_stored(AT(i64, a->limbs.at + place.b + i * a->walk.b[0]));
        store_exact_span(x, &a->store, a->out.at + place.a, a->walk.a[0], n, a->out.dtype);
        item += n - 1;
#endif
    }
}
