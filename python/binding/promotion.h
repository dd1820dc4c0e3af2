// Data in a dtype that C lacks, or in a narrower one than the result's.
//
// Such a call is refused at first, which changes nothing and costs other calls no time. It is then
// made again on views or copies of its operands, in a dtype of C's that gives the same result.
#pragma once

#include "arguments.h"

// What an operation does with its data.
enum class Use { SUMS, COPIES, EXTREMES, MEANS };

nb::object call_promoting(Operation operation, Use use, Parameter data, const Arguments &given);

// `data` is an array of either kind, or for `add_n` several.
template <Operation operation, Use use, Parameter data = &Arguments::values>
nb::object promoting(const Arguments &given) {
    return call_promoting(operation, use, data, given);
}
