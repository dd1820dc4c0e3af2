/* Runs a list of cases on several devices at once, in child processes. */
#ifndef CLI_CHECK_SURVEY_H
#define CLI_CHECK_SURVEY_H

#include "../inventory.h"
#include "cases/list.h"
#include "cases/stage.h"

/* From the best to the worst. */
typedef enum { IDENTICAL, UNSUPPORTED, DIFFERS, CRASHED, HUNG } verdict;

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

void count_case(kind_result *result, uint64_t seed, const case_outcome *outcome);

typedef struct {
    case_list list;
    const inventory *devices;
    kind_result (*results)[MAX_CASE_KINDS]; /* by device and kind */
} survey;

/* Uses `jobs` processes for each usable device; 0 shares out the cores. It gives up on a device
 * that hangs, or has hung in one of the lists before. Shows progress on standard error. The results
 * last as long as the process. */
survey run_survey(case_list list, const inventory *devices, int jobs, const survey *before,
                  int count_before);

/* Over `count` lists: the sums of a device's counts, its worst verdict and a digest of its digests.
 */
kind_result device_total(const survey *lists, int count, int device);

/* A digest compares between machines only if it covers every case. */
bool has_digest(const kind_result *result);

/* Whether a device's digest of a list is the published one, where it has one and one is published.
 */
typedef enum { NOT_COMPARABLE, AS_PUBLISHED, NOT_AS_PUBLISHED } standing;
standing standing_of(const survey *found, int device);

/* report.c. The lists of one JSON report differ in nothing but their number and cases. */
void print_setting(void);
void print_survey(const survey *found);
void print_conclusion(const survey *lists, int count, bool passed);
void print_surveys_json(const survey *lists, int count, bool passed);

#endif
