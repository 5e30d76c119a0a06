/* The calls that change the state: start, request, step. */

#define SN_TICK_LIMIT 1e8
/* With SN_LARGEST, this keeps every energy finite. */
#define SN_LONGEST_STEP 1e12
/* A host's step is the difference of two rounded times; this much of it may be rounding. */
#define SN_STEP_JITTER 1e-7

static void sn_publish_shaft_models(sn_kernel *k);

SN_API double *sn_state(sn_kernel *k) { return k->state; }

SN_API void sn_state_replaced(sn_kernel *k) {
    k->prepared = 0;
    k->factor.stale = 1;
}

SN_API void sn_request(sn_kernel *k, int32_t field, double value) {
    if (k->requests[field] == value) return;
    k->requests[field] = value;
    k->whole->requested = 1;
}

SN_API double sn_requested(const sn_kernel *k, int32_t field) { return k->requests[field]; }

SN_API void sn_author(sn_kernel *k, int32_t field, double value) {
    k->fields[field] = k->requests[field] = value;
}

SN_API void sn_reset(sn_kernel *k) {
    sn_clear(k->state, sn_state_length(k->model));
    for (int32_t f = 0; f < k->model->field_count; f++) sn_author(k, f, k->model->authored[f]);
    sn_state_replaced(k);
}

SN_API sn_status sn_start(sn_kernel *k, double time) {
    const sn_model *model = k->model;
    if ((k->faulty_field = sn_find_unordered_point(k)) >= 0) return SN_BAD_CURVE;
    sn_clear(k->state, (size_t)(k->fields - k->state));
    k->whole->time.value = time;
    k->whole->settled = k->whole->requested = 1;
    for (const sn_element *e = model->elements; e < model->elements + model->element_count; e++) {
        sn_evaluate(k, e, e->refresh);
        sn_evaluate(k, e, e->tick);
        sn_evaluate(k, e, e->start);
    }
    sn_state_replaced(k);
    sn_pose_start(k);
    sn_solve_linear(k);
    if (!sn_find_end_speeds(k)) return SN_OVERFLOW;
    for (int32_t j = 0; j < model->dof_count; j++) k->dofs[j].speed = k->masses[j].end_speed;
    sn_publish_shaft_models(k);
    return SN_OK;
}

/* Copies the requests in [first, end) into effect. Returns whether any differed. */
static int sn_latch_fields(sn_kernel *k, int32_t first, int32_t end) {
    int changed = 0;
    for (int32_t f = first; f < end; f++) {
        changed |= k->fields[f] != k->requests[f];
        k->fields[f] = k->requests[f];
    }
    return changed;
}

static double sn_kinetic_at_ends(const sn_kernel *k, const sn_element *element) {
    double total = 0;
    for (int32_t e = element->first_end; e < element[1].first_end; e++)
        total += sn_kinetic(&k->dofs[k->model->ends[e]]);
    return total;
}

/* A new inertia or stiffness keeps speed and windup, so whoever set it supplied the energy. */
static void sn_update_element(sn_kernel *k, const sn_element *element, int32_t formula) {
    const int32_t first_row = element->first_row, end_row = element[1].first_row;
    const double kinetic = sn_kinetic_at_ends(k, element);
    const double elastic = sn_total_elastic(k, first_row, end_row);
    sn_evaluate(k, element, formula);
    const double supplied = (sn_kinetic_at_ends(k, element) - kinetic) +
                            (sn_total_elastic(k, first_row, end_row) - elastic);
    if (supplied != 0) sn_add(&k->whole->supplied, supplied);
}

/* The backup holds the state as it was. */
static void sn_latch_requests(sn_kernel *k) {
    const sn_model *model = k->model;
    const sn_element *end = model->elements + model->element_count;
    const double *old_entries = k->backup + (k->entries - k->state);
    for (const sn_element *e = model->elements; e < end; e++)
        if (sn_latch_fields(k, e->first_field, e[1].first_field))
            sn_update_element(k, e, e->refresh);
    /* The curves' points follow the last element's fields. */
    sn_latch_fields(k, end->first_field, model->field_count);
    for (int32_t e = 0; e < sn_entry_count(model); e++)
        k->factor.stale |= k->entries[e] != old_entries[e];
    k->whole->requested = 0;
    k->prepared = 0;
}

static void sn_update_tickers(sn_kernel *k, int opens_step) {
    for (int32_t t = 0; t < k->model->ticker_count; t++) {
        const sn_element *element = &k->model->elements[k->model->tickers[t]];
        if (opens_step) sn_evaluate(k, element, element->before);
        sn_update_element(k, element, element->tick);
        sn_state_replaced(k);
    }
}

static void sn_close_step(sn_kernel *k) {
    for (int32_t t = 0; t < k->model->ticker_count; t++) {
        const sn_element *element = &k->model->elements[k->model->tickers[t]];
        sn_evaluate(k, element, element->after);
    }
}

/* The last tick's length, and so its factor, serves if the step differs only by rounding. */
static int sn_last_tick_serves(const sn_whole *whole, double step, int32_t tick_count) {
    const double rounding = 2 * SN_LAST_BITS * (sn_abs(whole->time.value) + step);
    return sn_abs(step - tick_count * whole->tick) <= sn_min(rounding, SN_STEP_JITTER * step);
}

static sn_status sn_take_ticks(sn_kernel *k, double step) {
    if (k->whole->requested != 0) sn_latch_requests(k);
    const double ticks = step / k->whole->max_step * (1 - SN_STEP_JITTER);
    if (!(ticks >= 0 && ticks < SN_TICK_LIMIT)) return SN_TOO_MANY_TICKS;
    const int32_t tick_count = (int32_t)ticks + 1;
    if (!sn_last_tick_serves(k->whole, step, tick_count)) {
        k->whole->tick = step / tick_count;
        k->prepared = 0;
    }
    k->whole->step = tick_count * k->whole->tick;

    for (int32_t index = 0; index < tick_count; index++) {
        sn_update_tickers(k, index == 0);
        if (!k->prepared) sn_prepare(k);
        sn_pose_tick(k);
        const int settled = sn_solve_tick(k);
        if (!sn_find_end_speeds(k)) return SN_OVERFLOW;
        sn_advance(k, settled, index, tick_count);
    }
    sn_add(&k->whole->time, step);
    sn_close_step(k);
    sn_publish_shaft_models(k);
    return SN_OK;
}

SN_API sn_status sn_step(sn_kernel *k, double step) {
    const sn_whole *whole = k->whole;
    const size_t length = (size_t)(k->requests - k->state);
    if (!(step > 0 && step <= SN_LONGEST_STEP)) return SN_BAD_STEP;
    if (whole->requested != 0 && (k->faulty_field = sn_find_unordered_point(k)) >= 0)
        return SN_BAD_CURVE;

    /* A lone tick like the last one writes the state only once it has succeeded. */
    const int needs_backup = whole->requested != 0 || k->model->ticker_count || !k->prepared ||
                             whole->step != whole->tick || !sn_last_tick_serves(whole, step, 1) ||
                             step * (1 - SN_STEP_JITTER / 2) > whole->max_step;
    if (needs_backup) sn_copy(k->backup, k->state, length);
    const sn_status status = sn_take_ticks(k, step);
    if (status == SN_OK) return SN_OK;
    if (needs_backup) sn_copy(k->state, k->backup, length);
    sn_state_replaced(k);
    return status;
}

SN_API sn_status sn_run(sn_kernel *k, sn_series *series) {
    const double *input = series->inputs;
    double *samples = series->samples;
    for (int32_t done = 0; done < series->step_count; done++) {
        for (int32_t i = 0; i < series->input_count; i++)
            sn_request(k, series->input_fields[i], *input++);
        const sn_status status = sn_step(k, series->step);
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
    case SN_BAD_STEP: return "the step is not a number above 0 and at most 1e12; give one that is";
    case SN_TOO_MANY_TICKS:
        return "the step is over 1e8 times maxStep; shorten the step or raise maxStep";
    case SN_BAD_CURVE:
        return "a curve's rpm is not above that of the point before; give rising rpm";
    case SN_OVERFLOW:
        return "a speed or torque passed 1e140; look for an extreme torque, ratio, inertia or step";
    case SN_OK: break;
    }
    return "no fault";
}

SN_API int32_t sn_faulty_field(const sn_kernel *k) { return k->faulty_field; }

SN_API const sn_effort *sn_effort_so_far(const sn_kernel *k) { return &k->effort; }
