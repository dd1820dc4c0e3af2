// The methods of samesum.Accumulator, which is the argument `self`.
#include <algorithm>

#include "../call.h"

namespace {

using A = Arguments;

nb::object limbs_of(nb::handle accumulator) {
    return accumulator.attr(NAME(_limbs));
}

void set_table(samesum_accumulator &total, const Shape &shape, int dtype) {
    total.dtype = dtype;
    total.rank = shape.rank;
    std::copy_n(shape.extents.begin(), shape.rank, total.shape);
}

Shape shape_of(const samesum_accumulator &total) {
    Shape shape;
    std::for_each_n(total.shape, total.rank, [&](int64_t extent) { shape.append(extent); });
    return shape;
}

const samesum_accumulator &total_of(Call &call, const char *name, nb::handle self,
                                    Call::Role role) {
    auto &total = call.make<samesum_accumulator>();
    set_table(total, call.shape("shape", nb::getattr(self, NAME(shape))),
              call.dtype("dtype", nb::getattr(self, NAME(_dtype))));
    call.view(total.limbs, name, limbs_of(self), {}, role);
    return total;
}

// The table's shape, the name of its dtype, and the length of its limbs.
nb::object layout_of(const samesum_accumulator &total) {
    int64_t words = 0;
    check(samesum_accumulator_words(&words, &total));
    return nb::make_tuple(shape_of(total).tuple(), DTYPE_NAMES[total.dtype], words);
}

Call holding_call(const A &given, nb::handle array) {
    const Place place = first_place(std::array{array});
    if (place.library->python.attr("name").equal(nb::str("JAX")))
        Call(given, place)
            .fail(SAMESUM_BAD_DTYPE, "JAX's arrays cannot be written: use NumPy, PyTorch or CuPy");
    return {given, place};
}

nb::object layout(const Call &call, nb::handle shape, const char *name, nb::handle dtype) {
    samesum_accumulator total{};
    set_table(total, call.shape("shape", shape), call.dtype(name, dtype));
    return layout_of(total);
}

// That of an accumulator for a dense or row-sparse table.
nb::object layout_for(const A &given) {
    const Call call = holding_call(given, given.a);
    const nb::object table = is_instance(given.a, package().row_sparse)
                                 ? nb::borrow(given.a)
                                 : call.convert("table", given.a, {}, Call::HELD);
    return layout(call, table.attr(NAME(shape)), "table", table.attr(NAME(dtype)));
}

// The shape, the dtype's name, the argument `x` as limbs, and their address.
nb::object parts(const A &given) {
    Call call = holding_call(given, given.x);
    const nb::object found = layout(call, given.shape, "dtype", given.dtype);
    const nb::object limbs = call.convert("limbs", given.x, {}, Call::OUT);
    if (const int dtype = call.dtype("limbs", limbs.attr(NAME(dtype))); dtype != SAMESUM_I64)
        call.fail(SAMESUM_BAD_DTYPE, "limbs is %s, not int64", DTYPE_NAMES[dtype]);
    const Shape own = call.shape("limbs", limbs.attr(NAME(shape))),
                words{nb::cast<int64_t>(found[2])};
    if (own != words)
        call.fail(SAMESUM_BAD_ARGUMENT, "limbs has shape %S, not %S", own.tuple().ptr(),
                  words.tuple().ptr());
    const auto address = reinterpret_cast<uintptr_t>(call.input("limbs", limbs).memory);
    return nb::make_tuple(found[0], found[1], limbs, address);
}

nb::object add(const A &given) {
    Call call(given, {limbs_of(given.self)});
    const auto &total = total_of(call, "limbs", given.self, Call::OUT);
    const Entries entries = call.entries("index", given.index);
    const auto &values = call.input("values", given.values, total.dtype);
    return call.run(samesum_accumulator_add, &total, &entries.index, &values,
                    call.read_options(values.dtype));
}

// With no other, it only carries.
nb::object merge(const A &given) {
    Call call(given, {limbs_of(given.self)});
    const auto &total = total_of(call, "limbs", given.self, Call::OUT);
    return call.run(samesum_accumulator_merge, &total,
                    given.b ? &total_of(call, "other", given.b, Call::DATA) : nullptr);
}

nb::object result(const A &given) {
    Call call(given, {limbs_of(given.self)});
    const auto &total = total_of(call, "limbs", given.self, Call::DATA);
    const auto &out = call.output(shape_of(total), total.dtype);
    return call.run(samesum_accumulator_result, &out, &total, call.read_options(total.dtype));
}

template <auto function, Call::Role role> nb::object with_file(const A &given) {
    Call call(given, {limbs_of(given.self)});
    const nb::bytes path = path_from(given.path);
    return call.run(function, &total_of(call, "limbs", given.self, role), path.c_str());
}

// To Python, a file that does not suit is a bad value, whatever differs.
samesum_status load(samesum_context *ctx, const samesum_accumulator *total, const char *path) {
    const samesum_status status = samesum_accumulator_load(ctx, total, path);
    return status == SAMESUM_BAD_DTYPE ? SAMESUM_BAD_FILE : status;
}

nb::object describe(const A &given) {
    samesum_accumulator total{};
    check(samesum_accumulator_describe(&total, path_from(given.path).c_str()));
    return layout_of(total);
}

} // namespace

void define_accumulators(nb::module_ &module) {
    module.attr("ACCUMULATOR_VERSION") = SAMESUM_ACCUMULATOR_VERSION;
    define(module, "accumulator_layout", "Accumulator", layout_for, {&A::a});
    define(module, "accumulator_parts", "Accumulator", parts, {&A::x, &A::shape, &A::dtype});
    define(module, "accumulator_add", "Accumulator.add", add,
           {&A::self, &A::index, &A::values, &A::source, &A::weights, &A::bounds, &A::sorted,
            &A::device});
    define(module, "accumulator_merge", "Accumulator.merge", merge, {&A::self, &A::b, &A::device});
    define(module, "accumulator_carry", "Accumulator.carry", merge, {&A::self, &A::device});
    define(module, "accumulator_result", "Accumulator.result", result,
           {&A::self, &A::alpha, &A::dtype, &A::out, &A::accumulate, &A::device});
    define(module, "accumulator_save", "Accumulator.save",
           with_file<samesum_accumulator_save, Call::DATA>, {&A::self, &A::path});
    define(module, "accumulator_load", "Accumulator.load", with_file<load, Call::OUT>,
           {&A::self, &A::path});
    define(module, "accumulator_describe", "Accumulator.load", describe, {&A::path});
}
