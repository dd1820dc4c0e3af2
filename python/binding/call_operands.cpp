// A call's inputs and outputs.
#include "call.h"

#include <algorithm>

namespace {

bool is_row_sparse(nb::handle operand) {
    return is_given(operand) && is_instance(operand, package().row_sparse);
}

} // namespace

Name Name::with(const char *suffix) const {
    Name longer = *this;
    longer.part = suffix;
    return longer;
}

nb::object Name::str() const {
    return checked(number < 0 ? PyUnicode_FromFormat("%s%s", text, part)
                              : PyUnicode_FromFormat("%s[%ld]%s", text, number, part));
}

nb::object Call::convert(const Name &name, nb::handle operand, Like like, Role role) const {
    nb::list beside;
    for (const nb::handle each : like.beside)
        if (is_given(each))
            beside.append(each);
    nb::object dtype = like.beside.size() && given.dtype ? nb::borrow(given.dtype) : nb::none();
    if (like.dtype != NO_DTYPE)
        dtype = nb::str(DTYPE_NAMES[like.dtype]);
    const nb::object label = nb::str("{}: {}").format(given.operation, name.str());
    return in_python(package().convert, label, operand, static_cast<int>(role),
                     nb::make_tuple(place.library->python, place.ordinal), dtype,
                     like.dtype == NO_DTYPE ? nb::object(beside) : nb::none());
}

bool Call::view_as_it_is(samesum_tensor &view, nb::handle operand, Role role, Facts &facts) const {
    const Library *library = Library::of(operand);
    return library && library->is_ordinary(operand) && library->view(operand, view, facts) &&
           facts.ordinal == place.ordinal && (place.ordinal == HOST || library == place.library) &&
           (role != INDEX || size_of(view.dtype) > 1) &&
           library->has_plain_data(operand, view, role == COMPARED);
}

const samesum_tensor *Call::below_autograd(const Name &name, nb::handle operand, bool is_updated) {
    auto &tensor = make<samesum_tensor>();
    Facts facts;
    if (view_as_it_is(tensor, operand, COMPARED, facts))
        operands_.push_back({&tensor, Operand::READ, nb::borrow(operand), {}, {}});
    else if (Place::of(operand).ordinal == place.ordinal &&
             dtype_from(operand.attr(NAME(dtype))).number != NO_DTYPE &&
             nb::cast<int>(operand.attr(NAME(ndim))) <= SAMESUM_MAX_RANK)
        view(tensor, name, operand, {}, COMPARED);
    else
        return nullptr;
    if (is_updated) {
        Operand &found = operands_.back();
        found.use = Operand::UPDATED;
        found.original = found.array.is(operand) ? nb::object() : nb::borrow(operand);
        result = nb::borrow(operand), has_callers_outputs_ = true;
    }
    return &tensor;
}

void Call::view(samesum_tensor &view, const Name &name, nb::handle operand, Like like, Role role) {
    Operand found{
        &view, role == OUT ? Operand::UPDATED : Operand::READ, nb::borrow(operand), {}, {}};
    Facts facts;
    if (!view_as_it_is(view, operand, role, facts)) {
        found.array = convert(name, operand, like, role);
        const Library *library = Library::of(found.array);
        const int number = dtype(name, found.array.attr(NAME(dtype)));
        if (const int rank = nb::cast<int>(found.array.attr(NAME(ndim))); rank > SAMESUM_MAX_RANK)
            fail(SAMESUM_BAD_ARGUMENT, "%S has rank %d, outside 0..%d", name.str().ptr(), rank,
                 SAMESUM_MAX_RANK);
        if (!library->view(found.array, view, facts)) {
            if (role == OUT)
                found.original = found.array;
            found.array =
                in_python(nb::getattr(library->python, "copy"), found.array, DTYPE_NAMES[number]);
            if (!library->view(found.array, view, facts))
                fail(SAMESUM_BAD_DTYPE, "%S is neither on the host nor on a CUDA device",
                     name.str().ptr());
        }
    }
    if (role == OUT) {
        if (facts.is_read_only)
            fail(SAMESUM_BAD_ARGUMENT, "%S is read-only", name.str().ptr());
        Library::of(found.array)->begin_write(found.array);
        has_callers_outputs_ = true;
    }
    found.keeper = std::move(facts.keeper);
    operands_.push_back(std::move(found));
}

// Python's own int or float, where it keeps its dtype on the host, as the 1 of a count does.
bool Call::view_number(samesum_tensor &view, nb::handle number, Like like) {
    const bool is_float = PyFloat_CheckExact(number.ptr());
    if ((!is_float && !PyLong_CheckExact(number.ptr())) || place.ordinal != HOST)
        return false;
    const int dtype = is_float ? SAMESUM_F64 : SAMESUM_I64;
    const bool is_alone = like.dtype == NO_DTYPE && !is_given(given.dtype) &&
                          std::none_of(like.beside.begin(), like.beside.end(), is_given);
    int overflow = 0;
    void *memory = nullptr;
    if (is_float)
        memory = &(make<double>() = PyFloat_AsDouble(number.ptr()));
    else
        memory = &(make<int64_t>() = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow));
    if (overflow || (like.dtype != dtype && !is_alone))
        return false;
    view = samesum_view(memory, static_cast<samesum_dtype>(dtype), 0, nullptr);
    operands_.push_back({&view, Operand::READ, nb::borrow(number), {}, {}});
    return true;
}

samesum_tensor &Call::input(const Name &name, nb::handle operand, Like like, Role role) {
    auto &tensor = make<samesum_tensor>();
    if (role != DATA || !view_number(tensor, operand, like))
        view(tensor, name, operand, like, role);
    return tensor;
}

samesum_tensor &Call::integers(const Name &name, nb::handle operand) {
    return input(name, operand, SAMESUM_I64, INDEX);
}

Entries Call::entries(const char *name, nb::handle index_or_plan) {
    Entries found;
    Shape own;
    if (const Plan *plan =
            Library::of(index_or_plan) ? Plan::behind(index_or_plan) : Plan::of(index_or_plan)) {
        plan_ = nb::find(use(*plan));
        found.index.plan = plan->handle.get();
        own = plan->index_shape;
    } else {
        found.index.tensor = &integers(name, index_or_plan);
        own = *found.index.tensor;
    }
    found.coordinates = own.rank == 2 ? own[0] : 1;
    found.count = own.rank ? own[own.rank - 1] : 1;
    // C refuses it too, but only once the result has its memory.
    if (own.rank == 1 && found.count > INT32_MAX)
        fail(SAMESUM_TOO_LARGE, "%s has %ld entries, over 2^31-1", name, found.count);
    return found;
}

Array Call::row_sparse(const Name &name, nb::handle operand, Role role) {
    const Padded padded(operand);
    auto &sparse = make<samesum_sparse>();
    Array found{{nullptr, &sparse}, &sparse.values, shape("shape", operand.attr(NAME(shape)))};
    sparse.num_rows = found.shape[0];
    view(sparse.values, name.with(".values"), padded.values(), {}, role);
    view(sparse.rows, name.with(".rows"), padded.rows(), {}, role);
    if (!padded.count().is_none())
        view(sparse.count, name.with(".count"), padded.count(), {}, role);
    else if (role == OUT)
        fail(SAMESUM_BAD_DTYPE, "out must be a RowSparse with a count");
    else
        sparse.count = {};
    return found;
}

Array Call::array(const Name &name, nb::handle operand, Like like, Role role) {
    if (is_row_sparse(operand))
        return row_sparse(name, operand, role);
    samesum_tensor &dense = input(name, operand, like, role);
    return {{&dense, nullptr}, &dense, dense};
}

samesum_tensor &Call::target(const Name &name, nb::handle array) {
    result = nb::borrow(array);
    return input(name, array, {}, OUT);
}

void Call::allocate(samesum_tensor &view, const Shape &shape, int dtype) {
    int64_t bytes = size_of(dtype);
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape[axis] && __builtin_mul_overflow(bytes, shape[axis], &bytes))
            fail(SAMESUM_TOO_LARGE, "a result of shape %S would take over 2^63-1 bytes",
                 shape.tuple().ptr());
    result = place.library->empty_beside(operands_, shape, dtype, place.ordinal);
    Facts facts;
    if (!place.library->view_new(result, view, facts))
        fail(SAMESUM_BAD_DTYPE, "the result is neither on the host nor on a CUDA device");
    operands_.push_back({&view, Operand::NEW, result, std::move(facts.keeper), {}});
    has_new_outputs_ = true;
}

samesum_tensor &Call::fresh(const Shape &shape, int dtype) {
    auto &tensor = make<samesum_tensor>();
    allocate(tensor, shape, dtype);
    return tensor;
}

int Call::output_dtype(int otherwise) const {
    return is_given(given.dtype) ? dtype("dtype", given.dtype) : otherwise;
}

void Call::check_output(const Shape &has, int holds, const Shape &shape) const {
    if (has != shape)
        fail(SAMESUM_BAD_ARGUMENT, "out has shape %S, but the result has %S", has.tuple().ptr(),
             shape.tuple().ptr());
    if (const int wanted = output_dtype(holds); wanted != holds)
        fail(SAMESUM_BAD_DTYPE, "out is %s, but dtype is %s", DTYPE_NAMES[holds],
             DTYPE_NAMES[wanted]);
}

samesum_tensor &Call::output(const Shape &shape, int dtype) {
    if (!is_given(given.out))
        return fresh(shape, output_dtype(dtype));
    samesum_tensor &out = target("out", given.out);
    check_output(out, out.dtype, shape);
    return out;
}

Array Call::new_row_sparse(const Shape &shape, int dtype, int64_t capacity) {
    static const auto new_tuple =
        reinterpret_cast<newfunc>(PyType_GetSlot(&PyTuple_Type, Py_tp_new));
    auto &sparse = make<samesum_sparse>();
    sparse.num_rows = shape[0];
    const auto part = [&](samesum_tensor &view, const Shape &extents, int own) {
        allocate(view, extents, own);
        return result;
    };
    const nb::object values = part(sparse.values, shape.with_axes(0, 1, {capacity}), dtype);
    const nb::object rows = part(sparse.rows, {capacity}, SAMESUM_I64);
    const nb::object count = part(sparse.count, {}, SAMESUM_I64);
    result = bare_instance(package().row_sparse);
    result.attr(NAME(shape)) = shape.tuple();
    result.attr(NAME(padded)) =
        checked(new_tuple(reinterpret_cast<PyTypeObject *>(package().padded.ptr()),
                          nb::make_tuple(nb::make_tuple(rows, values, count)).ptr(), nullptr));
    return {{nullptr, &sparse}, &sparse.values, shape};
}

Array Call::output(const Shape &shape, int dtype, std::optional<int64_t> capacity) {
    if (is_row_sparse(given.out)) {
        const Array out = row_sparse("out", given.out, OUT);
        check_output(out.shape, out.values->dtype, shape);
        result = nb::borrow(given.out);
        return out;
    }
    if (capacity && !is_given(given.out))
        return new_row_sparse(shape, output_dtype(dtype), *capacity);
    samesum_tensor &dense = output(shape, dtype);
    return {{&dense, nullptr}, &dense, shape};
}

samesum_tensor &Call::updated(Like like) {
    if (is_given(given.out) && given.out.is(given.a))
        return target("out", given.a);
    options.a = &input("a", given.a, like);
    return output(*options.a, options.a->dtype);
}

Shape broadcast_around(const Call &call, const Shape &index, const char *name, const Shape &data,
                       int axis, int64_t extent) {
    Shape both = index;
    for (int each = 0; each < index.rank; each++) {
        if (each != axis && index[each] != 1 && data[each] != 1 && index[each] != data[each])
            call.fail(SAMESUM_BAD_ARGUMENT,
                      "index has shape %S and %s %S, which do not broadcast apart from axis %d",
                      index.tuple().ptr(), name, data.tuple().ptr(), axis);
        both.extents[each] = each == axis ? extent : index[each] == 1 ? data[each] : index[each];
    }
    return both;
}
