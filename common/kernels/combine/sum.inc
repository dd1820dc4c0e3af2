/* The operator: addition. Kernels reach it only through the tree and the store. */

/* What a subtree comes to. */
typedef Acc State;

/* Combining with it changes nothing, not even the sign of a zero. */
#if IS_FLOAT
#define IDENTITY ((State)-0.0f)
#else
#define IDENTITY ((State)0)
#endif

INLINE State combine(State earlier, State later) {
    return earlier + later;
}

/* One that does not exist is loaded as +0, and this makes it the identity with no branch. */
INLINE State addend_of(Acc value, Acc weight, bool exists) {
    return value * (exists ? weight : IDENTITY);
}

/* For unordered sums: what a cell starts from, and combining into a global or a local one. */
#define EMPTY_CELL 0
#if DTYPE == DTYPE_f32
#define COMBINE_INTO(space) PASTE(space, _add_f32)
#elif DTYPE == DTYPE_f64
#define COMBINE_INTO(space) PASTE(space, _add_f64)
#elif DTYPE == DTYPE_i32
#define COMBINE_INTO(space) PASTE(space, _add_u32)
#else
#define COMBINE_INTO(space) PASTE(space, _add_u64)
#endif

/* Optional: the trees of eight octets at once, where a prelude has instructions for them. */
#if defined(HAS_SUM_OCTETS) && DTYPE <= DTYPE_f32
#define trees_of_octets sum_octets
#elif defined(HAS_SUM_WIDE_OCTETS) && DTYPE == DTYPE_f64
#define trees_of_octets sum_wide_octets
#endif
