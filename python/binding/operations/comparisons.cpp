// allclose and compare.
#include <algorithm>

#include "../call.h"

namespace {

using A = Arguments;

struct Pair {
    const samesum_tensor &a, &b;
    samesum_tolerance tolerance;

    explicit Pair(Call &call)
        : a(call.input("a", call.given.a, {call.given.b}, Call::COMPARED)),
          b(call.input("b", call.given.b, {call.given.a}, Call::COMPARED)),
          tolerance{sizeof tolerance, Call::flag(call.given.equal_nan),
                    static_cast<double>(nb::float_(call.given.rtol)),
                    static_cast<double>(nb::float_(call.given.atol)),
                    is_given(call.given.ulps)
                        ? static_cast<uint64_t>(call.integer("ulps", call.given.ulps))
                        : 0} {}

    // Once C has found that they broadcast.
    Shape shape() const {
        const auto &[longer, shorter] = a.rank < b.rank ? std::tie(b, a) : std::tie(a, b);
        Shape both = longer;
        for (int axis = 0, lead = longer.rank - shorter.rank; axis < shorter.rank; axis++)
            if (shorter.shape[axis] != 1)
                both.extents[lead + axis] = shorter.shape[axis];
        return both;
    }
};

// C has no bools.
nb::object as_bytes(nb::handle out) {
    const Library *library = Library::of(out);
    if (!library || !package().dtype_name(out.attr(NAME(dtype))).equal(nb::str("bool")))
        return nb::borrow(out);
    return out.attr("view")(library->python.attr("dtype")("uint8"));
}

nb::object allclose(const A &given) {
    Call call(given, {given.a, given.b, given.out});
    const Pair pair(call);
    if (is_given(given.out)) {
        const auto &verdict = call.target("out", as_bytes(given.out));
        call.run(samesum_allclose_into, &verdict, &pair.a, &pair.b, &pair.tolerance);
        return nb::borrow(given.out);
    }
    bool is_close = false;
    call.run(samesum_allclose, &is_close, &pair.a, &pair.b, &pair.tolerance);
    return nb::bool_(is_close);
}

nb::object position_in(const Shape &shape, int64_t flat) {
    if (flat < 0)
        return nb::none();
    Shape position = shape;
    for (int axis = shape.rank - 1; axis >= 0; flat /= shape[axis--])
        position.extents[axis] = flat % shape[axis];
    return position.tuple();
}

nb::object compare(const A &given) {
    Call call(given, {given.a, given.b});
    const Pair pair(call);
    samesum_report found{};
    call.run(samesum_compare, &found, &pair.a, &pair.b, &pair.tolerance);
    const Shape shape = pair.shape();
    const nb::object report = bare_instance(package().report);
    const auto set = [&](nb::handle name, auto value) { // as a frozen dataclass sets its own
        if (PyObject_GenericSetAttr(report.ptr(), name.ptr(), nb::cast(value).ptr()) != 0)
            throw nb::python_error();
    };
    set(NAME(shape), shape.tuple());
    set(NAME(elements), found.elements);
    set(NAME(mismatches), found.mismatches);
    set(NAME(first_mismatch), position_in(shape, found.first_mismatch));
    set(NAME(bit_differences), found.bit_differences);
    set(NAME(first_bit_difference), position_in(shape, found.first_bit_difference));
    set(NAME(nan_mismatches), found.nan_mismatches);
    set(NAME(inf_mismatches), found.inf_mismatches);
    set(NAME(max_abs), found.max_abs);
    set(NAME(max_abs_at), position_in(shape, found.max_abs_at));
    set(NAME(max_rel), found.max_rel);
    set(NAME(max_rel_at), position_in(shape, found.max_rel_at));
    set(NAME(max_ulp), found.max_ulp);
    set(NAME(max_ulp_at), position_in(shape, found.max_ulp_at));
    set(NAME(max_rel_is_approximate), found.max_rel_is_approximate != 0);
    return report;
}

} // namespace

void define_comparisons(nb::module_ &module) {
    define(module, "compare", "compare", compare,
           {&A::a, &A::b, &A::rtol, &A::atol, &A::equal_nan, &A::ulps});
    implement("allclose", allclose);
    implement("compare", compare);
}
