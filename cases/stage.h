/* Running a case on a device: at once, or step by step. */
#ifndef CASES_STAGE_H
#define CASES_STAGE_H

#include "case.h"

enum { CASE_DETAIL_SIZE = 400 };

typedef enum { CASE_IDENTICAL, CASE_UNSUPPORTED, CASE_DIFFERS } case_verdict;

typedef struct {
    case_verdict verdict;
    bool driver_failed;            /* which may have ruined the context */
    uint64_t digest;               /* of the status and the outputs that the device gave */
    char detail[CASE_DETAIL_SIZE]; /* the first difference, or why the device refused */
} case_outcome;

/* Opens a stage, makes the call, judges it and closes the stage. */
case_outcome case_run(samesum_context *ctx, const test_case *c);

/* A case's memory on a device. It also serves the case's variants. */
typedef struct {
    samesum_context *ctx;
    int count;
    samesum_tensor *buffers; /* u8; with one_buffer, only the first is allocated */
    samesum_tensor *images;  /* u8; each operand's part of its buffer */
    samesum_tensor *views;   /* each operand as the call sees it */
    samesum_plan *plan;
} case_stage;

static inline const samesum_tensor *stage_view(const case_stage *stage, const operand *tensor) {
    return tensor ? &stage->views[tensor->serial] : NULL;
}

/* Allocates and uploads the operands and builds the plan. Close the stage even if this fails. */
samesum_status stage_open(case_stage *stage, samesum_context *ctx, const test_case *c);
samesum_status stage_upload(const case_stage *stage, const test_case *c);

/* Builds a new plan, if the case has one. */
samesum_status stage_plan(case_stage *stage, const test_case *c);

/* Rebuilds the plan if the case says so, and calls the operation. Waits only if the case does. */
samesum_status stage_call(const case_stage *stage, const test_case *c);

/* Waits, and holds the status and every byte of every operand against the oracle. `status` is what
 * the steps so far returned. */
case_outcome stage_judge(const case_stage *stage, const test_case *c, samesum_status status);

/* The same for a call that was refused: whether every operand is as it was. */
case_outcome stage_judge_unchanged(const case_stage *stage, const test_case *c);

void stage_close(case_stage *stage);

#endif
