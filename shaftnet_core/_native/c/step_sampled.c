/* A step of a model with expressions, under either method.
 *
 * The multiples of the clocks' periods cut the step into stretches, and `maxStep` cuts each stretch
 * into equal pieces. Expressions are evaluated at the start of a piece, which is then one tick, or
 * as many inner steps as it needs. A stretch between two multiples depends on them alone, and so
 * not on the host's step.
 */

/* Times within this share of a period are the same time, since hosts round their clocks. */
#define SN_PERIOD_SLACK 1e-6

static double sn_slack(const sn_clock *clock, double step) {
    return sn_min(SN_PERIOD_SLACK * clock->period, 1e-3 * step) +
           4 * SN_LAST_BITS * sn_abs(clock->next);
}

/* Strikes the clocks whose time has come. Returns that time, or `now` if none has. */
static double sn_strike_periods(sn_kernel *k, double now, double step) {
    double struck = now;
    for (int32_t c = SN_TICK_CLOCK + 1; c < k->model->clock_count; c++) {
        sn_clock *clock = sn_clock_at(k, c);
        const double slack = sn_slack(clock, step), period = clock->period;
        if (clock->next > now + slack) continue;
        struck = clock->next;
        const double multiple = sn_round_down((sn_max(now, struck) + 2 * slack) / period) + 1;
        clock->next = sn_decimal_time(multiple * period);
        const double interval = clock->next - struck;
        sn_strike(clock, struck, sn_abs(interval - period) <= slack ? period : interval);
    }
    return struck;
}

/* Where the stretch that is under way ends. Sets `is_last` if the step's `end` is there too. */
static double sn_end_of_stretch(const sn_kernel *k, double end, double step, int *is_last) {
    const sn_clock *first = NULL;
    for (int32_t c = SN_TICK_CLOCK + 1; c < k->model->clock_count; c++)
        if (!first || sn_clock_at(k, c)->next < first->next) first = sn_clock_at(k, c);
    *is_last = !first || first->next >= end - sn_slack(first, step);
    return first && first->next <= end + sn_slack(first, step) ? first->next : end;
}

static int sn_sample_piece(sn_kernel *k, double now, double length) {
    sn_strike(sn_clock_at(k, SN_TICK_CLOCK), sn_decimal_time(now), length);
    return sn_sample_due(k, 1);
}

/* For a trial that takes the whole step as one tick. The step itself will report any fault. */
static void sn_sample_for_trial(sn_kernel *k, double step) {
    if (!k->model->expression_count || sn_sampler_of(k)->started == 0) return;
    sn_observer *observer = k->observer;
    k->observer = NULL;
    if (sn_apply_parameters(k))
        sn_sample_piece(k, sn_strike_periods(k, k->whole->time.value, step), step);
    k->observer = observer;
}

/* `precise` takes its own means over each piece, so those of the step are kept aside. */
static void sn_swap_means(sn_kernel *k) {
    sn_dof_means *dofs = k->dof_means;
    sn_row_means *rows = k->row_means;
    k->dof_means = k->other_dof_means;
    k->row_means = k->other_row_means;
    k->other_dof_means = dofs;
    k->other_row_means = rows;
}

static sn_status sn_take_piece(sn_kernel *k, double length, int *settled) {
    sn_whole *whole = k->whole;
    if (whole->precise == 0) return sn_take_tick(k, settled);
    const double step = whole->step;
    sn_swap_means(k);
    const sn_status status = sn_take_inner_steps(k, length);
    sn_swap_means(k);
    *settled &= whole->settled != 0;
    whole->step = step;
    k->changed = 0;
    return status;
}

/* A host's step is the difference of two rounded times. The means must not show that rounding. */
static double sn_decimal_step(double step, double end) {
    const double decimal = sn_round(step * 1e9) / 1e9;
    const double rounding = sn_min(2 * SN_LAST_BITS * sn_abs(end), SN_STEP_JITTER * step);
    return sn_abs(decimal - step) <= rounding ? decimal : step;
}

static sn_status sn_take_sampled_step(sn_kernel *k, double step) {
    sn_whole *whole = k->whole;
    const sn_sum start = whole->time;
    const double end = start.value + (step - start.carry);
    for (int32_t c = SN_TICK_CLOCK + 1; c < k->model->clock_count; c++) {
        const double period = sn_clock_at(k, c)->period;
        if (!(step < SN_TICK_LIMIT * period && sn_abs(end) < 1e14 * period))
            return SN_TOO_MANY_TICKS;
    }
    const int has_periods = k->model->clock_count > SN_TICK_CLOCK + 1;
    int settled = 1, is_first = 1, is_last = 0, has_means = 0;
    for (double next = start.value; !is_last;) {
        const double now = whole->time.value = sn_strike_periods(k, next, step);
        next = sn_end_of_stretch(k, end, step, &is_last);
        const double length = has_periods ? next - now : step;
        const int32_t count = sn_division_count(length, whole->max_step);
        if (whole->precise == 0 && !sn_can_reuse_tick(whole, length, count))
            sn_set_tick(k, length / count);
        const double piece = whole->precise == 0 ? whole->tick : length / count;
        for (int32_t index = 0; index < count; index++, is_first = 0) {
            if (!is_first && sn_must_stop(k, 1)) return SN_STOPPED;
            whole->time.value = now + index * piece;
            k->elapsed = 0;
            if (!sn_sample_piece(k, whole->time.value, piece)) return SN_NOT_FINITE;
            if (is_first) {
                whole->step = is_last ? count * piece : sn_decimal_step(step, end);
                has_means = count > 1 || !is_last;
                sn_open_step(k);
                if (has_means) sn_open_means(k);
            }
            const sn_status status = sn_take_piece(k, piece, &settled);
            if (status != SN_OK) return status;
            sn_gather_probes(k, piece);
            if (has_means) sn_gather_means(k, piece / whole->step);
        }
    }
    if (has_means) sn_close_means(k);
    if (whole->precise == 0) whole->allowed_span = 0;
    whole->settled = settled;
    whole->time = start;
    return SN_OK;
}
