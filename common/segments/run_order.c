/* A sort of the long runs, which changes only when each is summed. */
#include "common/segments/segments.h"
#include "common/segments/sort.h"

void order_runs(Call *call, const Segments *segments, View take, i64 rows) {
    i64 n = first_long_run(segments, 1), keys = 1 << GPU_DIGIT_BITS;
    SortBuffers lists = {.keys = sortable_list(call, SAMESUM_I32, n)};
    lists.payload = sortable_list(call, SAMESUM_I32, n);
    RunOrderArgs args = {call->ctx->fault,
                         take,
                         *segments,
                         list_of(lists.keys),
                         list_of(lists.payload),
                         n,
                         bits_for(ceil_div(rows, keys))};
    LAUNCH(call, KERNEL_key_runs, UNTYPED, args, groups_for(call, n, 1));
    args.positions = list_of(
        sort_by_key(call, lists, checked_keys(lists.keys, keys), (View){0}, n, keys - 1).payload);
    LAUNCH(call, KERNEL_reorder_runs, UNTYPED, args, groups_for(call, n, 1));
}
