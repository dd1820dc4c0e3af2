// A call on arrays that need no conversion, made with no Python in between.
#pragma once

#include <array>

#include "context.h"

// What such a call needs of PyTorch, and of the package. See _shortcut.py.
struct Shortcut {
    Exchange exchange;
    nb::object tensor_type, parameter_type, plan_type, int64;
    nb::object forward_mode, is_grad_enabled, increment_version;
    nb::object has_function_modes, disable_functions;
    nb::object empty_on_host, empty_on_gpu, current_device;
    nb::object library, cuda_contexts, context_at;
    int64_t huge_bytes;

    // Looking up an interned name takes no allocation and no comparison of text.
    static nb::object intern(const char *name) {
        return nb::steal(PyUnicode_InternFromString(name));
    }
    nb::object requires_grad = intern("requires_grad"), is_neg = intern("is_neg"),
               storage_offset = intern("storage_offset"), dtype = intern("dtype"),
               current_level = intern("_current_level"), handle = intern("_handle"),
               index_shape = intern("_index_shape"), device = intern("device"),
               enter = intern("__enter__"), exit = intern("__exit__");
};

struct Shape {
    int rank = 0;
    std::array<int64_t, SAMESUM_MAX_RANK> extents{}; // 0 from the rank on

    Shape() = default;
    Shape(std::initializer_list<int64_t> list);
    Shape(const samesum_tensor &tensor);

    // With `count` axes from `first` on replaced by `others`. If that is too many, it has only a
    // rank.
    Shape with_axes(int first, int count, const Shape &others) const;
    bool operator==(const Shape &other) const;
};

struct Entries {
    samesum_index index{};
    int coordinates = 1;
    int64_t count = 1;
};

// Gathers the operands, as Python's `Call` does. One that needs a conversion or a refusal makes it
// give up: later steps then do nothing, and `run` gives None. So errors are C's, or `Call`'s.
class PlainCall {
  public:
    samesum_options options = SAMESUM_OPTIONS_DEFAULTS;

    // `first` decides the device.
    PlainCall(const Shortcut &shortcut, nb::handle first);
    ~PlainCall();
    PlainCall(const PlainCall &) = delete;
    PlainCall &operator=(const PlainCall &) = delete;

    bool require(bool condition) {
        return is_plain_ = is_plain_ && condition;
    }

    const samesum_tensor &input(nb::handle array);
    const samesum_tensor &integers(nb::handle array);
    Entries entries(nb::handle index_or_plan);

    // The caller's array, to be written. It becomes the result.
    const samesum_tensor &target(nb::handle out);
    // The same, or if `out` is None a new array with the dtype of `like`.
    const samesum_tensor &output(nb::handle out, const Shape &shape, nb::handle like);
    // A new int64 array, which makes the result a pair.
    const samesum_tensor &positions(const Shape &shape, nb::handle like);

    bool flag(nb::handle value);
    Shape shape(nb::handle extents);
    // The shape that the two broadcast to, with `extent` along the axis.
    Shape broadcast_around(const Shape &index, const Shape &data, int64_t extent);

    // Each sets its option.
    int axis(nb::handle axes, int coordinates, int rank);
    void bounds(nb::handle name);
    void alpha(nb::handle value);
    void source_and_weights(nb::handle source, nb::handle weights);

    template <typename Function, typename... Operands>
    nb::object run(Function function, const Operands *...operands) {
        if (!is_plain_)
            return nb::none();
        const nb::object context = begin();
        nb::inst_ptr<Context>(context)->run(
            [&](samesum_context *ctx) { return function(ctx, operands..., &options); });
        return std::move(result_);
    }

  private:
    bool needs_python(nb::handle array) const;
    const samesum_tensor &view(nb::handle array);
    nb::object allocate(const Shape &shape, nb::handle like, nb::handle dtype);
    int64_t integer(nb::handle value, int64_t lowest, int64_t highest);
    nb::object begin();

    const Shortcut &shortcut_;
    bool is_plain_ = true, writes_callers_ = false;
    int ordinal_ = -1;
    size_t count_ = 0;
    std::array<samesum_tensor, 8> views_; // the caller and `result_` keep their arrays alive
    nb::object plan_, result_, without_modes_;
};
