#include "operations.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <deque>

#include "context.h"

using namespace nb::literals;

namespace {

// Arguments point at tensors, which Python keeps alive, and become C structs only within a call,
// because staging moves the tensors just before it.
struct Sparse {
    int64_t num_rows;
    const Tensor *rows, *values, *count;
};

using Index = std::variant<const Tensor *, const Plan *>;
using Array = std::variant<const Tensor *, const Sparse *>;

const samesum_tensor *view_or_null(const Tensor *tensor) {
    return tensor ? &tensor->view : nullptr;
}

// Lowered<T> holds the C form of an argument, and converts to the pointer that C takes.
template <typename T> struct Lowered {
    const T &value;

    operator const T *() const {
        return &value;
    }
};

template <> struct Lowered<Tensor> {
    const Tensor &tensor;

    operator const samesum_tensor *() const {
        return &tensor.view;
    }
};

using OptionalTensor = std::optional<const Tensor *>;

template <> struct Lowered<OptionalTensor> {
    const OptionalTensor &tensor;

    operator const samesum_tensor *() const {
        return view_or_null(tensor.value_or(nullptr));
    }
};

template <> struct Lowered<Plan> {
    const Plan &plan;

    operator samesum_plan *() const {
        return plan.handle.get();
    }
};

template <> struct Lowered<Index> {
    samesum_index index{};

    explicit Lowered(const Index &from) {
        if (const auto *plan = std::get_if<const Plan *>(&from))
            index.plan = (*plan)->handle.get();
        else
            index.tensor = &std::get<const Tensor *>(from)->view;
    }

    operator const samesum_index *() const {
        return &index;
    }
};

// Points into itself, so it stays where it is made.
template <> struct Lowered<Array> {
    samesum_sparse sparse{};
    samesum_array array{};

    explicit Lowered(const Array &from) {
        if (const auto *dense = std::get_if<const Tensor *>(&from)) {
            array.dense = &(*dense)->view;
            return;
        }
        const Sparse &parts = *std::get<const Sparse *>(from);
        sparse = {parts.num_rows, parts.rows->view, parts.values->view,
                  parts.count ? parts.count->view : samesum_tensor{}};
        array.sparse = &sparse;
    }
    Lowered(const Lowered &) = delete;

    operator const samesum_array *() const {
        return &array;
    }
    operator const samesum_sparse *() const {
        return array.sparse;
    }
};

struct Accumulator {
    const Tensor *limbs;
    samesum_dtype dtype;
    std::vector<int64_t> shape;
};

// A rank that is too high stays, for the library to refuse.
template <> struct Lowered<Accumulator> {
    samesum_accumulator total{};

    explicit Lowered(const Accumulator &from) {
        total.limbs = from.limbs ? from.limbs->view : samesum_tensor{};
        total.dtype = from.dtype;
        total.rank = static_cast<int32_t>(from.shape.size());
        std::copy_n(from.shape.begin(), std::min(total.rank, SAMESUM_MAX_RANK), total.shape);
    }

    operator const samesum_accumulator *() const {
        return &total;
    }
};

template <auto function, typename... Args> void call(Context &context, const Args &...args) {
    context.run([&](samesum_context *ctx) { return function(ctx, Lowered<Args>{args}...); });
}

// For an operation that waits, and returns a value to the host.
template <auto function, typename Result>
Result compare(Context &context, const Tensor &a, const Tensor &b,
               const samesum_tolerance &tolerance) {
    Result result{};
    context.run(
        [&](samesum_context *ctx) { return function(ctx, &result, &a.view, &b.view, &tolerance); });
    return result;
}

void add_n(Context &context, const Array &out, const std::vector<Array> &inputs,
           const samesum_options &options) {
    std::deque<Lowered<Array>> lowered;
    std::vector<samesum_array> arrays;
    arrays.reserve(inputs.size());
    for (const Array &input : inputs)
        arrays.push_back(lowered.emplace_back(input).array);
    context.run([&](samesum_context *ctx) {
        return samesum_add_n(ctx, Lowered<Array>{out}, arrays.data(),
                             static_cast<int64_t>(arrays.size()), &options);
    });
}

template <typename Create, typename... Args>
Plan make_plan(Context &context, Create create, Args... args) {
    Plan plan{context.allocator()};
    context.run([&](samesum_context *ctx) {
        samesum_plan *handle = nullptr;
        const samesum_status status = create(ctx, &handle, args...);
        plan.handle.reset(handle);
        return status;
    });
    return plan;
}

Plan plan_create(Context &context, const Tensor &index, const std::vector<int64_t> &shape,
                 int bounds, bool sorted) {
    return make_plan(context, sorted ? samesum_plan_create_sorted : samesum_plan_create,
                     &index.view, static_cast<int>(shape.size()), shape.data(),
                     static_cast<samesum_bounds>(bounds));
}

Plan plan_from_offsets(Context &context, const Tensor &offsets, int64_t n, int bounds) {
    return make_plan(context, samesum_plan_from_offsets_with, &offsets.view, n,
                     static_cast<samesum_bounds>(bounds));
}

samesum_options make_options(std::optional<int32_t> axis, std::optional<bool> accumulate,
                             int32_t bounds, bool ordered, bool sorted, bool exact, double alpha,
                             const Tensor *device_alpha, const Tensor *source,
                             const Tensor *weights, const Tensor *a, int32_t a_is, int64_t offset) {
    samesum_options options = SAMESUM_OPTIONS_DEFAULTS;
    options.axis = axis.value_or(SAMESUM_AUTO);
    options.accumulate = accumulate ? *accumulate : SAMESUM_AUTO;
    options.bounds = bounds;
    options.ordered = ordered;
    options.sorted = sorted;
    options.exact = exact;
    options.alpha = alpha;
    options.device_alpha = view_or_null(device_alpha);
    options.source = view_or_null(source);
    options.weights = view_or_null(weights);
    options.a = view_or_null(a);
    options.a_is = a_is;
    options.offset = offset;
    return options;
}

samesum_tolerance make_tolerance(double rtol, double atol, bool equal_nan) {
    return {sizeof(samesum_tolerance), equal_nan, rtol, atol};
}

void bind_arguments(nb::module_ &module) {
    nb::class_<Plan>(module, "Plan");
    nb::class_<Sparse>(module, "Sparse")
        .def(nb::init<int64_t, const Tensor *, const Tensor *, const Tensor *>(), "num_rows"_a,
             "rows"_a, "values"_a, "count"_a.none());
    nb::class_<samesum_sketch>(module, "Sketch")
        .def(nb::init<uint64_t, int64_t, int64_t, int64_t>());
    nb::class_<samesum_options>(module, "Options");
    module.def("options", make_options, "axis"_a.none(), "accumulate"_a.none(), "bounds"_a,
               "ordered"_a, "sorted"_a, "exact"_a, "alpha"_a, "device_alpha"_a.none(),
               "source"_a.none(), "weights"_a.none(), "a"_a.none(), "a_is"_a, "offset"_a);
    nb::class_<samesum_tolerance>(module, "Tolerance");
    module.def("tolerance", make_tolerance);
}

void bind_report(nb::module_ &module) {
    using Report = samesum_report;
    nb::class_<Report>(module, "Report")
        .def_ro("elements", &Report::elements)
        .def_ro("mismatches", &Report::mismatches)
        .def_ro("first_mismatch", &Report::first_mismatch)
        .def_ro("bit_differences", &Report::bit_differences)
        .def_ro("first_bit_difference", &Report::first_bit_difference)
        .def_ro("nan_mismatches", &Report::nan_mismatches)
        .def_ro("inf_mismatches", &Report::inf_mismatches)
        .def_ro("max_abs", &Report::max_abs)
        .def_ro("max_abs_at", &Report::max_abs_at)
        .def_ro("max_rel", &Report::max_rel)
        .def_ro("max_rel_at", &Report::max_rel_at)
        .def_ro("max_ulp", &Report::max_ulp)
        .def_ro("max_ulp_at", &Report::max_ulp_at)
        .def_ro("max_rel_is_approximate", &Report::max_rel_is_approximate);
}

void bind_accumulator(nb::module_ &module) {
    using Options = samesum_options;
    module.attr("ACCUMULATOR_VERSION") = SAMESUM_ACCUMULATOR_VERSION;
    module.attr("ACCUMULATOR_ENTRIES") = SAMESUM_ACCUMULATOR_ENTRIES;
    nb::class_<Accumulator>(module, "Accumulator")
        .def(nb::init<const Tensor *, samesum_dtype, std::vector<int64_t>>(), "limbs"_a.none(),
             "dtype"_a, "shape"_a);
    module.def("accumulator_words", [](const Accumulator &total) {
        int64_t words = 0;
        check(samesum_accumulator_words(&words, Lowered<Accumulator>{total}));
        return words;
    });
    module.def("accumulator_add",
               call<samesum_accumulator_add, Accumulator, Index, Tensor, Options>);
    module.def("accumulator_merge", call<samesum_accumulator_merge, Accumulator, Accumulator>);
    module.def("accumulator_carry", [](Context &context, const Accumulator &total) {
        context.run([&](samesum_context *ctx) {
            return samesum_accumulator_merge(ctx, Lowered<Accumulator>{total}, nullptr);
        });
    });
    module.def("accumulator_result",
               call<samesum_accumulator_result, Tensor, Accumulator, Options>);
}

} // namespace

void bind_operations(nb::module_ &module) {
    using Options = samesum_options;
    using Sketch = samesum_sketch;
    bind_arguments(module);
    bind_report(module);
    bind_accumulator(module);

    module.def("sync", call<samesum_sync>);
    module.def("plan_create", plan_create);
    module.def("plan_from_offsets", plan_from_offsets);
    module.def("plan_rebuild", call<samesum_plan_rebuild, Plan, Tensor>);
    module.def("plan_counts", call<samesum_plan_counts, Tensor, Plan>);
    module.def("plan_keys", call<samesum_plan_keys, Tensor, Plan>);

    module.def("index_add", call<samesum_index_add, Tensor, Index, Tensor, Options>);
    module.def("index_add_backward",
               call<samesum_index_add_backward, Tensor, Index, Tensor, Options>);
    module.def("gather", call<samesum_gather, Tensor, Index, Tensor, Options>);
    module.def("gather_dot", call<samesum_gather_dot, Tensor, Index, Tensor, Tensor, Options>);

    module.def("add_along_axis", call<samesum_add_along_axis, Tensor, Tensor, Tensor, Options>);
    module.def("take_along_axis", call<samesum_take_along_axis, Tensor, Tensor, Tensor, Options>);
    module.def("scatter_max",
               call<samesum_scatter_max, Tensor, OptionalTensor, Index, Tensor, Options>);
    module.def("scatter_min",
               call<samesum_scatter_min, Tensor, OptionalTensor, Index, Tensor, Options>);
    module.def("scatter_mean", call<samesum_scatter_mean, Tensor, Index, OptionalTensor, Options>);

    module.def("coalesce", call<samesum_coalesce, Array, Index, Tensor, Options>);
    module.def("add_n", add_n);
    module.def("square_sum", call<samesum_square_sum, Array, Array, Options>);
    module.def("square_sum_backward",
               call<samesum_square_sum_backward, Array, Array, Array, Options>);
    module.def("to_dense", call<samesum_to_dense, Tensor, Array>);
    module.def("sparse_add", call<samesum_sparse_add, Tensor, Array, Options>);

    module.def("count_sketch", call<samesum_count_sketch, Tensor, Index, Tensor, Tensor, Options>);
    module.def("count_sketch_backward",
               call<samesum_count_sketch_backward, Tensor, Index, Tensor, Tensor, Options>);
    module.def("sketch_apply", call<samesum_sketch_apply, Tensor, Sketch, Array, Options>);
    module.def("sketch_transpose", call<samesum_sketch_transpose, Tensor, Sketch, Tensor, Options>);
    module.def("sketch_hashes", call<samesum_sketch_hashes, Tensor, Tensor, Sketch, Options>);

    module.def("allclose", compare<samesum_allclose, bool>);
    module.def("allclose_into",
               call<samesum_allclose_into, Tensor, Tensor, Tensor, samesum_tolerance>);
    module.def("compare", compare<samesum_compare, samesum_report>);
}
