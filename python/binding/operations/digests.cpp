// digest, of arrays and of the Python objects that docs/digest.md lists.
#include <algorithm>
#include <cinttypes>
#include <cstdio>

#include "../call.h"

namespace {

using A = Arguments;
using Words = std::array<uint64_t, 2>;

nb::object bytes_as_array(nb::handle bytes) {
    return Place::numpy().library->python.attr("module").attr("frombuffer")(bytes, "uint8");
}

// An array that a call takes, and the name of the dtype that it stands for, unless that is its own.
struct Plain {
    nb::object array, dtype{};
};

Plain plain_form(nb::handle x) {
    if (x.is_none())
        return {bytes_as_array(nb::bytes("")), nb::str("None")};
    if (PyUnicode_Check(x.ptr()))
        return {bytes_as_array(checked(PyUnicode_AsUTF8String(x.ptr()))), nb::str("str")};
    if (is_instance(x, package().row_sparse)) {
        const Padded padded(x);
        const Plain values = plain_form(padded.values());
        const nb::object parts = package().padded(padded.rows(), values.array, padded.count());
        return {x.attr("_with")(nb::arg("padded") = parts), values.dtype};
    }
    const nb::object array = Library::of(x)           ? nb::borrow(x)
                             : PyBytes_Check(x.ptr()) ? bytes_as_array(x)
                                                      : in_python(package().as_numpy, x);
    const nb::object dtype = array.attr(NAME(dtype));
    if (dtype_from(dtype).number != NO_DTYPE)
        return {array};
    const nb::object name = package().dtype_name(dtype);
    if (is_word(name, "object"))
        raise(SAMESUM_BAD_DTYPE,
              nb::str("digest: x holds {!r:.60}, which is no array, number, string or None")
                  .format(x));
    return {in_python(package().as_bits, array), name};
}

// Into `out` if that is given.
Words digest_plain(const A &given, const Plain &x, nb::handle out) {
    Call call(given, {x.array});
    const Array array = call.array("x", x.array, {}, Call::COMPARED);
    const char *dtype = x.dtype ? nb::borrow<nb::str>(x.dtype).c_str() : nullptr;
    Words words{};
    if (out)
        call.run(samesum_digest_into, &call.target("out", out), &array.array, dtype);
    else
        call.run(samesum_digest, words.data(), &array.array, dtype);
    return words;
}

bool is_mapping(nb::handle x) {
    static const nb::handle mapping =
        nb::getattr(nb::module_::import_("collections.abc"), "Mapping").release();
    return nb::isinstance(x, mapping);
}

bool is_container(nb::handle x) {
    return !Library::of(x) && (PyList_Check(x.ptr()) || PyTuple_Check(x.ptr()) || is_mapping(x));
}

nb::list members_of(nb::handle x) {
    if (!is_mapping(x))
        return nb::list(nb::tuple(x));
    nb::list keys, members;
    for (const nb::handle key : x)
        keys.append(nb::make_tuple(nb::isinstance<nb::str>(key), key));
    keys.sort();
    for (const nb::handle each : keys) {
        members.append(each[1]);
        members.append(x[each[1]]);
    }
    return members;
}

// So that a list that holds itself raises RecursionError.
struct Nesting {
    Nesting() {
        if (Py_EnterRecursiveCall(" in a digest"))
            throw nb::python_error();
    }
    ~Nesting() {
        Py_LeaveRecursiveCall();
    }
    Nesting(const Nesting &) = delete;
    Nesting &operator=(const Nesting &) = delete;
};

void digest_into(const A &given, nb::handle x, nb::handle out);

// A container's members' digests, at that place.
Plain table_of(const A &given, nb::handle x, Place place) {
    const Nesting nesting;
    const nb::list members = members_of(x);
    const auto count = static_cast<int64_t>(members.size());
    const nb::object table = place.library->empty({count, 2}, SAMESUM_I64, place.ordinal);
    for (size_t number = 0; number < members.size(); number++)
        digest_into(given, members[number], table[nb::int_(number)]);
    return {table, nb::str(is_mapping(x) ? "dict" : "list")};
}

void digest_into(const A &given, nb::handle x, nb::handle out) {
    const Place place = first_place(std::array{out});
    const Plain plain = is_container(x) ? table_of(given, x, place) : plain_form(x);
    const Place own = Place::of(plain.array);
    if (own.ordinal == place.ordinal && (own.ordinal == HOST || own.library == place.library)) {
        digest_plain(given, plain, out);
        return;
    }
    // C checks `out` in a digest of nothing. Two fills then set it, since a copy could wait.
    digest_plain(given, {place.library->empty({0}, SAMESUM_I64, place.ordinal)}, out);
    const Words words = digest_plain(given, plain, {});
    for (int half = 0; half < 2; half++)
        in_python(nb::getattr(out, "__setitem__"), nb::slice(half, half + 1),
                  static_cast<int64_t>(words[half]));
}

nb::object digest(const A &given) {
    if (is_given(given.out)) {
        digest_into(given, given.x, given.out);
        return nb::borrow(given.out);
    }
    const bool has_members = is_container(given.x);
    const Words words = digest_plain(
        given, has_members ? table_of(given, given.x, Place::numpy()) : plain_form(given.x), {});
    char text[sizeof words * 2 + 1];
    (void)std::snprintf(text, sizeof text, "%016" PRIx64 "%016" PRIx64, words[0], words[1]);
    return nb::str(text);
}

} // namespace

void define_digest() {
    implement("digest", digest);
}
