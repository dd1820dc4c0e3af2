/* samesum check */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../child.h"
#include "../commands.h"
#include "pass.h"
#include "runner.h"

enum { MOST_JOBS = 256, MOST_SECONDS = 1000000 };

static const char usage[] =
    "usage: samesum check [DEVICE...] [--json] [--list N] [--cases N] [--seed S] [--scales N]\n"
    "                     [--dtype NAME] [--jobs N] [--timeout SECONDS] [--require [KINDS]]\n"
    "       samesum check [DEVICE...] --replay CASE [--require [KINDS]]\n\n"
    "Runs every list of cases on every device, or those named, and holds each result against\n"
    "a naive oracle, bit for bit. Two machines agree if their digests do, for the same case\n"
    "list, seed, scales, dtype and number of cases. Exits with 1 if a device differs, crashes,\n"
    "hangs or cannot be opened, or if nothing was compared on it.\n\n"
    "  --json         print the results as JSON\n"
    "  --list N       keep to case list N. List 1 has the sums, gathers, sketches and\n"
    "                 comparisons. List 2 has the maximum, minimum and mean, indices for each\n"
    "                 element, and sorted ones. List 3 has the exact sums, list 4 complex data,\n"
    "                 list 5 sparse matrices and all that reaches the other kernels, and list 6\n"
    "                 points at real coordinates, and assignments\n"
    "  --require [KINDS]\n"
    "                 also fail if a device refuses a case, or if none is checked of one of\n"
    "                 the KINDS: any of cpu, cuda, opencl and gpu, with commas between\n"
    "  --cases N      run N cases of each list instead of the standard number\n"
    "  --seed S       draw other cases than the standard ones, which have seed 0\n"
    "  --scales N     keep to the N smallest of the 32 sizes of case, for a slow device\n"
    "  --dtype NAME   keep to one dtype, such as f32, so that a driver has less to build\n"
    "  --jobs N       use N processes for each device (default: share out the cores)\n"
    "  --timeout SECONDS\n"
    "                 give up on a device that takes longer over one case (default: 600)\n"
    "  --replay CASE  describe and run the one case that a failure names\n";

typedef struct {
    uint64_t list, cases, seed, scales, jobs, timeout; /* 0 is every list, or the standard cases */
    int dtype;
    bool json;
    requirement required;
    bool replays;
    uint64_t replayed;
} check_options;

/* Decimal, or hexadecimal after 0x. */
static bool parse_number(const char *option, uint64_t least, uint64_t most, uint64_t *value) {
    char *end = NULL;
    errno = 0;
    *value = strtoull(optarg, &end, optarg[0] == '0' && optarg[1] == 'x' ? 16 : 10);
    if (isdigit((unsigned char)optarg[0]) && !*end && !errno && *value >= least && *value <= most)
        return true;
    fprintf(stderr, "samesum check: %s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'\n",
            option, least, most, optarg);
    return false;
}

static bool parse_dtype(int *dtype) {
    for (*dtype = 0; *dtype < DTYPE_COUNT; ++*dtype)
        if (strcmp(optarg, samesum_dtype_name(*dtype)) == 0)
            return true;
    fprintf(stderr,
            "samesum check: --dtype takes f16, bf16, f32, f64, i8, u8, i32 or i64, not '%s'\n",
            optarg);
    return false;
}

/* getopt takes an optional argument only after "=". A next word that lists kinds is one too. */
static bool parse_requirement(requirement *required, const char *next_word) {
    const char *text = optarg ? optarg : next_word;
    unsigned kinds = text ? parse_device_kinds(text) : 0;
    if (optarg && !kinds) {
        fprintf(stderr,
                "samesum check: --require takes cpu, cuda, opencl or gpu, with commas between, "
                "not '%s'\n",
                optarg);
        return false;
    }
    optind += !optarg && kinds;
    required->every_case = true;
    required->device_kinds |= kinds;
    return true;
}

static bool apply_option(check_options *options, int option, const char *next_word) {
    switch (option) {
    case 'j':
        options->json = true;
        return true;
    case 'l':
        return parse_number("--list", 1, NEWEST_CASE_LIST, &options->list);
    case 'n':
        return parse_number("--cases", 1, UINT32_MAX, &options->cases);
    case 'z':
        return parse_number("--scales", 1, CASE_SCALES, &options->scales);
    case 'd':
        return parse_dtype(&options->dtype);
    case 'p':
        return parse_number("--jobs", 1, MOST_JOBS, &options->jobs);
    case 't':
        return parse_number("--timeout", 1, MOST_SECONDS, &options->timeout);
    case 's':
        return parse_number("--seed", 0, UINT64_MAX, &options->seed);
    case 'q':
        return parse_requirement(&options->required, next_word);
    case 'r':
        options->replays = true;
        return parse_number("--replay", 0, UINT64_MAX, &options->replayed);
    default:
        fputs(usage, stderr);
        return false;
    }
}

typedef struct {
    const test_case *c;
    const char *device;
    case_outcome outcome;
} replay_job;

static void replay_in_child(void *argument) {
    replay_job *job = argument;
    runner device;
    if (runner_open(&device, job->device, 0) == SAMESUM_OK)
        job->outcome = runner_run(&device, job->c);
    else
        snprintf(job->outcome.detail, sizeof job->outcome.detail, "%s", samesum_message());
    runner_close(&device);
}

static void replay(uint64_t seed, const inventory *found, kind_result *totals) {
    test_case *c = case_create(seed);
    case_print(stdout, c);
    replay_job *job = shared_memory(sizeof *job);
    case_outcome *outcome = &job->outcome;
    for (int i = 0; i < found->count; i++) {
        *job = (replay_job){c, found->devices[i].name, {.verdict = CASE_DIFFERS}};
        bool ended = child_run(replay_in_child, job, outcome->detail, sizeof outcome->detail);
        count_case(&totals[i], seed, outcome);
        totals[i].verdict = ended ? totals[i].verdict : CRASHED;
        printf("%-10s %s\n", job->device, outcome->detail[0] ? outcome->detail : "identical");
    }
    case_free(c);
}

static case_list chosen_cases(const check_options *options, int version) {
    case_list list = standard_case_list(version, options->dtype);
    list.seed = options->seed;
    list.scales = (int)options->scales;
    list.count = options->cases ? (int64_t)options->cases : list.count;
    return list;
}

/* Returns how many it ran. The text of each is printed as it ends, since all can take minutes. */
static int run_lists(const check_options *options, const inventory *found, survey *lists) {
    int first = options->list ? (int)options->list : 1;
    int count = options->list ? 1 : NEWEST_CASE_LIST;
    if (!options->json)
        print_setting();
    for (int i = 0; i < count; i++) {
        lists[i] =
            run_survey(chosen_cases(options, first + i), found, (int)options->jobs, lists, i);
        if (options->json)
            continue;
        fputs(i ? "\n" : "", stdout);
        print_survey(&lists[i]);
    }
    return count;
}

static bool check(const check_options *options, const inventory *found) {
    kind_result totals[MAX_DEVICES] = {0};
    survey lists[NEWEST_CASE_LIST];
    int count = 0;
    if (options->replays) {
        replay(options->replayed, found, totals);
    } else {
        count = run_lists(options, found, lists);
        for (int device = 0; device < found->count; device++)
            totals[device] = device_total(lists, count, device);
    }
    fflush(stdout); /* so that the reasons for a failure follow the report */
    bool passed = check_passes(found, totals, options->required);
    for (int i = 0; i < count * found->count; i++)
        passed &= standing_of(&lists[i / found->count], i % found->count) != NOT_AS_PUBLISHED;
    if (options->json)
        print_surveys_json(lists, count, passed);
    else if (count > 1)
        print_conclusion(lists, count, passed);
    return passed;
}

int check_command(int argc, char **argv) {
    static const struct option known[] = {
        {"help", no_argument, NULL, 'h'},          {"json", no_argument, NULL, 'j'},
        {"cases", required_argument, NULL, 'n'},   {"seed", required_argument, NULL, 's'},
        {"scales", required_argument, NULL, 'z'},  {"dtype", required_argument, NULL, 'd'},
        {"jobs", required_argument, NULL, 'p'},    {"timeout", required_argument, NULL, 't'},
        {"replay", required_argument, NULL, 'r'},  {"list", required_argument, NULL, 'l'},
        {"require", optional_argument, NULL, 'q'}, {0}};
    check_options options = {
        .scales = CASE_SCALES, .timeout = USUAL_TIMEOUT_SECONDS, .dtype = EVERY_DTYPE};
    for (int option = 0; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'h') {
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        }
        if (!apply_option(&options, option, argv[optind]))
            return EXIT_USAGE;
    }
    if (options.replays && options.json) {
        fputs("samesum check: --replay has no --json form\n", stderr);
        return EXIT_USAGE;
    }
    if (argc - optind > MAX_DEVICES) {
        fprintf(stderr, "samesum check: name at most %d devices\n", MAX_DEVICES);
        return EXIT_USAGE;
    }
    timeout_seconds = (int)options.timeout;
    const inventory *found = take_inventory(argv + optind, argc - optind);
    return check(&options, found) ? EXIT_SUCCESS : EXIT_FAILURE;
}
