/* A network as a steppable kind: the kernel, under the calls of steppable.h. */
#ifndef SN_NETWORK_C
#define SN_NETWORK_C

#include "kernel.c"
#include "steppable.h"

static size_t sn_network_size(const void *model) { return sn_size(model); }

static void *sn_network_open(const void *model, void *memory) { return sn_open(model, memory); }

static void sn_network_reset(void *run) { sn_reset(run); }

static void sn_network_author(void *run, int32_t field, double value) {
    sn_author(run, field, value);
}

static int32_t sn_network_start(void *run, double time) { return (int32_t)sn_start(run, time); }

static int32_t sn_network_start_alone(void *run, double time) {
    return (int32_t)sn_start_alone(run, time);
}

static void sn_network_set(void *run, int32_t count, const int32_t *fields, const double *values) {
    for (int32_t i = 0; i < count; i++) sn_request(run, fields[i], values[i]);
}

static double sn_network_field(const void *run, int32_t field) { return sn_requested(run, field); }

static void sn_network_get(void *run, int32_t count, const int32_t *outputs, double *values) {
    sn_read_many(run, count, outputs, values);
}

static int32_t sn_network_step(void *run, double step) { return (int32_t)sn_step(run, step); }

static int32_t sn_network_is_settled(const void *run) {
    return ((const sn_kernel *)run)->whole->settled != 0;
}

static void sn_network_explain(const void *run, int32_t status, sn_failure *failure) {
    failure->reason = sn_explain((sn_status)status);
    if (status == SN_BAD_CURVE) failure->field = sn_bad_field(run);
    if (status == SN_NOT_FINITE) {
        failure->subject = sn_bad_expression(run);
        failure->time = sn_bad_time(run);
    }
}

static size_t sn_network_state_length(const void *model) { return sn_state_length(model); }

static void sn_network_save(void *run, double *state) {
    sn_copy(state, sn_state(run), sn_state_length(((sn_kernel *)run)->model));
}

static void sn_network_restore(void *run, const double *state) {
    sn_copy(sn_state(run), state, sn_state_length(((sn_kernel *)run)->model));
    sn_state_replaced(run);
}

SN_KIND const sn_steppable sn_network = {
    .size = sn_network_size,
    .open = sn_network_open,
    .reset = sn_network_reset,
    .author = sn_network_author,
    .start = sn_network_start,
    .set = sn_network_set,
    .field = sn_network_field,
    .get = sn_network_get,
    .step = sn_network_step,
    .is_settled = sn_network_is_settled,
    .explain = sn_network_explain,
    .state_length = sn_network_state_length,
    .save = sn_network_save,
    .restore = sn_network_restore,
    .start_alone = sn_network_start_alone,
};

#endif
