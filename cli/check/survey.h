/* Runs a list of cases on several devices at once, in child processes. */
#ifndef CLI_CHECK_SURVEY_H
#define CLI_CHECK_SURVEY_H

#include "../inventory.h"
#include "cases/list.h"
#include "cases/stage.h"

/* From the best to the worst. */
typedef enum { IDENTICAL, UNSUPPORTED, DIFFERS, CRASHED } verdict;

/* One device's cases of one operation and dtype. */
typedef struct {
    verdict verdict; /* the worst of them */
    int64_t cases;   /* those that ran to their end */
    int64_t unsupported;
    int64_t differences;
    uint64_t digest;
    uint64_t seed; /* of the first case with that verdict, which `detail` describes */
    char detail[CASE_DETAIL_SIZE];
} kind_result;

typedef struct {
    case_list list;
    const inventory *devices;
    kind_result (*results)[MAX_CASE_KINDS]; /* by device and kind */
} survey;

/* Uses `jobs` processes for each usable device; 0 shares out the cores. Shows progress on standard
 * error. The results last as long as the process. */
survey run_survey(case_list list, const inventory *devices, int jobs);

/* report.c: whether every device could be used, and none differed or crashed. */
bool survey_passed(const survey *found);

void print_survey(const survey *found);
void print_survey_json(const survey *found);

#endif
