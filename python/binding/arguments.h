// The arguments of one call from Python, and the two ways in which Python reaches an operation.
#pragma once

#include <vector>

#include "package.h"

// One that the operation does not take is NULL.
struct Arguments {
    const char *operation; // which begins its messages
    bool is_operator;      // see `define_operator`
    nb::handle self, a, b, x, grad, values, index, s, size, shape, axis, axes, length, path;
    nb::handle source, weights, alpha, bounds, ordered, sorted, exact, accumulate, a_is, offset;
    nb::handle per_head, reverses, is_minimum, keepdims, rtol, atol, equal_nan, ulps;
    nb::handle rule, state, lr, eps, betas, weight_decay, step, seed, averages;
    nb::handle dtype, out, device;
    nb::handle ignored;
};

using Operation = nb::object (*)(const Arguments &);
using Parameter = nb::handle Arguments::*;

// Gives the body of the public function with this qualified name. The package has its signature and
// docstring, under the decorator `operation`.
void implement(const char *name, Operation operation);
void define_decorator(nb::module_ &module);

// Adds a function for the package's own use. It takes these parameters by position, and those at
// the end may be left out. `label` begins its messages.
void define(nb::module_ &module, const char *name, const char *label, Operation operation,
            std::vector<Parameter> parameters);

// Adds to the submodule `operators` the kernel of samesum::`name`, with its schema's parameters.
// An operator's `axis` is the first that its index addresses, and its `bounds` may be a pair, as in
// "skip,error", for the index and the source.
void define_operator(nb::module_ &module, const char *name, const char *label, Operation operation,
                     std::vector<Parameter> parameters);

void define_indexed(nb::module_ &module);
void define_along_axis(nb::module_ &module);
void define_aten_scatters(nb::module_ &module);
void define_aten_index_put(nb::module_ &module);
void define_row_sparse(nb::module_ &module);
void define_sketches(nb::module_ &module);
void define_comparisons(nb::module_ &module);
void define_digest();
void define_points(nb::module_ &module);
void define_tables(nb::module_ &module);
void define_plans(nb::module_ &module);
void define_accumulators(nb::module_ &module);
void define_torch_routes(nb::module_ &module);
void define_whole_file(nb::module_ &module);
