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

void sleep_for_ever() {
    for (;;)
        pause();
}

WithoutGil::~WithoutGil() {
    calls_under_way--;
    try {
        PyEval_RestoreThread(thread_); // which keeps errno
    } catch (...) {
        sleep_for_ever();
    }
}

void finish_calls_at_exit() {
    pthread_atfork(nullptr, nullptr, [] { calls_under_way = 0; });
    Py_AtExit([] {
        while (calls_under_way > 0)
            usleep(1000);
    });
}
