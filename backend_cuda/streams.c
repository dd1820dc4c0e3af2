/* A context's streams, and the error flag and scratch of each.
 *
 * A context has one state until samesum_use_stream. From then on it has one for each stream, and
 * one for each stream of each capture, since a graph may be replayed anywhere beside any other. A
 * stream is known by its id, since one handle may stand for several: cudaStreamPerThread does, and
 * so does that of a stream that was destroyed while it still had work. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "backend_cuda/backend.h"
#include "common/runtime/memory.h"

/* Beyond so many streams, each call records an event, so that idle states can serve new streams. */
#define UNWATCHED_STREAMS 128

/* CUDA gives no id to a stream that is being captured. It then goes by its handle. */
typedef struct {
    unsigned long long stream;
    unsigned long long capture; /* CUDA's number for it */
    cudaGraph_t graph;          /* NULL if the stream is not being captured */
} Identity;

struct StreamState {
    Identity identity;
    cudaEvent_t end; /* made at first use */
    bool has_ended;  /* nothing has been launched since that was recorded */
    /* Of a capture's state alone: 2 while a graph holds it too, and 1 once it can serve another. */
    atomic_int *holders;
    Flag *flag;
    volatile Fault *mirror; /* mapped host memory that the device copies a fault to */
    Fault *mirror_on_device;
    bool is_stale; /* the flag is new, or its fault was taken from outside its stream */
    Arena arena;   /* unless it is current: then the context has it */
    StreamState *next;
};

/* Flags and their mirrors are made many at a time, so that a capture seldom has to allocate any. */
#define BLOCK_FLAGS 256

struct FlagBlock {
    Flag *flags;
    Fault *mirrors, *mirrors_on_device;
    int used;
    FlagBlock *older;
};

static void CUDART_CB let_go(void *holders) {
    if (atomic_fetch_sub((atomic_int *)holders, 1) == 1)
        free(holders);
}

static samesum_status allocate_flags(FlagBlock *block) {
    TRY_CUDA(cudaMalloc((void **)&block->flags, BLOCK_FLAGS * sizeof(Flag)));
    TRY_CUDA(
        cudaHostAlloc((void **)&block->mirrors, BLOCK_FLAGS * sizeof(Fault), cudaHostAllocMapped));
    memset(block->mirrors, 0, BLOCK_FLAGS * sizeof(Fault));
    TRY_CUDA(cudaHostGetDevicePointer((void **)&block->mirrors_on_device, block->mirrors, 0));
    return SAMESUM_OK;
}

static void free_newest_block(CudaContext *cuda) {
    FlagBlock *block = cuda->flags;
    cuda->flags = block->older;
    (void)cudaFree(block->flags);
    (void)cudaFreeHost(block->mirrors);
    free(block);
}

static samesum_status add_block(CudaContext *cuda) {
    FlagBlock *block = calloc(1, sizeof *block);
    REQUIRE(block, SAMESUM_NO_MEMORY, "the host is out of memory");
    block->older = cuda->flags;
    cuda->flags = block;
    samesum_status status = allocate_flags(block);
    if (status != SAMESUM_OK)
        free_newest_block(cuda);
    return status;
}

/* At `link`, the end of the list. */
static samesum_status add_state(CudaContext *cuda, StreamState **link, bool is_captured) {
    if (!cuda->flags || cuda->flags->used == BLOCK_FLAGS)
        TRY(add_block(cuda));
    StreamState *state = malloc(sizeof *state);
    atomic_int *holders = is_captured ? malloc(sizeof *holders) : NULL;
    if (!state || (is_captured && !holders)) {
        free(state);
        free(holders);
        return FAIL(SAMESUM_NO_MEMORY, "the host is out of memory");
    }
    if (holders)
        atomic_init(holders, 1);
    FlagBlock *block = cuda->flags;
    int number = block->used++;
    *state = (StreamState){.holders = holders,
                           .flag = block->flags + number,
                           .mirror = block->mirrors + number,
                           .mirror_on_device = block->mirrors_on_device + number,
                           .is_stale = true};
    *link = state;
    cuda->stream_states += !is_captured;
    return SAMESUM_OK;
}

static View flag_of(const StreamState *state) {
    return (View){.at = (uintptr_t)state->flag, .buffer = (uintptr_t)state->flag};
}

static samesum_status identify(cudaStream_t stream, Identity *found) {
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    *found = (Identity){.stream = (uintptr_t)stream};
    if (stream && stream != cudaStreamLegacy) {
#if CUDART_VERSION >= 13000
        TRY_CUDA(cudaStreamGetCaptureInfo(stream, &status, &found->capture, &found->graph, NULL,
                                          NULL, NULL));
#else
        TRY_CUDA(
            cudaStreamGetCaptureInfo(stream, &status, &found->capture, &found->graph, NULL, NULL));
#endif
    }
    if (status == cudaStreamCaptureStatusActive)
        return SAMESUM_OK;
    *found = (Identity){0};
    /* The legacy stream is 0, and the others follow it. */
    if (stream && stream != cudaStreamLegacy) {
        TRY_CUDA(cudaStreamGetId(stream, &found->stream));
        found->stream++;
    }
    return SAMESUM_OK;
}

/* Until samesum_use_stream, the only state goes wherever the context does. */
static samesum_status name_first_state(CudaContext *cuda, cudaStream_t stream) {
    return identify(stream, &cuda->states->identity);
}

samesum_status open_streams(CudaContext *cuda) {
    TRY_CUDA(load_renew_flag());
    TRY(add_state(cuda, &cuda->states, false));
    StreamState *state = cuda->states;
    Flag clear = {.fault = {.first_bad = NONE_BAD, .mirror = (uintptr_t)state->mirror_on_device}};
    TRY_CUDA(
        cudaMemcpyAsync(state->flag, &clear, sizeof clear, cudaMemcpyDefault, cuda->own_stream));
    TRY_CUDA(cudaStreamSynchronize(cuda->own_stream));
    state->is_stale = false;
    cuda->base.fault = flag_of(state);
    return name_first_state(cuda, cuda->base.stream);
}

void close_streams(CudaContext *cuda) {
    for (StreamState *state = cuda->states, *next; state; state = next) {
        next = state->next;
        if (state->holders)
            let_go(state->holders);
        if (state->end)
            (void)cudaEventDestroy(state->end);
        free(state);
    }
    while (cuda->flags)
        free_newest_block(cuda);
}

/* The default stream answers with an error while another is being captured. */
static bool captures(cudaStream_t stream) {
    enum cudaStreamCaptureStatus state = cudaStreamCaptureStatusNone;
    if (cudaStreamIsCapturing(stream, &state) == cudaErrorStreamCaptureImplicit) {
        (void)cudaGetLastError();
        return true;
    }
    return state != cudaStreamCaptureStatusNone;
}

bool is_stream_capturing(samesum_context *ctx) {
    return captures(ctx->stream);
}

samesum_status set_stream(samesum_context *ctx, void *stream) {
    cudaEvent_t handover = ((CudaContext *)ctx)->handover;
    if (!captures(stream) && !captures(ctx->stream)) {
        TRY_CUDA(cudaEventRecord(handover, ctx->stream));
        TRY_CUDA(cudaStreamWaitEvent(stream, handover, 0));
    }
    if (ctx->has_many_streams)
        return use_stream(ctx, stream);
    ctx->stream = stream;
    return name_first_state((CudaContext *)ctx, stream);
}

static bool serves(const StreamState *state, Identity identity) {
    return state->identity.stream == identity.stream && !state->holders == !identity.graph &&
           state->identity.capture == identity.capture;
}

static bool has_fault(const StreamState *state) {
    return __atomic_load_n(&state->mirror->kind, __ATOMIC_ACQUIRE) != FAULT_NONE;
}

/* Its graphs are gone, and the last of their replays has ended. */
static bool is_abandoned(const StreamState *state) {
    return state->holders && atomic_load(state->holders) == 1;
}

/* A graph that does not take the reference keeps the state until the context closes. */
static void lend_to_graph(StreamState *state, cudaGraph_t graph) {
    cudaUserObject_t reference;
    atomic_store(state->holders, 2);
    if (cudaUserObjectCreate(&reference, state->holders, let_go, 1,
                             cudaUserObjectNoDestructorSync) != cudaSuccess ||
        cudaGraphRetainUserObject(graph, reference, 1, cudaGraphUserObjectMove) != cudaSuccess)
        (void)cudaGetLastError();
    state->is_stale = true; /* so that each replay begins by renewing the flag */
}

static bool is_spare(const StreamState *state, bool for_capture) {
    if (for_capture)
        return is_abandoned(state) && !has_fault(state);
    return state->has_ended && cudaEventQuery(state->end) == cudaSuccess && !has_fault(state);
}

/* Finds the link to the stream's state, which it makes if there is none. */
static samesum_status find_state(CudaContext *cuda, cudaStream_t stream, StreamState ***found) {
    Identity identity;
    TRY(identify(stream, &identity));
    StreamState **link = &cuda->states;
    while (*link && !serves(*link, identity))
        link = &(*link)->next;
    *found = link;
    if (*link)
        return SAMESUM_OK;
    for (link = &cuda->states; *link && !is_spare(*link, identity.graph != NULL);)
        link = &(*link)->next;
    *found = link;
    if (!*link)
        TRY(add_state(cuda, link, identity.graph != NULL));
    (*link)->identity = identity;
    if (identity.graph)
        lend_to_graph(*link, identity.graph);
    return SAMESUM_OK;
}

samesum_status use_stream(samesum_context *ctx, void *stream) {
    CudaContext *cuda = (CudaContext *)ctx;
    StreamState *left = cuda->states, **link;
    TRY(find_state(cuda, stream, &link));
    StreamState *state = *link;
    if (state != left) {
        *link = state->next;
        state->next = cuda->states;
        cuda->states = state;
        left->arena = ctx->arena;
        ctx->arena = state->arena;
        state->arena = (Arena){0};
    }
    ctx->stream = stream;
    ctx->fault = flag_of(state);
    ctx->has_many_streams = true;
    ctx->pools_scratch = cuda->has_pools;
    return SAMESUM_OK;
}

/* cudaFree waits for the device, unless the memory came from a pool. */
void trim_streams(samesum_context *ctx, bool closes) {
    CudaContext *cuda = (CudaContext *)ctx;
    if (closes)
        (void)cudaDeviceSynchronize();
    for (StreamState *state = cuda->states; state; state = state->next) {
        Arena *arena = state == cuda->states ? &ctx->arena : &state->arena;
        if (closes || is_abandoned(state) || !(arena->captured || cuda->has_pools))
            free_arena(ctx, arena);
    }
    if (cuda->pool) /* its memory goes once the queued calls have given it back */
        (void)cudaMemPoolDestroy(cuda->pool);
    cuda->pool = NULL;
}

samesum_status ready_flag(samesum_context *ctx) {
    StreamState *state = ((CudaContext *)ctx)->states;
    if (state->is_stale)
        TRY_CUDA(renew_flag(state->flag, state->mirror_on_device, ctx->stream));
    state->is_stale = state->has_ended = false;
    return SAMESUM_OK;
}

samesum_status mark_end_of_call(CudaContext *cuda) {
    StreamState *state = cuda->states;
    if (cuda->stream_states <= UNWATCHED_STREAMS || state->holders)
        return SAMESUM_OK;
    if (!state->end)
        TRY_CUDA(cudaEventCreateWithFlags(&state->end, cudaEventDisableTiming));
    TRY_CUDA(cudaEventRecord(state->end, cuda->base.stream));
    state->has_ended = true;
    return SAMESUM_OK;
}

/* The flag stays set until it is renewed, by the stream's next call or the graph's next replay. */
static void take_from(StreamState *state, Fault *fault) {
    *fault = *state->mirror;
    state->mirror->kind = FAULT_NONE;
    state->is_stale = true;
}

/* During a capture a fault has to wait: the clearing would run at each replay, and not now. */
samesum_status take_fault(samesum_context *ctx, Fault *fault) {
    StreamState *current = ((CudaContext *)ctx)->states, *state = current;
    while (state && !((state == current || state->holders) && has_fault(state)))
        state = state->next;
    if (!state || is_stream_capturing(ctx))
        return SAMESUM_OK;
    take_from(state, fault);
    /* At once: a graph that was captured without samesum_use_stream shares this flag. */
    return state == current ? ready_flag(ctx) : SAMESUM_OK;
}

void take_any_fault(samesum_context *ctx, Fault *fault) {
    StreamState *state = ((CudaContext *)ctx)->states;
    while (state && !has_fault(state))
        state = state->next;
    if (state)
        take_from(state, fault);
}
