/* A device's workers take one operation and dtype at a time, so each kernel is built about once
 * and each digest has one writer. A worker that crashes loses the rest of that kind alone. */
#include "survey.h"

#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../child.h"
#include "cases/random.h"
#include "runner.h"

enum { MOST_JOBS_BY_DEFAULT = 8, TICKS_A_LINE = 10, LOGGED_STEPS = 4 };

typedef struct {
    atomic_int next_kind[MAX_DEVICES];
    atomic_llong cases_done;
} shared_counters;

/* In shared memory, so that the parent can tell where a crash happened. */
typedef struct {
    const survey *survey;
    shared_counters *counters;
    int device;
    int threads;
    pid_t process; /* 0 once it has ended */
    int kind;      /* -1 until it has taken one */
    uint64_t seed;
    atomic_long ticks; /* since it last began a case */
} worker;

static void record(kind_result *result, verdict found, uint64_t seed, const char *detail) {
    if (found <= result->verdict)
        return;
    result->verdict = found;
    result->seed = seed;
    snprintf(result->detail, sizeof result->detail, "%s", detail);
}

void count_case(kind_result *result, uint64_t seed, const case_outcome *outcome) {
    static const verdict verdicts[] = {
        [CASE_IDENTICAL] = IDENTICAL, [CASE_UNSUPPORTED] = UNSUPPORTED, [CASE_DIFFERS] = DIFFERS};
    record(result, verdicts[outcome->verdict], seed, outcome->detail);
    result->cases++;
    result->unsupported += outcome->verdict == CASE_UNSUPPORTED;
    result->differences += outcome->verdict == CASE_DIFFERS;
    result->digest = hash_pair(result->digest, outcome->digest);
}

/* The worker that takes its place starts the driver afresh. A GPU's fault lasts as long as its
 * process, and would otherwise be blamed on every later case. */
static _Noreturn void abandon(const worker *self, const char *problem) {
    record(&self->survey->results[self->device][self->kind], CRASHED, self->seed, problem);
    exit(EXIT_FAILURE);
}

static void run_kind(worker *self, runner *device) {
    const case_list *list = &self->survey->list;
    kind_result *result = &self->survey->results[self->device][self->kind];
    for (int64_t i = self->kind; i < list->count; i += list->kind_count) {
        self->seed = case_list_seed(list, i);
        test_case *c = case_create(self->seed);
        atomic_store(&self->ticks, 0);
        case_outcome outcome = runner_run(device, c);
        case_free(c);
        if (outcome.driver_failed)
            abandon(self, outcome.detail);

        count_case(result, self->seed, &outcome);
        atomic_fetch_add(&self->counters->cases_done, 1);
    }
}

static bool take_kind(worker *self) {
    int kind = atomic_fetch_add(&self->counters->next_kind[self->device], 1);
    if (kind >= self->survey->list.kind_count)
        return false;
    self->kind = kind;
    self->seed = case_list_seed(&self->survey->list, kind);
    return true;
}

/* Takes a kind before it touches the driver, so that every crash uses one up and restarts end. */
static void work(void *argument) {
    worker *self = argument;
    if (!take_kind(self))
        return;
    runner device;
    if (runner_open(&device, self->survey->devices->devices[self->device].name, self->threads))
        abandon(self, samesum_message());
    do
        run_kind(self, &device);
    while (take_kind(self));
    runner_close(&device);
}

static void start(worker *self) {
    self->kind = -1;
    atomic_store(&self->ticks, 0);
    self->process = child_start(work, self);
}

/* Replaces a worker that has crashed. Returns whether one is running now. */
static bool tend(worker *self) {
    int status = 0;
    if (self->process == 0 || waitpid(self->process, &status, WNOHANG) == 0)
        return self->process != 0;
    self->process = 0;
    char problem[CASE_DETAIL_SIZE];
    if (child_failed(status, problem, sizeof problem)) {
        kind_result *results = self->survey->results[self->device];
        record(&results[self->kind < 0 ? 0 : self->kind], CRASHED, self->seed, problem);
        if (self->kind >= 0)
            start(self);
    }
    return self->process != 0;
}

/* Each later case might cost the whole timeout too, so all of the device's workers are ended. */
static void give_up_if_hung(worker *self, worker *workers, int count) {
    char problem[CASE_DETAIL_SIZE];
    long ticks = atomic_fetch_add(&self->ticks, 1);
    if (!self->process || !child_hangs(self->process, ticks, problem, sizeof problem))
        return;
    for (worker *each = workers; each < workers + count; each++) {
        if (each->device == self->device && each->process) {
            kill(each->process, SIGKILL);
            each->process = 0;
        }
    }
    record(&self->survey->results[self->device][self->kind < 0 ? 0 : self->kind], HUNG, self->seed,
           problem);
}

/* A terminal gets one line that changes, and a log a few lines. */
static void show_progress(int64_t done, int64_t total, int64_t *logged_steps) {
    if (isatty(STDERR_FILENO)) {
        fprintf(stderr, "\rchecked %" PRId64 " of %" PRId64 " cases", done, total);
    } else if (total > 0 && done * LOGGED_STEPS / total > *logged_steps) {
        *logged_steps = done * LOGGED_STEPS / total;
        fprintf(stderr, "checked %" PRId64 " of %" PRId64 " cases\n", done, total);
    }
}

static void supervise(worker *workers, int count, shared_counters *counters, int64_t total) {
    int64_t logged_steps = 0;
    for (long ticks = 0, running = count; running; ticks++) {
        tick();
        running = 0;
        for (int i = 0; i < count; i++) {
            running += tend(&workers[i]);
            give_up_if_hung(&workers[i], workers, count);
        }
        if (ticks % TICKS_A_LINE == 0 || !running)
            show_progress(atomic_load(&counters->cases_done), total, &logged_steps);
    }
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

static int clamp(int value, int least, int most) {
    return value < least ? least : value > most ? most : value;
}

survey run_survey(case_list list, const inventory *devices, int jobs, const survey *before,
                  int count_before) {
    survey result = {list, devices, shared_memory(MAX_DEVICES * sizeof *result.results)};
    int cores_each = (int)sysconf(_SC_NPROCESSORS_ONLN) / devices->count;
    if (jobs == 0)
        jobs = clamp(cores_each, 1, MOST_JOBS_BY_DEFAULT);
    /* Two at least, or the CPU back end's parallel paths would go unchecked. */
    int threads = cores_each / jobs > 2 ? cores_each / jobs : 2;

    shared_counters *counters = shared_memory(sizeof *counters);
    worker *workers = shared_memory(sizeof(worker) * devices->count * jobs);
    int count = 0;
    for (int device = 0; device < devices->count; device++) {
        if (devices->devices[device].problem[0] ||
            device_total(before, count_before, device).verdict == HUNG)
            continue;
        for (int job = 0; job < jobs; job++) {
            workers[count] = (worker){&result, counters, device, .threads = threads};
            start(&workers[count++]);
        }
    }
    supervise(workers, count, counters, list.count * (count / jobs));
    return result;
}

kind_result device_total(const survey *lists, int count, int device) {
    kind_result total = {0};
    for (const survey *found = lists; found < lists + count; found++) {
        for (int kind = 0; kind < found->list.kind_count; kind++) {
            const kind_result *result = &found->results[device][kind];
            total.verdict = result->verdict > total.verdict ? result->verdict : total.verdict;
            total.cases += result->cases;
            total.unsupported += result->unsupported;
            total.differences += result->differences;
            total.digest = hash_pair(total.digest, result->digest);
        }
    }
    return total;
}

bool has_digest(const kind_result *result) {
    return result->cases > 0 && result->unsupported == 0 && result->verdict < CRASHED;
}

standing standing_of(const survey *found, int device) {
    kind_result total = device_total(found, 1, device);
    uint64_t published = published_digest(&found->list);
    if (!published || !has_digest(&total))
        return NOT_COMPARABLE;
    return total.digest == published ? AS_PUBLISHED : NOT_AS_PUBLISHED;
}
