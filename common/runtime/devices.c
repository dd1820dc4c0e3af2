/* Listing devices, and finding one by name. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/runtime/backend.h"

#define MOST_DEVICES 64 /* of one back end */

typedef struct {
    const Backend *backend; /* NULL if it was not built */
    const char *name;
    int count;
    int started_at; /* the fork_count() at which its driver was first asked, or -1 */
    char names[MOST_DEVICES][16];
} Family;

enum { CPU, OPENCL, CUDA, FAMILIES };

static Family families[FAMILIES] = {
    [CPU] = {.backend = &cpu_backend, .name = "cpu", .started_at = -1},
#ifdef SAMESUM_HAS_OPENCL
    [OPENCL].backend = &opencl_backend,
#endif
    [OPENCL].name = "opencl",
    [OPENCL].started_at = -1,
#ifdef SAMESUM_HAS_CUDA
    [CUDA].backend = &cuda_backend,
#endif
    [CUDA].name = "cuda",
    [CUDA].started_at = -1,
};

static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
static int forks;

static void before_fork(void) {
    pthread_mutex_lock(&starting);
}

static void in_parent(void) {
    pthread_mutex_unlock(&starting);
}

static void in_child(void) {
    forks++;
    pthread_mutex_unlock(&starting);
}

/* At load time, since another library may start OpenMP's threads before samesum's first call. */
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(before_fork, in_parent, in_child);
}

int fork_count(void) {
    return forks;
}

static bool is_lost_to_fork(const Family *family) {
    return family != &families[CPU] && family->started_at != forks;
}

/* Starts the family's driver the first time. */
static int devices_in(Family *family) {
    if (!family->backend)
        return 0;
    pthread_mutex_lock(&starting);
    if (family->started_at < 0) {
        family->started_at = forks;
        family->count = family->backend->count();
        if (family->count > MOST_DEVICES)
            family->count = MOST_DEVICES;
        for (int i = 0; i < family->count; i++)
            (void)snprintf(family->names[i], sizeof family->names[i], "%s:%d", family->name, i);
    }
    pthread_mutex_unlock(&starting);
    return is_lost_to_fork(family) ? 0 : family->count;
}

int samesum_device_count(void) {
    int count = 0;
    for (int f = 0; f < FAMILIES; f++)
        count += devices_in(&families[f]);
    return count;
}

const char *samesum_device_name(int number) {
    for (int f = 0; f < FAMILIES && number >= 0; f++) {
        if (number < devices_in(&families[f]))
            return f == CPU ? "cpu" : families[f].names[number];
        number -= devices_in(&families[f]);
    }
    return NULL;
}

bool find_gpu(int rank, const Backend **backend, int *number) {
    for (int f = CUDA; f > CPU; f--) {
        *backend = families[f].backend;
        for (*number = 0; *number < devices_in(&families[f]); ++*number) {
            if ((*backend)->is_gpu(*number) && rank-- == 0)
                return true;
        }
    }
    return false;
}

/* The number after a family's name: 0 for none, and -1 for anything but ":N". */
static long number_in(const char *suffix) {
    if (*suffix == '\0')
        return 0;
    size_t digits = strspn(suffix + 1, "0123456789");
    return *suffix == ':' && digits > 0 && suffix[1 + digits] == '\0' ? strtol(suffix + 1, NULL, 10)
                                                                      : -1;
}

samesum_status find_device(const char *name, const Backend **backend, int *number) {
    for (Family *family = families; family < families + FAMILIES; family++) {
        size_t length = strlen(family->name);
        long wanted = strncmp(name, family->name, length) == 0 ? number_in(name + length) : -1;
        if (wanted < 0)
            continue;
        REQUIRE(family->backend, SAMESUM_NO_DEVICE,
                "there is no device \"%s\": this build has no %s back end", name, family->name);
        int count = devices_in(family);
        REQUIRE(!is_lost_to_fork(family) || family->count == 0, SAMESUM_UNSUPPORTED,
                "%s was started before a fork, which its driver does not survive", family->name);
        const char *why = family->backend->why_none ? family->backend->why_none() : "";
        REQUIRE(!*why, SAMESUM_NO_DEVICE, "there is no device \"%s\": %s did not start: %s", name,
                family->name, why);
        REQUIRE(wanted < count, SAMESUM_NO_DEVICE, "there is no device \"%s\": %s has %d here",
                name, family->name, count);
        *backend = family->backend;
        *number = (int)wanted;
        return SAMESUM_OK;
    }
    return FAIL(SAMESUM_NO_DEVICE, "there is no device \"%s\": names are cpu, cuda:N and opencl:N",
                name);
}
