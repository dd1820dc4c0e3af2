#include "queues.h"

#include "context.h"

namespace {

// A queue takes no weak references. So it holds a lease, whose attribute `queue` holds it in turn,
// and Python's collector ends both together.
struct Lease {
    int ordinal = next_ordinal++;

    explicit Lease(void *queue) : queue_(queue) {}
    ~Lease();
    Lease(const Lease &) = delete;
    Lease &operator=(const Lease &) = delete;

  private:
    static inline int next_ordinal = 0;
    void *queue_;
};

// Weak references to the leases, by their ordinal and by their cl_command_queue.
nb::handle by_ordinal() {
    static const nb::handle known = PyDict_New();
    return known;
}

nb::handle by_handle() {
    static const nb::handle known = PyDict_New();
    return known;
}

nb::object lease_in(nb::handle table, nb::handle key) {
    const nb::handle reference = PyDict_GetItem(table.ptr(), key.ptr());
    return reference ? reference() : nb::none();
}

void close_contexts(int ordinal) {
    for (const nb::handle item : nb::list(gpu_contexts().attr("items")())) {
        const nb::object key = item[0];
        if (nb::cast<int>(key[2]) != ordinal ||
            !is_word(nb::object(key[1].attr("name")), "pyopencl"))
            continue;
        const samesum_status status = nb::cast<Context &>(item[1]).locked(samesum_sync);
        if (status != SAMESUM_OK)
            errors_of_closed_queues().attr("append")(error_for(status));
        gpu_contexts().attr("pop")(key, nb::none());
    }
}

Lease::~Lease() {
    const nb::error_scope pending;
    try {
        const nb::object handle = checked(PyLong_FromVoidPtr(queue_));
        by_ordinal().attr("pop")(ordinal, nb::none());
        if (lease_in(by_handle(), handle).is_none())
            by_handle().attr("pop")(handle, nb::none());
        if (Py_IsInitialized())
            close_contexts(ordinal);
    } catch (nb::python_error &error) {
        error.discard_as_unraisable("closing an OpenCL queue");
    }
}

// Several of pyopencl's objects may stand for one queue.
nb::object lease_for(nb::handle queue) {
    const nb::object handle = queue.attr(NAME(int_ptr));
    nb::object lease = lease_in(by_handle(), handle);
    if (lease.is_none()) {
        auto *made = new Lease(PyLong_AsVoidPtr(handle.ptr()));
        lease = nb::cast(made, nb::rv_policy::take_ownership);
        lease.attr(NAME(queue)) = queue;
        const nb::weakref reference(lease);
        by_handle()[handle] = reference;
        by_ordinal()[nb::int_(made->ordinal)] = reference;
    }
    queue.attr(NAME(_samesum)) = lease;
    return lease;
}

} // namespace

int ordinal_of_queue(nb::handle queue) {
    const nb::object lease = nb::getattr(queue, NAME(_samesum), nb::none());
    return nb::cast<const Lease &>(lease.is_none() ? lease_for(queue) : lease).ordinal;
}

nb::object queue_of(int ordinal) {
    return nb::getattr(lease_in(by_ordinal(), nb::int_(ordinal)), NAME(queue), nb::none());
}

nb::handle errors_of_closed_queues() {
    static const nb::handle errors = PyList_New(0);
    return errors;
}

void define_queues(nb::module_ &module) {
    nb::class_<Lease>(module, "Lease", nb::dynamic_attr(), nb::is_weak_referenceable());
    module.def("queue_of", queue_of);
    module.attr("errors_of_closed_queues") = errors_of_closed_queues();
}
