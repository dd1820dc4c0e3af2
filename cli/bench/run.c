#include "run.h"

#include <math.h>
#include <string.h>

/* With JSON on standard output, the table shows progress. */
static FILE *table_file(const request *asked) {
    return asked->json ? stderr : stdout;
}

static bool admits(const names *patterns, const char *text) {
    for (int i = 0; i < patterns->count; i++)
        if (matches(patterns->items[i], text))
            return true;
    return patterns->count == 0;
}

const form *next_form(const request *asked, const workload *w, const form *f) {
    for (f = f ? f + 1 : families[w->family]->forms; f->operation; f++)
        if ((!f->cases || matches(f->cases, w->name) || matches(f->cases, w->group)) &&
            (admits(&asked->cases, w->name) || admits(&asked->cases, w->group)) &&
            admits(&asked->operations, f->operation) && admits(&asked->forms, f->name))
            return f;
    return NULL;
}

int count_selected(const request *asked) {
    int count = 0;
    for (const workload *w = workloads; w < workloads + workload_count; w++)
        for (const form *f = NULL; (f = next_form(asked, w, f));)
            count++;
    return count;
}

static void run_form(const pool *data, void *state, result *r) {
    pool own = *data;
    if (pool_ok(&own))
        r->form->prepare(&own, &r->workload, state, r->form->variant);
    if (pool_ok(&own))
        time_call(&own, r->form->call, state, r);
    r->scratch = samesum_scratch_size(own.ctx);
    pool_release(&own, data);
    r->outcome = own.outcome;
}

static double time_ratio(const result *r, const result *other) {
    return other->outcome.status == SAMESUM_OK ? r->seconds / other->seconds : NAN;
}

static void run_case(samesum_context *ctx, const request *asked, const workload *full,
                     device_results *d, const device_results *first_device) {
    workload w = scale_workload(full, asked->scale);
    pool data = {.ctx = ctx};
    void *state = pool_host(&data, 1, families[w.family]->state_size);
    if (state)
        families[w.family]->make_data(&data, &w, state);
    const result *first_of_case = &d->results[d->count];
    for (const form *f = NULL; (f = next_form(asked, &w, f)); d->count++) {
        result *r = &d->results[d->count];
        *r = (result){.workload = w, .form = f, .ratios = {NAN, NAN, NAN}};
        run_form(&data, state, r);
        r->floor_seconds = (double)floor_bytes(f, &r->workload) / d->bandwidth;
        r->ratios[OVER_FLOOR] = r->seconds / r->floor_seconds;
        for (const result *other = r; f->baseline && other-- > first_of_case;)
            if (strcmp(other->form->name, f->baseline) == 0)
                r->ratios[OVER_BASELINE] = time_ratio(r, other);
        if (d != first_device && d->count < first_device->count)
            r->ratios[OVER_FIRST_DEVICE] = time_ratio(r, &first_device->results[d->count]);
        print_result(table_file(asked), r);
    }
    pool_release(&data, NULL);
    samesum_trim(ctx);
}

/* The copy is about as large as a case, so that caches help the two alike. */
static bool measure_bandwidth(samesum_context *ctx, double scale, device_results *d) {
    double mebibytes = fmin(1024 * fmin(scale, 1), (double)(d->device.memory >> 20) / 8);
    pool p = {.ctx = ctx};
    d->bandwidth = copy_bandwidth(&p, (int64_t)ceil(mebibytes) << 20);
    pool_release(&p, NULL);
    if (!pool_ok(&p))
        fprintf(stderr, "samesum bench: %s: %s\n", d->device.name, p.outcome.message);
    return pool_ok(&p);
}

static bool run_device(samesum_context *ctx, const request *asked, device_results *d,
                       const device_results *first_device) {
    d->device = *samesum_device_of(ctx);
    if (!measure_bandwidth(ctx, asked->scale, d))
        return false;
    print_heading(table_file(asked), d, asked->scale);
    for (const workload *w = workloads; w < workloads + workload_count; w++)
        if (next_form(asked, w, NULL))
            run_case(ctx, asked, w, d, first_device);
    print_means(table_file(asked), d);

    for (const result *r = d->results; r < d->results + d->count; r++)
        if (has_failed(r))
            return false;
    return true;
}

/* Every device is opened first, so that a mistyped name costs no time. */
bool run_benchmark(const request *asked) {
    samesum_context *contexts[MAX_NAMES] = {0};
    device_results devices[MAX_NAMES] = {0};
    int count = asked->devices.count;
    pool host = {0};
    for (int i = 0; i < count && pool_ok(&host); i++) {
        pool_check(&host, samesum_open(asked->devices.items[i], &contexts[i]));
        devices[i].results = pool_host(&host, count_selected(asked), sizeof(result));
    }
    bool passed = pool_ok(&host);
    for (int i = 0; i < count && pool_ok(&host); i++)
        passed &= devices[i].results && run_device(contexts[i], asked, &devices[i], &devices[0]);
    if (!pool_ok(&host))
        fprintf(stderr, "samesum bench: %s\n", host.outcome.message);
    else if (asked->json)
        print_results_json(devices, count, asked->scale);
    host.ctx = contexts[0];
    pool_release(&host, NULL);
    for (int i = 0; i < count; i++)
        samesum_close(contexts[i]);
    return passed;
}
