/* Sums over the threads of a work-group, in the first SCAN_LOCAL_BYTES of its local memory. */

#define RAKE 16

/* The sum of x over the threads before this one, and over all. Every thread must come here. */
INLINE u32 scan_group(u32 x, u32 *all, Thread self) {
    u32 before = 0;
#if !SHAPE_GPU
    (void)self;
    *all = x;
#else
    LOCAL u32 *totals = (LOCAL u32 *)self.shared;
#ifdef sum_in_warp
    u32 lane = (u32)self.local_id % WARP, warp = (u32)self.local_id / WARP, sum = scan_in_warp(x);
    group_barrier();
    if (lane == WARP - 1)
        totals[warp] = sum;
    group_barrier();
    u32 total = lane < GROUP / WARP ? totals[lane] : 0;
    *all = sum_in_warp(total);
    before = sum - x + sum_in_warp(lane < warp ? total : 0);
#else
#ifdef WARP
    const int team = WARP;
    UNROLL
    for (int apart = 1; apart < WARP; apart *= 2) {
        u32 other = value_across(x, apart);
        before += self.local_id & apart ? other : 0;
        x += other;
    }
    group_barrier();
    if (self.local_id % WARP == 0)
        totals[self.local_id / WARP] = x;
    group_barrier();
#else
    const int team = RAKE;
    LOCAL u32 *values = totals + GROUP / RAKE;
    int own = self.local_id + self.local_id / RAKE; /* padded, for the banks */
    group_barrier();
    values[own] = x;
    group_barrier();
    if (self.local_id < GROUP / RAKE) {
        LOCAL u32 *rake = values + self.local_id * (RAKE + 1);
        u32 sum = 0;
        UNROLL
        for (int i = 0; i < RAKE; i++) {
            u32 value = rake[i];
            rake[i] = sum;
            sum += value;
        }
        totals[self.local_id] = sum;
    }
    group_barrier();
    before = values[own];
#endif
    *all = 0;
    UNROLL
    for (int i = 0; i < GROUP / team; i++) {
        before += i < self.local_id / team ? totals[i] : 0;
        *all += totals[i];
    }
#endif
#endif
    return before;
}

INLINE u32 sum_group(u32 x, Thread self) {
    scan_group(x, &x, self);
    return x;
}

#define AFTER_SCAN(Type, self) ((LOCAL Type *)((self).shared + SCAN_LOCAL_BYTES(GROUP) / 8))
