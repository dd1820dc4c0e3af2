#include "common/segments/segments.h"

#include <string.h>

#include "common/primitives/map.h"

int levels_for(i64 addends) {
    return (int)larger(ceil_div(bits_for(addends), RUN_BITS), 1);
}

Segments size_groups(i64 n, i64 rows, i64 spread) {
    i64 addends = n * spread;
    Segments groups = {.n = n, .rows = rows, .spread = spread, .levels = levels_for(addends)};
    for (int level = 0; level < groups.levels; level++) {
        /* Each long group has its full runs and at most one more. */
        i64 long_groups = smaller(most_segments(&groups), addends >> RUN_BITS * larger(level, 1));
        groups.table[level + 1] =
            groups.table[level] + (addends >> RUN_BITS * (level + 1)) + long_groups;
    }
    return groups;
}

void carve_tables(Call *call, Segments *groups) {
    groups->tally = scratch_list(call, SAMESUM_I32, 1 + MAX_LEVELS);
    groups->heads = scratch_list(call, SAMESUM_I32, ceil_div(groups->n, START_WORD));
    groups->earlier = scratch_list(call, SAMESUM_I32, ceil_div(groups->n, START_WORD));
    groups->runs = scratch_list(call, SAMESUM_I64, groups->table[groups->levels]);
}

static GroupArgs args_for(const Call *call, const Segments *groups) {
    GroupArgs args = {.fault = call->ctx->fault,
                      .heads = groups->heads,
                      .earlier = groups->earlier,
                      .keys = groups->keys,
                      .starts = groups->starts,
                      .tally = groups->tally,
                      .runs = groups->runs,
                      .n = groups->n,
                      .rows = groups->rows,
                      .spread = divider(groups->spread)};
    memcpy(args.table, groups->table, sizeof args.table);
    return args;
}

static SortBuffers sort_by_key(Call *call, View keys, View payload, i64 n, i64 highest) {
    SortBuffers buffers = {.keys = keys, .payload = payload};
    buffers.spare_keys = sortable_list(call, keys.dtype, n);
    buffers.spare_payload = sortable_list(call, SAMESUM_I32, n);
    if (n > 1 && highest > 0)
        call->ctx->backend->sort(call, &buffers, n, 64 - __builtin_clzll((u64)highest));
    return buffers;
}

/* Marks the keys that begin a group, scans their counts, lists the groups, and cuts long ones. */
static void fill_tables(Call *call, const Segments *groups, View sorted) {
    GroupArgs args = args_for(call, groups);
    args.sorted = sorted;
    i64 words = ceil_div(groups->n, START_WORD), step = START_STEP(call->tuning->gpu_shape);
    LAUNCH(call, KERNEL_mark_heads, UNTYPED, args, groups_for(call, words, START_WORD));
    if (words > 0)
        call->ctx->backend->scan(call, groups->earlier, words);
    LAUNCH(call, KERNEL_write_heads, UNTYPED, args,
           groups_for(call, larger(ceil_div(groups->n, step), 1), step));
    if (groups->levels > 1)
        LAUNCH(call, KERNEL_cut_runs, UNTYPED, args,
               groups_for(call, ceil_div(groups->n * groups->spread, RUN), RUN));
}

/* The tables of keys and starts take the place of the sort's spare buffers. */
static Segments group_sorted(Call *call, SortBuffers sorted, i64 n, i64 rows, i64 spread) {
    Segments groups = size_groups(n, rows, spread);
    groups.order = sorted.payload;
    groups.keys = sorted.spare_keys;
    groups.starts = sorted.spare_payload;
    carve_tables(call, &groups);
    fill_tables(call, &groups, sorted.keys);
    return groups;
}

Segments group_by_key(Call *call, View keys, View payload, i64 n, i64 rows, bool skips,
                      i64 spread) {
    SortBuffers sorted = sort_by_key(call, keys, payload, n, skips ? rows : rows - 1);
    return group_sorted(call, sorted, n, rows, spread);
}

Segments group_parts(Call *call, View parts, i64 count, Located located, i64 n, i64 rows,
                     bool skips) {
    if (!call->tuning->gpu_shape || count > MERGE_MOST_PARTS)
        return group_by_key(call, located.keys, located.order, n, rows, skips, 1);
    SortBuffers sorted = {.payload = located.order, .spare_keys = located.keys};
    sorted.keys = sortable_list(call, located.keys.dtype, n);
    sorted.spare_payload = sortable_list(call, SAMESUM_I32, n);
    MergeArgs args = {call->ctx->fault, parts, located.keys, sorted.keys, sorted.payload, n, count};
    LAUNCH(call, KERNEL_merge_parts, UNTYPED, args, groups_for(call, n, 1));
    return group_sorted(call, sorted, n, rows, 1);
}

void group_into(Call *call, const Segments *groups, View kept_keys, Located located) {
    GroupArgs args = args_for(call, groups);
    args.sorted = located.keys;
    args.out = kept_keys;
    LAUNCH(call, KERNEL_keep_keys, UNTYPED, args, groups_for(call, groups->n, 2));
    SortBuffers sorted = sort_by_key(call, located.keys, located.order, groups->n, groups->rows);
    copy_list(call, groups->order, sorted.payload, groups->n);
    fill_tables(call, groups, sorted.keys);
}

void list_groups(Call *call, const Segments *groups, View out, bool sizes) {
    GroupArgs args = args_for(call, groups);
    args.out = out;
    args.lists_sizes = sizes;
    LAUNCH(call, KERNEL_list_groups, UNTYPED, args, groups_for(call, most_segments(groups), 4));
}
