#include "promotion.h"

#include <algorithm>
#include <functional>
#include <string>

#include "call.h"

namespace {

using A = Arguments;
using Change = std::function<nb::object(nb::handle)>;

// A dtype holds every value of another if it has no fewer digits, and no lower kind. As in NumPy,
// float64 counts as holding any integer.
enum Kind { UNSIGNED, SIGNED, REAL, COMPLEX };

struct Type {
    const char *name;
    Kind kind;
    int digits;
    const char *stand_in; // for one that C lacks: the dtype in which it is computed,
    bool is_viewed;       // on the same bits or else on the same values
};

constexpr Type TYPES[] = {
    {"bool", UNSIGNED, 1, "uint8", true},      {"uint8", UNSIGNED, 8, nullptr, true},
    {"uint16", UNSIGNED, 16, "int32", false},  {"uint32", UNSIGNED, 32, "int32", true},
    {"uint64", UNSIGNED, 64, "int64", true},   {"int8", SIGNED, 7, nullptr, true},
    {"int16", SIGNED, 15, "int32", false},     {"int32", SIGNED, 31, nullptr, true},
    {"int64", SIGNED, 63, nullptr, true},      {"bfloat16", REAL, 8, nullptr, true},
    {"float16", REAL, 11, nullptr, true},      {"float32", REAL, 24, nullptr, true},
    {"float64", REAL, 64, nullptr, true},      {"complex64", COMPLEX, 24, nullptr, true},
    {"complex128", COMPLEX, 64, nullptr, true}};
constexpr const Type *BOOL = TYPES;

const Type *type_named(const std::string &name) {
    const Type *found = std::find_if(std::begin(TYPES), std::end(TYPES),
                                     [&](const Type &type) { return name == type.name; });
    return found == std::end(TYPES) ? nullptr : found;
}

const Type *type_from(nb::handle dtype) {
    return type_named(nb::str(package().dtype_name(dtype)).c_str());
}

const Type *type_of(nb::handle array) {
    return type_from(array.attr(NAME(dtype)));
}

bool holds(const Type *wide, const Type *narrow) {
    const bool loses_range = wide == type_named("float16") && narrow == type_named("bfloat16");
    return wide->kind >= narrow->kind && wide->digits >= narrow->digits && !loses_range;
}

// Of an array, or of a row-sparse one's values.
nb::object changed(nb::handle array, const Change &change) {
    if (!is_instance(array, package().row_sparse))
        return change(array);
    const Padded parts(array);
    return array.attr("_with")(
        nb::arg("padded") = package().padded(parts.rows(), change(parts.values()), parts.count()));
}

nb::object in_library(const char *method, nb::handle array, const char *dtype) {
    return in_python(nb::getattr(Library::of(array)->python, method), array, dtype);
}

bool is_swapped(nb::handle array) {
    return nb::getattr(array.attr(NAME(dtype)), "isnative", nb::none()).ptr() == Py_False;
}

// JAX keeps 64-bit types only within this.
class OnPlace {
  public:
    explicit OnPlace(Place place) : scope_(place.library->python.attr("on")(place.ordinal)) {
        scope_.attr(NAME(__enter__))();
    }
    ~OnPlace() {
        const nb::error_scope pending;
        Py_XDECREF(PyObject_CallMethodObjArgs(scope_.ptr(), NAME(__exit__).ptr(), Py_None, Py_None,
                                              Py_None, nullptr));
    }
    OnPlace(const OnPlace &) = delete;
    OnPlace &operator=(const OnPlace &) = delete;

  private:
    nb::object scope_;
};

class Promotion {
  public:
    Promotion(Use use, Parameter data, const A &given)
        : use_(use), data_(data), given_(given), is_list_(data == &A::x),
          out_(is_pair(given.out) ? nb::object(given.out[0]) : nb::borrow(given.out)),
          start_(data == &A::a ? nb::handle() : given.a),
          call_(given, {is_list_ && nb::len(given.x) ? nb::object(given.x[0]) : given.*data, start_,
                        out_, given.index}) {}

    // False if the dtypes are not why the call was refused.
    bool choose_dtypes() {
        const nb::handle table = is_given(start_) ? start_ : nb::handle(out_);
        if (!is_given(given_.*data_) ||
            (is_given(given_.dtype) && !(result_ = type_from(given_.dtype))))
            return false;
        if (is_given(table) && !result_ && !(result_ = type_of(as_array("a", table, nullptr))))
            return false;
        for (const nb::handle each :
             is_list_ ? nb::borrow(given_.x) : nb::make_tuple(given_.*data_))
            arrays_.append(as_array(data_name(), each, result_));
        const Type *own = arrays_.size() ? type_of(arrays_[0]) : nullptr;
        for (const nb::handle each : arrays_)
            own = type_of(each) == own ? own : nullptr;
        if (!own)
            return false;
        if (!result_)
            result_ = own != BOOL          ? own
                      : use_ == Use::SUMS  ? type_named("int64")
                      : use_ == Use::MEANS ? type_named("float64")
                                           : BOOL;
        const bool is_asked_for =
            (own->kind <= SIGNED && result_->kind < COMPLEX) || is_given(given_.dtype);
        if (!own->stand_in && !result_->stand_in &&
            (own == result_ || !is_asked_for || !holds(result_, own)))
            return false;
        check_dtypes(own);
        return true;
    }

    nb::object run(Operation operation) {
        const OnPlace scope(call_.place);
        const Change there = [this](nb::handle array) { return stand_in_for(array); };
        A given = given_;
        nb::list data, kept;
        const auto keep = [&](const nb::object &made) {
            return kept.append(made), nb::handle(made);
        };
        for (const nb::handle each : arrays_)
            data.append(changed(each, there));
        given.*data_ = is_list_ ? nb::handle(data) : keep(data[0]);
        nb::object out;
        if (is_given(out_)) {
            out = changed(as_table("out", out_, Call::OUT), there);
            given.out = is_pair(given_.out) ? keep(nb::make_tuple(out, given_.out[1])) : out;
        }
        if (is_given(start_))
            given.a = start_.is(out_) ? out : keep(there(as_table("a", start_, Call::DATA)));
        if (is_given(given.weights))
            given.weights = keep(factor("weights", given.weights));
        if (given.alpha && Library::of(given.alpha))
            given.alpha = keep(factor("alpha", given.alpha));
        given.dtype = given.dtype ? keep(nb::str(computed_in())) : given.dtype;
        return finish(operation, given, operation(given));
    }

  private:
    static bool is_pair(nb::handle out) {
        return out && (PyTuple_Check(out.ptr()) || PyList_Check(out.ptr())) && nb::len(out) == 2;
    }

    const char *data_name() const {
        return is_list_ ? "arrays" : data_ == &A::a ? "a" : data_ == &A::grad ? "grad" : "values";
    }

    // A list or a scalar takes `like`, if it can.
    nb::object as_array(const char *name, nb::handle operand, const Type *like,
                        Call::Role role = Call::DATA) const {
        if (is_instance(operand, package().row_sparse))
            return nb::borrow(operand);
        return in_python(package().convert, nb::str("{}: {}").format(given_.operation, name),
                         operand, static_cast<int>(role),
                         nb::make_tuple(call_.place.library->python, call_.place.ordinal),
                         like && like != BOOL ? nb::object(nb::str(like->name)) : nb::none());
    }

    nb::object as_table(const char *name, nb::handle operand, Call::Role role) const {
        nb::object table = as_array(name, operand, result_, role);
        if (type_of(table) != result_)
            call_.fail(SAMESUM_BAD_DTYPE, "%s is %S, but the result is %s", name,
                       package().dtype_name(table.attr(NAME(dtype))).ptr(), result_->name);
        return table;
    }

    void check_dtypes(const Type *own) const {
        if (!holds(result_, own))
            call_.fail(SAMESUM_BAD_DTYPE, "the result is %s, which cannot hold all values of %s",
                       result_->name, own->name);
        if (result_ == BOOL &&
            (use_ == Use::SUMS || use_ == Use::MEANS || is_given(given_.weights)))
            call_.fail(SAMESUM_BAD_DTYPE,
                       "the result is bool, which cannot hold a sum or a product");
        if (flips() && use_ == Use::MEANS && is_given(start_) &&
            given_.a_is.equal(nb::str("addend")))
            call_.fail(SAMESUM_BAD_DTYPE, "a is %s, which cannot be an addend of a mean",
                       result_->name);
    }

    // With its top bit flipped, an unsigned integer has the order of a signed one.
    bool flips() const {
        return (use_ == Use::EXTREMES || use_ == Use::MEANS) && result_->kind == UNSIGNED &&
               result_->digits >= 32;
    }

    nb::object flipped(nb::handle array) const {
        return array ^ nb::int_(result_->digits == 32 ? INT32_MIN : INT64_MIN);
    }

    // A copy moves any bits, so a large table of 16-bit integers is not converted.
    bool is_viewed() const {
        return result_->is_viewed || (use_ == Use::COPIES && !is_given(given_.weights));
    }

    const char *computed_in() const {
        return !result_->stand_in                   ? result_->name
               : is_viewed() && !result_->is_viewed ? "float16"
                                                    : result_->stand_in;
    }

    nb::object stand_in_for(nb::handle given) const {
        if (!is_viewed())
            return in_library("copy", given, computed_in());
        nb::object array = nb::borrow(given);
        if (type_of(array) != result_ || is_swapped(array))
            array = in_library("copy", array, result_->name);
        if (result_->stand_in)
            array = in_library("view", array, computed_in());
        return flips() ? flipped(array) : array;
    }

    // One that the result cannot hold is left for C to refuse.
    nb::object factor(const char *name, nb::handle operand) const {
        const bool is_real = result_->kind >= REAL;
        if (is_real && !Library::of(operand))
            return nb::borrow(operand);
        nb::object array = as_array(name, operand, is_real ? nullptr : result_);
        const Type *own = type_of(array);
        return own && result_->kind < COMPLEX && holds(result_, own) ? stand_in_for(array) : array;
    }

    // Destinations with no entries are 0 before they are flipped back, and must stay so.
    nb::object has_entries(Operation operation, A given, nb::handle positions) const {
        if (positions)
            return checked(PyObject_RichCompare(positions.ptr(), nb::int_(0).ptr(), Py_GE));
        const nb::object ones = (given.values & nb::int_(0)) + nb::int_(1);
        given.values = ones;
        given.out = nb::none();
        return operation(given);
    }

    nb::object finish(Operation operation, const A &given, const nb::object &found) const {
        const bool has_positions = use_ == Use::EXTREMES;
        nb::object result = has_positions ? nb::object(found[0]) : found;
        const nb::object positions = has_positions ? nb::object(found[1]) : nb::object();
        if (flips())
            result = flipped(result);
        if (flips() && !is_given(start_))
            result = result * has_entries(operation, given, positions);
        if (result_->stand_in)
            result = changed(result, [this](nb::handle array) {
                return in_library(is_viewed() ? "view" : "copy", array, result_->name);
            });
        if (is_given(out_)) {
            const bool is_sparse = is_instance(out_, package().row_sparse);
            const nb::object target = is_sparse ? nb::borrow(Padded(out_).values())
                                                : as_array("out", out_, nullptr, Call::OUT);
            if (!is_viewed() || flips() || is_swapped(target))
                target[nb::ellipsis()] = is_sparse ? Padded(result).values() : result;
            result = out_;
        }
        return has_positions ? nb::make_tuple(result, positions) : result;
    }

    const Use use_;
    const Parameter data_;
    const A &given_;
    const bool is_list_;
    const nb::object out_;
    const nb::handle start_;
    const Call call_;
    nb::list arrays_;
    const Type *result_ = nullptr;
};

} // namespace

nb::object call_promoting(Operation operation, Use use, Parameter data, const A &given) {
    if (data == &A::x && !PyTuple_Check(given.x.ptr())) { // an iterator can be read only once
        const nb::tuple arrays(given.x);
        A listed = given;
        listed.x = arrays;
        return call_promoting(operation, use, data, listed);
    }
    std::optional<nb::python_error> refusal;
    try {
        return operation(given);
    } catch (nb::python_error &error) {
        if (!error.matches(PyExc_TypeError))
            throw;
        refusal.emplace(std::move(error));
    }
    Promotion promotion(use, data, given);
    bool applies = false;
    try {
        applies = promotion.choose_dtypes();
    } catch (const nb::python_error &error) {
        if (nb::hasattr(error.value(), "status") || !error.matches(PyExc_TypeError))
            throw;
    }
    if (!applies)
        throw std::move(*refusal);
    return promotion.run(operation);
}
