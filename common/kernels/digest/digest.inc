/* Digests. Each word is mixed with its position, and the results are added up, which any order does
 * alike. docs/digest.md states the function, which never changes. */

typedef struct {
    u32 a, b, c, d;
} DigestSums;

INLINE void add_sums(DigestSums *sums, DigestSums more) {
    sums->a += more.a, sums->b += more.b, sums->c += more.c, sums->d += more.d;
}

INLINE u32 mix_step(u32 earlier, u32 x, u32 factor) {
    return (earlier ^ x ^ x >> 16) * factor;
}

/* The position comes in halves. Each step can be undone, so no two words give the same c and d. */
INLINE void add_word(DigestSums *sums, u32 word, u32 low, u32 high) {
    u32 v0 = word * 0x2C1B3C6Du;
    u32 v1 = mix_step(low * 0x9E3779B9u, v0, 0x85EBCA6Bu);
    u32 v2 = mix_step(v0, v1, 0xC2B2AE35u) + high;
    u32 v3 = mix_step(v1, v2, 0x7FEB352Du);
    u32 v4 = mix_step(v2, v3, 0x846CA68Bu);
    u32 v5 = mix_step(v3, v4, 0x21F0AAADu);
    u32 v6 = mix_step(v4, v5, 0x735A2D97u);
    sums->a += v3, sums->b += v4, sums->c += v5, sums->d += v6;
}

INLINE u32 word_at(u64 at, i64 i, int bytes) {
    return bytes == 4 ? AT(u32, at)[i] : bytes == 2 ? AT(u16, at)[i] : AT(u8, at)[i];
}

/* `n` words that lie `apart` bytes and `step` positions from each other. */
INLINE void add_any_words(DigestSums *sums, u64 at, i64 apart, int bytes, int n, u64 position,
                          u64 step) {
    NO_UNROLL
    for (int i = 0; i < n; i++, at += apart, position += step)
        add_word(sums, word_at(at, 0, bytes), (u32)position, (u32)(position >> 32));
}

#if SHAPE_GPU
#include "packs_gpu.inc"
#else
#include "spans_cpu.inc"
#endif

/* The work-group's sums, in its first thread. */
INLINE void add_up_group(DigestSums *sums, Thread self) {
#if SHAPE_GPU
    LOCAL DigestSums *shared = (LOCAL DigestSums *)self.shared;
    NO_UNROLL
    for (int left = GROUP / 2; left > 0; left /= 2) {
        if (self.local_id >= left && self.local_id < 2 * left)
            shared[self.local_id - left] = *sums;
        group_barrier();
        if (self.local_id < left)
            add_sums(sums, shared[self.local_id]);
        group_barrier();
    }
#else
    (void)sums, (void)self;
#endif
}

INLINE void add_item(DigestSums *sums, const DigestArgs *a, i64 item, u64 stored) {
    Place place = place_of(&a->walk, item);
    int n = (int)least(a->width - place.column * a->length, a->length);
    while (n > 0 && (u64)(place.position + (n - 1) * a->position_inner) >= stored)
        n = (u64)place.position >= stored ? 0 : n - 1;
    u64 at = a->a.at + place.a, position = a->first_word + (u64)(place.position * a->words);
    u64 step = (u64)(a->position_inner * a->words);
    NO_UNROLL
    for (int word = 0; word < a->words; word++, at += sizeof(u32), position++) {
        bool shares_high = position >> 32 == (position + (u64)n * step) >> 32;
        if (shares_high && is_fast(a, n))
            add_fast(sums, a, at, n, position, (u32)step);
        else
            add_any_words(sums, at, a->a.inner, a->word_bytes, n, position, step);
    }
}

/* One item, a pack or a cell on a GPU and a span on a CPU. */
KERNEL(digest_words, DigestArgs) {
    DigestSums sums = {0, 0, 0, 0};
    /* A bad count has raised the flag, and no item lies beyond the capacity. */
    u64 stored = a->count.buffer ? (u64)integer_at(a->count, 0) * (u64)a->row_cells : ~(u64)0;
    i64 done = 0;
#if SHAPE_GPU
    if (a->flat) {
        done = a->width * a->word_bytes / (DIGEST_PACK * BATCH * GROUP) * BATCH * GROUP;
        if (a->word_bytes == 4)
            add_flat(&sums, a, self, done, 4);
        else if (a->word_bytes == 2)
            add_flat(&sums, a, self, done, 2);
        else
            add_flat(&sums, a, self, done, 1);
    }
#endif
    FOR_EACH (item, a->n - done)
        add_item(&sums, a, done + item, stored);
    add_up_group(&sums, self);
    if (self.local_id == 0)
        AT(DigestSums, a->sums.at)[self.group] = sums;
}

/* One work-group adds up the sums of all. */
KERNEL(finish_digest, DigestEndArgs) {
    DigestSums sums = {0, 0, 0, 0};
    FOR_EACH (i, a->n)
        add_sums(&sums, AT(DigestSums, a->sums.at)[i]);
    add_up_group(&sums, self);
    if (self.id != 0 || failed(a->fault))
        return;
    u64 first = scramble(a->header + ((u64)sums.d << 32 | sums.c));
    put_integer(a->out, 0, (i64)first);
    put_integer(a->out, 1, (i64)scramble(first + ((u64)sums.b << 32 | sums.a)));
}
