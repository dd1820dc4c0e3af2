#include "runner.h"

#include <stdlib.h>
#include <string.h>

#include "cases/random.h"

/* The keys of SAMESUM_TUNING that choose among kernels. The library lists their values. */
static const char *const keys[] = {"path", "packs", "small", "atomics", "reverse"};

samesum_status runner_open(runner *self, const char *device, int threads) {
    *self = (runner){device, .options = SAMESUM_CONTEXT_DEFAULTS};
    self->options.threads = threads;
    return samesum_open_with(device, &self->options, &self->ctx);
}

/* With `setting` after the user's own. */
static samesum_status open_with_setting(const runner *self, const char *setting,
                                        samesum_context **ctx) {
    const char *given = getenv("SAMESUM_TUNING");
    char usual[1024], tuning[2 * sizeof usual];
    snprintf(usual, sizeof usual, "%s", given ? given : "");
    snprintf(tuning, sizeof tuning, "%s,%s", usual, setting);
    setenv("SAMESUM_TUNING", tuning, 1);
    samesum_status status = samesum_open_with(self->device, &self->options, ctx);
    setenv("SAMESUM_TUNING", usual, 1);
    return status;
}

/* The message that refuses an empty value ends with the others. */
static samesum_status open_each_value(runner *self, const char *key) {
    static const char lead[] = "one of ";
    char values[1024];
    snprintf(values, sizeof values, "%s=", key);
    samesum_status status = open_with_setting(self, values, &(samesum_context *){NULL});
    const char *listed = strstr(samesum_message(), lead);
    if (!listed)
        return status;
    snprintf(values, sizeof values, "%s", listed + strlen(lead));
    status = SAMESUM_OK;
    char *rest = NULL;
    for (char *value = strtok_r(values, ", ", &rest);
         value && !status && self->count < MOST_SWITCHES; value = strtok_r(NULL, ", ", &rest)) {
        char *setting = self->switched[self->count].setting;
        snprintf(setting, sizeof self->switched->setting, "%s=%s", key, value);
        status = open_with_setting(self, setting, &self->switched[self->count++].ctx);
    }
    return status;
}

case_outcome runner_run(runner *self, const test_case *c) {
    case_outcome worst = case_run(self->ctx, c);
    if (!c->takes_every_path || worst.driver_failed)
        return worst;
    bool are_open = self->count > 0;
    for (int i = 0; !are_open && i < LENGTH_OF(keys); i++) {
        if (open_each_value(self, keys[i]) != SAMESUM_OK) {
            case_outcome failure = {CASE_DIFFERS, .driver_failed = true};
            snprintf(failure.detail, sizeof failure.detail, "%s", samesum_message());
            return failure;
        }
    }
    for (int i = 0; i < self->count && !worst.driver_failed; i++) {
        case_outcome found = case_run(self->switched[i].ctx, c);
        if (found.verdict > worst.verdict || found.driver_failed) {
            worst = found;
            snprintf(worst.detail, sizeof worst.detail, "with %s, %.340s",
                     self->switched[i].setting, found.detail);
        }
    }
    return worst;
}

void runner_close(runner *self) {
    for (int i = 0; i < self->count; i++)
        samesum_close(self->switched[i].ctx);
    samesum_close(self->ctx);
}
