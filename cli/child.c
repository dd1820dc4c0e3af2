#include "child.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TICKS_A_SECOND = 200 };

int timeout_seconds = USUAL_TIMEOUT_SECONDS;

static _Noreturn void give_up(const char *what) {
    perror(what);
    exit(EXIT_FAILURE);
}

void *shared_memory(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        give_up("samesum: cannot map shared memory");
    return memory;
}

pid_t child_start(void (*work)(void *), void *argument) {
    signal(SIGCHLD, SIG_DFL); /* if our own parent ignored it, wait would learn nothing */
    fflush(NULL);
    pid_t child = fork();
    if (child < 0)
        give_up("samesum: cannot start a process");
    if (child == 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO); /* what a driver prints must not spoil the JSON */
        work(argument);
        exit(EXIT_SUCCESS);
    }
    return child;
}

bool child_failed(int status, char *problem, size_t size) {
    if (WIFSIGNALED(status))
        snprintf(problem, size, "crashed with signal %d (%s)", WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != 0)
        snprintf(problem, size, "crashed with exit status %d", WEXITSTATUS(status));
    return status != 0;
}

void tick(void) {
    usleep(1000000 / TICKS_A_SECOND);
}

bool child_hangs(pid_t child, long ticks, char *problem, size_t size) {
    if (ticks <= (long)timeout_seconds * TICKS_A_SECOND)
        return false;
    kill(child, SIGKILL);
    snprintf(problem, size, "hung for %d s", timeout_seconds);
    return true;
}

bool child_run(void (*work)(void *), void *argument, char *problem, size_t size) {
    int status = 0;
    pid_t child = child_start(work, argument), ended = 0;
    for (long ticks = 0; (ended = waitpid(child, &status, WNOHANG)) == 0; ticks++) {
        if (child_hangs(child, ticks, problem, size))
            return false;
        tick();
    }
    if (ended < 0)
        give_up("samesum: cannot wait for a process");
    return !child_failed(status, problem, size);
}
