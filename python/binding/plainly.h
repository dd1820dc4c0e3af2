// Calls straight from a library's arrays, for samesum/_shortcut.py.
#pragma once

#include "context.h"

void bind_plainly(nb::module_ &module);
