#include "inventory.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "child.h"
#include "commands.h"
#include "samesum/samesum.h"

static const struct {
    samesum_lack bit;
    const char *name;
} lacks[] = {
    {SAMESUM_LACKS_F64, "f64"},
    {SAMESUM_LACKS_SUBNORMALS, "subnormals"},
    {SAMESUM_LACKS_EXACT_DIVISION, "exact division"},
    {SAMESUM_LACKS_ATOMICS_64, "64-bit atomics"},
};

static void add_name(inventory *found, const char *name) {
    device_entry *device = &found->devices[found->count++];
    snprintf(device->name, sizeof device->name, "%s", name);
}

/* A driver that is there and does not start would otherwise pass for no device. */
static void tell_if_stopped(inventory *found, const char *family) {
    char name[32];
    snprintf(name, sizeof name, "%s:%d", family, MAX_DEVICES); /* beyond any that there can be */
    if (samesum_open(name, &(samesum_context *){NULL}) == SAMESUM_NO_DEVICE) {
        const char *why = strstr(samesum_message(), "did not start");
        if (why)
            fprintf(stderr, "samesum: %s %s\n", family, why);
        found->has_stopped_driver |= why != NULL;
    }
}

static void list_names(void *argument) {
    for (int i = 0; i < samesum_device_count() && i < MAX_DEVICES; i++)
        add_name(argument, samesum_device_name(i));
    tell_if_stopped(argument, "opencl");
    tell_if_stopped(argument, "cuda");
}

static void describe(void *argument) {
    device_entry *entry = argument;
    samesum_context *ctx = NULL;
    if (samesum_open(entry->name, &ctx) != SAMESUM_OK) {
        snprintf(entry->problem, sizeof entry->problem, "%s", samesum_message());
        return;
    }
    const samesum_device *device = samesum_device_of(ctx);
    snprintf(entry->name, sizeof entry->name, "%s", device->name);
    snprintf(entry->description, sizeof entry->description, "%s", device->description);
    entry->memory = device->memory;
    entry->lacks = device->lacks;
    entry->is_gpu = device->is_gpu;
    samesum_close(ctx);
}

const inventory *take_inventory(char *const *names, int count) {
    inventory *found = shared_memory(sizeof *found);
    for (int i = 0; i < count; i++)
        add_name(found, names[i]);

    char problem[128];
    if (count == 0 && !child_run(list_names, found, problem, sizeof problem)) {
        fprintf(stderr, "samesum: a driver %s while listing its devices\n", problem);
        found->incomplete = true;
        if (found->count == 0)
            add_name(found, "cpu");
    }
    for (int i = 0; i < found->count; i++) {
        device_entry *device = &found->devices[i];
        child_run(describe, device, device->problem, sizeof device->problem);
    }
    return found;
}

static void print_lacks(uint32_t bits, const char *quote) {
    const char *separator = "";
    for (size_t i = 0; i < sizeof lacks / sizeof lacks[0]; i++) {
        if (bits & lacks[i].bit) {
            printf("%s%s%s%s", separator, quote, lacks[i].name, quote);
            separator = ", ";
        }
    }
}

void print_device_json(const device_entry *device) {
    printf("\"name\": ");
    json_string(stdout, device->name);
    printf(", \"description\": ");
    json_string(stdout, device->description);
    printf(", \"is_gpu\": %s, \"memory\": %" PRIu64 ", \"lacks\": [",
           device->is_gpu ? "true" : "false", device->memory);
    print_lacks(device->lacks, "\"");
    printf("], \"problem\": ");
    json_string(stdout, device->problem[0] ? device->problem : NULL);
}

void print_device(const device_entry *device) {
    if (device->problem[0]) {
        printf("%-10s cannot be used: %s\n", device->name, device->problem);
        return;
    }
    printf("%-10s %s, %.1f GiB\n", device->name, device->description,
           (double)device->memory / (1 << 30));
    if (device->lacks) {
        printf("%-10s lacks ", "");
        print_lacks(device->lacks, "");
        printf("\n");
    }
}
