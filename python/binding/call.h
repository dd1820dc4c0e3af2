// One call of the C library from Python: where it runs, its operands as views, and its options.
//
// An operand that is not an ordinary array where the call's are goes through one Python function,
// samesum._arrays.conversion.convert, which gives such an array or raises.
#pragma once

#include "arguments.h"
#include "staging.h"

// An operand's, for messages: "values", "arrays[2]" or "out.rows".
struct Name {
    const char *text, *part = "";
    int64_t number = -1;

    Name(const char *text) : text(text) {}
    Name with(const char *suffix) const;
    nb::object str() const;
};

// The dtype that a list or a scalar takes.
struct Like {
    int dtype = NO_DTYPE;
    std::initializer_list<nb::handle> beside;

    Like() = default;
    Like(int dtype) : dtype(dtype) {}
    // That of the argument `dtype`, or else one that suits these operands.
    Like(std::initializer_list<nb::handle> beside) : beside(beside) {}
};

// An index or a plan, with its K and N.
struct Entries {
    samesum_index index{};
    int64_t coordinates = 1, count = 1;
};

// A dense or row-sparse array.
struct Array {
    samesum_array array{};
    samesum_tensor *values = nullptr;
    Shape shape;
};

class Call {
  public:
    // What an operand is for. `convert` takes the same numbers.
    enum Role { DATA, INDEX, OUT, COMPARED, HELD };

    // The first of `operands` that has a place decides the call's.
    Call(const Arguments &given, std::initializer_list<nb::handle> operands);
    Call(const Arguments &given, Place place);
    ~Call();
    Call(const Call &) = delete;
    Call &operator=(const Call &) = delete;

    // The format is PyUnicode_FromFormat's.
    [[noreturn]] void fail(samesum_status status, const char *format, ...) const;

    // In arguments that are no arrays.
    int64_t integer(const char *name, nb::handle value, int64_t lowest = 0,
                    int64_t highest = INT64_MAX) const;
    Shape shape(const char *name, nb::handle extents) const;
    int dtype(const Name &name, nb::handle dtype) const;
    // Counted from the first.
    int axis(nb::handle axis, int rank) const;
    // The argument `axis`, which must list the neighbouring axes that an index addresses, unless it
    // is an operator's. It sets the option to the first.
    int first_axis(int64_t coordinates, int rank);
    static bool flag(nb::handle value);
    // As opposed to a sequence of them. An array of no axes is one.
    static bool is_one_number(nb::handle value);

    // Inputs.
    nb::object convert(const Name &name, nb::handle operand, Like like, Role role) const;
    void view(samesum_tensor &view, const Name &name, nb::handle operand, Like like, Role role);
    samesum_tensor &input(const Name &name, nb::handle operand, Like like = {}, Role role = DATA);
    samesum_tensor &integers(const Name &name, nb::handle operand);
    Entries entries(const char *name, nb::handle index_or_plan);
    const Plan &use(const Plan &plan);
    Array array(const Name &name, nb::handle operand, Like like = {}, Role role = DATA);
    // An operand of a kernel of PyTorch's, whose dispatcher has seen to its gradient and version.
    // NULL if it is on another device, or has none of samesum's dtypes.
    const samesum_tensor *below_autograd(const Name &name, nb::handle operand, bool is_updated);

    // Outputs. `result` becomes the last that was asked for.
    samesum_tensor &target(const Name &name, nb::handle array);
    samesum_tensor &fresh(const Shape &shape, int dtype);
    // The argument `out`; or a new array, of the argument `dtype` or else of this one.
    samesum_tensor &output(const Shape &shape, int dtype);
    // The same of either kind. A new one is row-sparse if it has a capacity.
    Array output(const Shape &shape, int dtype, std::optional<int64_t> capacity);
    void check_output(const Shape &has, int holds, const Shape &shape) const;
    // The output of a call that starts from the argument `a`. It sets that option.
    samesum_tensor &updated(Like like);

    // Reads the other options among the arguments. Literal weights go with data of this dtype.
    const samesum_options *read_options(int dtype);

    // Calls `function(ctx, operands...)` on the right context, and gives `result`.
    template <typename Function, typename... Operands>
    nb::object run(Function function, Operands... operands) {
        const auto on = [&](samesum_context *ctx) { return function(ctx, operands...); };
        Context &own = context();
        place.library->follow_events(operands_, place.ordinal);
        if (device && place.ordinal == HOST)
            run_staged(own, operands_, [&] { own.run(on); });
        else if (is_small_on_cpu())
            own.run_small_on_cpu(on);
        else
            own.run(on);
        return finish();
    }

    Context &context();
    // Of the device that holds the arrays, unless they are on the host.
    nb::str device_name();
    // Memory that lasts as long as the call.
    template <typename T> T &make() {
        return *new (arena_.allocate(sizeof(T), alignof(T))) T;
    }

    const Arguments &given;
    Place place;
    nb::object device; // its name, if host arrays are to be staged there
    samesum_options options = SAMESUM_OPTIONS_DEFAULTS;
    nb::object result = nb::none();

  private:
    void choose_device();
    bool is_small_on_cpu() const;
    bool view_as_it_is(samesum_tensor &view, nb::handle operand, Role role, Facts &facts) const;
    bool view_number(samesum_tensor &view, nb::handle number, Like like);
    void allocate(samesum_tensor &view, const Shape &shape, int dtype);
    int output_dtype(int otherwise) const;
    Array row_sparse(const Name &name, nb::handle operand, Role role);
    Array new_row_sparse(const Shape &shape, int dtype, int64_t capacity);
    void read_alpha(int dtype);
    void read_bounds();
    int choice(const char *name, nb::handle value, const std::array<const char *, 3> &words) const;
    nb::object finish();

    alignas(std::max_align_t) char buffer_[4096];
    std::pmr::monotonic_buffer_resource arena_{buffer_, sizeof buffer_};
    std::pmr::vector<Operand> operands_{&arena_};
    nb::object plan_, scope_;
    nb::object context_;  // Python's exit would otherwise close it under a daemon thread
    double elements_ = 0; // of a plan
    bool has_new_outputs_ = false, has_callers_outputs_ = false;
};

// The shape that the two broadcast to, with `extent` along `axis`.
Shape broadcast_around(const Call &call, const Shape &index, const char *name, const Shape &data,
                       int axis, int64_t extent);
