/* Checks of options. */
#include <math.h>
#include <string.h>

#include "common/check.h"

samesum_status read_options(void *defaults, size_t size, const void *given,
                            const char *initialiser) {
    if (!given)
        return SAMESUM_OK;
    uint32_t given_size;
    memcpy(&given_size, given, sizeof given_size);
    REQUIRE(given_size == size, SAMESUM_BAD_ARGUMENT,
            "the options' size is %" PRIu32 ", not %zu: start them from %s", given_size, size,
            initialiser);
    memcpy(defaults, given, given_size);
    return SAMESUM_OK;
}

samesum_status check_bounds(const char *name, int bounds) {
    REQUIRE(bounds >= SAMESUM_BOUNDS_ERROR && bounds <= SAMESUM_BOUNDS_WRAP, SAMESUM_BAD_ARGUMENT,
            "%s is %d, which is no samesum_bounds", name, bounds);
    return SAMESUM_OK;
}

samesum_status check_options(samesum_options *options, const samesum_options *given,
                             unsigned takes) {
    *options = (samesum_options)SAMESUM_OPTIONS_DEFAULTS;
    TRY(read_options(options, sizeof *options, given, "SAMESUM_OPTIONS_DEFAULTS"));
    int32_t usual = (takes & ACCUMULATES) != 0;
    if (options->accumulate == SAMESUM_AUTO)
        options->accumulate = usual;
    const struct {
        const char *name;
        unsigned flag;
        bool is_set;
    } fields[] = {
        {"axis", TAKES_AXIS, options->axis != SAMESUM_AUTO},
        {"accumulate", TAKES_ACCUMULATE, options->accumulate != usual},
        {"bounds", TAKES_BOUNDS, options->bounds != SAMESUM_BOUNDS_ERROR},
        {"alpha", TAKES_ALPHA, options->alpha != 1},
        {"device_alpha", TAKES_ALPHA, options->device_alpha != NULL},
        {"source", TAKES_SOURCE, options->source != NULL},
        {"source_bounds", TAKES_SOURCE_BOUNDS, options->source_bounds != SAMESUM_AUTO},
        {"weights", TAKES_WEIGHTS, options->weights != NULL},
        {"a", TAKES_A, options->a != NULL},
        {"a_is", TAKES_A_IS, options->a_is != SAMESUM_A_IS_ENTRY},
        {"sorted", TAKES_SORTED, options->sorted},
        {"exact", TAKES_EXACT, options->exact},
        {"offset", TAKES_OFFSET, options->offset != 0},
    };
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        REQUIRE(!fields[i].is_set || (takes & fields[i].flag), SAMESUM_BAD_ARGUMENT,
                "the option %s does not apply here", fields[i].name);
    REQUIRE(options->accumulate == 0 || options->accumulate == 1, SAMESUM_BAD_ARGUMENT,
            "accumulate is %d, not 0, 1 or SAMESUM_AUTO", options->accumulate);
    REQUIRE(options->a_is >= SAMESUM_A_IS_ENTRY && options->a_is <= SAMESUM_A_IS_FILL,
            SAMESUM_BAD_ARGUMENT, "a_is is %d, which is no samesum_a_is", options->a_is);
    REQUIRE(options->a || options->a_is == SAMESUM_A_IS_ENTRY, SAMESUM_BAD_ARGUMENT,
            "a_is is set, but a is not");
    if (options->source_bounds == SAMESUM_AUTO)
        options->source_bounds = options->bounds;
    TRY(check_bounds("bounds", options->bounds));
    return check_bounds("source_bounds", options->source_bounds);
}

samesum_status check_sum(Call *call, const samesum_options *options, const samesum_tensor *out,
                         int data) {
    TRY(check_data_or_accumulator("out", out, data));
    const samesum_tensor *on_device = options->device_alpha;
    double alpha = options->alpha;
    if (on_device) {
        TRY(check_input(call, "device_alpha", on_device));
        TRY(check_factor("device_alpha", on_device, data));
        REQUIRE(element_count(on_device) == 1, SAMESUM_BAD_ARGUMENT,
                "device_alpha has shape %s, not one element", shape_text(on_device).text);
    } else if (is_integer(data)) {
        REQUIRE(alpha >= -0x1p63 && alpha < 0x1p63 && alpha == trunc(alpha), SAMESUM_BAD_ARGUMENT,
                "alpha is %g, but %s data needs a whole number within i64", alpha,
                samesum_dtype_name(data));
    }
    return check_arithmetic(call, part_dtype(data));
}
