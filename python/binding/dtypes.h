// samesum's dtypes, from those of any array library.
#pragma once

#include "errors.h"

constexpr int DTYPES = SAMESUM_C128 + 1;
constexpr int NO_DTYPE = -1;

// As NumPy names them.
constexpr const char *DTYPE_NAMES[DTYPES] = {"float16",   "bfloat16",  "float32", "float64",
                                             "int8",      "uint8",     "int32",   "int64",
                                             "complex64", "complex128"};

struct Dtype {
    int number = NO_DTYPE;   // a samesum_dtype
    bool is_swapped = false; // in the other byte order
};

// From a library's dtype, or a name.
Dtype dtype_from(nb::handle dtype);

inline bool is_complex(int dtype) {
    return dtype == SAMESUM_C64 || dtype == SAMESUM_C128;
}

inline bool is_integer(int dtype) {
    return dtype >= SAMESUM_I8 && dtype <= SAMESUM_I64;
}

inline int real_part(int dtype) {
    return !is_complex(dtype) ? dtype : dtype == SAMESUM_C64 ? SAMESUM_F32 : SAMESUM_F64;
}

// It is also the dtype that weights take.
inline int accumulator_of(int dtype) {
    return dtype == SAMESUM_F16 || dtype == SAMESUM_BF16 ? SAMESUM_F32 : real_part(dtype);
}

inline int64_t size_of(int dtype) {
    return static_cast<int64_t>(samesum_dtype_size(static_cast<samesum_dtype>(dtype)));
}
