// ATen's index_put in place, for the switch. It gives None, before it writes anything, for
// arguments that PyTorch would refuse, and for masks and operands on the host, which the package
// converts.
#include <algorithm>

#include "../call.h"

namespace {

using A = Arguments;

// Right-aligned, as in NumPy. False if it does not fit.
bool broadcast(samesum_tensor &x, const Shape &shape) {
    const int lacking = shape.rank - x.rank;
    if (lacking < 0)
        return false;
    for (int axis = shape.rank - 1, own = x.rank - 1; axis >= 0; axis--, own--) {
        const bool repeats = own < 0 || x.shape[own] == 1;
        if (!repeats && x.shape[own] != shape[axis])
            return false;
        x.strides[axis] = repeats ? 0 : x.strides[own];
        x.shape[axis] = shape[axis];
    }
    x.rank = shape.rank;
    return true;
}

// A view in which `count` axes from `first` on are one, if their strides allow that.
std::optional<samesum_tensor> flattened(samesum_tensor x, int first, int count) {
    int64_t extent = 1, stride = 0;
    const bool is_empty = std::count(x.shape, x.shape + x.rank, 0);
    for (int axis = first + count - 1; axis >= first; extent *= x.shape[axis--]) {
        if (extent == 1)
            stride = x.strides[axis];
        else if (x.shape[axis] > 1 && x.strides[axis] != stride * extent && !is_empty)
            return std::nullopt;
    }
    const samesum_tensor whole = x;
    std::copy(whole.shape + first + count, whole.shape + whole.rank, x.shape + first + 1);
    std::copy(whole.strides + first + count, whole.strides + whole.rank, x.strides + first + 1);
    x.shape[first] = extent, x.strides[first] = stride, x.rank += 1 - count;
    return x;
}

class Put {
  public:
    explicit Put(const A &given) : call_(given, {given.a}), adds_(Call::flag(given.accumulate)) {}

    nb::object run() {
        if (!read_indices() || !broadcast_indices() || !read_values())
            return nb::none();
        const samesum_tensor table = arranged_table(), index = joined_indices(),
                             rows = flat_values();
        const samesum_index entries = {&index, nullptr};
        samesum_options &options = call_.options;
        options.axis = first_, options.bounds = SAMESUM_BOUNDS_WRAP;
        options.exact = adds_ && forced_rules & ALWAYS_EXACT;
        call_.result = nb::borrow(call_.given.a);
        return call_.run([&](samesum_context *ctx) {
            for (const auto &[to, from] : copies_)
                if (const samesum_status status = samesum_copy(ctx, &to, &from))
                    return status;
            return (adds_ ? samesum_index_add : samesum_assign)(ctx, &table, &entries, &rows,
                                                                &options);
        });
    }

  private:
    int coordinates() const {
        return static_cast<int>(indices_.size());
    }

    bool read_indices() {
        if (!(a_ = call_.below_autograd("self", call_.given.a, true)))
            return false;
        int axis = 0;
        for (const nb::handle each : call_.given.index) {
            if (axis++ == a_->rank)
                return false;
            if (each.is_none())
                continue;
            const samesum_tensor *index = call_.below_autograd("indices", each, false);
            if (!index || (index->dtype != SAMESUM_I64 && index->dtype != SAMESUM_I32) ||
                (coordinates() && index->dtype != indices_[0].dtype))
                return false;
            indices_.push_back(*index);
            axes_.push_back(axis - 1);
        }
        // As in NumPy, the entries come first unless the indexed axes are neighbours.
        first_ = coordinates() && axes_.back() - axes_[0] == coordinates() - 1 ? axes_[0] : 0;
        return coordinates();
    }

    bool broadcast_indices() {
        for (const samesum_tensor &index : indices_)
            while (entries_.rank < index.rank)
                entries_.append(1);
        for (const samesum_tensor &index : indices_)
            for (int axis = 0; axis < index.rank; axis++)
                if (index.shape[axis] != 1)
                    entries_.extents[entries_.rank - index.rank + axis] = index.shape[axis];
        const auto fits = [this](samesum_tensor &index) { return broadcast(index, entries_); };
        const int rank = std::max(a_->rank, a_->rank - coordinates() + entries_.rank);
        // A complex number's parts take an axis, as do an index's coordinates.
        return std::max(rank + is_complex(a_->dtype), entries_.rank + 1) <= SAMESUM_MAX_RANK &&
               std::all_of(indices_.begin(), indices_.end(), fits);
    }

    // With the indexed axes side by side, from `first_` on.
    samesum_tensor arranged_table() const {
        samesum_tensor table = *a_;
        for (int k = 0; k < coordinates(); k++) {
            const int to = first_ + k, from = axes_[k];
            std::rotate(table.shape + to, table.shape + from, table.shape + from + 1);
            std::rotate(table.strides + to, table.strides + from, table.strides + from + 1);
        }
        return table;
    }

    bool read_values() {
        const samesum_tensor *values = call_.below_autograd("values", call_.given.values, false);
        if (!values || values->dtype != a_->dtype)
            return false;
        values_ = *values;
        return broadcast(values_,
                         Shape(arranged_table()).with_axes(first_, coordinates(), entries_));
    }

    // As one index of (N) or (K, N).
    samesum_tensor joined_indices() {
        if (const auto view = flattened(indices_[0], 0, entries_.rank); view && coordinates() == 1)
            return *view;
        const samesum_tensor &all =
            call_.fresh(entries_.with_axes(0, 0, {coordinates()}), indices_[0].dtype);
        samesum_tensor one = all;
        one.shape[0] = 1;
        for (const samesum_tensor &index : indices_) {
            copies_.emplace_back(one, index);
            one.offset += all.strides[0] * size_of(all.dtype);
        }
        return coordinates() == 1 ? *flattened(all, 0, all.rank)
                                  : *flattened(all, 1, entries_.rank);
    }

    samesum_tensor flat_values() {
        if (const auto view = flattened(values_, first_, entries_.rank))
            return *view;
        copies_.emplace_back(call_.fresh(values_, values_.dtype), values_);
        return *flattened(copies_.back().first, first_, entries_.rank);
    }

    Call call_;
    const bool adds_;
    const samesum_tensor *a_ = nullptr;
    std::vector<samesum_tensor> indices_;
    std::vector<int> axes_; // of `a_`, which those address
    int first_ = 0;
    Shape entries_; // that the indices broadcast to
    samesum_tensor values_{};
    std::vector<std::pair<samesum_tensor, samesum_tensor>> copies_; // to and from, before the rest
};

nb::object index_put(const A &given) {
    A named = given;
    named.operation = Call::flag(given.accumulate) ? "index_add" : "assign";
    return Put(named).run();
}

} // namespace

void define_aten_index_put(nb::module_ &module) {
    nb::module_ aten = module.def_submodule("aten");
    define(aten, "_index_put_impl_", "index_put", index_put,
           {&A::a, &A::index, &A::values, &A::accumulate, &A::ignored});
}
