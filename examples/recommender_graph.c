/* A training step of two embedding tables as one CUDA graph, on the program's own stream. The loss
 * is half the sum of the pooled rows' squares, so its gradient is the pooled rows themselves. */
#include <cuda_runtime_api.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "support.h"

enum { TABLES = 2, ROWS = 10000, WIDTH = 32, BATCH = 512, BAG = 4, STEPS = 3 };
enum { ALL_ROWS = TABLES * ROWS, BAGS = TABLES * BATCH, IDS = BAGS * BAG };

typedef struct {
    samesum_context *ctx;
    samesum_tensor table, squares;
    samesum_tensor ids, offsets;
    samesum_tensor pooled, index, source;
} model;

static model new_model(samesum_context *ctx) {
    static float weights[ALL_ROWS * WIDTH], zeros[ALL_ROWS];
    static int32_t offsets[BAGS + 1];
    uint64_t state = 0;
    for (int i = 0; i < ALL_ROWS * WIDTH; i++)
        weights[i] = random_float(&state);
    for (int i = 0; i <= BAGS; i++)
        offsets[i] = i * BAG;
    return (model){.ctx = ctx,
                   .table = TENSOR(ctx, SAMESUM_F32, weights, ALL_ROWS, WIDTH),
                   .squares = TENSOR(ctx, SAMESUM_F32, zeros, ALL_ROWS),
                   .ids = TENSOR(ctx, SAMESUM_I32, NULL, IDS),
                   .offsets = TENSOR(ctx, SAMESUM_I32, offsets, BAGS + 1),
                   .pooled = TENSOR(ctx, SAMESUM_F32, NULL, BATCH, TABLES, WIDTH),
                   .index = TENSOR(ctx, SAMESUM_I32, NULL, IDS),
                   .source = TENSOR(ctx, SAMESUM_I32, NULL, IDS)};
}

static void load_batch(const model *m, int step, bool has_bad_id) {
    static int32_t ids[IDS];
    uint64_t state = (uint64_t)step;
    for (int i = 0; i < IDS; i++)
        ids[i] = has_bad_id && i == BAG ? ROWS : random_popular(&state, ROWS);
    check(samesum_write(m->ctx, &m->ids, ids));
}

/* Nothing in it waits for the device. */
static void queue_step(const model *m) {
    samesum_bags bags = {&m->ids, &m->offsets, (int64_t[]){0, ROWS, ALL_ROWS}, TABLES, false};
    check(samesum_pool(m->ctx, &m->pooled, &m->index, &m->source, &m->table, &bags, NULL));

    samesum_tensor grad = samesum_view(m->pooled.memory, SAMESUM_F32, 2, (int64_t[]){BAGS, WIDTH});
    grad.offset = m->pooled.offset;
    samesum_optimiser optimiser = SAMESUM_OPTIMISER_DEFAULTS;
    optimiser.rule = SAMESUM_ROWWISE_ADAGRAD;
    optimiser.state[0] = &m->squares;
    optimiser.lr = 0.1;
    samesum_options options = SAMESUM_OPTIONS_DEFAULTS;
    options.source = &m->source;
    check(samesum_update(m->ctx, &m->table, &(samesum_index){.tensor = &m->index},
                         &(samesum_array){.dense = &grad}, &optimiser, &options));
}

static void check_cuda(cudaError_t error) {
    if (error != cudaSuccess)
        die("CUDA: %s", cudaGetErrorString(error));
}

/* Takes step 0 directly, as the warm-up that a capture needs, and returns the step as a graph. */
static cudaGraphExec_t capture_step(const model *m, cudaStream_t stream) {
    load_batch(m, 0, false);
    queue_step(m);
    check(samesum_sync(m->ctx));

    cudaGraph_t graph = NULL;
    cudaGraphExec_t step = NULL;
    check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    queue_step(m);
    check_cuda(cudaStreamEndCapture(stream, &graph));
    check_cuda(cudaGraphInstantiateWithFlags(&step, graph, 0));
    check_cuda(cudaGraphDestroy(graph));
    return step;
}

/* The bad id sets the error flag, and every later call in the graph then writes nothing. */
static void replay_with_bad_id(const model *m, cudaGraphExec_t step, cudaStream_t stream) {
    uint64_t before = digest_tensor(m->ctx, 0, &m->table);
    load_batch(m, 1, true);
    check_cuda(cudaGraphLaunch(step, stream));
    claim(samesum_sync(m->ctx) == SAMESUM_BAD_INDEX, "a replay reports a bad id");
    printf("      %s\n", samesum_message());
    claim(digest_tensor(m->ctx, 0, &m->table) == before, "it leaves the table untouched");
}

static uint64_t train_with_graph(cudaStream_t stream) {
    samesum_context *ctx = NULL;
    samesum_context_options options = SAMESUM_CONTEXT_DEFAULTS;
    options.adopt_stream = true;
    options.stream = stream;
    check(samesum_open_with("cuda:0", &options, &ctx));
    printf("cuda:0: %s\n", samesum_device_of(ctx)->description);

    model m = new_model(ctx);
    cudaGraphExec_t step = capture_step(&m, stream);
    replay_with_bad_id(&m, step, stream);
    for (int i = 1; i < STEPS; i++) {
        load_batch(&m, i, false);
        check_cuda(cudaGraphLaunch(step, stream));
    }
    uint64_t digest = digest_tensor(ctx, 0, &m.table);
    check_cuda(cudaGraphExecDestroy(step));
    close_device(ctx);
    return digest;
}

static uint64_t train_on_cpu(void) {
    samesum_context *ctx = NULL;
    check(samesum_open("cpu", &ctx));
    model m = new_model(ctx);
    for (int i = 0; i < STEPS; i++) {
        load_batch(&m, i, false);
        queue_step(&m);
    }
    uint64_t digest = digest_tensor(ctx, 0, &m.table);
    close_device(ctx);
    return digest;
}

int main(void) {
    int gpus = 0;
    if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
        printf("skipped: there is no CUDA device\n");
        return EXIT_SKIPPED;
    }
    cudaStream_t stream = NULL;
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    uint64_t digest = train_with_graph(stream);
    check_cuda(cudaStreamDestroy(stream));
    claim(digest == train_on_cpu(), "replays with new ids give the bits of the CPU's steps");
    printf("  digest %016" PRIx64 "\n", digest);
    return EXIT_SUCCESS;
}
