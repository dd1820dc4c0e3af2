/* One call of a public function, from its checks to its last launch.
 *
 *     Call call;
 *     TRY(begin_call(&call, ctx, "gather"));
 *     TRY(check_...(&call, ...));
 *     while (next_pass(&call))
 *         compose(&call, ...);
 *     return call.status;
 *
 * The body runs twice. The dry run launches nothing: it adds up the scratch and builds the
 * kernels. So one routine both sizes and carves scratch, and all that can be refused is refused
 * before the first write. It is repeated if a kernel turns out to need smaller work-groups. A
 * failure sticks in `status`, and later launches do nothing. */
#ifndef SAMESUM_RUNTIME_CALL_H
#define SAMESUM_RUNTIME_CALL_H

#include "common/overlap.h"
#include "common/runtime/context.h"
#include "common/runtime/float_mode.h"

typedef enum { PASS_CHECKS, PASS_DRY_RUN, PASS_LAUNCHES } Pass;

struct Call {
    samesum_context *ctx;
    const Tuning *tuning;
    const char *name;
    samesum_status status;
    Pass pass;
    bool takes_complex; /* see begin_linear_call */
    bool packs;         /* 16-byte accesses or spans, unless an alignment is unknown */
    bool checks_data;   /* some launch may raise the error flag */
    bool waits;         /* the call returns a value to the host */
    bool is_long;       /* see note_entries */
    bool goes_beside;   /* see Launch; it holds for the next one alone */
    int launches;       /* as the dry run counts them, and then those that are still to come */
    int after_acting;   /* the launches that follow the last one that can act on an error */
    /* Of a plan that the call uses. The device looks at that word only if it may be set. */
    List plan_is_broken, unchecked_plan; /* the second until this pass has a launch that looks */
    u64 plan_built_at;
    int output_count;
    Operand outputs[3]; /* a row-sparse one is three tensors */
    void *scratch;
    size_t scratch_used;
    FloatMode callers_mode;
};

samesum_status begin_call(Call *call, samesum_context *ctx, const char *name);
bool next_pass(Call *call);

/* For an operation that is linear in its data, which may then be complex. It checks the caller's
 * tensors as they are, and hands its kernels their parts. */
static inline samesum_status begin_linear_call(Call *call, samesum_context *ctx, const char *name) {
    TRY(begin_call(call, ctx, name));
    call->takes_complex = true;
    return SAMESUM_OK;
}

static inline bool is_live(const Call *call) {
    return call->pass == PASS_LAUNCHES && call->status == SAMESUM_OK;
}

/* Up to so many entries, a call is short; see Launch. */
#define SHORT_ENTRIES (1 << 19)

static inline void note_entries(Call *call, i64 n) {
    call->is_long |= n > SHORT_ENTRIES;
}

static inline void note_status(Call *call, samesum_status status) {
    if (call->status == SAMESUM_OK)
        call->status = status;
}

/* Scratch lasts until the call ends, and is aligned to SCRATCH_ALIGNMENT within its allocation. */
#define SCRATCH_ALIGNMENT 256
samesum_tensor scratch_tensor(Call *call, int dtype, int rank, const i64 *shape);
View scratch_list(Call *call, int dtype, i64 n);
View scratch_bytes(Call *call, size_t bytes);

static inline List list_of(View v) {
    return (List){v.at, v.buffer};
}

static inline View view_of_list(List list, int dtype) {
    return (View){list.at, list.buffer, .row = size_of(dtype), .dtype = dtype};
}

/* A view with no strides yet. */
View view_at(const samesum_context *ctx, void *memory, i64 offset, int dtype);

/* Work-groups for `items` items that each touch about `cost` elements. */
i64 groups_for(const Call *call, i64 items, i64 cost);

/* Notes a "path" or a "kernel", if SAMESUM_TUNING asks for a trace. */
void trace(const Call *call, const char *kind, const char *name, int dtype);

void launch(Call *call, Launch launch);

#define LAUNCH_SHARING(call, name, dtype, args, groups, local_bytes)                               \
    launch(call,                                                                                   \
           (Launch){name, dtype, &(args), sizeof(args), groups, local_bytes, .is_short = false})
#define LAUNCH(call, name, dtype, args, groups) LAUNCH_SHARING(call, name, dtype, args, groups, 0)

/* For a first launch that looks at a plan's word itself. It is absent if there is no need. */
List take_over_plan_check(Call *call);

/* Comes before any other work is put on the stream. */
void flush_launches(Call *call);

/* Copies a table from the host without waiting. */
void post(Call *call, View to, const void *host, size_t bytes);

/* Waits, reports a fault if there is one, and otherwise copies to the host. */
void fetch(Call *call, void *host, View from, size_t bytes);

static inline FaultNames fault_names(const Call *call, const char *argument) {
    FaultNames names = {(u64)(uintptr_t)call->name, (u64)(uintptr_t)argument};
    return names;
}

#endif
