/* The master: a scene as a steppable kind. scene.h describes its tables. */
#ifndef SN_SCENE_C
#define SN_SCENE_C

#include "arithmetic.h"
#include "scene.h"

/* Times closer than this share of the shortest step are the same time. */
#define SN_SAME_TIME 1e-6
#define SN_MOST_PIECES 1e8
enum { SN_SUBJECT_SIZE = 512 };

typedef struct {
    double time;  /* that its newest outputs are for */
    double steps; /* taken so far */
} sn_member_clock;

typedef struct {
    double start;
    double time;
    double time_error; /* of the compensated sum */
    double settled;
} sn_scene_clock;

typedef struct sn_scene_run sn_scene_run;

/* What a harness adds to the loop. */
typedef struct {
    /* Sets a member's inputs for a step, which is 0 at the start. Returns the step to take, which
     * is 0 if the member has reached the end of the run. */
    double (*feed)(sn_scene_run *run, int32_t member, double step);
    void (*published)(sn_scene_run *run, int32_t member);
    /* All that is due has been published, and nothing has stepped on. Nonzero stops the run. */
    int32_t (*instant)(sn_scene_run *run);
} sn_scene_watcher;

struct sn_scene_run {
    const sn_scene_model *model;
    const sn_scene_watcher *watcher;
    void **members;
    int32_t *is_due;
    double *values;      /* on their way to one member */
    double *wire_starts; /* what each wired field holds until it is first fed */
    double *backup;
    /* The scene's own state, which lies in one piece from here on. */
    sn_scene_clock *clock;
    sn_member_clock *clocks;
    double *newest;
    double *published;
    double *highest;
    sn_scene_fault fault;
    char subject[SN_SUBJECT_SIZE];
};

/* ---- Memory and state. ---------------------------------------------------------------------- */

static size_t sn_scene_own_length(const sn_scene_model *model) {
    return (sizeof(sn_scene_clock) + (size_t)model->member_count * sizeof(sn_member_clock)) /
               sizeof(double) +
           3 * (size_t)model->slot_count;
}

static size_t sn_scene_state_length(const void *tables) {
    const sn_scene_model *model = tables;
    size_t length = sn_scene_own_length(model);
    for (int32_t m = 0; m < model->member_count; m++)
        length += model->members[m].kind->state_length(model->members[m].model);
    return length;
}

static void *sn_scene_take(char *memory, size_t *used, size_t size) {
    void *taken = memory ? memory + *used : NULL;
    *used += (size + sizeof(double) - 1) / sizeof(double) * sizeof(double);
    return taken;
}

/* Returns the size. With no memory, it only counts. */
static size_t sn_scene_lay_out(const sn_scene_model *model, char *memory) {
    const size_t members = (size_t)model->member_count, wires = (size_t)model->wire_count;
    const size_t backup = model->rolls_back ? sn_scene_state_length(model) : 0;
    size_t used = 0;
    sn_scene_run counted, *run = sn_scene_take(memory, &used, sizeof *run);
    if (!run) run = &counted;
    run->model = model;
    run->watcher = NULL;
    run->members = sn_scene_take(memory, &used, members * sizeof(void *));
    run->is_due = sn_scene_take(memory, &used, members * sizeof(int32_t));
    run->values = sn_scene_take(memory, &used, wires * sizeof(double));
    run->wire_starts = sn_scene_take(memory, &used, wires * sizeof(double));
    run->backup = sn_scene_take(memory, &used, backup * sizeof(double));
    run->clock = sn_scene_take(memory, &used, sn_scene_own_length(model) * sizeof(double));
    for (size_t m = 0; m < members; m++) {
        const sn_scene_member *member = &model->members[m];
        void *own = sn_scene_take(memory, &used, member->kind->size(member->model));
        if (memory) run->members[m] = member->kind->open(member->model, own);
    }
    return used;
}

static size_t sn_scene_size(const void *model) { return sn_scene_lay_out(model, NULL); }

static void sn_scene_reset(void *scene) {
    sn_scene_run *run = scene;
    const sn_scene_model *model = run->model;
    sn_clear((double *)run->clock, sn_scene_own_length(model));
    for (int32_t m = 0; m < model->member_count; m++) {
        const sn_steppable *kind = model->members[m].kind;
        const sn_scene_share *share = &model->shares[m];
        if (model->members[m].begin) continue;
        kind->reset(run->members[m]);
        for (int32_t w = share->first_wire; w < share->first_wire + share->wire_count; w++)
            run->wire_starts[w] = kind->field(run->members[m], model->wire_fields[w]);
    }
}

static void *sn_scene_open(const void *model, void *memory) {
    sn_scene_run *run = memory;
    sn_scene_lay_out(model, memory);
    run->clocks = (sn_member_clock *)(run->clock + 1);
    run->newest = (double *)(run->clocks + run->model->member_count);
    run->published = run->newest + run->model->slot_count;
    run->highest = run->published + run->model->slot_count;
    sn_scene_reset(run);
    return run;
}

static void sn_scene_save(void *scene, double *state) {
    sn_scene_run *run = scene;
    size_t length = sn_scene_own_length(run->model);
    sn_copy(state, (double *)run->clock, length);
    for (int32_t m = 0; m < run->model->member_count; m++) {
        const sn_scene_member *member = &run->model->members[m];
        member->kind->save(run->members[m], state += length);
        length = member->kind->state_length(member->model);
    }
}

static void sn_scene_restore(void *scene, const double *state) {
    sn_scene_run *run = scene;
    size_t length = sn_scene_own_length(run->model);
    sn_copy((double *)run->clock, state, length);
    for (int32_t m = 0; m < run->model->member_count; m++) {
        const sn_scene_member *member = &run->model->members[m];
        member->kind->restore(run->members[m], state += length);
        length = member->kind->state_length(member->model);
    }
}

/* ---- Faults. Each function that returns int32_t returns 0, or else a cause. ------------------ */

static int32_t sn_scene_blame(sn_scene_run *run, sn_scene_cause cause, int32_t member,
                              int32_t place, double value) {
    run->fault = (sn_scene_fault){
        (int32_t)cause, member, place, value, run->clocks[member].time, "", NULL};
    return (int32_t)cause;
}

static int32_t sn_scene_check(sn_scene_run *run, int32_t member, int32_t status) {
    if (!status) return 0;
    const sn_steppable *kind = run->model->members[member].kind;
    sn_failure failure = {"", NULL, -1, run->clocks[member].time};
    kind->explain(run->members[member], status, &failure);
    const double value = failure.field < 0 ? 0 : kind->field(run->members[member], failure.field);
    sn_scene_blame(run, SN_MEMBER_FAILED, member, failure.field, value);
    run->fault.time = failure.time;
    run->fault.reason = failure.reason;
    run->fault.subject = failure.subject;
    return SN_MEMBER_FAILED;
}

static size_t sn_scene_append(char *subject, size_t length, const char *text) {
    while (*text && length < SN_SUBJECT_SIZE - 1) subject[length++] = *text++;
    subject[length] = 0;
    return length;
}

static void sn_scene_explain(const void *scene, int32_t status, sn_failure *failure) {
    sn_scene_run *run = (sn_scene_run *)scene;
    const sn_scene_model *model = run->model;
    const sn_scene_fault *fault = &run->fault;
    const char *const *names = model->names, *detail = fault->subject;
    failure->time = fault->time;
    failure->reason = fault->reason;
    if (status == SN_TOO_MANY_PIECES) {
        failure->reason = "the step is over 1e8 times the scene's own; shorten it";
        return;
    }
    if (status == SN_OUTPUT_NOT_FINITE) {
        detail = names[model->member_count + fault->place];
        failure->reason = "this output is not finite; check what feeds it, or shorten the step";
    } else if (status == SN_INPUT_REFUSED) {
        detail = names[model->member_count + model->slot_count + fault->place];
        failure->reason = "what feeds this input has left its range; limit it, as with clamp()";
    } else {
        for (int32_t f = 0; f < model->field_count; f++)
            if (model->fields[f].member == fault->member && model->fields[f].index == fault->place)
                failure->field = f;
    }
    const size_t length = sn_scene_append(run->subject, 0, names[fault->member]);
    if (detail) sn_scene_append(run->subject, sn_scene_append(run->subject, length, ": "), detail);
    failure->subject = run->subject;
}

/* ---- The bus. ------------------------------------------------------------------------------- */

static int32_t sn_scene_pass(sn_scene_run *run, int32_t member, int32_t first, int32_t count) {
    const sn_scene_model *model = run->model;
    for (int32_t w = first; w < first + count; w++) {
        double value = run->newest[model->wires[w].position];
        if (model->wires[w].converts)
            value = value * model->wire_lines[2 * w] + model->wire_lines[2 * w + 1];
        run->values[w] = value;
        if (SN_RARELY(value < model->wire_limits[2 * w] || value > model->wire_limits[2 * w + 1] ||
                      (model->wires[w].refuses_zero && value == 0)))
            return sn_scene_blame(run, SN_INPUT_REFUSED, member, w, value);
    }
    model->members[member].kind->set(run->members[member], count, model->wire_fields + first,
                                     run->values + first);
    return 0;
}

static int32_t sn_scene_read(sn_scene_run *run, int32_t member) {
    const sn_scene_model *model = run->model;
    const int32_t first = model->shares[member].first_slot;
    const int32_t count = model->shares[member].slot_count;
    model->members[member].kind->get(run->members[member], count, model->slot_outputs + first,
                                     run->newest + first);
    for (int32_t s = first; s < first + count - model->shares[member].local_count; s++)
        if (SN_RARELY(run->newest[s] - run->newest[s] != 0))
            return sn_scene_blame(run, SN_OUTPUT_NOT_FINITE, member, s, run->newest[s]);
    return 0;
}

static void sn_scene_forget_peaks(sn_scene_run *run) {
    for (int32_t m = 0; m < run->model->member_count; m++) {
        const sn_scene_share *share = &run->model->shares[m];
        for (int32_t p = 0; p < share->peak_count; p++)
            run->highest[share->first_slot + p] = -SN_HUGE;
    }
}

/* Publishes the members that have not stepped past `now`. */
static int32_t sn_scene_publish(sn_scene_run *run, double now) {
    for (int32_t m = 0; m < run->model->member_count; m++) {
        const sn_scene_share *share = &run->model->shares[m];
        const int32_t first = share->first_slot;
        if (run->clocks[m].time > now) continue;
        sn_copy(run->published + first, run->newest + first, (size_t)share->slot_count);
        for (int32_t s = first; s < first + share->peak_count; s++)
            run->highest[s] = sn_max(run->highest[s], run->newest[s]);
        if (run->watcher) run->watcher->published(run, m);
    }
    if (run->watcher && run->watcher->instant(run))
        return sn_scene_blame(run, SN_WATCHER_STOPPED, 0, -1, 0);
    return 0;
}

/* ---- The start. ----------------------------------------------------------------------------- */

/* Leaves out the wires whose outputs are not known yet, for which NaN stands. */
static int32_t sn_scene_pass_known(sn_scene_run *run, int32_t m) {
    const sn_scene_share *share = &run->model->shares[m];
    const int32_t end = share->first_wire + share->wire_count;
    int32_t first = share->first_wire;
    for (int32_t w = first; w < end; w++) {
        const double value = run->newest[run->model->wires[w].position];
        if (value == value) continue;
        if (sn_scene_pass(run, m, first, w - first)) return run->fault.cause;
        first = w + 1;
    }
    return sn_scene_pass(run, m, first, end - first);
}

/* Until the set-up ends, an output need not be finite. */
static int32_t sn_scene_start_member(sn_scene_run *run, int32_t m, int is_fed) {
    const sn_scene_share *share = &run->model->shares[m];
    const sn_steppable *kind = run->model->members[m].kind;
    if (share->is_outside) return 0;
    if (is_fed && sn_scene_pass_known(run, m)) return run->fault.cause;
    for (int32_t w = share->first_wire; is_fed && w < share->first_wire + share->wire_count; w++) {
        const int32_t field = run->model->wire_fields[w];
        if (run->model->wires[w].authors)
            kind->author(run->members[m], field, kind->field(run->members[m], field));
    }
    if (is_fed && run->watcher) run->watcher->feed(run, m, 0);
    if (sn_scene_check(run, m, kind->start(run->members[m], run->clock->start)))
        return run->fault.cause;
    const int32_t first = share->first_slot;
    kind->get(run->members[m], share->slot_count, run->model->slot_outputs + first,
              run->newest + first);
    sn_copy(run->published + first, run->newest + first, (size_t)share->slot_count);
    return 0;
}

static void sn_scene_set_clocks(sn_scene_run *run, double time) {
    *run->clock = (sn_scene_clock){time, time, 0, 1};
    for (int32_t m = 0; m < run->model->member_count; m++)
        run->clocks[m] = (sn_member_clock){time, 0};
}

static int32_t sn_scene_start_members(sn_scene_run *run) {
    const sn_scene_model *model = run->model;
    const int32_t count = model->member_count;
    int32_t cause = 0;
    for (int32_t m = 0; m < count; m++) {
        const int32_t first = model->shares[m].first_wire;
        /* So that starting again gives what starting once does. */
        if (!model->members[m].begin)
            model->members[m].kind->set(run->members[m], model->shares[m].wire_count,
                                        model->wire_fields + first, run->wire_starts + first);
    }
    for (int is_fed = 0; is_fed < 2; is_fed++)
        for (int32_t m = 0; m < count && !cause; m++) cause = sn_scene_start_member(run, m, is_fed);
    /* What a member presents at a shaft depends on its neighbours, so pass it both ways. */
    for (int32_t n = -count; n < count && !cause; n++) {
        const int32_t m = n < 0 ? -n - 1 : n;
        if (model->shares[m].has_shafts) cause = sn_scene_start_member(run, m, 1);
    }
    return cause;
}

static int32_t sn_scene_begin_member(sn_scene_run *run, int32_t m) {
    sn_scene_begin *begin = run->model->members[m].begin;
    const int32_t cause = sn_scene_check(run, m, begin ? begin(run->members[m]) : 0);
    return cause ? cause : sn_scene_read(run, m);
}

static int32_t sn_scene_end_set_up(sn_scene_run *run) {
    for (int32_t m = 0; m < run->model->member_count; m++)
        if (!run->model->shares[m].is_outside && sn_scene_begin_member(run, m))
            return run->fault.cause;
    sn_scene_forget_peaks(run);
    return sn_scene_publish(run, run->clock->start);
}

static int32_t sn_scene_start(void *scene, double time) {
    sn_scene_set_clocks(scene, time);
    const int32_t cause = sn_scene_start_members(scene);
    return cause ? cause : sn_scene_end_set_up(scene);
}

/* ---- Steps. --------------------------------------------------------------------------------- */

/* Takes the member's own step, or else the scene's `piece`, which ends at `end`. */
static int32_t sn_scene_step_member(sn_scene_run *run, int32_t m, double piece, double end) {
    const sn_scene_share *share = &run->model->shares[m];
    const sn_steppable *kind = run->model->members[m].kind;
    sn_member_clock *clock = &run->clocks[m];
    const double own = run->model->own_steps[m];
    double step = own != 0 ? own : piece;
    if (sn_scene_pass(run, m, share->first_wire, share->wire_count)) return run->fault.cause;
    if (run->watcher) step = run->watcher->feed(run, m, step);
    if (step == 0) {
        clock->time = SN_HUGE;
        return 0;
    }
    if (sn_scene_check(run, m, kind->step(run->members[m], step)) || sn_scene_read(run, m))
        return run->fault.cause;
    if (!kind->is_settled(run->members[m])) run->clock->settled = 0;
    if (own != 0) end = run->clock->start + clock->steps * own + step;
    *clock = (sn_member_clock){end, clock->steps + 1};
    return 0;
}

/* Steps the members that stand at `now`, in order. Feedback then goes the other way. */
static int32_t sn_scene_step_due(sn_scene_run *run, double now, double piece, double end) {
    const sn_scene_model *model = run->model;
    for (int32_t m = 0; m < model->member_count; m++) {
        run->is_due[m] = run->clocks[m].time <= now;
        if (run->is_due[m] && sn_scene_step_member(run, m, piece, end)) return run->fault.cause;
    }
    for (int32_t m = model->member_count - 1; m >= 0; m--) {
        const sn_scene_share *share = &model->shares[m];
        if (run->is_due[m] && share->feedback_count &&
            (sn_scene_pass(run, m, share->first_wire + share->wire_count, share->feedback_count) ||
             sn_scene_read(run, m)))
            return run->fault.cause;
    }
    return 0;
}

static int32_t sn_scene_advance(sn_scene_run *run, double piece) {
    sn_scene_clock *clock = run->clock;
    const double added = piece - clock->time_error, end = clock->time + added;
    const double tolerance = SN_SAME_TIME * sn_min(piece, run->model->shortest_step) +
                             2 * SN_LAST_BITS * sn_abs(end);
    double now = clock->time + tolerance;
    do {
        if (sn_scene_step_due(run, now, piece, end)) return run->fault.cause;
        now = end;
        for (int32_t m = 0; m < run->model->member_count; m++)
            now = sn_min(now, run->clocks[m].time);
        now += tolerance;
        if (sn_scene_publish(run, now)) return run->fault.cause;
    } while (now < end);
    clock->time_error = (end - clock->time) - added;
    clock->time = end;
    return 0;
}

static int32_t sn_scene_step(void *scene, double step) {
    sn_scene_run *run = scene;
    const sn_scene_model *model = run->model;
    if (!(step / model->longest_piece < SN_MOST_PIECES))
        return sn_scene_blame(run, SN_TOO_MANY_PIECES, 0, -1, step);
    /* Hosts round their clocks, so a step that is a hair too long is not cut once more. */
    const int32_t pieces = 1 + (int32_t)(step / model->longest_piece * (1 - SN_SAME_TIME));
    int32_t cause = 0;
    if (model->rolls_back) sn_scene_save(run, run->backup);
    sn_scene_forget_peaks(run);
    run->clock->settled = 1;
    for (int32_t n = 0; n < pieces && !cause; n++) cause = sn_scene_advance(run, step / pieces);
    if (cause && model->rolls_back) sn_scene_restore(run, run->backup);
    return cause;
}

static int32_t sn_scene_is_settled(const void *scene) {
    return ((const sn_scene_run *)scene)->clock->settled != 0;
}

/* ---- The scene's own fields and outputs. ---------------------------------------------------- */

static void sn_scene_author(void *scene, int32_t field, double value) {
    sn_scene_run *run = scene;
    const sn_scene_pin *pin = &run->model->fields[field];
    run->model->members[pin->member].kind->author(run->members[pin->member], pin->index, value);
}

static void sn_scene_set(void *scene, int32_t count, const int32_t *fields, const double *values) {
    sn_scene_run *run = scene;
    for (int32_t i = 0; i < count; i++) {
        const sn_scene_pin *pin = &run->model->fields[fields[i]];
        run->model->members[pin->member].kind->set(run->members[pin->member], 1, &pin->index,
                                                   &values[i]);
    }
}

static double sn_scene_field(const void *scene, int32_t field) {
    const sn_scene_run *run = scene;
    const sn_scene_pin *pin = &run->model->fields[field];
    return run->model->members[pin->member].kind->field(run->members[pin->member], pin->index);
}

static void sn_scene_get(void *scene, int32_t count, const int32_t *outputs, double *values) {
    sn_scene_run *run = scene;
    for (int32_t i = 0; i < count; i++) {
        const sn_scene_pin *pin = &run->model->outputs[outputs[i]];
        const sn_scene_share *share = &run->model->shares[pin->member];
        if (pin->slot < 0)
            run->model->members[pin->member].kind->get(run->members[pin->member], 1, &pin->index,
                                                       &values[i]);
        else if (pin->slot < share->first_slot + share->peak_count)
            values[i] = sn_max(run->published[pin->slot], run->highest[pin->slot]);
        else
            values[i] = run->published[pin->slot];
    }
}

SN_KIND const sn_steppable sn_scene = {
    .size = sn_scene_size,
    .open = sn_scene_open,
    .reset = sn_scene_reset,
    .author = sn_scene_author,
    .start = sn_scene_start,
    .set = sn_scene_set,
    .field = sn_scene_field,
    .get = sn_scene_get,
    .step = sn_scene_step,
    .is_settled = sn_scene_is_settled,
    .explain = sn_scene_explain,
    .state_length = sn_scene_state_length,
    .save = sn_scene_save,
    .restore = sn_scene_restore,
};

#endif
