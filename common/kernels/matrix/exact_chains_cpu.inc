/* A CPU sums the items of a chain exactly. A link is an item's number plus one, and 0 ends it. */

typedef struct {
    GLOBAL u64 *links; /* for each item, to the next */
    u64 items;
    i64 step;
    int addends; /* of each item, side by side */
} Chains;

INLINE Acc chained_addend(Chains chains, u64 link, int i) {
    return AT(Acc, chains.items + (link - 1) * chains.step)[i];
}

#if IS_FLOAT
OUTLINED Acc chain_in_limbs(Chains chains, u64 head) {
    Limbs sum;
    clear_limbs(&sum);
    for (u64 link = head; link; link = chains.links[link - 1]) {
        for (int i = 0; i < chains.addends; i++)
            add_to_limbs(&sum, chained_addend(chains, link, i));
    }
    return round_limbs(&sum);
}

/* The terms' measure of what they lose is itself rounded, and a chain may be of any length. So only
 * terms that lose nothing are trusted. */
INLINE Acc exact_chain(Chains chains, u64 head) {
    Terms sum = no_terms();
    for (u64 link = head; link; link = chains.links[link - 1]) {
        NO_UNROLL
        for (int i = 0; i < chains.addends; i++)
            add_to_terms(&sum, chained_addend(chains, link, i));
    }
    Acc rounded = round_terms(sum);
    return sum.lost == 0 && is_bounded(rounded) ? rounded : chain_in_limbs(chains, head);
}
#endif
