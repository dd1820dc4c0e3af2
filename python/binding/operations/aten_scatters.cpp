// ATen's commonest scatters, with its own arguments, for the switch. They take only the usual form
// of a call, and give None for any other, which then goes to samesum.torch._overrides.dense.
#include "../call.h"

namespace {

using A = Arguments;

template <bool by_rows, bool in_place> nb::object scatter(const A &given) {
    Call call(given, {given.a});
    const samesum_tensor *a = call.below_autograd(given.a, in_place),
                         *index = call.below_autograd(given.index, false),
                         *values = call.below_autograd(given.values, false);
    const long dim = PyLong_AsLong(given.axis.ptr());
    if (!a || !index || !values || values->dtype != a->dtype || a->rank == SAMESUM_MAX_RANK ||
        (index->dtype != SAMESUM_I64 && index->dtype != SAMESUM_I32) ||
        index->rank != (by_rows ? 1 : a->rank) || dim < -a->rank || dim >= a->rank)
        return nb::none();
    const int axis = call.options.axis = static_cast<int>(dim < 0 ? dim + a->rank : dim);
    const Shape addends = Shape(*a).with_axes(axis, 1, {index->shape[by_rows ? 0 : axis]});
    if (Shape(*values) != addends || (!by_rows && Shape(*index) != addends))
        return nb::none();
    const samesum_tensor *out = in_place ? a : &call.fresh(*a, a->dtype);
    call.options.a = in_place ? nullptr : a;
    call.options.exact = (forced_rules & ALWAYS_EXACT) != 0;
    const samesum_index rows = {index, nullptr};
    return by_rows ? call.run(samesum_index_add, out, &rows, values, &call.options)
                   : call.run(samesum_add_along_axis, out, index, values, &call.options);
}

} // namespace

void define_aten_scatters(nb::module_ &module) {
    nb::module_ aten = module.def_submodule("aten");
    const std::vector<Parameter> parameters = {&A::a, &A::axis, &A::index, &A::values};
    define(aten, "index_add", "index_add", scatter<true, false>, parameters);
    define(aten, "index_add_", "index_add", scatter<true, true>, parameters);
    define(aten, "scatter_add", "add_along_axis", scatter<false, false>, parameters);
    define(aten, "scatter_add_", "add_along_axis", scatter<false, true>, parameters);
}
