/* Whether a check passes. */
#ifndef CLI_CHECK_PASS_H
#define CLI_CHECK_PASS_H

#include "survey.h"

/* What --require adds. */
typedef struct {
    bool every_case;       /* no device may refuse one */
    unsigned device_kinds; /* from parse_device_kinds: a device of each must be checked */
} requirement;

/* A bit for each name in a list such as "cpu,cuda", or 0 if it holds anything else. */
unsigned parse_device_kinds(const char *text);

/* `totals` has an entry for each device. Standard error gets the reasons that a report would not
 * show as failures. */
bool check_passes(const inventory *found, const kind_result *totals, requirement required);

#endif
