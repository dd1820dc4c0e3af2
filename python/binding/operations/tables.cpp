// Training embedding tables.
#include "../call.h"

namespace {

using A = Arguments;

double number(const Call &call, const char *name, nb::handle value) {
    const double found = PyFloat_AsDouble(value.ptr());
    if (found == -1 && PyErr_Occurred()) {
        PyErr_Clear();
        call.fail(SAMESUM_BAD_DTYPE, "%s is %R, not a number", name, value.ptr());
    }
    return found;
}

int rule_of(const Call &call) {
    static const char *const names[] = {"sgd", "adagrad", "rowwise_adagrad", "adam"};
    for (int rule = SAMESUM_SGD; rule <= SAMESUM_ADAM; rule++)
        if (PyUnicode_Check(call.given.rule.ptr()) && is_word(call.given.rule, names[rule]))
            return rule;
    call.fail(SAMESUM_BAD_ARGUMENT, "rule is %R, not '%s', '%s', '%s' or '%s'",
              call.given.rule.ptr(), names[0], names[1], names[2], names[3]);
}

uint64_t seed_of(const Call &call) {
    PyObject *given = call.given.seed.ptr();
    if (!PyIndex_Check(given))
        call.fail(SAMESUM_BAD_DTYPE, "seed is %R, not an integer or None", given);
    const uint64_t seed = PyLong_AsUnsignedLongLong(checked(PyNumber_Index(given)).ptr());
    if (PyErr_Occurred()) {
        PyErr_Clear();
        call.fail(SAMESUM_BAD_ARGUMENT, "seed is %S, outside 0..2^64-1", given);
    }
    return seed;
}

nb::tuple at_most_two(const Call &call, const char *name, nb::handle sequence) {
    if (!PyTuple_Check(sequence.ptr()) && !PyList_Check(sequence.ptr()))
        call.fail(SAMESUM_BAD_DTYPE, "%s is a %S, not a list or a tuple", name,
                  sequence.type().attr("__name__").ptr());
    nb::tuple members(sequence);
    if (members.size() > 2)
        call.fail(SAMESUM_BAD_ARGUMENT, "%s has %zu members, over 2", name, members.size());
    return members;
}

samesum_optimiser optimiser_of(Call &call) {
    const A &given = call.given;
    samesum_optimiser optimiser = SAMESUM_OPTIMISER_DEFAULTS;
    optimiser.rule = rule_of(call);
    optimiser.lr = number(call, "lr", given.lr);
    optimiser.eps = number(call, "eps", given.eps);
    optimiser.weight_decay = number(call, "weight_decay", given.weight_decay);
    const nb::tuple betas = at_most_two(call, "betas", given.betas);
    if (betas.size() < 2)
        call.fail(SAMESUM_BAD_ARGUMENT, "betas is %R, not two numbers", given.betas.ptr());
    optimiser.betas[0] = number(call, "betas[0]", nb::object(betas[0]));
    optimiser.betas[1] = number(call, "betas[1]", nb::object(betas[1]));
    optimiser.step = is_given(given.step) ? call.integer("step", given.step, 1) : 0;
    optimiser.stochastic = is_given(given.seed);
    optimiser.seed = optimiser.stochastic ? seed_of(call) : 0;
    Name name("state");
    for (const nb::handle each : at_most_two(call, "state", given.state)) {
        name.number++;
        optimiser.state[name.number] = &call.target(name, each);
    }
    return optimiser;
}

nb::object update(const A &given) {
    Call call(given, {given.a, given.grad, given.index});
    const samesum_optimiser optimiser = optimiser_of(call);
    const auto &table = call.target("table", given.a);
    const Array grad = call.array("grad", given.grad, table.dtype);
    const Entries entries = is_given(given.index) ? call.entries("index", given.index) : Entries{};
    return call.run(samesum_update, &table, is_given(given.index) ? &entries.index : nullptr,
                    &grad.array, &optimiser, call.read_options(grad.values->dtype));
}

int index_dtype_for(int64_t highest) {
    return highest <= INT32_MAX ? SAMESUM_I32 : SAMESUM_I64;
}

// The argument `size` lists the tables' rows, and `offset` is the offsets. The result is the sums,
// with each id's row and bag.
nb::object pool(const A &given) {
    Call call(given, {given.a});
    const auto &table = call.input("weight", given.a);
    std::vector<int64_t> starts{0};
    for (const nb::handle rows : given.size)
        starts.push_back(starts.back() + call.integer("rows", rows, 0, INT64_MAX - starts.back()));
    const auto &ids = call.integers("ids", given.index);
    const auto &offsets = call.integers("offsets", given.offset);
    const samesum_bags bags = {&ids, &offsets, starts.data(),
                               static_cast<int64_t>(starts.size()) - 1, Call::flag(given.averages)};
    const int64_t count = offsets.rank == 1 ? std::max<int64_t>(offsets.shape[0] - 1, 0) : 0;
    const Shape sums =
        Shape(table).with_axes(0, 1, {count / std::max<int64_t>(bags.tables, 1), bags.tables});
    const auto &out = call.fresh(sums, table.dtype);
    const nb::object pooled = call.result;
    const auto &index = call.fresh(ids, index_dtype_for(starts.back()));
    const nb::object rows = call.result;
    const auto &source = call.fresh(ids, index_dtype_for(count));
    call.result = nb::make_tuple(pooled, rows, call.result);
    return call.run(samesum_pool, &out, &index, &source, &table, &bags,
                    call.read_options(table.dtype));
}

// A copy of the sums' gradient, with a row for each bag. On the host it has huge pages, which
// PyTorch's own copy would wait longer for.
nb::object rows_of_bags(const A &given) {
    Call call(given, {given.a});
    const auto &a = call.input("grad", given.a);
    const auto &rows = call.fresh(Shape(a).with_axes(0, 2, {a.shape[0] * a.shape[1]}), a.dtype);
    auto out = samesum_view(rows.memory, static_cast<samesum_dtype>(a.dtype), a.rank, a.shape);
    out.offset = rows.offset;
    return call.run(samesum_copy, &out, &a);
}

} // namespace

void define_tables(nb::module_ &module) {
    implement("update", update);
    define(module, "rows_of_bags", "EmbeddingBags", rows_of_bags, {&A::a});
    define(module, "pool", "EmbeddingBags", pool,
           {&A::a, &A::size, &A::index, &A::offset, &A::weights, &A::averages, &A::exact});
}
