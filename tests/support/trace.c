#include "trace.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static FILE *trace;
static char trace_path[32];

void trace_with(const char *switches) {
    static char usual[200];
    if (!trace) {
        trace = tmpfile();
        cr_assert_not_null(trace);
        snprintf(trace_path, sizeof trace_path, "/dev/fd/%d", fileno(trace));
        const char *given = getenv("SAMESUM_TUNING");
        snprintf(usual, sizeof usual, "%s", given ? given : "");
    }
    char tuning[400];
    snprintf(tuning, sizeof tuning, "%s,%s,trace=%s", usual, switches, trace_path);
    setenv("SAMESUM_TUNING", tuning, 1);
    close_device();
    open_device();
}

void forget_trace(void) {
    cr_assert_eq(ftruncate(fileno(trace), 0), 0);
}

bool has_run(const char *kind, const char *name) {
    char wanted[100];
    char line[200];
    snprintf(wanted, sizeof wanted, " %s %s ", kind, name);
    FILE *lines = fopen(trace_path, "r");
    cr_assert_not_null(lines);
    bool found = false;
    while (!found && fgets(line, sizeof line, lines))
        found = strstr(line, wanted) != NULL;
    fclose(lines);
    return found;
}

bool has_gpu_shape(void) {
    bool close = false;
    samesum_tensor *one = VECTOR(SAMESUM_F32, 1);
    ASSERT_OK(samesum_allclose(ctx, &close, one, one, NULL));
    bool has_spans = has_run("kernel", "compare_spans");
    forget_trace();
    return !has_spans;
}
