/* The few elements that one thread moves together. All but `valid` are constants once inlined,
 * so every array here lives in registers. */

#define PACK PACK_LANES(SIZE)
#define MAX_LANES (PACK > BATCH ? PACK : BATCH)

typedef struct {
    int count;
    int valid;   /* lanes beyond these load as 0, and are not stored */
    bool packed; /* contiguous, and aligned for one access */
    bool once;   /* no one loads them again, so a GPU may keep other data in its cache */
} Lanes;

INLINE Lanes lanes_of(int count, i64 valid, bool packed) {
    Lanes lanes = {count, (int)least(valid, count), packed, false};
    return lanes;
}

/* Loaded bits. Packed lanes share slots; picking them out waits for the load, so it comes later. */
typedef struct {
    Bits slot[MAX_LANES];
} Raw;

INLINE int lanes_in_slot(Lanes lanes, int size) {
    return lanes.packed && size < 4 ? 4 / size : 1;
}

INLINE Raw no_bits(void) {
    Raw raw;
    UNROLL
    for (int l = 0; l < MAX_LANES; l++)
        raw.slot[l] = 0;
    return raw;
}

INLINE Bits lane_of(const Raw *raw, Lanes lanes, int size, int l) {
    int share = lanes_in_slot(lanes, size);
    Bits slot = raw->slot[l / share];
    return share == 1 ? slot : slot >> (l % share * size * 8) & ((1u << (size * 8 & 31)) - 1);
}

/* The lane must be 0 before. */
INLINE void set_lane(Raw *raw, Lanes lanes, int size, int l, Bits bits) {
    int share = lanes_in_slot(lanes, size);
    raw->slot[l / share] |= bits << (l % share * size * 8);
}

#if SHAPE_GPU
INLINE void load_block(Bits *slot, u64 at, int bytes, bool once) {
#if SIZE == 8
    ulong2 block = *AT(ulong2, at);
    (void)bytes, (void)once;
    slot[0] = block.x, slot[1] = block.y;
#else
    if (bytes == 8) {
        uint2 block = *AT(uint2, at);
        slot[0] = block.x, slot[1] = block.y;
        return;
    }
    UNROLL
    for (int i = 0; i < bytes / 16; i++) {
        uint4 block = once ? load_once(AT(uint4, at) + i) : AT(uint4, at)[i];
        Bits *to = slot + 4 * i;
        to[0] = block.x, to[1] = block.y, to[2] = block.z, to[3] = block.w;
    }
#endif
}

INLINE void store_block(const Bits *slot, u64 at, int bytes) {
#if SIZE == 8
    ulong2 block = {slot[0], slot[1]};
    (void)bytes;
    *AT(ulong2, at) = block;
#else
    if (bytes == 8) {
        uint2 block = {slot[0], slot[1]};
        *AT(uint2, at) = block;
        return;
    }
    UNROLL
    for (int i = 0; i < bytes / 16; i++) {
        const Bits *from = slot + 4 * i;
        uint4 block = {from[0], from[1], from[2], from[3]};
        AT(uint4, at)[i] = block;
    }
#endif
}
#endif

/* `apart` is the bytes from lane to lane. */
INLINE Raw load_raw(u64 at, i64 apart, Lanes lanes, int size) {
    Raw raw = no_bits();
#if SHAPE_GPU
    if (lanes.packed && lanes.valid == lanes.count) {
        load_block(raw.slot, at, lanes.count * size, lanes.once);
        return raw;
    }
#endif
    UNROLL
    for (int l = 0; l < MAX_LANES; l++) {
        if (l < lanes.count && l < lanes.valid)
            set_lane(&raw, lanes, size, l, load_bits(at + l * apart, 0, size));
    }
    return raw;
}

/* Packed lanes must all be valid. */
INLINE void store_raw(const Raw *raw, u64 at, i64 apart, Lanes lanes, int size) {
#if SHAPE_GPU
    if (lanes.packed) {
        store_block(raw->slot, at, lanes.count * size);
        return;
    }
#endif
    UNROLL
    for (int l = 0; l < MAX_LANES; l++) {
        if (l < lanes.count && l < lanes.valid)
            store_bits(at + l * apart, 0, size, raw->slot[l]);
    }
}

#define FOR_LANES(l, lanes)                                                                        \
    UNROLL                                                                                         \
    for (int l = 0; l < MAX_LANES; l++)                                                            \
        if (l < (lanes).count)

INLINE void decode_lanes(Acc *x, const Raw *raw, Lanes lanes, int dtype) {
    FOR_LANES (l, lanes) {
        x[l] = decode(lane_of(raw, lanes, SIZE_OF(dtype), l), dtype);
    }
}

INLINE Raw encode_lanes(const Acc *x, Lanes lanes, int dtype) {
    Raw raw = no_bits();
    FOR_LANES (l, lanes) {
#if defined(narrow_pair) && DTYPE <= DTYPE_f32
        if (lanes.packed && dtype != DTYPE_f32) {
            raw.slot[l / 2] = narrow_pair(x[l & ~1], x[l | 1], dtype);
            continue;
        }
#endif
        set_lane(&raw, lanes, SIZE_OF(dtype), l, encode(x[l], dtype));
    }
    return raw;
}

INLINE void load_lanes(Acc *x, u64 at, i64 apart, Lanes lanes, int dtype) {
    WITH_DTYPE (known, dtype) {
        Raw raw = load_raw(at, apart, lanes, SIZE_OF(known));
        decode_lanes(x, &raw, lanes, known);
    }
}

/* How a thread's lanes lie: alone, along a contiguous row, or across outer rows. */
typedef enum { SINGLE, PACKED, ACROSS } Access;

INLINE Lanes lanes_for(Access access, i64 outer_rows_left) {
    if (access == ACROSS)
        return lanes_of(BATCH, outer_rows_left, false);
    return access == PACKED ? lanes_of(PACK, PACK, true) : lanes_of(1, 1, false);
}

INLINE i64 lanes_apart(View v, Access access) {
    return access == ACROSS ? v.outer : v.inner;
}
