/* The master as a library for Python: guests, driven inputs, traces and the result's rows. */

#include "harness.h"

#include "scene.c"

/* ---- Guests. Python keeps their state, and the reasons for their failures. ------------------- */

static size_t sn_guest_nothing(const void *model) { return (void)model, 0; }

static void *sn_guest_open(const void *model, void *memory) { return (void)memory, (void *)model; }

static void sn_guest_reset(void *guest) { (void)guest; }

static int32_t sn_ask(const sn_guest *guest, sn_question question) {
    return guest->answer(SN_QUESTIONS * guest->member + (int32_t)question);
}

static void sn_guest_select(sn_guest *guest, int32_t count, const int32_t *indices) {
    guest->count = count;
    for (int32_t i = 0; i < count; i++) guest->indices[i] = indices[i];
}

/* After a failure every later question fails too, so the next start or step reports it. */
static void sn_guest_set(void *run, int32_t count, const int32_t *fields, const double *values) {
    sn_guest *guest = run;
    sn_guest_select(guest, count, fields);
    sn_copy(guest->values, values, (size_t)count);
    if (count) sn_ask(guest, SN_ASK_SET);
}

static void sn_guest_author(void *run, int32_t field, double value) {
    sn_guest_set(run, 1, &field, &value);
}

static double sn_guest_field(const void *run, int32_t field) {
    sn_guest *guest = (sn_guest *)run;
    sn_guest_select(guest, 1, &field);
    sn_ask(guest, SN_ASK_GET);
    return guest->values[0];
}

static void sn_guest_get(void *run, int32_t count, const int32_t *outputs, double *values) {
    sn_guest *guest = run;
    sn_guest_select(guest, count, outputs);
    if (count && sn_ask(guest, SN_ASK_GET)) guest->values[0] = __builtin_nan("");
    sn_copy(values, guest->values, (size_t)count);
}

static int32_t sn_guest_start(void *run, double time) {
    return (void)time, sn_ask(run, SN_ASK_START);
}

static int32_t sn_guest_begin(void *run) { return sn_ask(run, SN_ASK_BEGIN); }

static int32_t sn_guest_step(void *run, double step) {
    ((sn_guest *)run)->values[0] = step;
    return sn_ask(run, SN_ASK_STEP);
}

static int32_t sn_guest_is_settled(const void *run) { return (void)run, 1; }

static void sn_guest_explain(const void *run, int32_t status, sn_failure *failure) {
    (void)run, (void)status, (void)failure;
}

static void sn_guest_save(void *run, double *state) { (void)run, (void)state; }

static void sn_guest_restore(void *run, const double *state) { (void)run, (void)state; }

static const sn_steppable sn_guest_kind = {
    .size = sn_guest_nothing,
    .open = sn_guest_open,
    .reset = sn_guest_reset,
    .author = sn_guest_author,
    .start = sn_guest_start,
    .set = sn_guest_set,
    .field = sn_guest_field,
    .get = sn_guest_get,
    .step = sn_guest_step,
    .is_settled = sn_guest_is_settled,
    .explain = sn_guest_explain,
    .state_length = sn_guest_nothing,
    .save = sn_guest_save,
    .restore = sn_guest_restore,
};

SN_KIND void sn_guest_member(sn_scene_member *member, const sn_guest *guest) {
    *member = (sn_scene_member){&sn_guest_kind, guest, sn_guest_begin};
}

/* ---- Watching the loop. --------------------------------------------------------------------- */

typedef struct {
    sn_scene_watcher watcher;
    sn_harness *harness;
} sn_watching;

static sn_harness *sn_harness_of(const sn_scene_run *run) {
    return ((const sn_watching *)run->watcher)->harness;
}

static double sn_harness_feed(sn_scene_run *run, int32_t member, double step) {
    const sn_track *track = &sn_harness_of(run)->tracks[member];
    const size_t row = (size_t)run->clocks[member].steps;
    if (step != 0 && row + 1 == track->row_count) return 0;
    if (track->driven_count)
        run->model->members[member].kind->set(
            run->members[member], step != 0 ? track->driven_count : track->input_count,
            track->driven,
            track->given + (row - track->first_given) * (size_t)track->driven_count);
    return step != 0 && row + 2 == track->row_count ? track->last_step : step;
}

static void sn_harness_trace(sn_scene_run *run, int32_t member) {
    sn_track *track = &sn_harness_of(run)->tracks[member];
    const size_t row = (size_t)run->clocks[member].steps;
    for (int32_t n = 0; n < track->traced_count; n++)
        track->trace[(size_t)n * track->row_count + row] = run->published[track->traced[n]];
    track->rows_traced = row + 1;
}

static int32_t sn_harness_instant(sn_scene_run *run) {
    sn_harness *harness = sn_harness_of(run);
    int asks = harness->asks_always;
    for (int32_t n = 0; n < harness->counter_count; n++) {
        asks |= harness->counts[n] != run->published[harness->counters[n]];
        harness->counts[n] = run->published[harness->counters[n]];
    }
    return asks && harness->answer(-1);
}

/* ---- Python's calls. ------------------------------------------------------------------------ */

SN_KIND size_t sn_harness_size(const sn_scene_model *model) {
    return sizeof(sn_watching) + sn_scene.size(model);
}

SN_KIND void sn_harness_open(sn_harness *harness, const sn_scene_model *model, void *memory) {
    sn_watching *watching = memory;
    *watching = (sn_watching){{sn_harness_feed, sn_harness_trace, sn_harness_instant}, harness};
    sn_scene_run *run = harness->run = sn_scene.open(model, watching + 1);
    run->watcher = &watching->watcher;
    harness->published = run->published;
    harness->time = &run->clock->time;
    harness->clocks = &run->clocks->time;
    harness->fault = &run->fault;
}

/* The next four take the place of the scene's `start` where it has outside FMUs. In between, Python
 * moves their values in the row of published ones. */
SN_KIND void sn_harness_prepare(sn_harness *harness, double time) {
    sn_scene_run *run = harness->run;
    sn_scene_set_clocks(run, time);
    for (int32_t m = 0; m < run->model->member_count; m++) {
        const sn_scene_share *share = &run->model->shares[m];
        if (!share->is_outside) continue;
        sn_harness_feed(run, m, 0);
        for (int32_t s = 0; s < share->slot_count; s++)
            run->published[share->first_slot + s] = __builtin_nan("");
    }
}

SN_KIND int32_t sn_harness_start_ours(sn_harness *harness) {
    sn_scene_run *run = harness->run;
    sn_copy(run->newest, run->published, (size_t)run->model->slot_count);
    return sn_scene_start_members(run);
}

SN_KIND int32_t sn_harness_begin(sn_harness *harness, int32_t member) {
    sn_scene_run *run = harness->run;
    const sn_scene_share *share = &run->model->shares[member];
    const int32_t cause = sn_scene_begin_member(run, member), first = share->first_slot;
    sn_copy(run->published + first, run->newest + first, (size_t)share->slot_count);
    return cause;
}

SN_KIND int32_t sn_harness_end_set_up(sn_harness *harness) {
    return sn_scene_end_set_up(harness->run);
}

/* Writes the recorded outputs as one more row. */
SN_KIND void sn_harness_record(sn_harness *harness, double *row) {
    sn_scene.get(harness->run, harness->recorded_count, harness->recorded, row);
    harness->rows_done++;
}

/* Takes `count` steps, and records a row after each. */
SN_KIND int32_t sn_harness_run(sn_harness *harness, double step, size_t count, double *rows) {
    for (size_t n = 0; n < count; n++) {
        const int32_t cause = sn_scene.step(harness->run, step);
        if (cause) return cause;
        sn_harness_record(harness, rows + n * (size_t)harness->recorded_count);
    }
    return 0;
}
