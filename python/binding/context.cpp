#include "context.h"

#include <cstdlib>

thread_local uint32_t forced_rules;

nb::handle host_contexts() {
    const nb::handle own = PyThreadState_GetDict(), key = NAME(samesum_contexts);
    PyObject *found = PyDict_GetItem(own.ptr(), key.ptr());
    return found ? found : own.attr("setdefault")(key, nb::dict()).ptr();
}

nb::handle gpu_contexts() {
    static const nb::handle contexts = PyDict_New();
    return contexts;
}

nb::object full_device_name(const nb::str &name) {
    if (is_word(name, "cuda") || is_word(name, "opencl"))
        return name + nb::str(":0");
    if (!is_word(name, "auto"))
        return name;
    // Choosing opens devices, so it is done once for each value of the variable.
    static const nb::handle chosen = PyDict_New();
    const char *preferred = std::getenv("SAMESUM_DEVICE");
    const nb::bytes key(preferred ? preferred : "");
    if (PyObject *found = PyDict_GetItem(chosen.ptr(), key.ptr()))
        return nb::borrow(found);
    return chosen.attr("setdefault")(key, Context(nullptr).device().name);
}

nb::object Context::for_host(nb::handle device) {
    const nb::handle contexts = host_contexts(), name = device ? device : NAME(cpu);
    if (PyObject *found = PyDict_GetItem(contexts.ptr(), name.ptr()))
        return nb::borrow(found);
    // PyTorch hands its number of threads to OpenMP on a new thread only once it is used there.
    const nb::handle torch = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
    if (torch && nb::hasattr(torch, "get_num_threads"))
        torch.attr("get_num_threads")();
    return contexts.attr("setdefault")(
        name, nb::cast(new Context(nb::str(name).c_str()), nb::rv_policy::take_ownership));
}

nb::object Context::for_gpu(Place place, bool has_new_outputs) {
    const nb::tuple key =
        nb::make_tuple(PyThread_get_thread_ident(), place.library->python, place.ordinal);
    nb::object owner = nb::borrow(PyDict_GetItem(gpu_contexts().ptr(), key.ptr()));
    if (!owner) {
        if (nb::len(gpu_contexts()) == 0)
            in_python(package().watch_exit);
        gpu_contexts()[key] = owner = nb::cast(new Context(place), nb::rv_policy::take_ownership);
    }
    Context &context = *nb::inst_ptr<Context>(owner);
    if (context.stream_) {
        const std::optional<void *> stream = place.library->stream(place.ordinal);
        context.stream_ = stream.value_or(nullptr);
        context.waits_ = !stream;
    }
    context.actions_ = (forced_rules & (SAMESUM_FILL_OUTPUTS | SAMESUM_STOP_DEVICE)) |
                       (has_new_outputs ? SAMESUM_FILL_OUTPUTS : 0);
    return owner;
}

const Plan *Plan::of(nb::handle operand) {
    if (is_instance(operand, package().plan))
        return &nb::cast<const Plan &>(operand.attr(NAME(_handle)));
    return nb::isinstance<Plan>(operand) ? nb::inst_ptr<Plan>(operand) : nullptr;
}

nb::handle Plan::stand_ins() {
    static const nb::handle plans = PyDict_New();
    return plans;
}

const Plan *Plan::behind(nb::handle tensor) {
    if (PyDict_Size(stand_ins().ptr()) == 0)
        return nullptr;
    const nb::object id = checked(PyLong_FromVoidPtr(tensor.ptr()));
    const nb::handle found = PyDict_GetItem(stand_ins().ptr(), id.ptr());
    return found ? nb::inst_ptr<Plan>(found) : nullptr;
}

Context::Context(const char *device) {
    open(device, SAMESUM_CONTEXT_DEFAULTS);
}

Context::Context(Place place)
    : serves_torch_(is_word(nb::getattr(place.library->python, "name"), "PyTorch")) {
    samesum_context_options options = SAMESUM_CONTEXT_DEFAULTS;
    options.adopt_stream = true;
    if (const nb::object queue = place.library->queue(place.ordinal)) {
        options.stream = PyLong_AsVoidPtr(nb::object(queue.attr(NAME(int_ptr))).ptr());
        waits_ = false;
        open("opencl", options);
        return;
    }
    stream_ = nullptr;
    samesum_allocator callbacks;
    if (const Exchange *exchange = place.library->exchange()) {
        allocator_ = std::make_shared<LibraryAllocator>(
            *exchange, nb::dlpack::device{nb::device::cuda::value, place.ordinal});
        callbacks = allocator_->callbacks();
        options.allocator = &callbacks;
        options.small_scratch = 2 << 20; // PyTorch's allocator is a sixth of such a call's time
    }
    open(("cuda:" + std::to_string(place.ordinal)).c_str(), options);
}

void Context::open(const char *device, const samesum_context_options &options) {
    samesum_context *opened = nullptr;
    check(locked([&](samesum_context *) { return samesum_open_with(device, &options, &opened); }));
    ctx_.reset(opened);
}
