// Entries out of range are skipped, so no call leaves an error on the device for a later one.
#include <algorithm>
#include <string>

#include "../xla.h"
#include "lease.h"

namespace nb = nanobind;

namespace {

// Learning whether an index was sorted makes the host wait for a GPU. Below this many entries the
// sort that it would save takes only a few times as long as that.
constexpr int64_t ENTRIES_WORTH_A_WAIT = int64_t{1} << 22;

using Operation = samesum_status(samesum_context *ctx, const samesum_tensor *out,
                                 const samesum_index *index, const samesum_tensor *values,
                                 const samesum_options *options);
using Target = samesum_status(samesum_context *ctx, const Operands &x);

samesum_options options_for(const Operands &x) {
    samesum_options options = SAMESUM_OPTIONS_DEFAULTS;
    options.bounds = SAMESUM_BOUNDS_SKIP;
    options.source = x.source ? &*x.source : nullptr;
    options.weights = x.weights ? &*x.weights : nullptr;
    return options;
}

// JAX's promise of order is only a hint: an index that breaks it is sorted after all.
samesum_status scatter(Operation *operation, samesum_context *ctx, const Operands &x,
                       samesum_options options) {
    const samesum_index index = {&x.index, nullptr};
    if (x.is_said_sorted &&
        (!samesum_device_of(ctx)->is_gpu || x.index.shape[0] >= ENTRIES_WORTH_A_WAIT)) {
        options.sorted = true;
        samesum_status status = operation(ctx, &x.out, &index, &x.values, &options);
        status = status != SAMESUM_OK ? status : samesum_sync(ctx);
        if (status != SAMESUM_BAD_ORDER)
            return status;
        options.sorted = false;
    }
    return operation(ctx, &x.out, &index, &x.values, &options);
}

samesum_status sum(samesum_context *ctx, const Operands &x) {
    samesum_options options = options_for(x);
    options.accumulate = 0;
    options.exact = x.is_exact;
    return scatter(samesum_index_add, ctx, x, options);
}

template <auto with_positions> samesum_status extreme(samesum_context *ctx, const Operands &x) {
    const auto operation = [](samesum_context *ctx, const samesum_tensor *out,
                              const samesum_index *index, const samesum_tensor *values,
                              const samesum_options *options) {
        return with_positions(ctx, out, nullptr, index, values, options);
    };
    samesum_options options = options_for(x);
    samesum_tensor fill = x.out;
    if (x.fill) {
        fill.memory = x.fill->memory;
        std::fill_n(fill.strides, fill.rank, 0);
        options.a = &fill;
        options.a_is = SAMESUM_A_IS_FILL;
    }
    return scatter(operation, ctx, x, options);
}

samesum_status gather(samesum_context *ctx, const Operands &x) {
    const samesum_index index = {&x.index, nullptr};
    const samesum_options options = options_for(x);
    return samesum_gather(ctx, &x.out, &index, &x.values, &options);
}

samesum_status dot(samesum_context *ctx, const Operands &x) {
    const samesum_index index = {&x.index, nullptr};
    const samesum_options options = options_for(x);
    const samesum_tensor *other = x.other ? &*x.other : nullptr;
    return samesum_gather_dot(ctx, &x.out, &index, &x.values, other, &options);
}

template <Target *target, typename Lease> void execute(const Frame &frame) {
    const Operands operands = frame.operands();
    const Lease lease(frame);
    const samesum_status status = target(lease.context(), operands);
    if (status == SAMESUM_NO_MEMORY && samesum_device_of(lease.context())->is_gpu) {
        const std::string remedy = "; lower XLA_PYTHON_CLIENT_MEM_FRACTION to leave it room";
        throw Refusal(XLA_FFI_Error_Code_RESOURCE_EXHAUSTED, (samesum_message() + remedy).c_str());
    }
    require_ok(status);
}

template <void (*stage)(const Frame &)> XLA_FFI_Error *handle(XLA_FFI_CallFrame *raw) {
    const Frame frame(raw);
    try {
        if (!frame.tell_version())
            stage(frame);
        return nullptr;
    } catch (const Refusal &refusal) {
        return frame.error(refusal.code, (std::string("samesum: ") + refusal.what()).c_str());
    } catch (const std::bad_alloc &) {
        return frame.error(XLA_FFI_Error_Code_RESOURCE_EXHAUSTED,
                           "samesum: the host is out of memory");
    }
}

nb::capsule capsule_of(XLA_FFI_Handler *handler) {
    return nb::capsule(reinterpret_cast<void *>(handler));
}

template <Target *target> void add_target(nb::dict &handlers, const char *name) {
    nb::dict on_cpu, on_gpu;
    on_cpu["execute"] = capsule_of(handle<execute<target, HostLease>>);
    on_gpu["initialize"] = capsule_of(handle<open_gpu>);
    on_gpu["execute"] = capsule_of(handle<execute<target, GpuLease>>);
    handlers[nb::make_tuple(name, "cpu")] = on_cpu;
    handlers[nb::make_tuple(name, "CUDA")] = on_gpu;
}

} // namespace

nb::dict xla_handlers() {
    nb::dict handlers;
    add_target<sum>(handlers, "samesum_sum");
    add_target<extreme<samesum_scatter_max>>(handlers, "samesum_max");
    add_target<extreme<samesum_scatter_min>>(handlers, "samesum_min");
    add_target<gather>(handlers, "samesum_gather");
    add_target<dot>(handlers, "samesum_dot");
    return handlers;
}
