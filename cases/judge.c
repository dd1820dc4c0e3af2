/* Holds what a device left in memory against the oracle. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "random.h"
#include "stage.h"

/* OpenCL allows a division 2.5 ULPs of error. */
#define DIVISION_ERROR 0x1p-21

#define REPORT_WORD(member) TUPLE(offsetof(samesum_report, member) / sizeof(int64_t))

static bool uses_f64(const test_case *c) {
    bool compares = c->operation == CASE_ALLCLOSE || c->operation == CASE_COMPARE;
    return c->dtype == SAMESUM_F64 || (compares && !is_real_type(c->dtype));
}

static bool may_reorder(const test_case *c) {
    return !c->options.ordered && !c->options.exact && !case_only_moves_bits(c->operation) &&
           c->operation != CASE_SCATTER_MEAN;
}

/* A device may refuse a call only for something that it says it lacks. */
static bool may_refuse(uint32_t lacks, const test_case *c) {
    if (case_only_moves_bits(c->operation))
        return false;
    return (lacks & SAMESUM_LACKS_F64 && uses_f64(c)) ||
           (lacks & SAMESUM_LACKS_SUBNORMALS && is_real_type(c->dtype));
}

static void excuse_zero_signs(const operand *out, unsigned char *got) {
    uint64_t sign = format_of(out->dtype)->sign;
    FOR_EACH (walk, out->shape) {
        uint64_t expected = image_bits(out, out->after, &walk.position);
        if ((image_bits(out, got, &walk.position) | expected) == sign)
            image_set(out, got, &walk.position, expected);
    }
}

static void excuse_inexact_division(const operand *report, unsigned char *got) {
    const tuple excused[] = {REPORT_WORD(max_rel), REPORT_WORD(max_rel_at),
                             REPORT_WORD(max_rel_is_approximate)};
    number found = {.whole = image_bits(report, got, &excused[0])};
    number expected = {.whole = image_bits(report, report->after, &excused[0])};
    bool near = found.real == expected.real ||
                fabs(found.real - expected.real) <= DIVISION_ERROR * expected.real;
    if (!near || image_bits(report, got, &excused[2]) != 1)
        return;
    for (int i = 0; i < LENGTH_OF(excused); i++)
        image_set(report, got, &excused[i], image_bits(report, report->after, &excused[i]));
}

/* For a row-major operand. */
static void excuse_elements(const operand *tensor, unsigned char *got) {
    size_t bytes = (size_t)(tuple_product(&tensor->shape) * format_of(tensor->dtype)->bits / 8);
    memcpy(got + tensor->offset, tensor->before + tensor->offset, bytes);
}

/* Where the contract leaves a result open and the device's is within it, puts the oracle's. */
static void excuse(const test_case *c, uint32_t lacks, unsigned char *got) {
    if (may_reorder(c) && is_real_type(c->out.values->dtype))
        excuse_zero_signs(c->out.values, got);
    if (c->operation == CASE_COMPARE && lacks & SAMESUM_LACKS_EXACT_DIVISION)
        excuse_inexact_division(c->out.values, got);
}

static void print_value(FILE *file, samesum_dtype dtype, uint64_t bits) {
    number value = number_from_bits(dtype, bits);
    if (is_real_type(dtype))
        fprintf(file, "%.*g", dtype == SAMESUM_F64 ? 17 : 9, value.real);
    else
        fprintf(file, "%" PRId64, (int64_t)value.whole);
    fprintf(file, " (0x%0*" PRIx64 ")", format_of(dtype)->bits / 4, bits);
}

static void print_difference(FILE *file, const operand *tensor, const unsigned char *got,
                             const unsigned char *expected) {
    FOR_EACH (walk, tensor->shape) {
        uint64_t got_bits = image_bits(tensor, got, &walk.position);
        uint64_t expected_bits = image_bits(tensor, expected, &walk.position);
        if (got_bits == expected_bits)
            continue;
        fprintf(file, "%s[", tensor->name);
        for (int axis = 0; axis < walk.position.rank; axis++)
            fprintf(file, "%s%" PRId64, axis ? ", " : "", walk.position.at[axis]);
        fprintf(file, "] is ");
        print_value(file, tensor->dtype, got_bits);
        fprintf(file, ", not ");
        print_value(file, tensor->dtype, expected_bits);
        return;
    }
    int64_t byte = 0;
    while (got[byte] == expected[byte])
        byte++;
    fprintf(file, "the guard byte %+" PRId64 " from %s's first element is 0x%02x, not 0x%02x",
            byte - tensor->offset, tensor->name, got[byte], expected[byte]);
}

static void compare_image(case_outcome *outcome, const operand *tensor, const unsigned char *got,
                          const unsigned char *expected) {
    if (outcome->verdict == CASE_DIFFERS || memcmp(got, expected, (size_t)tensor->size) == 0)
        return;
    outcome->verdict = CASE_DIFFERS;
    FILE *file = fmemopen(outcome->detail, sizeof outcome->detail, "w");
    if (file) {
        print_difference(file, tensor, got, expected);
        fclose(file);
    }
}

static uint64_t digest_image(uint64_t digest, const unsigned char *image, int64_t size) {
    for (int64_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, image + at, sizeof word);
        digest = scramble(digest + GOLDEN_RATIO + word);
    }
    return digest;
}

static void compare_operands(case_outcome *outcome, const case_stage *stage, const test_case *c,
                             bool was_refused) {
    for (int i = 0; i < stage->count; i++) {
        const operand *tensor = c->operands[i];
        bool is_written = tensor->after && !was_refused;
        unsigned char *got = must_allocate(tensor->size, 1);
        if (samesum_read(stage->ctx, got, &stage->images[i]) != SAMESUM_OK) {
            outcome->verdict = CASE_DIFFERS;
            snprintf(outcome->detail, sizeof outcome->detail, "%s", samesum_message());
        }
        if (tensor->is_scratch)
            excuse_elements(tensor, got);
        if (is_written && tensor == c->out.values)
            excuse(c, samesum_device_of(stage->ctx)->lacks, got);
        if (is_written)
            outcome->digest = digest_image(outcome->digest, got, tensor->size);
        compare_image(outcome, tensor, got, is_written ? tensor->after : tensor->before);
        free(got);
    }
}

case_outcome stage_judge_unchanged(const case_stage *stage, const test_case *c) {
    case_outcome outcome = {.verdict = CASE_IDENTICAL};
    compare_operands(&outcome, stage, c, true);
    return outcome;
}

case_outcome stage_judge(const case_stage *stage, const test_case *c, samesum_status status) {
    char message[300];
    snprintf(message, sizeof message, "%s", samesum_message());
    samesum_status found_later = samesum_sync(stage->ctx);
    if (!status) {
        status = found_later;
        snprintf(message, sizeof message, "%s", status ? samesum_message() : "success");
    }

    case_outcome outcome = {.verdict = CASE_IDENTICAL,
                            .driver_failed = status == SAMESUM_DRIVER_FAILED,
                            .digest = status};
    if (status == SAMESUM_UNSUPPORTED && may_refuse(samesum_device_of(stage->ctx)->lacks, c)) {
        outcome.verdict = CASE_UNSUPPORTED;
        snprintf(outcome.detail, sizeof outcome.detail, "%s", message);
        compare_operands(&outcome, stage, c, true);
    } else if (status != c->status) {
        outcome.verdict = CASE_DIFFERS;
        snprintf(outcome.detail, sizeof outcome.detail, "the status is %d (%s), not %d", status,
                 message, c->status);
    } else if (!strstr(message, c->fault)) {
        outcome.verdict = CASE_DIFFERS;
        snprintf(outcome.detail, sizeof outcome.detail, "the error is \"%s\", without \"%s\"",
                 message, c->fault);
    } else {
        compare_operands(&outcome, stage, c, false);
    }
    return outcome;
}
