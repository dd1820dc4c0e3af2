/* samesum bench: its command line. */
#include <getopt.h>
#include <regex.h>
#include <stdlib.h>

#include "../commands.h"
#include "run.h"

static const char usage[] =
    "usage: samesum bench [OPTIONS]\n\n"
    "Times the operations beside the memory floor: the bytes that must move, over the bandwidth\n"
    "of a copy on the same device.\n\n"
    "  -d, --device NAME        where to run; by default, the best device\n"
    "  -o, --operation PATTERN  only these operations\n"
    "  -c, --case PATTERN       only these cases, by name or group\n"
    "  -f, --form PATTERN       only these forms\n"
    "  -s, --scale F            F times the data, above 0 and up to 100; at 1 a case takes up to\n"
    "                           8 GiB\n"
    "      --list               list the selection and time nothing\n"
    "      --json               print JSON, and the table on standard error\n\n"
    "The first four can be repeated. A pattern is a part of a name, or an extended regular\n"
    "expression: -o index_add -c wide -f '^planned$'.\n\n"
    "  us       a call, in the median of five batches; spread is their range over that median\n"
    "  /floor   the time over the floor\n"
    "  /base    over the plain form: index_add with no source and weights; for compare, allclose\n"
    "  /first   over the first device named\n"
    "  scratch  the call's peak, beside the bound that the library promises\n";

static bool add_name(names *list, const char *name) {
    if (list->count == MAX_NAMES) {
        fprintf(stderr, "samesum bench: an option can be given %d times at most\n", MAX_NAMES);
        return false;
    }
    list->items[list->count++] = name;
    return true;
}

static bool add_pattern(names *list, const char *pattern) {
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED) == 0) {
        regfree(&compiled);
        return add_name(list, pattern);
    }
    fprintf(stderr, "samesum bench: '%s' is not a regular expression\n", pattern);
    return false;
}

static bool parse_scale(double *scale, const char *text) {
    char *end = NULL;
    *scale = strtod(text, &end);
    if (*end == '\0' && *scale > 0 && *scale <= 100)
        return true;
    fprintf(stderr, "samesum bench: --scale is '%s', not a number above 0 and up to 100\n", text);
    return false;
}

static bool take_option(request *asked, int option, const char *value) {
    switch (option) {
    case 'd':
        return add_name(&asked->devices, value);
    case 'o':
        return add_pattern(&asked->operations, value);
    case 'c':
        return add_pattern(&asked->cases, value);
    case 'f':
        return add_pattern(&asked->forms, value);
    case 's':
        return parse_scale(&asked->scale, value);
    case 'j':
        asked->json = true;
        return true;
    default:
        fputs(usage, stderr);
        return false;
    }
}

static void list_text(const request *asked) {
    for (const workload *w = workloads; w < workloads + workload_count; w++)
        for (const form *f = NULL; (f = next_form(asked, w, f));)
            printf("%-21s %-15s %-13s %s\n", f->operation, f->name, w->name, w->group);
}

static void list_json(const request *asked) {
    int listed = 0;
    printf("[");
    for (const workload *w = workloads; w < workloads + workload_count; w++) {
        const form *first = next_form(asked, w, NULL);
        if (!first)
            continue;
        workload scaled = scale_workload(w, asked->scale);
        printf("%s\n  {", listed++ ? "," : "");
        print_workload_json(&scaled);
        printf(", \"forms\": [");
        for (const form *f = first; f; f = next_form(asked, w, f))
            printf("%s[\"%s\", \"%s\"]", f == first ? "" : ", ", f->operation, f->name);
        printf("], \"floors\": [");
        for (const form *f = first; f; f = next_form(asked, w, f))
            printf("%s\"%s\"", f == first ? "" : ", ", floor_formula(f));
        printf("]}");
    }
    printf("\n]\n");
}

int bench_command(int argc, char **argv) {
    static const struct option options[] = {{"device", required_argument, NULL, 'd'},
                                            {"operation", required_argument, NULL, 'o'},
                                            {"case", required_argument, NULL, 'c'},
                                            {"form", required_argument, NULL, 'f'},
                                            {"scale", required_argument, NULL, 's'},
                                            {"list", no_argument, NULL, 'l'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    request asked = {.scale = 1};
    bool list = false;
    for (int option; (option = getopt_long(argc, argv, "d:o:c:f:s:h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        }
        if (option == 'l')
            list = true;
        else if (!take_option(&asked, option, optarg))
            return EXIT_USAGE;
    }
    if (optind < argc) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    if (count_selected(&asked) == 0) {
        fputs("samesum bench: nothing matches; see 'samesum bench --list'\n", stderr);
        return EXIT_USAGE;
    }
    if (list) {
        (asked.json ? list_json : list_text)(&asked);
        return EXIT_SUCCESS;
    }
    if (asked.devices.count == 0)
        add_name(&asked.devices, NULL);
    return run_benchmark(&asked) ? EXIT_SUCCESS : EXIT_FAILURE;
}
