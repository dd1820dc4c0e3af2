/* What a survey found, for people and for programs. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "../commands.h"
#include "survey.h"

#ifdef __clang__
#define COMPILER "Clang " __clang_version__
#else
#define COMPILER "GCC " __VERSION__
#endif

enum { MOST_DETAILS_SHOWN = 20 };

static const char *const verdict_names[] = {"identical", "unsupported", "differs", "crashed",
                                            "hung"};

static const device_entry *device_at(const survey *found, int device) {
    return &found->devices->devices[device];
}

static bool was_run(const survey *found, int device) {
    return !device_at(found, device)->problem[0];
}

static uint32_t short_digest(const kind_result *result) {
    return (uint32_t)(result->digest >> 32);
}

/* An asterisk marks an operation that is identical but for cases that the device refuses. */
static const char *operation_verdict(const survey *found, int device, case_operation operation) {
    verdict worst = IDENTICAL;
    int64_t compared = 0;
    for (int kind = 0; kind < found->list.kind_count; kind++) {
        const kind_result *result = &found->results[device][kind];
        if (found->list.kinds[kind].operation != operation)
            continue;
        worst = result->verdict > worst ? result->verdict : worst;
        compared += result->cases - result->unsupported;
    }
    if (worst == IDENTICAL && compared == 0)
        return "not run";
    return worst == UNSUPPORTED && compared > 0 ? "identical*" : verdict_names[worst];
}

static int column_width(const survey *found, int device) {
    return device + 1 < found->devices->count ? 11 : 0;
}

static void print_verdicts(const survey *found) {
    printf("\n%-30s", "operation");
    for (int device = 0; device < found->devices->count; device++)
        printf("  %-*s", column_width(found, device), device_at(found, device)->name);
    for (int operation = found->list.first_operation; operation < found->list.end_operation;
         operation++) {
        printf("\n%-30s", case_operation_name(operation));
        for (int device = 0; device < found->devices->count; device++)
            printf("  %-*s", column_width(found, device),
                   operation_verdict(found, device, operation));
    }
    printf("\n");
}

static void print_digests(const survey *found, int device) {
    printf("\n%-30s", device_at(found, device)->name);
    int only = found->list.dtype;
    int first = only == EVERY_DTYPE ? 0 : only, end = only == EVERY_DTYPE ? DTYPE_COUNT : only + 1;
    for (int dtype = first; dtype < end; dtype++)
        printf(" %8s", samesum_dtype_name(dtype));
    const kind_result *result = found->results[device];
    for (int operation = found->list.first_operation; operation < found->list.end_operation;
         operation++) {
        printf("\n%-30s", case_operation_name(operation));
        for (int dtype = first; dtype < end; dtype++) {
            bool taken = case_takes(operation, dtype);
            if (taken && has_digest(result))
                printf(" %08" PRIx32, short_digest(result));
            else
                printf(" %8s", taken ? "-" : ".");
            result += taken;
        }
    }
    printf("\n");
}

static bool repeats_earlier_device(const survey *found, int device) {
    for (int earlier = 0; earlier < device; earlier++)
        if (device_total(found, 1, earlier).digest == device_total(found, 1, device).digest)
            return true;
    return false;
}

static void print_failures(const survey *found, int device) {
    const char *name = device_at(found, device)->name;
    int shown = 0;
    for (int kind = 0; kind < found->list.kind_count; kind++) {
        const kind_result *result = &found->results[device][kind];
        if (result->verdict < DIFFERS || shown++ >= MOST_DETAILS_SHOWN)
            continue;
        case_kind of = found->list.kinds[kind];
        printf("  %s %s: %s\n    samesum check %s --replay 0x%016" PRIx64 "\n",
               case_operation_name(of.operation), samesum_dtype_name(of.dtype), result->detail,
               name, result->seed);
    }
    if (shown > MOST_DETAILS_SHOWN)
        printf("  and %d more, which --json lists\n", shown - MOST_DETAILS_SHOWN);
}

static void print_summary(const survey *found, int device) {
    kind_result total = device_total(found, 1, device);
    printf("%-10s %" PRId64 " of %" PRId64 " cases identical", device_at(found, device)->name,
           total.cases - total.unsupported - total.differences, found->list.count);
    if (total.unsupported)
        printf(", %" PRId64 " unsupported (*)", total.unsupported);
    if (total.differences)
        printf(", %" PRId64 " different", total.differences);
    if (total.verdict == CRASHED)
        printf(", and it crashed");
    if (total.verdict == HUNG)
        printf(", and it hung, so its other cases were not run");
    if (has_digest(&total))
        printf(", digest %016" PRIx64, total.digest);
    printf("\n");
    if (standing_of(found, device) == AS_PUBLISHED)
        printf("%-10s that is the published digest\n", "");
    if (standing_of(found, device) == NOT_AS_PUBLISHED)
        printf("%-10s that is NOT the published digest, %016" PRIx64 "\n", "",
               published_digest(&found->list));
    print_failures(found, device);
}

void print_survey(const survey *found) {
    printf("samesum %s, case list %d, seed %" PRIu64 ", %d scales, %" PRId64 " cases",
           samesum_version(), found->list.version, found->list.seed, found->list.scales,
           found->list.count);
    if (found->list.dtype != EVERY_DTYPE)
        printf(" in %s", samesum_dtype_name(found->list.dtype));
    printf("\n\n");
    for (int device = 0; device < found->devices->count; device++)
        print_device(device_at(found, device));
    for (int device = 0; device < found->devices->count; device++)
        if (was_run(found, device) && !repeats_earlier_device(found, device))
            print_digests(found, device);
    print_verdicts(found);
    printf("\n");
    for (int device = 0; device < found->devices->count; device++)
        print_summary(found, device);
}

/* It names neither the machine nor its user, so that the report can be passed on. */
static const char *setting(void) {
    static const char *const variables[] = {"SAMESUM_TUNING", "SAMESUM_ALLOW_FLUSH"};
    static char text[1024];
    struct utsname system = {0};
    uname(&system);
    int used = snprintf(text, sizeof text, "%s %s on %s, built by %s", system.sysname,
                        system.release, system.machine, COMPILER);
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *value = getenv(variables[i]);
        if (value && *value)
            used += snprintf(text + used, sizeof text - (size_t)used, ", %s=%.200s", variables[i],
                             value);
    }
    return text;
}

void print_setting(void) {
    printf("%s\n\n", setting());
}

static const char *conclusion_for(const survey *lists, int count, int device) {
    kind_result total = device_total(lists, count, device);
    int published = 0;
    for (int i = 0; i < count; i++) {
        if (standing_of(&lists[i], device) == NOT_AS_PUBLISHED && total.verdict < DIFFERS)
            return "matches the oracle, but NOT the published digests";
        published += standing_of(&lists[i], device) == AS_PUBLISHED;
    }
    if (!was_run(lists, device))
        return "cannot be used";
    if (total.verdict >= DIFFERS)
        return verdict_names[total.verdict];
    if (total.unsupported == total.cases)
        return "refused every case";
    if (total.unsupported)
        return "identical where it does not refuse, and so without the published digests";
    return published == count ? "identical, with the published digests"
                              : "identical, in cases that have no published digest";
}

void print_conclusion(const survey *lists, int count, bool passed) {
    printf("\n");
    for (int device = 0; device < lists->devices->count; device++)
        printf("%-10s %s\n", device_at(lists, device)->name, conclusion_for(lists, count, device));
    printf("\nThe check of all %d case lists %s.\n", count, passed ? "passed" : "FAILED");
}

/* Prints the members of a JSON object, without its braces. */
static void print_result_json(const kind_result *result, const char *digest) {
    bool was_tried = result->cases > 0 || result->verdict >= CRASHED;
    printf("\"verdict\": \"%s\", \"cases\": %" PRId64 ", \"unsupported\": %" PRId64
           ", \"differences\": %" PRId64 ", \"digest\": ",
           was_tried ? verdict_names[result->verdict] : "not run", result->cases,
           result->unsupported, result->differences);
    json_string(stdout, has_digest(result) ? digest : NULL);
}

static void print_kind_json(const kind_result *result, case_kind kind) {
    char digest[9];
    snprintf(digest, sizeof digest, "%08" PRIx32, short_digest(result));
    printf("{\"operation\": \"%s\", \"dtype\": \"%s\", ", case_operation_name(kind.operation),
           samesum_dtype_name(kind.dtype));
    print_result_json(result, digest);
    if (result->verdict != IDENTICAL) {
        printf(", \"replay\": \"0x%016" PRIx64 "\", \"detail\": ", result->seed);
        json_string(stdout, result->detail);
    }
    printf("}");
}

static void print_total_json(const survey *lists, int count, int device) {
    kind_result total = device_total(lists, count, device);
    char digest[17];
    snprintf(digest, sizeof digest, "%016" PRIx64, total.digest);
    print_result_json(&total, digest);
    standing overall = AS_PUBLISHED;
    for (int i = 0; i < count && overall != NOT_AS_PUBLISHED; i++)
        overall = standing_of(&lists[i], device) == AS_PUBLISHED ? overall
                                                                 : standing_of(&lists[i], device);
    printf(", \"published\": %s", overall == NOT_COMPARABLE ? "null"
                                  : overall == AS_PUBLISHED ? "true"
                                                            : "false");
}

static void print_each_total_json(const survey *lists, int count, int device) {
    printf(", \"lists\": [");
    for (int i = 0; i < count; i++) {
        printf("%s\n    {\"case_list\": %d, ", i ? "," : "", lists[i].list.version);
        print_total_json(&lists[i], 1, device);
        printf("}");
    }
    printf("]");
}

static void print_device_results_json(const survey *lists, int count, int device) {
    printf("{");
    print_device_json(device_at(lists, device));
    printf(",\n   ");
    print_total_json(lists, count, device);
    if (count > 1)
        print_each_total_json(lists, count, device);
    printf(", \"results\": [");
    int printed = 0;
    for (const survey *found = lists; found < lists + count && was_run(found, device); found++) {
        for (int kind = 0; kind < found->list.kind_count; kind++) {
            printf("%s\n    ", printed++ ? "," : "");
            print_kind_json(&found->results[device][kind], found->list.kinds[kind]);
        }
    }
    printf("]}");
}

void print_surveys_json(const survey *lists, int count, bool passed) {
    const case_list *first = &lists->list;
    int64_t cases = 0;
    for (int i = 0; i < count; i++)
        cases += lists[i].list.count;
    char version[16] = "null";
    if (count == 1)
        snprintf(version, sizeof version, "%d", first->version);
    printf("{\"version\": \"%s\", \"case_list\": %s, \"seed\": \"%" PRIu64
           "\", \"scales\": %d, \"cases\": %" PRId64 ", \"passed\": %s, ",
           samesum_version(), version, first->seed, first->scales, cases,
           passed ? "true" : "false");
    if (first->dtype != EVERY_DTYPE)
        printf("\"dtype\": \"%s\", ", samesum_dtype_name(first->dtype));
    printf("\"devices\": [");
    for (int device = 0; device < lists->devices->count; device++) {
        printf("%s\n  ", device ? "," : "");
        print_device_results_json(lists, count, device);
    }
    printf("\n], \"system\": ");
    json_string(stdout, setting());
    printf("}\n");
}
