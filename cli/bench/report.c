/* Results and their means, as a table and as JSON. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "../commands.h"
#include "run.h"

#define LABELS "%-21s %-15s %-13s"

static const double mebibyte = 1 << 20;

/* A case that the device has no room or no means for is skipped. */
bool has_failed(const result *r) {
    samesum_status status = r->outcome.status;
    return status != SAMESUM_OK && status != SAMESUM_NO_MEMORY && status != SAMESUM_UNSUPPORTED &&
           status != SAMESUM_TOO_LARGE;
}

/* Geometric means over the timed cases of one group, in one form. */
typedef struct {
    const form *form;
    const char *group;
    int cases;
    double ratios[RATIOS], worst_over_floor;
} mean;

/* Sets `m` if result `i` is the first of two or more that share a mean. */
static bool mean_from(const device_results *d, int i, mean *m) {
    *m = (mean){.form = d->results[i].form, .group = d->results[i].workload.group};
    for (const result *r = d->results; r < d->results + d->count; r++) {
        if (r->outcome.status || r->form != m->form || strcmp(r->workload.group, m->group) != 0)
            continue;
        if (m->cases++ == 0 && r != &d->results[i])
            return false;
        for (int k = 0; k < RATIOS; k++)
            m->ratios[k] += log(r->ratios[k]);
        m->worst_over_floor = fmax(m->worst_over_floor, r->ratios[OVER_FLOOR]);
    }
    for (int k = 0; k < RATIOS; k++)
        m->ratios[k] = exp(m->ratios[k] / m->cases);
    return m->cases > 1;
}

static const char *verdict(const result *r) {
    if (r->outcome.status == SAMESUM_OK)
        return "timed";
    return has_failed(r) ? "failed" : "skipped";
}

void print_heading(FILE *file, const device_results *d, double scale) {
    fprintf(file, "%s: %s\ncopies at %.1f GB/s; scale %g\n\n", d->device.name,
            d->device.description, d->bandwidth * 1e-9, scale);
    fprintf(file, LABELS " %10s %6s %9s %7s %7s %7s %11s %7s\n", "operation", "form", "case", "us",
            "spread", "floor us", "/floor", "/base", "/first", "scratch MiB", "bound");
}

/* A column of seven, with a dash for NaN. */
static void print_figure(FILE *file, double figure) {
    if (isnan(figure))
        fprintf(file, " %7s", "-");
    else
        fprintf(file, " %7.2f", figure);
}

static void print_figures(FILE *file, const result *r) {
    int64_t bound = scratch_bound(r->form, &r->workload);
    fprintf(file, " %10.1f %5.0f%% %9.1f", r->seconds * 1e6, r->spread * 100,
            r->floor_seconds * 1e6);
    for (int k = 0; k < RATIOS; k++)
        print_figure(file, r->ratios[k]);
    fprintf(file, " %11.2f", (double)r->scratch / mebibyte);
    print_figure(file, bound ? (double)bound / mebibyte : NAN);
    fputs(bound && r->scratch > (size_t)bound ? " over\n" : "\n", file);
}

void print_result(FILE *file, const result *r) {
    fprintf(file, LABELS, r->form->operation, r->form->name, r->workload.name);
    if (r->outcome.status == SAMESUM_OK)
        print_figures(file, r);
    else
        fprintf(file, " %s: %s\n", verdict(r), r->outcome.message);
    fflush(file);
}

void print_means(FILE *file, const device_results *d) {
    mean m;
    for (int i = 0, printed = 0; i < d->count; i++) {
        if (!mean_from(d, i, &m))
            continue;
        if (printed++ == 0)
            fprintf(file, "\n" LABELS " %5s %7s %7s %7s %7s\n", "geometric means", "form", "group",
                    "cases", "/floor", "worst", "/base", "/first");
        fprintf(file, LABELS " %5d", m.form->operation, m.form->name, m.group, m.cases);
        print_figure(file, m.ratios[OVER_FLOOR]);
        print_figure(file, m.worst_over_floor);
        print_figure(file, m.ratios[OVER_BASELINE]);
        print_figure(file, m.ratios[OVER_FIRST_DEVICE]);
        fputc('\n', file);
    }
    fputc('\n', file);
}

/* A member after the first, left out for NaN. */
static void json_number(const char *name, double number) {
    if (isfinite(number))
        printf(", \"%s\": %.6g", name, number);
}

static void json_ratios(const double *ratios) {
    json_number("over_floor", ratios[OVER_FLOOR]);
    json_number("over_baseline", ratios[OVER_BASELINE]);
    json_number("over_first_device", ratios[OVER_FIRST_DEVICE]);
}

static void json_result(const result *r) {
    int64_t bound = scratch_bound(r->form, &r->workload);
    printf("{\"operation\": \"%s\", \"form\": \"%s\", ", r->form->operation, r->form->name);
    print_workload_json(&r->workload);
    printf(", \"verdict\": \"%s\"", verdict(r));
    if (r->outcome.status == SAMESUM_OK) {
        json_number("seconds", r->seconds);
        json_number("spread", r->spread);
        json_number("floor_seconds", r->floor_seconds);
        json_ratios(r->ratios);
        printf(", \"bytes\": %" PRId64 ", \"scratch\": %zu", floor_bytes(r->form, &r->workload),
               r->scratch);
        if (bound)
            printf(", \"scratch_bound\": %" PRId64, bound);
    } else {
        printf(", \"reason\": ");
        json_string(stdout, r->outcome.message);
    }
    printf("}");
}

static void json_means(const device_results *d) {
    mean m;
    for (int i = 0, printed = 0; i < d->count; i++) {
        if (!mean_from(d, i, &m))
            continue;
        printf("%s\n    {\"operation\": \"%s\", \"form\": \"%s\", \"group\": \"%s\", \"cases\": %d",
               printed++ ? "," : "", m.form->operation, m.form->name, m.group, m.cases);
        json_ratios(m.ratios);
        json_number("worst_over_floor", m.worst_over_floor);
        printf("}");
    }
}

static void json_device(const device_results *d) {
    printf("{\"name\": ");
    json_string(stdout, d->device.name);
    printf(", \"description\": ");
    json_string(stdout, d->device.description);
    json_number("bytes_per_second", d->bandwidth);
    printf(", \"results\": [");
    for (int i = 0; i < d->count; i++) {
        printf("%s\n    ", i ? "," : "");
        json_result(&d->results[i]);
    }
    printf("\n  ], \"means\": [");
    json_means(d);
    printf("\n  ]}");
}

void print_results_json(const device_results *devices, int count, double scale) {
    printf("{\"version\": \"%s\", \"scale\": %g, \"devices\": [", samesum_version(), scale);
    for (int i = 0; i < count; i++) {
        printf("%s\n  ", i ? "," : "");
        json_device(&devices[i]);
    }
    printf("\n]}\n");
}
