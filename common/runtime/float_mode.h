/* A thread's rounding and flushing modes, which the library sets aside while it computes. */
#ifndef SAMESUM_RUNTIME_FLOAT_MODE_H
#define SAMESUM_RUNTIME_FLOAT_MODE_H

#ifdef __x86_64__

/* Nothing here computes on the x87, whose state takes <fenv.h> a twentieth of a small call. */
typedef unsigned FloatMode;

#define DEFAULT_MXCSR 0x1f80 /* to nearest, with subnormals kept and no exception trapped */

static inline void enter_default_mode(FloatMode *callers) {
    *callers = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(DEFAULT_MXCSR);
}

static inline void restore_mode(const FloatMode *callers) {
    __builtin_ia32_ldmxcsr(*callers);
}

#else

#include <fenv.h>

typedef fenv_t FloatMode;

static inline void enter_default_mode(FloatMode *callers) {
    (void)fegetenv(callers);
    (void)fesetenv(FE_DFL_ENV);
}

static inline void restore_mode(const FloatMode *callers) {
    (void)fesetenv(callers);
}

#endif

#endif
