/* samesum: scatter and reduction kernels that give the same bits on every device. */
#ifndef SAMESUM_SAMESUM_H
#define SAMESUM_SAMESUM_H

#include "samesum/accumulator.h"
#include "samesum/along_axis.h"
#include "samesum/compare.h"
#include "samesum/context.h"
#include "samesum/dense.h"
#include "samesum/digest.h"
#include "samesum/matrix.h"
#include "samesum/options.h"
#include "samesum/plan.h"
#include "samesum/points.h"
#include "samesum/scatter.h"
#include "samesum/sketch.h"
#include "samesum/sparse.h"
#include "samesum/status.h"
#include "samesum/tables.h"
#include "samesum/tensor.h"

#endif
