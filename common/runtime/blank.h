#ifndef SAMESUM_RUNTIME_BLANK_H
#define SAMESUM_RUNTIME_BLANK_H

#include "common/runtime/call.h"

/* Ends a pass with the launches that do what SAMESUM_FILL_OUTPUTS asks, unless the back end's
 * kernels do it themselves. */
void blank_outputs(Call *call);

/* Eight bytes of what an output is filled with. */
u64 blank_of(const Operand *output);

#endif
