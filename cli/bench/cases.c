#include "cases.h"

#include <inttypes.h>
#include <math.h>
#include <regex.h>
#include <stdio.h>

const family *const families[] = {&index_add_family, &add_n_family, &square_sum_family,
                                  &allclose_family, &count_sketch_family};

const workload workloads[] = {
    {INDEX_ADD, SAMESUM_F32, "graph-small", "wide", .rows = 169343, .width = 128, .n = 1166243,
     .zipf = 0.7},
    {INDEX_ADD, SAMESUM_F32, "graph-large", "wide", .rows = 2449029, .width = 100, .n = 8000000,
     .zipf = 0.5},
    {INDEX_ADD, SAMESUM_F16, "graph-half", "wide", .rows = 232965, .width = 256, .n = 4000000,
     .zipf = 0.5},
    {INDEX_ADD, SAMESUM_BF16, "token-grad", "wide", .rows = 128256, .width = 4096, .n = 65536,
     .zipf = 1.0},
    {INDEX_ADD, SAMESUM_F32, "recsys-grad", "wide", .rows = 10000000, .width = 64, .n = 4000000,
     .zipf = 1.05},
    {INDEX_ADD, SAMESUM_BF16, "moe-combine", "wide", .rows = 16384, .width = 7168, .n = 131072},
    {INDEX_ADD, SAMESUM_F32, "few-rows", "wide", .rows = 16, .width = 64, .n = 4000000},
    {INDEX_ADD, SAMESUM_F64, "mesh-forces", "narrow", .rows = 1000000, .width = 3, .n = 16000000},
    {INDEX_ADD, SAMESUM_F32, "scalar", "narrow", .rows = 1000000, .width = 1, .n = 64000000},
    {INDEX_ADD, SAMESUM_F32, "histogram", "narrow", .rows = 256, .width = 1, .n = 64000000,
     .zipf = 1.0},
    {INDEX_ADD, SAMESUM_F32, "tiny", "tiny", .rows = 1000, .width = 32, .n = 1024},
    {INDEX_ADD, SAMESUM_F32, "molecule-batch", "everyday", .rows = 6656, .width = 300, .n = 14336},
    {INDEX_ADD, SAMESUM_F32, "small-tokens", "everyday", .rows = 32000, .width = 1024, .n = 16384,
     .zipf = 1.0},
    {INDEX_ADD, SAMESUM_BF16, "small-moe", "everyday", .rows = 2048, .width = 4096, .n = 16384},
    {INDEX_ADD, SAMESUM_F32, "sampled-graph", "everyday", .rows = 25000, .width = 128, .n = 250000},
    {INDEX_ADD, SAMESUM_F32, "ctr", "everyday", .rows = 2000000, .width = 32, .n = 500000,
     .zipf = 1.05},
    {INDEX_ADD, SAMESUM_F32, "clusters", "everyday", .rows = 512, .width = 64, .n = 1000000,
     .zipf = 0.3},
    {INDEX_ADD, SAMESUM_F32, "thin-graph", "everyday", .rows = 400000, .width = 48, .n = 6000000,
     .zipf = 0.6},
    {INDEX_ADD, SAMESUM_F32, "edge-weights", "slim", .rows = 100000, .width = 1, .n = 1500000,
     .zipf = 0.7},
    {INDEX_ADD, SAMESUM_F32, "heads", "slim", .rows = 100000, .width = 4, .n = 1500000,
     .zipf = 0.7},
    {INDEX_ADD, SAMESUM_F32, "atom-forces", "slim", .rows = 50000, .width = 3, .n = 2500000},
    {INDEX_ADD, SAMESUM_F32, "sorted-pooling", "sorted", .rows = 4096, .width = 128, .n = 500000,
     .sorted = true},
    {INDEX_ADD, SAMESUM_F32, "sorted-forces", "sorted", .rows = 200000, .width = 3, .n = 10000000,
     .sorted = true},
    {INDEX_ADD, SAMESUM_F32, "sorted-scalar", "sorted", .rows = 1000000, .width = 1, .n = 64000000,
     .zipf = 0.5, .sorted = true},

    {ADD_N, SAMESUM_F32, "8-workers", "all", .rows = 10000000, .width = 128, .inputs = 8,
     .stored = 250000, .zipf = 1.05},
    {ADD_N, SAMESUM_F32, "64-workers", "all", .rows = 10000000, .width = 64, .inputs = 64,
     .stored = 30000, .zipf = 1.05},
    {ADD_N, SAMESUM_BF16, "2-wide", "all", .rows = 128256, .width = 4096, .inputs = 2,
     .stored = 30000, .zipf = 1.0},
    {ADD_N, SAMESUM_F32, "hashed-ids", "all", .rows = INT64_C(1) << 40, .width = 32, .inputs = 4,
     .stored = 1000000},

    {SQUARE_SUM, SAMESUM_F32, "rows-128", "all", .stored = 2000000, .width = 128, .axis = 1},
    {SQUARE_SUM, SAMESUM_F32, "rows-10", "all", .stored = 20000000, .width = 10, .axis = 1},
    {SQUARE_SUM, SAMESUM_BF16, "rows-4096", "all", .stored = 100000, .width = 4096, .axis = 1},
    {SQUARE_SUM, SAMESUM_F32, "cols-128", "all", .stored = 2000000, .width = 128, .axis = 0},

    {ALLCLOSE, SAMESUM_F32, "f32", "contiguous", .rows = 16384, .width = 16384, .b = SAME},
    {ALLCLOSE, SAMESUM_BF16, "bf16", "contiguous", .rows = 16384, .width = 16384, .b = SAME},
    {ALLCLOSE, SAMESUM_F32, "one-ulp", "contiguous", .rows = 16384, .width = 16384, .b = ONE_ULP},
    {ALLCLOSE, SAMESUM_BF16, "one-ulp-bf16", "contiguous", .rows = 16384, .width = 16384,
     .b = ONE_ULP},
    {ALLCLOSE, SAMESUM_F32, "transposed", "strided", .rows = 16384, .width = 16384,
     .b = TRANSPOSED},
    {ALLCLOSE, SAMESUM_F32, "tiny", "tiny", .rows = 32, .width = 32, .b = SAME},

    {COUNT_SKETCH, SAMESUM_F32, "bilinear", "batched", .samples = 12544, .in_dim = 2048,
     .out_dim = 16000},
    {COUNT_SKETCH, SAMESUM_F32, "features", "batched", .samples = 4096, .in_dim = 65536,
     .out_dim = 4096},
    {COUNT_SKETCH, SAMESUM_F64, "least-squares", "batched", .samples = 64, .in_dim = 4194304,
     .out_dim = 8192},
    {COUNT_SKETCH, SAMESUM_F32, "gradient", "single", .samples = 1, .in_dim = 124000000,
     .out_dim = 1000000},
};

const int workload_count = sizeof workloads / sizeof workloads[0];

enum { LARGEST_FIXED_EXTENT = 1024 };

static int64_t scale_extent(int64_t extent, double scale) {
    return extent <= LARGEST_FIXED_EXTENT ? extent : (int64_t)ceil((double)extent * scale);
}

workload scale_workload(const workload *full, double scale) {
    workload w = *full;
    w.rows = scale_extent(w.rows, scale);
    w.n = scale_extent(w.n, scale);
    w.stored = scale_extent(w.stored, scale);
    int64_t *sketched = w.samples > LARGEST_FIXED_EXTENT ? &w.samples : &w.in_dim;
    *sketched = scale_extent(*sketched, scale);
    return w;
}

static void print_extent(const char *name, int64_t extent) {
    if (extent)
        printf(", \"%s\": %" PRId64, name, extent);
}

void print_workload_json(const workload *w) {
    static const char *const second_operands[] = {"same", "one-ulp", "transposed"};
    printf("\"family\": \"%s\", \"case\": \"%s\", \"group\": \"%s\", \"dtype\": \"%s\"",
           families[w->family]->name, w->name, w->group, samesum_dtype_name(w->dtype));
    print_extent("rows", w->rows);
    print_extent("width", w->width);
    print_extent("n", w->n);
    print_extent("inputs", w->inputs);
    print_extent("stored", w->stored);
    print_extent("samples", w->samples);
    print_extent("in_dim", w->in_dim);
    print_extent("out_dim", w->out_dim);
    if (w->family == INDEX_ADD || w->family == ADD_N)
        printf(", \"zipf\": %g", w->zipf);
    if (w->sorted)
        printf(", \"order\": \"sorted\"");
    if (w->family == SQUARE_SUM)
        printf(", \"axis\": %d", w->axis);
    if (w->family == ALLCLOSE)
        printf(", \"b\": \"%s\"", second_operands[w->b]);
}

bool matches(const char *pattern, const char *text) {
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED) != 0)
        return false;
    bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}
