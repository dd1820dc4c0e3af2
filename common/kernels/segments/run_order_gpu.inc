/* The two ends of a sort of the first level's long runs. One item, one place in their table. */

INLINE i64 runs_to_order(const RunOrderArgs *a) {
    return failed(a->fault) ? 0 : words_of(a->segments.counts)[1];
}

/* The places that hold no run stay last. */
KERNEL(key_runs, RunOrderArgs) {
    i64 runs = runs_to_order(a);
    FOR_EACH (place, a->n) {
        u32 position = 0, key = (1 << GPU_DIGIT_BITS) - 1;
        if (place < runs) {
            LongRun run = AT(LongRun, a->segments.long_runs.at)[place];
            position = words_of(a->segments.offsets)[run.segment] + run.number * RUN;
            key = (u32)(integer_at(a->take, position) >> a->shift);
        }
        words_of(a->ranks)[place] = key, words_of(a->positions)[place] = position;
    }
}

KERNEL(reorder_runs, RunOrderArgs) {
    FOR_EACH (place, runs_to_order(a)) {
        u32 position = words_of(a->positions)[place], segment = segment_at(&a->segments, position);
        LongRun run = {segment, (position - words_of(a->segments.offsets)[segment]) / RUN};
        AT(LongRun, a->segments.long_runs.at)[place] = run;
    }
}
