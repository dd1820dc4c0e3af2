/* One layer of a graph attention network in bf16: a softmax over each node's edges, and weighted
 * neighbour sums for each head, forward and backward, with no tensor of messages in between.
 *
 *     weight[edge, head] = exp(score[edge, head]) / the sum of those over the edges of its `to`
 *     y[to, head] = the sum over its edges of weight[edge, head] * x[from, head] */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "edge_list.h"
#include "support.h"

enum { NODES = 2000, EDGES = 30000, HEADS = 4, CHANNELS = 16 };

/* The upper half of an f32. */
typedef uint16_t bf16;

static bf16 truncated(float number) {
    uint32_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    return (bf16)(bits >> 16);
}

static double widen(bf16 number) {
    float wide = 0;
    memcpy(&wide, &(uint32_t){(uint32_t)number << 16}, sizeof wide);
    return wide;
}

typedef struct {
    samesum_tensor from, to, weights;
} edges;

/* Gives each edge its target's row of `of_nodes`, on the host. */
static void read_by_edge(samesum_context *ctx, float *found, const samesum_index *to,
                         const samesum_tensor *of_nodes) {
    samesum_tensor of_edges = TENSOR(ctx, SAMESUM_F32, NULL, to->tensor->shape[0], HEADS);
    check(samesum_gather(ctx, &of_edges, to, of_nodes, NULL));
    check(samesum_read(ctx, found, &of_edges));
}

/* Taking away a node's largest score keeps the exponentials finite. They are computed on the host,
 * since each device has an exp of its own. It overwrites the scores. */
static samesum_tensor softmax(samesum_context *ctx, float *scores, const samesum_tensor *targets,
                              int nodes) {
    static float of_target[EDGES * HEADS];
    static bf16 weights[EDGES * HEADS];
    int64_t count = targets->shape[0];
    samesum_index to = {.tensor = targets};
    samesum_tensor of_edges = TENSOR(ctx, SAMESUM_F32, scores, count, HEADS);
    samesum_tensor of_nodes = TENSOR(ctx, SAMESUM_F32, NULL, nodes, HEADS);
    check(samesum_scatter_max(ctx, &of_nodes, NULL, &to, &of_edges, NULL));
    read_by_edge(ctx, of_target, &to, &of_nodes);
    for (int i = 0; i < count * HEADS; i++)
        scores[i] = expf(scores[i] - of_target[i]);

    samesum_options written = SAMESUM_OPTIONS_DEFAULTS;
    written.accumulate = 0;
    check(samesum_write(ctx, &of_edges, scores));
    check(samesum_index_add(ctx, &of_nodes, &to, &of_edges, &written));
    read_by_edge(ctx, of_target, &to, &of_nodes);
    for (int i = 0; i < count * HEADS; i++)
        weights[i] = truncated(scores[i] / of_target[i]);
    return TENSOR(ctx, SAMESUM_BF16, weights, count, HEADS);
}

/* Uploads the edges into `count` nodes from `first` on, with their targets numbered from there. */
static edges batch_edges(samesum_context *ctx, const graph *g, int first, int count) {
    static int32_t from[EDGES], to[EDGES];
    static float scores[EDGES * HEADS];
    int kept = 0;
    for (int e = 0; e < EDGES; e++) {
        if (g->to[e] < first || g->to[e] >= first + count)
            continue;
        from[kept] = g->from[e];
        to[kept] = g->to[e] - first;
        uint64_t seed = e;
        for (int head = 0; head < HEADS; head++) /* too large for a plain exp in f32 */
            scores[kept * HEADS + head] = 100 + 4 * random_float(&seed);
        kept++;
    }
    samesum_tensor targets = TENSOR(ctx, SAMESUM_I32, to, kept);
    return (edges){TENSOR(ctx, SAMESUM_I32, from, kept), targets,
                   softmax(ctx, scores, &targets, count)};
}

static samesum_tensor forward(samesum_context *ctx, const edges *e, const samesum_tensor *x,
                              int nodes) {
    samesum_tensor y = TENSOR(ctx, SAMESUM_BF16, NULL, nodes, HEADS, CHANNELS);
    samesum_options options = SAMESUM_OPTIONS_DEFAULTS;
    options.accumulate = 0;
    options.source = &e->from;
    options.weights = &e->weights;
    check(samesum_index_add(ctx, &y, &(samesum_index){.tensor = &e->to}, x, &options));
    return y;
}

typedef struct {
    samesum_tensor x, weights;
} gradients;

static gradients backward(samesum_context *ctx, const edges *e, const samesum_tensor *x,
                          const samesum_tensor *y_gradient) {
    gradients of = {TENSOR(ctx, SAMESUM_BF16, NULL, NODES, HEADS, CHANNELS),
                    TENSOR(ctx, SAMESUM_BF16, NULL, EDGES, HEADS)};
    samesum_index to = {.tensor = &e->to};
    samesum_options options = SAMESUM_OPTIONS_DEFAULTS;
    options.source = &e->from;
    check(samesum_gather_dot(ctx, &of.weights, &to, y_gradient, x, &options));
    options.weights = &e->weights;
    check(samesum_index_add_backward(ctx, &of.x, &to, y_gradient, &options));
    return of;
}

/* The inner product of two tensors of one shape, on the host. */
static double dot(samesum_context *ctx, const samesum_tensor *a, const samesum_tensor *b) {
    size_t count = (size_t)(a->shape[0] * a->strides[0]);
    bf16 *both = allocate(2 * count, sizeof *both);
    check(samesum_read(ctx, both, a));
    check(samesum_read(ctx, both + count, b));
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += widen(both[i]) * widen(both[count + i]);
    free(both);
    return sum;
}

/* Whether a batch gives its nodes the bits that they have in `y`, the whole graph's result. */
static bool batch_agrees(samesum_context *ctx, const graph *g, const samesum_tensor *x,
                         const samesum_tensor *y, int first, int count) {
    edges e = batch_edges(ctx, g, first, count);
    samesum_tensor batch = forward(ctx, &e, x, count);
    samesum_tensor part = *y;
    part.offset += first * (int64_t)sizeof(bf16[HEADS][CHANNELS]);
    part.shape[0] = count;
    samesum_report report;
    check(samesum_compare(ctx, &report, &batch, &part, NULL));
    return report.bit_differences == 0;
}

static uint64_t pass_messages(samesum_context *ctx, const void *input) {
    (void)input;
    static bf16 features[NODES * HEADS * CHANNELS];
    uint64_t seed = EDGES;
    for (int i = 0; i < NODES * HEADS * CHANNELS; i++)
        features[i] = truncated(random_float(&seed));
    graph g = power_law_graph(NODES, EDGES);
    edges e = batch_edges(ctx, &g, 0, NODES);
    samesum_tensor x = TENSOR(ctx, SAMESUM_BF16, features, NODES, HEADS, CHANNELS);

    /* The loss is |y|^2 / 2, so y is its own gradient. */
    samesum_tensor y = forward(ctx, &e, &x, NODES);
    gradients of = backward(ctx, &e, &x, &y);

    /* y is linear in x and in the weights, so either one times its gradient is |y|^2. */
    double squares = dot(ctx, &y, &y);
    double rounding = 0x1p-8 * squares;
    printf("  loss %.1f\n", squares / 2);
    claim(fabs(dot(ctx, &of.x, &x) - squares) < rounding, "the features' gradient fits the loss");
    claim(fabs(dot(ctx, &of.weights, &e.weights) - squares) < rounding,
          "the weights' gradient fits the loss");
    claim(batch_agrees(ctx, &g, &x, &y, 0, 1), "the busiest node has the same bits alone");
    claim(batch_agrees(ctx, &g, &x, &y, 0, 7) && batch_agrees(ctx, &g, &x, &y, 5, 500),
          "nodes have the same bits in batches of 7, 500 and all");
    free_graph(&g);

    uint64_t digest = digest_tensor(ctx, 0, &y);
    digest = digest_tensor(ctx, digest, &of.x);
    return digest_tensor(ctx, digest, &of.weights);
}

int main(int argc, char **argv) {
    return example_main(argc, argv, pass_messages);
}
