// Giving up the GIL, safely for a daemon thread that is still in a call when Python exits.
#pragma once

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

// Makes the process wait for such calls before it tears down the drivers under them.
void finish_calls_at_exit();
