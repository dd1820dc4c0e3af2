// ATen's scatters along one dimension, for the switch. They make views of their operands, and no
// tensors. Each gives None, before it writes anything, for arguments that PyTorch would refuse.
#include <algorithm>

#include "../call.h"

namespace {

using A = Arguments;

// `index_add` has a vector for an index, and `scatter_add` an index for each element.
enum Form { ROWS, ELEMENTS };

samesum_tensor with_an_axis(samesum_tensor x) {
    if (x.rank == 0)
        x.rank = 1, x.shape[0] = 1, x.strides[0] = 0;
    return x;
}

// To its first elements. False if it has too few.
bool narrow(samesum_tensor &x, const Shape &shape) {
    const auto first = shape.extents.begin();
    if (x.rank != shape.rank || !std::equal(first, first + x.rank, x.shape, std::less_equal()))
        return false;
    std::copy_n(first, x.rank, x.shape);
    return true;
}

class Scatter {
  public:
    Scatter(const A &given, Form form, bool in_place)
        : call_(given, {given.a}), form_(form), in_place_(in_place) {}

    nb::object run() {
        if (!read_operands() || !(form_ == ROWS ? match_rows() : match_elements()))
            return nb::none();
        const samesum_tensor *out = in_place_ ? a_ : &call_.fresh(*a_, a_->dtype);
        samesum_tensor corner = with_an_axis(*out);
        const bool is_partial = Shape(corner) != covered_;
        narrow(corner, covered_);
        const samesum_tensor start = is_partial ? corner : with_an_axis(*a_);
        call_.read_options(a_->dtype);
        call_.options.a = &start;
        return call_.run([&](samesum_context *ctx) {
            const bool copies = !in_place_ && (is_partial || !has_entries());
            const samesum_status status = copies ? samesum_copy(ctx, out, a_) : SAMESUM_OK;
            return status == SAMESUM_OK && has_entries() ? reduce(ctx, &corner) : status;
        });
    }

  private:
    enum Reduce { SUM, MEAN, MAXIMUM, MINIMUM };

    bool read_operands() {
        const A &given = call_.given;
        static const char *const names[] = {"sum", "mean", "amax", "amin"};
        while (given.rule && !is_word(given.rule, names[reduce_]))
            if (reduce_++ == MINIMUM)
                return false;
        a_ = call_.below_autograd("self", given.a, in_place_);
        const samesum_tensor *index = call_.below_autograd("index", given.index, false),
                             *values = call_.below_autograd("src", given.values, false);
        if (!a_ || !index || !values || values->dtype != a_->dtype ||
            (is_complex(a_->dtype) && (reduce_ >= MAXIMUM || a_->rank == SAMESUM_MAX_RANK)) ||
            (form_ == ROWS && values->rank != a_->rank))
            return false;
        index_ = with_an_axis(*index), values_ = with_an_axis(*values);
        covered_ = with_an_axis(*a_);
        const long dim = nb::cast<long>(given.axis);
        call_.options.axis = static_cast<int>(dim < 0 ? dim + covered_.rank : dim);
        return dim >= -covered_.rank && dim < covered_.rank;
    }

    bool has_entries() const {
        return std::count(index_.shape, index_.shape + index_.rank, 0) == 0;
    }

    bool has_integer_index() const {
        return index_.dtype == SAMESUM_I64 || index_.dtype == SAMESUM_I32;
    }

    bool match_rows() const {
        return index_.rank == 1 && has_integer_index() &&
               !(Shape(values_) != covered_.with_axes(call_.options.axis, 1, {index_.shape[0]}));
    }

    // The index covers a corner of the table and of the values. An empty one may be anything.
    bool match_elements() {
        if (!has_entries())
            return true;
        samesum_tensor table = with_an_axis(*a_);
        if (!has_integer_index() || index_.rank != table.rank || !narrow(values_, index_))
            return false;
        const int axis = call_.options.axis;
        covered_ = Shape(index_).with_axes(axis, 1, {table.shape[axis]});
        return narrow(table, covered_);
    }

    // It runs without the GIL. A destination with no entries stays as it is.
    samesum_status reduce(samesum_context *ctx, const samesum_tensor *out) {
        samesum_options &options = call_.options;
        const samesum_index index = {&index_, nullptr};
        if (reduce_ >= MAXIMUM)
            return (reduce_ == MAXIMUM ? samesum_scatter_max : samesum_scatter_min)(
                ctx, out, nullptr, &index, &values_, &options);
        options.exact = is_exact_;
        if (reduce_ == MEAN)
            return samesum_scatter_mean(ctx, out, &index, &values_, &options);
        if (options.a_is == SAMESUM_A_IS_FILL) {
            // The mean of no values zeroes the destinations that have entries.
            if (const auto status = samesum_scatter_mean(ctx, out, &index, nullptr, &options))
                return status;
            options.a = out, options.a_is = SAMESUM_A_IS_ENTRY;
        }
        return form_ == ROWS ? samesum_index_add(ctx, out, &index, &values_, &options)
                             : samesum_add_along_axis(ctx, out, &index_, &values_, &options);
    }

    Call call_;
    const Form form_;
    const bool in_place_, is_exact_ = forced_rules & ALWAYS_EXACT;
    int reduce_ = SUM;
    const samesum_tensor *a_ = nullptr;
    samesum_tensor index_{}, values_{};
    Shape covered_; // of the table
};

template <Form form, bool in_place> nb::object with_torchs_arguments(const A &given) {
    return Scatter(given, form, in_place).run();
}

template <Form form> nb::object into_out(const A &given) {
    return Scatter(given, form, is_given(given.out)).run();
}

} // namespace

void define_aten_scatters(nb::module_ &module) {
    nb::module_ aten = module.def_submodule("aten");
    const std::vector<Parameter> own = {&A::a, &A::axis, &A::index, &A::values};
    define(aten, "index_add", "index_add", with_torchs_arguments<ROWS, false>, own);
    define(aten, "index_add_", "index_add", with_torchs_arguments<ROWS, true>, own);
    define(aten, "scatter_add", "add_along_axis", with_torchs_arguments<ELEMENTS, false>, own);
    define(aten, "scatter_add_", "add_along_axis", with_torchs_arguments<ELEMENTS, true>, own);
    // `out` is `a` or None, and `rule` is ATen's `reduce`.
    const std::vector<Parameter> any = {&A::out,    &A::a,    &A::axis, &A::index,
                                        &A::values, &A::rule, &A::a_is, &A::alpha};
    define(module, "reduce_rows", "index_add", into_out<ROWS>, any);
    define(module, "reduce_elements", "add_along_axis", into_out<ELEMENTS>, any);
}
