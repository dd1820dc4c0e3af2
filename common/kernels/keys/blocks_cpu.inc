/* Keys that a CPU checks as it uses them, a block at a time. There are fewer than 2^31 rows. */

#define BLOCK_KEYS 512
#define KEYS_AHEAD 16 /* a loop may look so far past a block's last key, and finds its first */

typedef struct {
    u32 key[BLOCK_KEYS + KEYS_AHEAD]; /* `rows` for an entry that is skipped or bad */
    int count;
    bool ascends, has_bad;
} KeyBlock;

INLINE bool narrow_contiguous(u32 *key, u64 at, int count, i64 rows, bool wide) {
    u32 most = (u32)least(rows, 0x7fffffff), bad = 0;
    VECTORIZE
    for (int i = 0; i < count; i++) {
        u64 value = wide ? AT(u64, at)[i] : AT(u32, at)[i];
        key[i] = (u32)value;
        bad |= (u32)(value >> 32) | ((u32)value >= most);
    }
    return !bad;
}

/* The quick way, for integers that are contiguous, and all within 0..rows-1. Otherwise false. */
INLINE bool narrow_keys(u32 *key, View list, i64 first, int count, i64 rows) {
    u64 at = list.at + first * list.row;
    return list.dtype == DTYPE_i64
               ? list.row == 8 && narrow_contiguous(key, at, count, rows, true)
               : list.row == 4 && narrow_contiguous(key, at, count, rows, false);
}

/* Reads from entry `first` on, up to `end`, and notes those that are bad. */
INLINE void read_keys(KeyBlock *block, View fault, Keys keys, i64 first, i64 end) {
    int count = block->count = (int)least(end - first, BLOCK_KEYS);
    bool are_good = narrow_keys(block->key, keys.list, first, count, keys.rows);
    block->has_bad = false;
    for (int i = 0; !are_good && i < count; i++) {
        block->key[i] = (u32)key_of(keys, integer_at(keys.list, first + i));
        if (block->key[i] == keys.rows && keys.bounds != BOUNDS_SKIP) {
            block->has_bad = true;
            note_bad(fault, first + i);
        }
    }
    int descents = 0;
    VECTORIZE
    for (int i = 1; i < count; i++)
        descents |= -((i32)block->key[i] < (i32)block->key[i - 1]);
    block->ascends = !descents;
    for (int i = 0; i < KEYS_AHEAD; i++)
        block->key[count + i] = block->key[0];
}

/* For each octet of a loop: starts loading the keys of a later block. */
INLINE void fetch_keys(Keys keys, i64 entry) {
    fetch_line(keys.list.at + (entry + 2 * BLOCK_KEYS) * keys.list.row);
}

/* Whether an octet from `i` on has one key, as most do in a sorted index. */
INLINE bool is_streak(const KeyBlock *block, int i) {
    return block->ascends && i + OCTET <= block->count &&
           block->key[i] == block->key[i + OCTET - 1];
}
