// Count sketches, with the caller's hashes or from a seed.
#include <algorithm>
#include <utility>

#include "../call.h"

namespace {

using A = Arguments;

// After `sketchable`, only SciPy's matrices have this.
bool is_matrix(nb::handle x) {
    return !Library::of(x) && nb::hasattr(x, NAME(tocoo));
}

// The argument `x`: one of SciPy's matrices or vectors, in CSR, CSC or COO form.
struct Matrix {
    samesum_matrix &parts;
    Shape shape;

    explicit Matrix(Call &call) : parts(call.make<samesum_matrix>()) {
        const nb::handle x = call.given.x;
        shape = call.shape("shape", x.attr(NAME(shape)));
        if (shape.rank > 2)
            call.fail(SAMESUM_BAD_ARGUMENT, "x is sparse and has shape %S, with more than two axes",
                      shape.tuple().ptr());
        parts.shape[0] = shape.rank == 2 ? shape[0] : 1;
        parts.shape[1] = shape[shape.rank - 1];
        const nb::object format = x.attr(NAME(format));
        parts.format = format.equal(NAME(csr))   ? SAMESUM_CSR
                       : format.equal(NAME(csc)) ? SAMESUM_CSC
                                                 : SAMESUM_COO;
        call.view(parts.values, "x", x.attr(NAME(data)), {}, Call::DATA);
        if (parts.format == SAMESUM_COO) {
            call.view(parts.rows, "x.row", x.attr(NAME(row)), {}, Call::INDEX);
            call.view(parts.columns, "x.col", x.attr(NAME(col)), {}, Call::INDEX);
            return;
        }
        const bool is_csr = parts.format == SAMESUM_CSR;
        samesum_tensor &indices = is_csr ? parts.columns : parts.rows;
        const nb::object offsets = x.attr(NAME(indptr));
        call.view(is_csr ? parts.rows : parts.columns, "x.indptr", offsets, {}, Call::INDEX);
        call.view(indices, "x.indices", x.attr(NAME(indices)), {}, Call::INDEX);
        // The arrays may have room to spare.
        const int64_t stored = call.integer("x.indptr[-1]", offsets[nb::int_(-1)]);
        for (samesum_tensor *list : {&indices, &parts.values})
            if (list->rank == 1)
                list->shape[0] = std::min(list->shape[0], stored);
    }

    // A new one has each line's buckets together, which is the quickest to fill. A vector is one
    // row to C.
    const samesum_tensor &output(Call &call, int64_t out_dim) const {
        const int axis = call.axis(call.given.axis, shape.rank);
        call.options.axis = axis + 2 - shape.rank;
        const bool is_turned = call.options.axis == 0 && !is_given(call.given.out);
        auto &out =
            call.output(is_turned ? Shape{shape[1], out_dim} : shape.with_axes(axis, 1, {out_dim}),
                        parts.values.dtype);
        if (is_turned) {
            std::swap(out.shape[0], out.shape[1]);
            std::swap(out.strides[0], out.strides[1]);
            call.result = call.result.attr(NAME(T));
        } else if (out.rank == 1) {
            out.rank = 2;
            out.shape[1] = std::exchange(out.shape[0], 1);
            out.strides[1] = out.strides[0];
        }
        return out;
    }
};

// The result, with another extent along the argument `axis`.
const samesum_tensor &resized(Call &call, const Shape &shape, int dtype, int64_t extent) {
    call.options.axis = call.axis(call.given.axis, shape.rank);
    return call.output(shape.with_axes(call.options.axis, 1, {extent}), dtype);
}

nb::object count_sketch_matrix(const A &given) {
    Call call(given, Place::numpy());
    const Matrix x(call);
    const int dtype = x.parts.values.dtype;
    const Entries h = call.entries("h", given.index);
    const auto &s = call.input("s", given.s, accumulator_of(dtype));
    const auto &out = x.output(call, call.integer("out_dim", given.size));
    return call.run(samesum_count_sketch_matrix, &out, &h.index, &s, &x.parts,
                    call.read_options(dtype));
}

nb::object count_sketch(const A &given) {
    if (is_matrix(given.x))
        return count_sketch_matrix(given);
    Call call(given, {given.x, given.out, given.index, given.s});
    const auto &x = call.input("x", given.x, {given.out, given.s});
    const Entries h = call.entries("h", given.index);
    const auto &s = call.input("s", given.s, accumulator_of(x.dtype));
    const auto &out = resized(call, x, x.dtype, call.integer("out_dim", given.size));
    return call.run(samesum_count_sketch, &out, &h.index, &s, &x, call.read_options(x.dtype));
}

nb::object count_sketch_backward(const A &given) {
    Call call(given, {given.grad, given.out, given.index, given.s});
    const auto &grad = call.input("grad", given.grad, {given.out, given.s});
    const Entries h = call.entries("h", given.index);
    const auto &s = call.input("s", given.s, accumulator_of(grad.dtype));
    const auto &out = resized(call, grad, grad.dtype, h.count);
    return call.run(samesum_count_sketch_backward, &out, &h.index, &s, &grad,
                    call.read_options(grad.dtype));
}

uint64_t seed_from(const Call &call, nb::handle seed) {
    if (!PyIndex_Check(seed.ptr()))
        call.fail(SAMESUM_BAD_DTYPE, "seed is %R, not an integer", seed.ptr());
    const uint64_t number = PyLong_AsUnsignedLongLong(checked(PyNumber_Index(seed.ptr())).ptr());
    if (number == UINT64_MAX && PyErr_Occurred()) {
        PyErr_Clear();
        call.fail(SAMESUM_BAD_ARGUMENT, "seed is %S, outside 0..%lu", seed.ptr(), UINT64_MAX);
    }
    return number;
}

// The argument `self`, which for an operator lists in_dim, out_dim, nnz and the seed's two halves.
// It also sets the option `offset`.
samesum_sketch sketch_of(Call &call) {
    const nb::handle self = call.given.self;
    const bool is_list = call.given.is_operator;
    const auto part = [&](int place, nb::handle name) {
        return is_list ? nb::object(self[place]) : nb::getattr(self, name);
    };
    samesum_sketch sketch;
    sketch.seed = seed_from(call, is_list ? (self[3] << nb::int_(32)) | self[4]
                                          : nb::getattr(self, NAME(seed)));
    sketch.in_dim = call.integer("in_dim", part(0, NAME(in_dim)));
    sketch.out_dim = call.integer("out_dim", part(1, NAME(out_dim)), 1);
    sketch.nnz = call.integer("nnz", part(2, NAME(nnz)), 1, sketch.out_dim);
    if (call.given.offset)
        call.options.offset = call.integer("offset", call.given.offset, 0, sketch.in_dim);
    return sketch;
}

// The argument `length`, or all from the offset on.
int64_t columns(const Call &call, const samesum_sketch &sketch) {
    const int64_t left = sketch.in_dim - call.options.offset;
    return is_given(call.given.length) ? call.integer("length", call.given.length, 0, left) : left;
}

nb::object check_sketch(const A &given) {
    Call call(given, Place::numpy());
    sketch_of(call);
    return nb::none();
}

nb::object apply_matrix(const A &given) {
    Call call(given, Place::numpy());
    const samesum_sketch sketch = sketch_of(call);
    const Matrix x(call);
    const auto &out = x.output(call, sketch.out_dim);
    return call.run(samesum_sketch_apply_matrix, &out, &sketch, &x.parts,
                    call.read_options(x.parts.values.dtype));
}

nb::object apply(const A &given) {
    if (is_matrix(given.x))
        return apply_matrix(given);
    Call call(given, {given.x, given.out});
    const samesum_sketch sketch = sketch_of(call);
    const Array x = call.array("x", given.x, {given.out});
    const auto &out = resized(call, x.shape, x.values->dtype, sketch.out_dim);
    return call.run(samesum_sketch_apply, &out, &sketch, &x.array,
                    call.read_options(x.values->dtype));
}

nb::object transpose(const A &given) {
    Call call(given, {given.x, given.out});
    const samesum_sketch sketch = sketch_of(call);
    const auto &y = call.input("y", given.x, {given.out});
    const auto &out = resized(call, y, y.dtype, columns(call, sketch));
    return call.run(samesum_sketch_transpose, &out, &sketch, &y, call.read_options(y.dtype));
}

nb::object apply_either_way(const A &given) {
    return Call::flag(given.reverses) ? transpose(given) : apply(given);
}

nb::object hashes(const A &given) {
    Call call(given, Place::numpy());
    const samesum_sketch sketch = sketch_of(call);
    const Shape shape{sketch.nnz, columns(call, sketch)};
    const auto &h = call.fresh(shape, SAMESUM_I64);
    const nb::object buckets = call.result;
    const auto &s = call.output(shape, SAMESUM_F64);
    return nb::make_tuple(buckets, call.run(samesum_sketch_hashes, &h, &s, &sketch, &call.options));
}

// Counts become floats first, and SciPy's other formats COO.
template <Operation operation> nb::object on_sketchable(const A &given) {
    const int dtype =
        Library::of(given.x) ? dtype_from(given.x.attr(NAME(dtype))).number : NO_DTYPE;
    if (dtype != NO_DTYPE && !is_integer(dtype))
        return operation(given);
    A converted = given;
    const nb::object x = in_python(package().sketchable, given.x, given.dtype, given.out,
                                   given.s ? given.s : nb::none());
    converted.x = x;
    return operation(converted);
}

} // namespace

void define_sketches(nb::module_ &module) {
    implement("count_sketch", on_sketchable<count_sketch>);
    implement("count_sketch_backward", count_sketch_backward);
    implement("Sketch.apply", on_sketchable<apply>);
    implement("Sketch.transpose", on_sketchable<transpose>);
    implement("Sketch.hashes", hashes);
    // An operator's result has the dtype of its data, so these make no floats of counts.
    define_operator(
        module, "count_sketch", "count_sketch", count_sketch,
        {&A::x, &A::s, &A::index, &A::size, &A::axis, &A::bounds, &A::sorted, &A::exact});
    define_operator(module, "sketch", "sketch", apply_either_way,
                    {&A::x, &A::self, &A::axis, &A::offset, &A::reverses, &A::length, &A::exact});
    define(module, "check_sketch", "Sketch", check_sketch, {&A::self});
}
