/* The `tick` method: a step in equal ticks of implicit Euler, as solver_problem.c poses them. */

/* A host's step is the difference of two rounded times; this much of it may be rounding. */
#define SN_STEP_JITTER 1e-7
#define SN_TICK_LIMIT 1e8

static double sn_kinetic_at_ends(const sn_kernel *k, const sn_element *element) {
    double total = 0;
    SN_SHORT_LOOP
    for (int32_t e = element->first_end; e < element[1].first_end; e++)
        total += sn_kinetic(&k->dofs[k->model->ends[e]]);
    return total;
}

/* Nonlinear rows read their fields directly, and so do curves, whose points follow the last
 * element's fields. Returns whether the field is an element's, which must then be refreshed. */
static inline int sn_change_field(sn_kernel *k, int32_t field, double value) {
    const int is_in_element = field < k->model->elements[k->model->element_count].first_field;
    k->fields[field] = value;
    k->at_rest = 0;
    k->prepared &= is_in_element;
    return is_in_element;
}

static inline int32_t sn_field_bit(const sn_element *element, int32_t field) {
    const int32_t index = field - element->first_field;
    return (int32_t)1 << (index < SN_FIELD_BITS ? index : SN_FIELD_BITS - 1);
}

/* Runs a formula that stores an element's coefficients, and stays prepared if that is cheap.
 * Under `precise` the next tick has another length anyway. */
static SN_INLINED void sn_set_coefficients(sn_kernel *k, const sn_element *element, int32_t formula) {
    const int may_renew = k->prepared && k->whole->precise == 0;
    k->stored = 0;
    sn_evaluate(k, element, formula);
    if (k->stored && may_renew) k->prepared = sn_renew_element(k, element);
}

/* A new inertia or stiffness keeps speed and windup, so the change of energy counts as supplied. */
static void sn_update_element(sn_kernel *k, const sn_element *element, int32_t formula) {
    const int32_t first_row = element->first_row, end_row = element[1].first_row;
    const double kinetic = sn_kinetic_at_ends(k, element);
    const double elastic = sn_total_elastic(k, first_row, end_row);
    double supplied = 0;
    sn_set_coefficients(k, element, formula);
    if (k->stored & SN_IN_DOF) supplied += sn_kinetic_at_ends(k, element) - kinetic;
    if (k->stored & SN_IN_ROW) supplied += sn_total_elastic(k, first_row, end_row) - elastic;
    if (supplied != 0) sn_add(&k->whole->supplied, supplied);
}

static const sn_element *sn_dynamic(const sn_kernel *k, int32_t index) {
    return &k->model->elements[k->model->dynamic[index]];
}

static void sn_open_step(sn_kernel *k) {
    k->elapsed = 0;
    for (int32_t t = 0; t < k->model->dynamic_count; t++)
        sn_run_stage(k, sn_dynamic(k, t), sn_dynamic(k, t)->before_step);
}

static void sn_update_dynamic(sn_kernel *k) {
    int has_run = 0;
    for (int32_t t = 0; t < k->model->dynamic_count; t++) {
        const sn_element *element = sn_dynamic(k, t);
        if (k->model->code[element->before_tick].operation == SN_OP_END) continue;
        sn_evaluate(k, element, element->before_tick);
        has_run = 1;
    }
    for (int32_t t = 0; t < k->model->dynamic_count; t++)
        sn_update_element(k, sn_dynamic(k, t), sn_dynamic(k, t)->tick);
    /* A nonlinear row may read the memories that those have changed. */
    for (int32_t f = 0; has_run && k->at_rest && f < k->model->nonlinear_count; f++) {
        const sn_nonlinear_row *row = &k->model->nonlinear_rows[f];
        const sn_element *element = &k->model->elements[row->element];
        k->at_rest = sn_reads_the_same(k, element, row->formula, k->rested);
    }
}

static void sn_set_tick(sn_kernel *k, double tick) {
    if (k->whole->tick != tick) k->prepared = 0;
    k->whole->tick = tick;
}

/* Ends a tick or an inner step, once the state holds its result. */
static SN_INLINED void sn_close_span(sn_kernel *k, double span, int impact) {
    k->whole->span = span;
    k->elapsed += span;
    sn_watch_curves(k);
    for (int32_t t = 0; t < k->model->dynamic_count; t++)
        sn_run_stage(k, sn_dynamic(k, t), sn_dynamic(k, t)->after_tick);
    if (sn_has_ranges(k)) sn_widen_ranges(k, impact);
}

/* Leaves the state as it was if it overflows, and clears `settled` if a law is not met. */
static sn_status sn_take_tick(sn_kernel *k, int *settled) {
    sn_update_dynamic(k);
    if (!k->prepared) sn_prepare(k);
    if (!k->at_rest) {
        sn_pose_tick(k);
        k->settled = sn_solve_tick(k);
        if (!sn_find_end_speeds(k)) return SN_OVERFLOW;
        k->at_rest = sn_comes_to_rest(k, k->settled);
        if (k->at_rest && k->model->nonlinear_count)
            sn_copy(k->rested, k->memories, (size_t)(k->requests - k->memories));
    }
    const int impact = sn_has_ranges(k) && sn_had_impact(k);
    sn_advance(k, k->settled);
    sn_close_span(k, k->whole->tick, impact);
    *settled &= k->settled;
    return SN_OK;
}

/* The last tick's length, and so its factor, is reused if the step differs only by rounding. */
static int sn_can_reuse_tick(const sn_whole *whole, double step, int32_t tick_count) {
    const double rounding = 2 * SN_LAST_BITS * (sn_abs(whole->time.value) + step);
    return sn_abs(step - tick_count * whole->tick) <= sn_min(rounding, SN_STEP_JITTER * step);
}

static int32_t sn_division_count(double length, double longest) {
    if (length <= longest) return 1;
    return (int32_t)sn_min(length / longest * (1 - SN_STEP_JITTER), 1e9) + 1;
}

static sn_status sn_take_ticks(sn_kernel *k, double step) {
    sn_whole *whole = k->whole;
    const int32_t count = sn_division_count(step, whole->max_step);
    int settled = 1;
    if (!sn_can_reuse_tick(whole, step, count)) sn_set_tick(k, step / count);
    whole->step = count * whole->tick;

    sn_open_step(k);
    if (count > 1) sn_open_means(k);
    for (int32_t index = 0; index < count; index++) {
        if (index > 0 && sn_must_stop(k, 1)) return SN_STOPPED;
        if (sn_take_tick(k, &settled) != SN_OK) return SN_OVERFLOW;
        if (count > 1) sn_gather_means(k, 1.0 / count);
    }
    if (count > 1) sn_close_means(k);
    whole->settled = settled;
    whole->allowed_span = 0;
    return SN_OK;
}
