/* A digest's whole packs, whose positions share their high half. */

INLINE void add_pack(DigestSums *sums, uint4 pack, int bytes, u64 position, u32 step) {
    const u32 slots[] = {pack.x, pack.y, pack.z, pack.w};
    UNROLL
    for (int i = 0; i < DIGEST_PACK; i++) {
        u32 word = slots[i * bytes / 4 % 4] >> (i * bytes % 4 * 8) & ~0u >> (32 - 8 * bytes);
        if (i * bytes < DIGEST_PACK)
            add_word(sums, word, (u32)position + i * step, (u32)(position >> 32));
    }
}

INLINE bool is_fast(const DigestArgs *a, int n) {
    return a->packed && n == a->length;
}

INLINE void add_fast(DigestSums *sums, const DigestArgs *a, u64 at, int n, u64 position, u32 step) {
    uint4 pack = *AT(uint4, at);
    (void)n;
    if (a->word_bytes == 4)
        add_pack(sums, pack, 4, position, step);
    else if (a->word_bytes == 2)
        add_pack(sums, pack, 2, position, step);
    else
        add_pack(sums, pack, 1, position, step);
}

/* The first `packs` of a flat array. A work-group takes tiles of BATCH packs for each thread. */
INLINE void add_flat(DigestSums *sums, const DigestArgs *a, Thread self, i64 packs, int bytes) {
    NO_UNROLL
    for (i64 first = self.group * BATCH * GROUP + self.local_id; first < packs;
         first += self.count * BATCH) {
        uint4 loaded[BATCH];
        UNROLL
        for (int k = 0; k < BATCH; k++)
            loaded[k] = AT(uint4, a->a.at)[first + k * GROUP];
        UNROLL
        for (int k = 0; k < BATCH; k++)
            add_pack(sums, loaded[k], bytes,
                     (u64)first * (DIGEST_PACK / bytes) | k * GROUP * (DIGEST_PACK / bytes), 1);
    }
}
