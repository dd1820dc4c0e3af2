#include "pass.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *const device_kinds[] = {"cpu", "cuda", "opencl", "gpu"};

enum { DEVICE_KINDS = sizeof device_kinds / sizeof device_kinds[0] };

/* The bit of the kind that `text` names up to `separator`, or 0. */
static unsigned kind_named(const char *text, const char *separator) {
    size_t length = strcspn(text, separator);
    for (int kind = 0; kind < DEVICE_KINDS; kind++)
        if (strlen(device_kinds[kind]) == length && strncmp(text, device_kinds[kind], length) == 0)
            return 1U << kind;
    return 0;
}

unsigned parse_device_kinds(const char *text) {
    for (unsigned kinds = 0; kind_named(text, ","); text++) {
        kinds |= kind_named(text, ",");
        text = strchr(text, ',');
        if (!text)
            return kinds;
    }
    return 0;
}

static bool device_passes(const device_entry *device, const kind_result *total,
                          requirement required) {
    if (device->problem[0] || total->verdict >= DIFFERS)
        return false;
    if (total->cases == total->unsupported) {
        fprintf(stderr, "samesum check: nothing was compared on %s: it refused every case\n",
                device->name);
        return false;
    }
    if (required.every_case && total->unsupported) {
        fprintf(stderr, "samesum check: %s refused %" PRId64 " cases, which --require forbids\n",
                device->name, total->unsupported);
        return false;
    }
    return true;
}

bool check_passes(const inventory *found, const kind_result *totals, requirement required) {
    bool passes = !found->incomplete && !found->has_stopped_driver;
    unsigned missing = required.device_kinds;
    for (int i = 0; i < found->count; i++) {
        const device_entry *device = &found->devices[i];
        passes &= device_passes(device, &totals[i], required);
        missing &= ~(kind_named(device->name, ":") | (device->is_gpu ? kind_named("gpu", "") : 0));
    }
    if (found->has_stopped_driver)
        fputs("samesum check: a driver did not start, so its devices were not checked; "
              "name the others to check them alone\n",
              stderr);
    for (int kind = 0; kind < DEVICE_KINDS; kind++)
        if (missing & 1U << kind)
            fprintf(stderr, "samesum check: --require asks for a %s device, and none was checked\n",
                    device_kinds[kind]);
    return passes && !missing;
}
