#include "common/runtime/tuning.h"

#include <stdlib.h>
#include <string.h>

/* The text after "name=" in SAMESUM_TUNING, or NULL. */
static const char *switch_text(const char *name) {
    const char *switches = getenv("SAMESUM_TUNING");
    const char *found = switches ? strstr(switches, name) : NULL;
    return found && found[strlen(name)] == '=' ? found + strlen(name) + 1 : NULL;
}

static int switch_value(const char *name, int usual) {
    const char *text = switch_text(name);
    return text ? (int)strtol(text, NULL, 10) : usual;
}

static int group_size(Hardware hardware) {
    int wanted = switch_value("group", 256);
    int group = hardware.smallest_group;
    /* The sort and the comparison need under 128 bytes of local memory for each thread. */
    while (2 * group <= wanted && 2 * group <= hardware.largest_group &&
           2 * group * 128 <= hardware.local_bytes)
        group *= 2;
    return group;
}

Tuning tuning_for(Hardware hardware, uint32_t *lacks) {
    const char *shape = switch_text("shape");
    bool wants_gpu = shape ? strncmp(shape, "gpu", 3) == 0 : hardware.is_gpu;
    bool gpu_shape = wants_gpu ? hardware.has_gpu_shape : !hardware.has_cpu_shape;
    int waves = switch_value("waves", 0);
    *lacks |= (uint32_t)switch_value("lacks", 0);
    return (Tuning){
        .gpu_shape = gpu_shape,
        .group = gpu_shape ? group_size(hardware) : 1,
        .units = hardware.units,
        .local_bytes = hardware.local_bytes,
        .waves = waves > 0 ? waves : (gpu_shape ? GPU_WAVES : CPU_WAVES),
        .packs = switch_value("packs", 1),
        .small = gpu_shape && switch_value("small", 1),
        .atomics = switch_value("atomics", 0),
    };
}
