#include "gil.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>

namespace {

std::atomic<int> calls_under_way;

} // namespace

WithoutGil::WithoutGil() {
    calls_under_way++;
    thread_ = PyEval_SaveThread();
}

// Once it is exiting, Python before 3.14 ends a thread that asks for the GIL by unwinding its
// stack, which C++ answers with an abort. The thread sleeps here instead.
WithoutGil::~WithoutGil() {
    calls_under_way--;
    try {
        PyEval_RestoreThread(thread_);
    } catch (...) {
        for (;;)
            pause();
    }
}

void finish_calls_at_exit() {
    pthread_atfork(nullptr, nullptr, [] { calls_under_way = 0; });
    Py_AtExit([] {
        while (calls_under_way > 0)
            usleep(1000);
    });
}
