/* Cases on complex data. One is a real case whose data also has imaginary parts, and the oracle
 * gives each part the result of the real call on that part. */
#ifndef CASES_COMPLEX_DATA_H
#define CASES_COMPLEX_DATA_H

#include "draw.h"

/* What a complex operation does to each part, with `exact` if that is wanted and it takes it. Any
 * other operation is its own. */
case_operation operation_on_parts(case_operation operation, bool wants_exact);

/* Makes a finished real case complex. `expect` runs the oracle on what the operands now hold. */
void add_imaginary_parts(generator *g, void (*expect)(generator *g));

#endif
