/* Keys are ranked by teams of TEAM threads, which are warps where there are any. */

#define TEAM 32
#define TEAMS (GROUP / TEAM)

#ifdef WARP
#define team_barrier warp_barrier
#else
#define team_barrier group_barrier
#endif

/* A bit for each thread of the team whose digit is this one. `digits` has the team's, unless it is
 * a warp, and `bits` is a constant. */
INLINE u32 peers_of(u32 digit, int bits, const LOCAL u16 *digits) {
#ifdef WARP
    u32 peers = ~0u;
    UNROLL
    for (int bit = 0; bit < bits; bit++)
        peers &= threads_that_agree(digit & 1u << bit);
    (void)digits;
#else
    u32 peers = 0;
    for (int i = 0; i < TEAM; i++)
        peers |= (u32)(digits[i] == digit) << i;
    (void)bits;
#endif
    return peers;
}
