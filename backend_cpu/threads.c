#include "backend_cpu/threads.h"

#include <ctype.h>
#include <omp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define NEVER_HAD_THREADS __libc_single_threaded
#else
#define NEVER_HAD_THREADS false
#endif

#include "common/numbers.h"

#define THREADS_EACH_CORE 8      /* at most */
#define FORKED_WITHOUT_EXEC 0x40 /* Linux's PF_FORKNOEXEC */
#define TEAM_BYTES (1 << 20)     /* more than OpenMP allocates to start a team, but for stacks */

/* libgomp waits for ever for threads that a fork left behind, whichever library started them. */
static bool threads_were_lost;

static void note_fork(void) {
    threads_were_lost |= !NEVER_HAD_THREADS;
}

/* The flags are the seventh field after the command's name, which may hold any character. */
static bool is_fork(void) {
    char line[256] = "";
    FILE *file = fopen("/proc/self/stat", "re");
    if (file) {
        line[fread(line, 1, sizeof line - 1, file)] = '\0';
        (void)fclose(file);
    }
    const char *field = strrchr(line, ')');
    for (int skipped = 0; field && skipped < 7; skipped++)
        field = strchr(field + 1, ' ');
    return field && strtoul(field, NULL, 10) & FORKED_WITHOUT_EXEC;
}

__attribute__((constructor)) static void watch_forks(void) {
    if (is_fork()) /* before the library was loaded */
        note_fork();
    pthread_atfork(NULL, NULL, note_fork);
}

int threads_for(int limit) {
    static _Thread_local int cores; /* asking is a system call */
    if (threads_were_lost)
        return 1;
    cores = cores ? cores : omp_get_num_procs();
    return (int)smaller(limit ? limit : omp_get_max_threads(), (i64)THREADS_EACH_CORE * cores);
}

/* As OpenMP reads it: a number and a unit, by default K. 0 leaves it to the system. */
static size_t stack_bytes(void) {
    static const char units[] = "BKMG";
    const char *text = getenv("OMP_STACKSIZE");
    text = text ? text : getenv("GOMP_STACKSIZE");
    if (!text)
        return 0;
    char *end;
    size_t size = strtoull(text, &end, 10);
    end += strspn(end, " ");
    const char *unit = strchr(units, *end ? toupper((unsigned char)*end) : 'K');
    return unit ? size << 10 * (unit - units) : 0;
}

static void *wait_at(void *gate) {
    pthread_mutex_lock(gate);
    pthread_mutex_unlock(gate);
    return NULL;
}

static bool can_start(int count) {
    pthread_t *threads = malloc(TEAM_BYTES + (size_t)count * sizeof *threads);
    pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    (void)pthread_attr_setstacksize(&attributes, stack_bytes()); /* refuses 0, as it should */
    pthread_mutex_lock(&gate);
    int started = 0;
    while (threads && started < count &&
           pthread_create(&threads[started], &attributes, wait_at, &gate) == 0)
        started++;
    pthread_mutex_unlock(&gate);
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    pthread_attr_destroy(&attributes);
    free(threads);
    return started == count;
}

/* OpenMP keeps the last team of each calling thread, and ends the process if it cannot add to it.
 * So the threads that it would add are tried first. */
int threads_that_start(int wanted) {
    static _Thread_local int team = 1;
    if (wanted <= team || can_start(wanted - team))
        team = wanted;
    return team;
}
