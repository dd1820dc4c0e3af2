/* One level of runs on a CPU. */

KERNEL(sum_spans, SumArgs) {
    if (failed(a->fault))
        return;
    Acc alpha = alpha_of(&a->r.store);
    bool in_order =
        !a->segments.order.buffer && !a->r.take.buffer && !a->r.weights.buffer && !a->r.squares;
    Queue queue;
    start_queue(&queue, a);
    if (a->r.extents.inner >= SPAN_LEAST)
        sum_wide_rows(a, self, &queue, alpha);
    else if (in_order && a->r.extents.outer * a->mid.by * a->r.extents.inner == 1 &&
             a->r.values.row == SIZE)
        sum_sorted_scalars(a, self, alpha);
    else if (are_quads(&a->r) && a->r.extents.outer * a->mid.by == 1 && !a->r.take.buffer &&
             !a->r.weights.buffer)
        sum_plain_quads(a, self, alpha);
    else
        sum_narrow_rows(a, self, &queue, alpha);
}
