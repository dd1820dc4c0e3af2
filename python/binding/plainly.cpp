#include "plainly.h"

namespace {

// Each of these takes one argument as it is, on the GPU `ordinal` or the host (-1), or else is
// false. It converts to the pointer that C takes.
struct Data {
    std::optional<Tensor> tensor;

    Data(const Exchange &exchange, int ordinal, nb::handle array)
        : tensor(exchange.view_at(array, ordinal)) {}

    bool is_taken() const {
        return tensor && tensor->view.rank > 0;
    }
    operator const samesum_tensor *() const {
        return &tensor->view;
    }
};

struct Integers : Data {
    using Data::Data;

    bool is_taken() const {
        return Data::is_taken() &&
               (tensor->view.dtype == SAMESUM_I64 || tensor->view.dtype == SAMESUM_I32);
    }
};

struct VectorOrPlan {
    std::optional<Integers> vector;
    mutable samesum_index index{};

    VectorOrPlan(const Exchange &exchange, int ordinal, nb::handle operand) {
        if (nb::isinstance<Plan>(operand))
            index.plan = nb::inst_ptr<Plan>(operand)->handle.get();
        else
            vector.emplace(exchange, ordinal, operand);
    }

    bool is_taken() const {
        return !vector || (vector->is_taken() && vector->tensor->view.rank == 1);
    }
    operator const samesum_index *() const {
        index.tensor = vector ? &vector->tensor->view : nullptr;
        return &index;
    }
};

template <typename Kind> using Handle = nb::handle;

// False, with nothing done, unless it can take every operand.
template <auto function, typename... Kinds>
bool plainly(Context &context, const Exchange &exchange, int ordinal,
             const samesum_options &options, Handle<Kinds>... operands) {
    const auto run = [&](const Kinds &...taken) {
        if (!(taken.is_taken() && ...))
            return false;
        if (ordinal >= 0)
            context.move_to(exchange.current_stream(ordinal));
        context.run([&](samesum_context *ctx) { return function(ctx, taken..., &options); });
        return true;
    };
    return run(Kinds(exchange, ordinal, operands)...);
}

} // namespace

void bind_plainly(nb::module_ &module) {
    using Index = VectorOrPlan;
    module.def("index_add_plainly", plainly<samesum_index_add, Data, Index, Data>);
    module.def("scatter_mean_plainly", plainly<samesum_scatter_mean, Data, Index, Data>);
    module.def("scatter_max_plainly", plainly<samesum_scatter_max, Data, Data, Index, Data>);
    module.def("scatter_min_plainly", plainly<samesum_scatter_min, Data, Data, Index, Data>);
    module.def("add_along_axis_plainly", plainly<samesum_add_along_axis, Data, Integers, Data>);
    module.def("take_along_axis_plainly", plainly<samesum_take_along_axis, Data, Integers, Data>);
}
