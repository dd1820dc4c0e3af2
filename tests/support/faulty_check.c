/* `samesum check` with a fault planted between it and the library, by the linker's --wrap, or in
 * the OpenCL driver.
 * usage: faulty_check order|stray|crash|hang|ruin|launches|listing [DEVICE...] [OPTION...] */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "faulty_driver.h"
#include "samesum/samesum.h"

static const char *fault;
static bool is_ruined; /* for the rest of the process, as after a GPU's illegal access */

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
__typeof__(samesum_square_sum) __real_samesum_square_sum;
__typeof__(samesum_copy) __real_samesum_copy;

/* Sums each row from right to left. */
samesum_status __wrap_samesum_square_sum(samesum_context *ctx, const samesum_array *out,
                                         const samesum_array *x, const samesum_options *options) {
    if (strcmp(fault, "order") != 0 || !x->dense || x->dense->shape[1] == 0 || options->axis != 1)
        return __real_samesum_square_sum(ctx, out, x, options);
    samesum_tensor mirrored = *x->dense;
    int64_t element_size = (int64_t)samesum_dtype_size(mirrored.dtype);
    mirrored.offset += (mirrored.shape[1] - 1) * mirrored.strides[1] * element_size;
    mirrored.strides[1] *= -1;
    return __real_samesum_square_sum(ctx, out, &(samesum_array){.dense = &mirrored}, options);
}

samesum_status __wrap_samesum_copy(samesum_context *ctx, const samesum_tensor *out,
                                   const samesum_tensor *a) {
    if (strcmp(fault, "crash") == 0 && out->dtype == SAMESUM_F32)
        raise(SIGKILL);
    if (strcmp(fault, "hang") == 0 && out->dtype == SAMESUM_F32)
        pause();
    is_ruined |= strcmp(fault, "ruin") == 0 && out->dtype == SAMESUM_F32;
    if (is_ruined)
        return SAMESUM_DRIVER_FAILED;
    if (strcmp(fault, "stray") == 0 && out->memory)
        *(char *)out->memory = 0;
    return __real_samesum_copy(ctx, out, a);
}
/* NOLINTEND(bugprone-reserved-identifier) */

int main(int argc, char **argv) {
    if (argc < 2)
        return EXIT_USAGE;
    fault = argv[1];
#ifdef HAS_FAULTY_DRIVER
    driver.crashes_in_launches = strcmp(fault, "launches") == 0;
    driver.crashes_in_listing = strcmp(fault, "listing") == 0;
#endif
    return check_command(argc - 1, argv + 1);
}
