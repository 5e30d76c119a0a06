/* The calls that open, reset and step. */

/* With SN_LARGEST, this keeps every energy finite. */
#define SN_LONGEST_STEP 1e12

SN_API double *sn_state(sn_kernel *k) { return k->state; }

SN_API void sn_reset(sn_kernel *k) {
    sn_clear(k->state, sn_state_length(k->model));
    for (int32_t f = 0; f < k->model->field_count; f++) sn_author(k, f, k->model->authored[f]);
    sn_state_replaced(k);
}

SN_API sn_kernel *sn_open(const sn_model *model, void *memory) {
    sn_arena arena = {memory, 0};
    const size_t size = sn_size(model);
    for (size_t i = 0; i < size; i++) arena.memory[i] = 0;
    sn_carve_kernel(memory, model, &arena);
    SN_ASSERT(arena.used == size && (uintptr_t)memory % sizeof(double) == 0);
    sn_kernel *k = memory;
    k->values = k->memories + sn_language(k)->first_memory;
    sn_find_shortcuts(k);
    sn_reset(k);
    return k;
}

static sn_status sn_take_step(sn_kernel *k, double step) {
    sn_whole *whole = k->whole;
    whole->just_past_curve = 0;
    k->changed = whole->requested != 0;
    if (k->changed) sn_latch_requests(k);
    const int has_expressions = k->model->expression_count != 0;
    if (has_expressions && !sn_apply_parameters(k)) return SN_NOT_FINITE;
    if (!(step < SN_TICK_LIMIT * whole->max_step)) return SN_TOO_MANY_TICKS;
    const sn_status status = has_expressions       ? sn_take_sampled_step(k, step)
                             : whole->precise != 0 ? sn_take_precise_step(k, step)
                                                   : sn_take_ticks(k, step);
    if (status != SN_OK) return status;
    if (has_expressions) sn_report_alarm(k);
    sn_add(&whole->time, step);
    whole->just_overdamped = k->overdamps && whole->precise == 0 && whole->overdamped == 0;
    whole->overdamped += whole->just_overdamped;
    for (int32_t t = 0; t < k->model->dynamic_count; t++)
        sn_run_stage(k, sn_dynamic(k, t), sn_dynamic(k, t)->after_step);
    sn_publish_shaft_models(k, 1);
    return SN_OK;
}

/* A step of one tick needs no full backup, since a tick writes the state only once it has
 * succeeded. Until then only sn_whole changes and, if there are requests, the fields, the memories,
 * and the coefficients that follow from those. */
static sn_status sn_take_single_tick(sn_kernel *k, double step) {
    const sn_whole whole = *k->whole;
    const int32_t first = (int32_t)whole.first_request;
    const size_t field_count = (size_t)((int32_t)whole.requested - first);
    const size_t memory_count = field_count ? (size_t)k->model->memory_count : 0;
    sn_copy(k->backup, k->memories, memory_count);
    sn_copy(k->backup + memory_count, k->fields + first, field_count);
    const sn_status status = sn_take_step(k, step);
    if (status == SN_OK) return SN_OK;
    sn_copy(k->fields + first, k->backup + memory_count, field_count);
    sn_copy(k->memories, k->backup, memory_count);
    if (field_count) sn_refresh(k);
    sn_copy(k->memories, k->backup, memory_count);
    *k->whole = whole;
    sn_state_replaced(k);
    sn_prepare(k);
    return status;
}

/* Whether the next step is sure to be one tick that can be undone so. The settings are the first
 * element's fields. Preparing writes the curves' rows, so only prepared ones would come back. */
static int sn_is_single_tick(const sn_kernel *k, double step) {
    const sn_whole *whole = k->whole;
    const int32_t setting_count = whole->requested != 0 ? k->model->elements[1].first_field : 0;
    for (int32_t f = (int32_t)whole->first_request; f < setting_count; f++)
        if (k->fields[f] != k->requests[f]) return 0;
    return (k->prepared || !k->model->curve_count) && !k->model->dynamic_count &&
           !k->model->expression_count && whole->precise == 0 &&
           sn_division_count(step, whole->max_step) == 1;
}

SN_API sn_status sn_step(sn_kernel *k, double step) {
    if (!(step > 0 && step <= SN_LONGEST_STEP)) return SN_BAD_STEP;
    if (k->whole->requested > k->model->elements[k->model->element_count].first_field &&
        !sn_check_curves(k))
        return SN_BAD_CURVE;
    if (sn_is_single_tick(k, step)) return sn_take_single_tick(k, step);

    const size_t length = (size_t)(k->requests - k->state);
    sn_copy(k->backup, k->state, length);
    const sn_status status = sn_take_step(k, step);
    if (status == SN_OK) return SN_OK;
    sn_undo_records(k);
    sn_copy(k->state, k->backup, length);
    for (int32_t d = 0; d < k->model->drive_count; d++)
        k->requests[k->model->drives[d].field] = k->fields[k->model->drives[d].field];
    sn_state_replaced(k);
    return status;
}

SN_API sn_status sn_run(sn_kernel *k, sn_series *series) {
    const double *input = series->inputs;
    double *samples = series->samples;
    for (int32_t done = 0; done < series->step_count; done++) {
        for (int32_t i = 0; i < series->input_count; i++)
            sn_request(k, series->input_fields[i], *input++);
        const sn_status status = sn_must_stop(k, 1) ? SN_STOPPED : sn_step(k, series->step);
        if (status != SN_OK) {
            series->step_count = done;
            return status;
        }
        sn_read_many(k, series->output_count, series->outputs, samples);
        samples += series->output_count;
    }
    return SN_OK;
}

SN_API const char *sn_explain(sn_status status) {
    switch (status) {
    case SN_BAD_STEP: return SN_BAD_STEP_TEXT;
    case SN_TOO_MANY_TICKS:
        return "the step is over 1e8 times maxStep or a period; shorten the step or raise maxStep";
    case SN_BAD_CURVE:
        return "a curve's rpm is not above that of the point before; give rising rpm";
    case SN_OVERFLOW:
        return "a speed or torque passed 1e140 or is no number; look for an extreme torque, ratio, "
               "inertia or step, or a formula outside its domain";
    case SN_TOO_FAST:
        return "the precise method needs over 1e7 inner steps a second; look for a stiff spring on "
               "a light part, and damp it, make it a shaft, or raise the tolerance";
    case SN_STOPPED: return "the caller stopped the step";
    case SN_NOT_FINITE:
        return "its value is not finite; guard it against a division by 0, a root or logarithm of "
               "a negative number, and growth without bound";
    case SN_OK: break;
    }
    return "no fault";
}

SN_API int32_t sn_bad_field(const sn_kernel *k) { return k->bad_field; }

SN_API const sn_effort *sn_effort_so_far(const sn_kernel *k) { return &k->effort; }
