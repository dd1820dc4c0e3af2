/* The fuzzer's target without libFuzzer. It aborts on a fault, as the sanitizers do. */
#include <criterion/criterion.h>

#include "cases/case.h"
#include "cases/random.h"
#include "fuzz/descriptors.h"

Test(fuzz, randomly_spoiled_calls_succeed_or_are_refused) {
    enum { INPUTS = 20000 };
    random_stream stream = {0};
    int made = 0;
    for (int i = 0; i < INPUTS; i++) {
        const uint64_t words[] = {random_bits(&stream), random_bits(&stream)};
        made += LLVMFuzzerTestOneInput((const uint8_t *)words, 4 + i % 12) == 0;
    }
    cr_expect_gt(made, INPUTS / 2);
}

Test(fuzz, inputs_that_once_broke_a_call_no_longer_do) {
    static const uint8_t empty_with_a_vast_stride[] = {
        CASE_SQUARE_SUM, 0xff, 0xe8, 0xff, 0x32, 0x0a, 0xbd};
    cr_expect_eq(LLVMFuzzerTestOneInput(empty_with_a_vast_stride, sizeof empty_with_a_vast_stride),
                 0);
}
