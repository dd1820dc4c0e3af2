/* The samesum command, as a user runs it. The build gives the paths SAMESUM and FAULTY_CHECK. */
#include <criterion/criterion.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "samesum/status.h"

static char output[1 << 17];

/* Returns the exit status, and leaves what went to standard output in `output`. */
static int run(const char *program, const char *arguments) {
    char command[4096];
    snprintf(command, sizeof command, "'%s' %s", program, arguments);
    FILE *pipe = popen(command, "r"); /* NOLINT(cert-env33-c): the shell does the redirections */
    cr_assert_not_null(pipe);
    output[fread(output, 1, sizeof output - 1, pipe)] = '\0';
    int status = pclose(pipe);
    cr_assert(WIFEXITED(status), "%s", command);
    return WEXITSTATUS(status);
}

static bool has_line(const char *pattern) {
    regex_t regex;
    cr_assert_eq(regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB), 0);
    bool found = regexec(&regex, output, 0, NULL, 0) == 0;
    regfree(&regex);
    return found;
}

#define EXPECT_LINE(pattern) cr_expect(has_line(pattern), "no /%s/ in:\n%.8000s", pattern, output)

Test(command, tells_its_version_and_usage) {
    cr_expect_eq(run(SAMESUM, "--version"), 0);
    cr_expect_str_eq(output, "samesum " SAMESUM_VERSION "\n");
    cr_expect_eq(run(SAMESUM, "--help"), 0);
    EXPECT_LINE("^  check ");
    cr_expect_eq(run(SAMESUM, "check --help"), 0);
    EXPECT_LINE("^  --replay ");
}

Test(command, refuses_a_wrong_command_line) {
    cr_expect_eq(run(SAMESUM, "2>&1"), 2);
    cr_expect_eq(run(SAMESUM, "chek 2>&1"), 2);
    EXPECT_LINE("'chek' is not a command");
    cr_expect_eq(run(SAMESUM, "devices cpu 2>&1"), 2);
    cr_expect_eq(run(SAMESUM, "check --scales 33 2>&1"), 2);
    cr_expect_eq(run(SAMESUM, "check --cases -5 2>&1"), 2);
    EXPECT_LINE("--cases takes a number from 1 to 4294967295, not '-5'");
}

Test(command, works_with_no_opencl_platform_and_no_gpu) {
    setenv("OCL_ICD_VENDORS", "/nonexistent/", 1);
    unsetenv("OCL_ICD_FILENAMES");
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    cr_expect_eq(run(SAMESUM, "devices"), 0);
    cr_expect(has_line("^cpu +.* GiB$") && !has_line("^(opencl|cuda)"), "%s", output);
    cr_expect_eq(run(SAMESUM, "devices --json"), 0);
    EXPECT_LINE("^  \\{\"name\": \"cpu\", .*\"lacks\": \\[\\], \"problem\": null\\}$");
    cr_expect_eq(run(SAMESUM, "check --list 1 --cases 100"), 0);
    EXPECT_LINE("^cpu +100 of 100 cases identical");
    EXPECT_LINE("^compare +not run$");
}

#ifdef OLD_DRIVER
Test(command, names_both_versions_if_the_cuda_driver_is_too_old) {
    setenv("LD_LIBRARY_PATH", OLD_DRIVER, 1);
    cr_expect_eq(run(SAMESUM, "devices 2>&1"), 0);
    EXPECT_LINE("^samesum: cuda did not start: .* CUDA 1[2-9]\\.[0-9], .* CUDA 11\\.4");
    cr_expect_eq(run(SAMESUM, "check cuda --list 1 --cases 1"), 1);
    EXPECT_LINE("^cuda +cannot be used: .* CUDA 1[2-9]\\.[0-9], .* CUDA 11\\.4");
    setenv("OCL_ICD_VENDORS", "/nonexistent/", 1);
    cr_expect_eq(run(SAMESUM, "check --list 1 --cases 1 2>&1"), 1);
    EXPECT_LINE("a driver did not start, so its devices were not checked");
    cr_expect_eq(run(SAMESUM, "check cpu --list 1 --cases 1"), 0);
}
#endif

Test(command, check_fails_for_a_missing_device_and_still_checks_the_others) {
    cr_expect_eq(run(SAMESUM, "check cuda:99 cpu --list 1 --cases 10"), 1);
    EXPECT_LINE("^cuda:99 +cannot be used: ");
    EXPECT_LINE("^cpu +10 of 10 cases identical");
}

/* Of case list 1, for good: a change that moves it is wrong. */
#define PUBLISHED_DIGEST "0dc870f1a3b7ba55"

Test(command, check_gives_the_published_digests) {
    cr_expect_eq(run(SAMESUM, "check cpu --list 1 --json"), 0);
    EXPECT_LINE(
        "\"case_list\": 1, \"seed\": \"0\", \"scales\": 32, \"cases\": 4224, \"passed\": true");
    EXPECT_LINE("^ +\"verdict\": \"identical\", .*\"digest\": \"" PUBLISHED_DIGEST
                "\", \"published\": true");
}

Test(command, check_of_list_2_gives_the_published_digests) {
    cr_expect_eq(run(SAMESUM, "check cpu --list 2"), 0);
    EXPECT_LINE("^samesum [0-9.]+, case list 2, seed 0, 32 scales, 1408 cases$");
    EXPECT_LINE("^cpu +1408 of 1408 cases identical, digest 0b1f9d882550eb4f$");
    EXPECT_LINE("^ +that is the published digest$");
    cr_expect(has_line("^scatter_max +identical$") && !has_line("^gather "), "%s", output);
}

Test(command, check_of_list_3_gives_the_published_digests) {
    cr_expect_eq(run(SAMESUM, "check cpu --list 3"), 0);
    EXPECT_LINE("^cpu +1632 of 1632 cases identical, digest cfc407c7caaedf45$");
    cr_expect(has_line("^exact_coalesce +identical$") && !has_line("^coalesce "), "%s", output);
}

Test(command, check_of_list_4_gives_the_published_digests) {
    cr_expect_eq(run(SAMESUM, "check cpu --list 4"), 0);
    EXPECT_LINE("^cpu +1024 of 1024 cases identical, digest b20c8cd1ff50f0b3$");
}

Test(command, check_of_list_5_gives_the_published_digests) {
    cr_expect_eq(run(SAMESUM, "check cpu --list 5"), 0);
    EXPECT_LINE("^cpu +2336 of 2336 cases identical, digest 132d7f7e34bab7d8$");
}

Test(command, check_of_list_6_gives_the_published_digests) {
    cr_expect_eq(run(SAMESUM, "check cpu --list 6"), 0);
    EXPECT_LINE("^cpu +640 of 640 cases identical, digest 9f22c7f9af96426c$");
}

Test(command, check_of_list_7_gives_the_published_digests) {
    cr_expect_eq(run(SAMESUM, "check cpu --list 7"), 0);
    EXPECT_LINE("^cpu +1152 of 1152 cases identical, digest c4745925bccd125d$");
}

Test(command, check_runs_every_list_with_the_digests_of_each_alone) {
    cr_expect_eq(run(SAMESUM, "check cpu --cases 1000 --seed 7 --scales 12"), 0);
    EXPECT_LINE("^cpu +1000 of 1000 cases identical, digest 37f3d04484db4120$");
    EXPECT_LINE("^scatter_max +identical$");
    EXPECT_LINE("^exact_coalesce +identical$");
    EXPECT_LINE("^Linux .* built by ");
    EXPECT_LINE("^cpu +identical, in cases that have no published digest$");
    EXPECT_LINE("^The check of all 7 case lists passed\\.$");
}

Test(command, check_of_every_list_is_one_json_report) {
    cr_expect_eq(run(SAMESUM, "check cpu --cases 1000 --seed 7 --scales 12 --json"), 0);
    EXPECT_LINE("\"case_list\": null, .*\"cases\": 7000, \"passed\": true");
    EXPECT_LINE("^ +\\{\"case_list\": 1, .*\"cases\": 1000, .*\"digest\": \"37f3d04484db4120\"");
    EXPECT_LINE("^ +\\{\"operation\": \"exact_coalesce\", ");
}

Test(command, check_fails_although_its_last_list_passes) {
    cr_expect_eq(run(FAULTY_CHECK, "stray cpu --cases 132 --scales 4"), 1);
    EXPECT_LINE("^The check of all 7 case lists FAILED\\.$");
}

Test(command, check_fails_where_nothing_was_compared) {
    setenv("SAMESUM_TUNING", "lacks=2", 1);
    cr_expect_eq(run(SAMESUM, "check cpu --list 3 --dtype f32 --cases 5 --json 2>&1"), 1);
    EXPECT_LINE("nothing was compared on cpu: it refused every case$");
    EXPECT_LINE("\"passed\": false");

    const char *replay = strstr(output, "\"replay\": \"");
    cr_assert_not_null(replay);
    char arguments[64];
    snprintf(arguments, sizeof arguments, "check cpu --replay %.18s 2>&1", strchr(replay, '0'));
    cr_expect_eq(run(SAMESUM, arguments), 1);
    EXPECT_LINE("nothing was compared on cpu: it refused every case$");
}

Test(command, check_allows_some_refusals_unless_all_cases_are_required) {
    cr_expect_eq(run(SAMESUM, "check cpu --cases 50 --scales 4 --require"), 0);
    setenv("SAMESUM_TUNING", "lacks=1", 1);
    cr_expect_eq(run(SAMESUM, "check cpu --cases 50 --scales 4"), 0);
    cr_expect_eq(run(SAMESUM, "check cpu --require --cases 50 --scales 4 2>&1"), 1);
    EXPECT_LINE("cpu refused [0-9]+ cases, which --require forbids$");
}

Test(command, check_fails_without_a_required_kind_of_device) {
    cr_expect_eq(run(SAMESUM, "check --require cpu cpu --cases 1"), 0);
    cr_expect_eq(run(SAMESUM, "check --require cpu:0 --cases 1"), 0);
    cr_expect_eq(run(SAMESUM, "check cpu --require cpu,cuda --require=gpu --cases 1 2>&1"), 1);
    EXPECT_LINE("asks for a cuda device, and none was checked$");
    EXPECT_LINE("asks for a gpu device, and none was checked$");
    cr_expect_not(has_line("asks for a cpu device"));
    cr_expect_eq(run(SAMESUM, "check --require=cpu,tpu 2>&1"), 2);
    EXPECT_LINE("--require takes cpu, cuda, opencl or gpu, .* not 'cpu,tpu'");
}

Test(command, check_keeps_the_digests_of_other_seeds_and_sizes_of_list_1) {
    cr_expect_eq(run(SAMESUM, "check cpu --cases 1000 --seed 7 --scales 12 --list 1"), 0);
    EXPECT_LINE("^samesum [0-9.]+, case list 1, seed 7, 12 scales, 1000 cases$");
    EXPECT_LINE("^cpu +1000 of 1000 cases identical, digest 37f3d04484db4120$");
    cr_expect_eq(run(SAMESUM, "check --list 99 2>&1"), 2);
    EXPECT_LINE("--list takes a number from 1 to [0-9]+, not '99'");
}

Test(command, check_names_the_scales_that_its_digests_depend_on) {
    cr_expect_eq(run(SAMESUM, "check cpu --list 1 --scales 4"), 0);
    EXPECT_LINE("^samesum .*, seed 0, 4 scales, 4224 cases$");
    cr_expect(has_line(", digest [0-9a-f]{16}$") && !has_line(PUBLISHED_DIGEST));
}

Test(command, check_keeps_to_one_dtype_and_says_so) {
    cr_expect_eq(run(SAMESUM, "check cpu --list 1 --scales 4 --dtype f64 --json"), 0);
    EXPECT_LINE("\"passed\": true, \"dtype\": \"f64\", \"devices\"");
    cr_expect_not(has_line("\"dtype\": \"f32\""));
    cr_expect_eq(run(SAMESUM, "check cpu --list 3 --cases 30 --dtype u8"), 0);
    EXPECT_LINE("^samesum .*, 30 cases in u8$");
    EXPECT_LINE("^exact_index_add +[0-9a-f]{8}$");
    cr_expect_eq(run(SAMESUM, "check --dtype float 2>&1"), 2);
    EXPECT_LINE("--dtype takes f16, .* or i64, not 'float'");
}

Test(command, check_catches_a_wrong_order_and_replays_it) {
    cr_expect_eq(run(FAULTY_CHECK, "order cpu --list 1 --cases 2500"), 1);
    EXPECT_LINE("^square_sum +differs$");
    EXPECT_LINE("^index_add +identical$");
    EXPECT_LINE("^  square_sum f(32|64): out\\[[0-9, ]+\\] is .* \\(0x[0-9a-f]+\\), not .* \\(0x");

    const char *replay = strstr(output, "--replay 0x");
    cr_assert_not_null(replay);
    char with_fault[64];
    char without[64];
    snprintf(with_fault, sizeof with_fault, "order cpu %.27s", replay);
    snprintf(without, sizeof without, "check cpu %.27s", replay);
    cr_expect_eq(run(FAULTY_CHECK, with_fault), 1);
    EXPECT_LINE("^cpu +out\\[");
    cr_expect_eq(run(SAMESUM, without), 0);
    EXPECT_LINE("^cpu +identical$");
}

Test(command, check_catches_a_stray_write) {
    cr_expect_eq(run(FAULTY_CHECK, "stray cpu --list 1 --cases 132 --json"), 1);
    EXPECT_LINE(
        "\"operation\": \"copy\", .*\"verdict\": \"differs\", .*\"detail\": \"the guard byte");
}

Test(command, check_survives_a_crash_and_goes_on) {
    cr_expect_eq(run(FAULTY_CHECK, "crash cpu --list 1 --cases 132 --jobs 1"), 1);
    EXPECT_LINE("^copy +crashed$");
    EXPECT_LINE("^  copy f32: crashed with signal 9");
    EXPECT_LINE("^cpu +131 of 132 cases identical, and it crashed$");
}

Test(command, check_gives_up_on_a_device_that_hangs) {
    cr_expect_eq(run(FAULTY_CHECK, "hang cpu --cases 132 --scales 4 --jobs 1 --timeout 1"), 1);
    EXPECT_LINE("^copy +hung$");
    EXPECT_LINE("^  copy f32: hung for 1 s$");
    EXPECT_LINE("^scatter_max +not run$");
    EXPECT_LINE("^cpu +hung$");

    char arguments[80];
    snprintf(arguments, sizeof arguments, "hang cpu --timeout 1 %.27s", strstr(output, "--replay"));
    cr_expect_eq(run(FAULTY_CHECK, arguments), 1);
    EXPECT_LINE("^cpu +hung for 1 s$");
}

Test(command, check_blames_a_lasting_failure_on_the_case_that_caused_it_alone) {
    cr_expect_eq(run(FAULTY_CHECK, "ruin cpu --list 1 --cases 132 --jobs 1"), 1);
    EXPECT_LINE("^  copy f32: the status is 11 ");
    EXPECT_LINE("^cpu +131 of 132 cases identical, and it crashed$");
}

#ifdef HAS_FAULTY_DRIVER
Test(command, check_survives_a_driver_that_crashes_in_listing_its_devices) {
    cr_expect_eq(run(FAULTY_CHECK, "listing --list 1 --cases 10 2>&1"), 1);
    EXPECT_LINE("a driver crashed with signal 9 .* while listing its devices");
    EXPECT_LINE("^cpu +10 of 10 cases identical");
}

Test(command, check_survives_a_driver_that_crashes_in_a_launch) {
    cr_expect_eq(run(FAULTY_CHECK, "launches opencl:0 cpu --list 1 --cases 10"), 1);
    if (has_line("there is no device"))
        cr_skip_test("there is no OpenCL device");
    EXPECT_LINE("^opencl:0 +cannot be used: crashed with signal 9");
    EXPECT_LINE("^cpu +10 of 10 cases identical");
}
#endif
