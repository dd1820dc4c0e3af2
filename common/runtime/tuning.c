#include "common/runtime/tuning.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define GPU_WAVES 64
#define CPU_WAVES 32

static int place_among(const char *words, const char *word) {
    for (int place = 0; *words; place++) {
        size_t length = strcspn(words, ",");
        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return place;
        words += length + strspn(words + length, ", ");
    }
    return UNFORCED;
}

static samesum_status read_switch(Switches *s, char *text, const char *paths, const char **trace) {
    static const char keys[] =
        "shape, group, waves, packs, small, atomics, reverse, lacks, path, trace";
    const struct {
        int *value;
        const char *words; /* NULL for a number */
    } known[] = {{&s->shape, "cpu, gpu"}, {&s->group, "64, 128, 256"},
                 {&s->waves, NULL},       {&s->packs, "0, 1"},
                 {&s->small, "0, 1"},     {&s->atomics, "0, 1"},
                 {&s->reverse, "0, 1"},   {&s->lacks, NULL},
                 {&s->path, paths},       {&s->trace, "0, 1, a path with a /"}};
    const char *key = strsep(&text, "="), *value = text ? text : "";
    int place = place_among(keys, key);
    REQUIRE(place != UNFORCED, SAMESUM_BAD_ARGUMENT,
            "SAMESUM_TUNING has the key \"%s\", which is not one of %s", key, keys);
    int *found = known[place].value;
    const char *words = known[place].words;
    size_t digits = strspn(value, "0123456789");
    if (found == &s->trace && strchr(value, '/'))
        *trace = value, *found = 1;
    else if (words)
        *found = place_among(words, value);
    else
        *found =
            digits >= 1 && digits <= 4 && !value[digits] ? (int)strtol(value, NULL, 10) : UNFORCED;
    REQUIRE(*found != UNFORCED, SAMESUM_BAD_ARGUMENT,
            "SAMESUM_TUNING has %s=%s, which is not one of %s", key, value,
            words ? words : "0 to 9999");
    return SAMESUM_OK;
}

samesum_status read_switches(Switches *switches, const char *paths) {
    *switches = (Switches){.shape = UNFORCED, .group = 2, .packs = 1, .small = 1, .path = UNFORCED};
    const char *given = getenv("SAMESUM_TUNING"), *trace = NULL;
    char copy[1024], *rest = copy;
    REQUIRE(snprintf(copy, sizeof copy, "%s", given ? given : "") < (int)sizeof copy,
            SAMESUM_BAD_ARGUMENT, "SAMESUM_TUNING is over %zu bytes long", sizeof copy - 1);
    for (char *text; (text = strsep(&rest, ", "));) {
        if (*text)
            TRY(read_switch(switches, text, paths, &trace));
    }
    bool traces = switches->trace;
    switches->trace = !traces ? UNFORCED
                      : trace ? open(trace, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)
                              : fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    REQUIRE(!traces || switches->trace >= 0, SAMESUM_BAD_ARGUMENT,
            "SAMESUM_TUNING cannot trace to %s: %s", trace ? trace : "stderr", strerror(errno));
    return SAMESUM_OK;
}

static int group_size(Hardware hardware, int wanted) {
    int group = hardware.smallest_group;
    /* The sort and the comparison need under 128 bytes of local memory for each thread. */
    while (2 * group <= wanted && 2 * group <= hardware.largest_group &&
           2 * group * 128 <= hardware.local_bytes)
        group *= 2;
    return group;
}

Tuning tuning_for(Hardware hardware, const Switches *forced) {
    bool wants_gpu = forced->shape == UNFORCED ? hardware.is_gpu : forced->shape;
    bool gpu_shape = wants_gpu ? hardware.has_gpu_shape : !hardware.has_cpu_shape;
    return (Tuning){.gpu_shape = gpu_shape,
                    .cuts_loops = hardware.cuts_loops,
                    .has_fences = hardware.has_fences,
                    .group = gpu_shape ? group_size(hardware, 64 << forced->group) : 1,
                    .units = hardware.units,
                    .local_bytes = hardware.local_bytes,
                    .waves = forced->waves ? forced->waves
                             : gpu_shape   ? GPU_WAVES
                                           : CPU_WAVES,
                    .forced = *forced};
}
