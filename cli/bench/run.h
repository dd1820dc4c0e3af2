/* A run of the selected cases on each device in turn. A ratio that is not known is NaN. */
#ifndef CLI_BENCH_RUN_H
#define CLI_BENCH_RUN_H

#include <stdio.h>

#include "cases.h"

enum { MAX_NAMES = 64 };

/* What a repeatable option was given. */
typedef struct {
    int count;
    const char *items[MAX_NAMES];
} names;

typedef struct {
    names devices;                  /* a NULL name is the default device */
    names operations, cases, forms; /* patterns, of which any may match; none takes everything */
    double scale;
    bool json;
} request;

/* The case's next selected form after `f`, its first for NULL, and NULL after its last. */
const form *next_form(const request *asked, const workload *w, const form *f);

/* The results that each device will have. */
int count_selected(const request *asked);

/* Returns false if a device could not be used or a call failed. */
bool run_benchmark(const request *asked);

enum { OVER_FLOOR, OVER_BASELINE, OVER_FIRST_DEVICE, RATIOS };

typedef struct {
    workload workload;
    const form *form;
    outcome outcome; /* the rest counts only if this is SAMESUM_OK */
    double seconds;  /* a call, in the median batch */
    double spread;   /* the slowest batch less the fastest, over the median */
    double floor_seconds, ratios[RATIOS];
    size_t scratch;
} result;

/* Every device has the same forms of the same cases, in one order. */
typedef struct {
    samesum_device device;
    double bandwidth; /* bytes a second */
    int count;
    result *results;
} device_results;

/* timing.c: warms up, then times five batches of about 10 ms, or of one call if that is longer. */
void time_call(pool *p, samesum_status (*call)(samesum_context *, void *), void *state, result *r);

/* The bytes that a copy of `bytes` reads and writes in a second. */
double copy_bandwidth(pool *p, int64_t bytes);

/* report.c. The table grows a line at a time, so that a run which is cut short leaves it. */
bool has_failed(const result *r);
void print_heading(FILE *file, const device_results *d, double scale);
void print_result(FILE *file, const result *r);
void print_means(FILE *file, const device_results *d);
void print_results_json(const device_results *devices, int count, double scale);

#endif
