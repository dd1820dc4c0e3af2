/* The machine's devices, found without loading a driver into this process. */
#ifndef CLI_INVENTORY_H
#define CLI_INVENTORY_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_DEVICES = 64 };

typedef struct {
    char name[64];
    char description[256];
    char problem[512]; /* why it cannot be used; empty if it can */
    uint64_t memory;
    uint32_t lacks;
    bool is_gpu;
} device_entry;

typedef struct {
    int count;
    bool incomplete;         /* a driver crashed while the devices were being listed */
    bool has_stopped_driver; /* one is installed, and did not start */
    device_entry devices[MAX_DEVICES];
} inventory;

/* Opens and describes the `count` <= MAX_DEVICES named devices, or every device if there are no
 * names. The result lasts as long as the process. */
const inventory *take_inventory(char *const *names, int count);

/* Prints the members of a JSON object, without its braces. */
void print_device_json(const device_entry *device);

/* Prints one line, or two if the device lacks something. */
void print_device(const device_entry *device);

#endif
