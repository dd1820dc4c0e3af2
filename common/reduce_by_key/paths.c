/* The one place where a reduction by key chooses its path. */
#include "common/reduce_by_key/paths.h"

#include <stdio.h>

#include "common/primitives/last_axis.h"

/* What a path may need of the device, and of the problem. One that needs no INDEX takes segments
 * too, which may have to be LISTED. */
enum {
    GPU_SHAPE = 1,
    CPU_SHAPE = 2,
    ATOMICS = 4,
    INDEX = 8,
    UNSORTED = 16,
    ANY_ORDER = 32,
    LISTED = 64,
    EXTREME = 128, /* these two no other path can do */
    EXACTLY = 256,
    STREAMED = 512, /* reading every key costs less than walking the segments */
    STARTS = 1024   /* not a need: it copies a starting table itself, as do all with no INDEX */
};

#define SHORT_SEGMENT 16 /* entries, up to which a CPU streams keys that are in order, too */

enum {
    IN_INPUT_ORDER = INDEX | UNSORTED,
    INTO_CELLS = INDEX | STREAMED,
    SCATTERING = GPU_SHAPE | ATOMICS | IN_INPUT_ORDER | ANY_ORDER
};

/* The first that is preferred runs. The last for each operator always is. */
static const struct {
    const char *name;
    unsigned needs;
    Applies *applies;
    Runs *run;
} paths[] = {
    {"lines", GPU_SHAPE | INDEX, fit_lines, run_lines},
    {"distinct", INDEX, fit_distinct, run_distinct},
    {"late_check", SCATTERING, fit_late_check, run_late_check},
    {"last_axis_atomics", SCATTERING, fit_last_axis_atomics, run_last_axis_atomics},
    {"local_atomics", SCATTERING | STARTS, fit_local_atomics, run_local_atomics},
    {"global_atomics", SCATTERING | STARTS, fit_global_atomics, run_global_atomics},
    {"plain", CPU_SHAPE | INTO_CELLS | ANY_ORDER, fit_plain, run_plain},
    {"trees", CPU_SHAPE | IN_INPUT_ORDER, fit_trees, run_trees},
    {"payload", IN_INPUT_ORDER | STARTS, fit_payload, run_payload},
    {"slabs", INDEX, fit_slabs, run_slabs},
    {"local", GPU_SHAPE | INDEX | STARTS, fit_local, run_local},
    {"tiles", GPU_SHAPE | LISTED, fit_tiles, run_tiles},
    {"staged", GPU_SHAPE | LISTED, fit_staged, run_staged},
    {"runs", 0, fit_runs, run_runs},
    {"exact_planes", EXACTLY | IN_INPUT_ORDER, fit_exact_planes, run_exact_planes},
    {"exact_table", EXACTLY | CPU_SHAPE | INDEX, fit_exact_table, run_exact_table},
    {"exact_local", EXACTLY | GPU_SHAPE | INDEX | STARTS, fit_local, run_local},
    {"exact_tiles", EXACTLY | GPU_SHAPE | LISTED, fit_exact_tiles, run_tiles},
    {"exact_runs", EXACTLY, fit_runs, run_runs},
    {"extreme_cells", EXTREME | INTO_CELLS, fit_extreme_cells, run_extreme_cells},
    {"extreme_local", EXTREME | GPU_SHAPE | INDEX | STARTS, fit_local, run_local},
    {"extreme_runs", EXTREME, fit_runs, run_extreme_runs},
};

PathNames path_names(void) {
    PathNames names;
    size_t used = 0;
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        used += (size_t)snprintf(names.text + used, sizeof names.text - used, "%s%s", i ? ", " : "",
                                 paths[i].name);
    return names;
}

static unsigned at_hand(const Call *call, const Problem *p) {
    int size = size_of(p->r.values.dtype);
    bool is_listed = p->index || (!p->segments->are_equal && p->segments->spread == 1);
    bool has_atomics =
        p->r.out.dtype == p->r.values.dtype &&
        (size == 4 || (size == 8 && !(call->ctx->device.lacks & SAMESUM_LACKS_ATOMICS_64)));
    bool is_unsorted = p->index && !is_in_order(p);
    bool is_streamed = is_unsorted || (p->index && !call->tuning->gpu_shape &&
                                       p->index->n / SHORT_SEGMENT <= p->index->rows);
    return (call->tuning->gpu_shape ? GPU_SHAPE : CPU_SHAPE) | (has_atomics ? ATOMICS : 0) |
           (p->index ? INDEX : 0) | (is_unsorted ? UNSORTED : 0) | (is_streamed ? STREAMED : 0) |
           (is_listed ? LISTED : 0) | (p->rule == UNORDERED ? ANY_ORDER : 0) |
           (p->rule == EXACT ? EXACTLY : 0) | (p->extreme ? EXTREME : 0);
}

static Fit fit_of(int path, const Call *call, const Problem *p) {
    unsigned needs = paths[path].needs & ~STARTS, has = at_hand(call, p);
    return (needs & ~has) || (has & ~needs & (EXTREME | EXACTLY)) ? IMPOSSIBLE
                                                                  : paths[path].applies(call, p);
}

void copy_start(Call *call, const Problem *p) {
    if (p->start)
        copy_tensor(call, p->start->out, p->start->from);
}

void check_and_start(Call *call, const Problem *p) {
    if (p->start)
        check_alone(call, p->index);
    copy_start(call, p);
}

bool takes_path(const Call *call, const Problem *p, Runs *run) {
    int path = 0, forced = call->tuning->forced.path;
    while (paths[path].run != run)
        path++;
    Fit fit = fit_of(path, call, p);
    bool is_taken = forced == path ? fit != IMPOSSIBLE : forced == UNFORCED && fit == PREFERRED;
    if (is_taken)
        trace(call, "path", paths[path].name, p->r.values.dtype);
    return is_taken;
}

static void solve(Call *call, Problem problem) {
    LocalArgs local;
    Problem *p = &problem;
    p->local = &local;
    int path = call->tuning->forced.path;
    if (path == UNFORCED || fit_of(path, call, p) == IMPOSSIBLE) {
        for (path = 0; fit_of(path, call, p) != PREFERRED;)
            path++;
    }
    trace(call, "path", paths[path].name, p->r.values.dtype);
    if ((paths[path].needs & (INDEX | STARTS)) == INDEX)
        check_and_start(call, p);
    paths[path].run(call, p);
}

void reduce_by_index(Call *call, const Reduction *r, const Index *index, Rule rule,
                     const Start *start) {
    solve(call, (Problem){*r, .index = index, .rule = rule, .start = start});
}

static bool solve_locally(Call *call, Problem problem) {
    LocalArgs local;
    Problem *p = &problem;
    p->local = &local;
    if (call->tuning->forced.path != UNFORCED && paths[call->tuning->forced.path].run != run_local)
        return false;
    if (fit_local(call, p) != PREFERRED)
        return false;
    trace(call, "path", p->rule == EXACT ? "exact_local" : "local", p->r.values.dtype);
    run_local(call, p);
    return true;
}

bool reduce_keys_locally(Call *call, const Reduction *r, Keys keys, i64 n, Rule rule) {
    Index index = {"index",           .coordinates = keys.list, .count = 1,
                   .rank = 1,         .extents = {keys.rows},   .n = n,
                   .rows = keys.rows, .bounds = BOUNDS_SKIP};
    return solve_locally(call, (Problem){*r, .index = &index, .rule = rule});
}

bool continue_mean_locally(Call *call, const Reduction *r, const Index *index, const Start *start,
                           i32 a_is) {
    return solve_locally(call, (Problem){*r, .index = index, .start = start, .a_is = &a_is});
}

void reduce_to_extremes(Call *call, const Reduction *r, const Index *index,
                        const Segments *segments, const Extreme *extreme) {
    solve(call, (Problem){*r, .index = index, .segments = segments, .extreme = extreme});
}

void reduce_segments(Call *call, const Reduction *r, const Segments *segments, const Spread *spread,
                     Rule rule) {
    solve(call, (Problem){*r, .rule = rule, .segments = segments, .spread = spread});
}

ScatterArgs by_unchecked_keys(Call *call, const Problem *p) {
    const Index *index = p->index;
    if (index->is_sorted && !index->lines && !p->start)
        check_alone(call, index);
    return (ScatterArgs){call->ctx->fault,
                         index->coordinates,
                         p->r,
                         index->n,
                         index->rows,
                         divider(p->r.extents.mid),
                         divider(p->r.extents.inner),
                         fault_names(call, index->name),
                         .bounds = index->bounds};
}

ScatterArgs by_checked_keys(Call *call, const Problem *p) {
    ScatterArgs args = by_unchecked_keys(call, p);
    Located located = locate_in_place(call, p->index);
    args.keys = located.keys;
    args.r.take = located.take;
    args.bounds = BOUNDS_SKIP;
    return args;
}

i64 copies_for(const Call *call, const Problem *p) {
    i64 threads = smaller(groups_for(call, p->index->n, width_of(&p->r)), call->tuning->units);
    i64 worthwhile = p->index->n / TABLE_TRAFFIC / p->index->rows;
    return call->tuning->gpu_shape ? 1
                                   : larger(smaller(threads / p->r.extents.outer, worthwhile), 1);
}
