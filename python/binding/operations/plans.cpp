// Building a plan, and what it can be asked.
#include <numeric>

#include "../call.h"

namespace {

using A = Arguments;

template <typename Create, typename... Operands>
nb::object build(Call &call, const Shape &shape, const Shape &index_shape, Create create,
                 Operands... operands) {
    const int ordinal = call.place.ordinal;
    Plan plan{call.place,
              ordinal == HOST ? call.device : call.device_name(),
              shape,
              index_shape,
              call.place.library->queue(ordinal),
              call.context().allocator()};
    call.use(plan);
    const auto bounds = static_cast<samesum_bounds>(call.read_options(SAMESUM_I64)->bounds);
    call.run([&](samesum_context *ctx) {
        samesum_plan *handle = nullptr;
        const samesum_status status = create(ctx, &handle, operands..., bounds);
        plan.handle.reset(handle);
        return status;
    });
    return nb::cast(std::move(plan));
}

nb::object create(const A &given) {
    Call call(given, {given.index});
    const auto &index = call.integers("index", given.index);
    const Shape shape = call.shape("shape", given.shape);
    return build(call, shape, index,
                 Call::flag(given.sorted) ? samesum_plan_create_sorted : samesum_plan_create,
                 &index, shape.rank, shape.extents.data());
}

nb::object from_offsets(const A &given) {
    Call call(given, {given.index});
    const auto &offsets = call.integers("offsets", given.index);
    const int64_t n = call.integer("n", given.size);
    return build(call, {offsets.rank ? offsets.shape[0] - 1 : 0}, {n},
                 samesum_plan_from_offsets_with, &offsets, n);
}

nb::object rebuild(const A &given) {
    Call call(given, {given.index, given.self});
    const Plan &plan = call.use(*Plan::of(given.self));
    return call.run(samesum_plan_rebuild, plan.handle.get(), &call.integers("index", given.index));
}

nb::object counts(const A &given) {
    Call call(given, {given.out, given.self});
    const Plan &plan = call.use(*Plan::of(given.self));
    return call.run(samesum_plan_counts, &call.output(plan.shape, SAMESUM_I64), plan.handle.get());
}

nb::object keys(const A &given) {
    Call call(given, {given.out, given.self});
    const Entries entries = call.entries("plan", given.self);
    const Shape &shape = Plan::of(given.self)->shape;
    const int64_t destinations = std::accumulate(
        shape.extents.begin(), shape.extents.begin() + shape.rank, int64_t{1}, std::multiplies());
    const int dtype = destinations <= INT32_MAX ? SAMESUM_I32 : SAMESUM_I64;
    return call.run(samesum_plan_keys, &call.output({entries.count}, dtype), entries.index.plan);
}

// Waits for the stream of an array or a plan, and raises what the device has found.
nb::object wait(const A &given) {
    Call call(given, {given.self});
    return call.place.ordinal == HOST ? nb::none() : call.run(samesum_sync);
}

} // namespace

void define_plans(nb::module_ &module) {
    nb::class_<Plan>(module, "Plan")
        .def_prop_ro("shape", [](const Plan &plan) { return plan.shape.tuple(); })
        .def_prop_ro("index_shape", [](const Plan &plan) { return plan.index_shape.tuple(); })
        .def_prop_ro("device",
                     [](const Plan &plan) { return plan.device ? plan.device : nb::str("cpu"); });
    module.attr("stand_ins") = Plan::stand_ins();
    define(module, "plan", "Plan", create,
           {&A::index, &A::shape, &A::bounds, &A::sorted, &A::device});
    define(module, "plan_from_offsets", "Plan.from_offsets", from_offsets,
           {&A::index, &A::size, &A::bounds, &A::device});
    define(module, "plan_rebuild", "Plan.rebuild", rebuild, {&A::self, &A::index});
    implement("Plan.counts", counts);
    define(module, "plan_keys", "Plan", keys, {&A::self, &A::out});
    define(module, "wait", "wait", wait, {&A::self});
}
