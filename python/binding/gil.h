// Giving up the GIL, safely for a daemon thread that is still in a call when Python exits.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>

class WithoutGil {
  public:
    WithoutGil();
    ~WithoutGil();
    WithoutGil(const WithoutGil &) = delete;
    WithoutGil &operator=(const WithoutGil &) = delete;

  private:
    PyThreadState *thread_;
};

// Once it is exiting, Python before 3.14 ends a thread that asks for the GIL by unwinding its
// stack, which C++ answers with an abort. The thread sleeps instead.
[[noreturn]] void sleep_for_ever();

// Calls a function that may give up the GIL, as any in Python may.
template <typename Function> auto guarding_exit(Function function) {
    try {
        return function();
    } catch (const abi::__forced_unwind &) {
        sleep_for_ever();
    }
}

template <typename... Args> nanobind::object in_python(nanobind::handle function, Args &&...args) {
    return guarding_exit([&] { return function(std::forward<Args>(args)...); });
}

// Makes the process wait for such calls before it tears down the drivers under them.
void finish_calls_at_exit();
