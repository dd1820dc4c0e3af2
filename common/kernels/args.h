/* Each kernel takes one of the structs in args/. OpenCL must pass buffers beside it, so
 * NAME_BUFFERS lists its views and lists as X(the way to it, its name). All that fits OpenCL's
 * least of 1,024 bytes.
 */
#ifndef SAMESUM_KERNELS_ARGS_H
#define SAMESUM_KERNELS_ARGS_H

#include "types.h"

/* Each file builds on those before it. */
/* clang-format off */
#include "args/walk.inc"
#include "args/keys.inc"
#include "args/segments.inc"
#include "args/reductions.inc"
#include "args/local.inc"
#include "args/maps.inc"
#include "args/matrices.inc"
#include "args/digests.inc"
#include "args/points.inc"
#include "args/tables.inc"
/* clang-format on */

#endif
