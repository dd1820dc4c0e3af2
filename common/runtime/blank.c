#include "common/runtime/blank.h"

#define BLANK_TURNS 4096 /* the launch nearly always finds nothing to do, so it has few threads */

u64 blank_of(const Operand *output) {
    static const u64 nans[DTYPE_COUNT] = {[SAMESUM_F16] = 0x7e007e007e007e00,
                                          [SAMESUM_BF16] = 0x7fc07fc07fc07fc0,
                                          [SAMESUM_F32] = 0x7fc000007fc00000,
                                          [SAMESUM_F64] = 0x7ff8000000000000};
    return output->blank == BLANK_POSITIONS ? UINT64_MAX : nans[part_dtype(output->tensor->dtype)];
}

void blank_outputs(Call *call) {
    const samesum_context *ctx = call->ctx;
    if (!(ctx->error_actions & SAMESUM_FILL_OUTPUTS) || ctx->backend->can_act)
        return;
    for (const Operand *output = call->outputs; output < call->outputs + call->output_count;
         output++) {
        const samesum_tensor *t = output->tensor;
        i64 bytes = element_count(t) * size_of(t->dtype), lowest = t->offset;
        if (output->blank == BLANK_NEVER || (u64)bytes != output->high - output->low)
            continue;
        for (int axis = 0; axis < t->rank; axis++)
            lowest += smaller(byte_stride(t, axis), 0) * (t->shape[axis] - 1);
        BlankArgs args = {ctx->fault, view_at(ctx, t->memory, lowest, SAMESUM_U8), bytes,
                          blank_of(output)};
        i64 groups = ceil_div(bytes, (i64)call->tuning->group * BLANK_TURNS);
        LAUNCH(call, KERNEL_blank_output, UNTYPED, args,
               call->tuning->gpu_shape ? groups : bytes > 0);
    }
}
