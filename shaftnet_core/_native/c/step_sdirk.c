/* The `precise` method: error-controlled inner steps of Hairer and Wanner's SDIRK4, which is of
 * fourth order, L-stable and stiffly accurate, and embeds a solution of third order.
 *
 * The coordinates y are the speeds and the windups. In an inner step of length `span`, stage i is a
 * tick of length span / 4 that finds the increment D_i:
 *     Y_i = base_i + D_i,   base_i = y + sum over j < i of 4 a_ij D_j.
 * So all five stages share one factor, and the last one ends the inner step. Torques, work and
 * angles are sums over the stages with the weights b_i = a_5i.
 */

#define SN_GAMMA 0.25

/* a_ij / gamma */
static const double sn_stage_shares[SN_STAGE_COUNT][SN_STAGE_COUNT] = {
    {1},
    {2, 1},
    {34.0 / 25, -4.0 / 25, 1},
    {371.0 / 340, -137.0 / 680, 15.0 / 136, 1},
    {25.0 / 6, -49.0 / 12, 125.0 / 4, -85.0 / 3, 1},
};
/* (b_i - the embedded b_i) / gamma */
static const double sn_error_shares[SN_STAGE_COUNT] = {-0.75, -27.0 / 8, 25.0 / 8, 0, 1};

/* The error allowed is tolerance * (|y| + one of these), in rad/s and rad. */
#define SN_LEAST_SPEED 1e-3
#define SN_LEAST_WINDUP 1e-6

enum { SN_STAGE_ROUNDS = 4 };

static sn_stage_sums *sn_row_sums(const sn_kernel *k, int32_t row) {
    return &k->stage_sums[k->model->dof_count + row];
}

static int sn_is_spring(const sn_kernel *k, int32_t row) {
    return k->model->shapes[row].law == SN_LAW_SPRING;
}

static void sn_open_stages(sn_kernel *k) {
    for (int32_t j = 0; j < k->model->dof_count; j++)
        k->stage_sums[j] = (sn_stage_sums){.start = k->dofs[j].speed};
    for (int32_t i = 0; i < k->model->row_count; i++)
        *sn_row_sums(k, i) = (sn_stage_sums){.start = k->rows[i].windup.value};
}

/* The sum over j < count of 4 a_ij D_j, for stage i. */
static double sn_stage_offset(const sn_stage_sums *sums, int32_t stage, int32_t count) {
    return sn_dot(sn_stage_shares[stage], sums->increments, count);
}

/* An angle's increment in stage j is the tick times that stage's speed. The state's angles stay at
 * the inner step's start, so a formula of an angle adds this. */
static SN_NOT_INLINED double sn_stage_angle(const sn_kernel *k, int32_t dof) {
    double speeds = 0;
    for (int32_t j = 0; j < k->stage; j++) {
        const sn_stage_sums *sums = &k->stage_sums[dof];
        speeds += sn_stage_shares[k->stage][j] * (sums->start + sn_stage_offset(sums, j, j + 1));
    }
    return k->whole->tick * speeds;
}

/* Stage 0 puts the state back as it was. */
static void sn_move_to_base(sn_kernel *k, int32_t stage) {
    k->stage = stage;
    for (int32_t j = 0; j < k->model->dof_count; j++)
        k->dofs[j].speed =
            k->stage_sums[j].start + sn_stage_offset(&k->stage_sums[j], stage, stage);
    for (int32_t i = 0; i < k->model->row_count; i++)
        if (sn_is_spring(k, i))
            k->rows[i].windup.value =
                sn_row_sums(k, i)->start + sn_stage_offset(sn_row_sums(k, i), stage, stage);
}

static void sn_evaluate_dynamic(sn_kernel *k) {
    for (int32_t t = 0; t < k->model->dynamic_count; t++)
        sn_evaluate(k, sn_dynamic(k, t), sn_dynamic(k, t)->tick);
}

/* A tick evaluates coefficients that depend on speeds, such as a tyre's, at its start. That is only
 * of first order, so a stage evaluates them again at its end. Returns whether any changed. */
static int sn_update_at_stage_end(sn_kernel *k, int32_t stage) {
    if (!k->model->dynamic_count) return 0;
    for (int32_t j = 0; j < k->model->dof_count; j++) k->dofs[j].speed = k->masses[j].end_speed;
    sn_evaluate_dynamic(k);
    sn_move_to_base(k, stage);
    return !k->prepared;
}

/* Returns 0 on overflow. */
static int sn_solve_stage(sn_kernel *k, int32_t stage, int *settled) {
    sn_move_to_base(k, stage);
    /* The last stage's coefficients are a poor first guess for those that vary with an angle. */
    if (stage > 0 && k->least_rate > 0) sn_evaluate_dynamic(k);
    for (int32_t round = 1;; round++) {
        if (!k->prepared) sn_prepare(k);
        sn_pose_tick(k);
        *settled = sn_solve_tick(k);
        if (!sn_find_end_speeds(k)) return 0;
        if (round == SN_STAGE_ROUNDS || !sn_update_at_stage_end(k, stage)) return 1;
    }
}

static void sn_accumulate_stage(sn_kernel *k, int32_t stage, int settled) {
    const double weight = SN_GAMMA * sn_stage_shares[SN_STAGE_COUNT - 1][stage];
    SN_EACH_ROW (i, k->live) {
        const sn_live_row *live = &k->live_rows[i];
        if (live->law == SN_LAW_SEGMENT) continue;
        sn_stage_sums *sums = sn_row_sums(k, i);
        const double slip = sn_end_slip(k, i, sn_ends_held(live, settled));
        const double torque = k->motion.torque[i];
        const double lossy = live->law == SN_LAW_SPRING ? k->rows[i].damping * slip : torque;
        sums->increments[stage] = k->whole->tick * slip;
        sums->torque += weight * torque;
        sums->power += weight * lossy * (slip + k->rows[i].target);
        sums->intake += weight * torque * sn_intake_rate(k, i, 0);
    }
    for (int32_t j = 0; j < k->model->dof_count; j++) {
        sn_stage_sums *sums = &k->stage_sums[j];
        const double speed = k->masses[j].end_speed, source = sn_source_torque(k, j);
        const double drag = k->dofs[j].damping * speed;
        sums->increments[stage] = k->motion.change[j];
        sums->torque += weight * source;
        sums->power += weight * source * speed;
        sums->drag += weight * drag;
        sums->drag_power += weight * drag * speed;
        sums->speed += weight * speed;
    }
}

static double sn_total_increment(const sn_stage_sums *sums) {
    return sn_stage_offset(sums, SN_STAGE_COUNT - 1, SN_STAGE_COUNT);
}

static double sn_error_share(const sn_stage_sums *sums, double zero, double least,
                             double tolerance) {
    const double start = sums->start - zero, end = start + sn_total_increment(sums);
    const double error = sn_dot(sn_error_shares, sums->increments, SN_STAGE_COUNT);
    return sn_abs(error) / (tolerance * (sn_max(sn_abs(start), sn_abs(end)) + least));
}

/* The largest ratio of a coordinate's estimated error to the error allowed. */
static double sn_error(const sn_kernel *k) {
    const double tolerance = k->whole->tolerance;
    double worst = 0;
    for (int32_t j = 0; j < k->model->dof_count; j++) {
        const sn_mass *mass = &k->masses[j];
        const double rounding = SN_ROUNDING * mass->torque_size * mass->mobility;
        const double least = SN_LEAST_SPEED + rounding / tolerance;
        worst = sn_max(worst, sn_error_share(&k->stage_sums[j], 0, least, tolerance));
    }
    SN_EACH_ROW (i, k->live) {
        const sn_live_row *live = &k->live_rows[i];
        if (!(k->rows[i].stiffness > 0) || live->active_bound) continue;
        const double rounding =
            100 * sn_least_base_slip(k->whole) * k->whole->tick * live->goal_size;
        const double least = SN_LEAST_WINDUP + rounding / tolerance;
        worst = sn_max(worst, sn_error_share(sn_row_sums(k, i), k->rows[i].play, least, tolerance));
    }
    return worst;
}

/* Numerical damping for a unit inertia or stiffness: the stages' work less the gain of y^2 / 2,
 *     sum of b_i / gamma D_i (Y_i - y)  -  (y' - y)^2 / 2 */
static double sn_numerical_loss(const sn_stage_sums *sums) {
    const double move = sn_total_increment(sums);
    double removed = -move * move / 2;
    for (int32_t stage = 0; stage < SN_STAGE_COUNT; stage++)
        removed += sn_stage_shares[SN_STAGE_COUNT - 1][stage] * sums->increments[stage] *
                   sn_stage_offset(sums, stage, stage + 1);
    return removed;
}

static void sn_commit_rows(sn_kernel *k, sn_ledger *ledger, double span, int settled) {
    const double share = span / k->whole->step;
    SN_EACH_ROW (i, k->live) {
        const sn_live_row *live = &k->live_rows[i];
        const sn_stage_sums *sums = sn_row_sums(k, i);
        sn_row *row = &k->rows[i];
        if (live->law == SN_LAW_SEGMENT) continue;
        sn_record_torque(k, i, sn_ends_held(live, settled), settled);
        row->power = row->torque * sn_intake_rate(k, i, 0);
        k->row_means[i].torque += share * sums->torque;
        k->row_means[i].power += share * sums->intake;
        if (k->model->shapes[i].is_source)
            sn_book_source(ledger, row, span * sums->power);
        else if (live->law == SN_LAW_NONLINEAR)
            sn_book_nonlinear(k, i, ledger, span * sums->power);
        else
            sn_book_loss(ledger, &row->loss, span * sums->power);
        if (live->law != SN_LAW_SPRING) continue;
        row->windup.value = sums->start;
        sn_wind(row, sn_total_increment(sums));
        if (!live->active_bound) ledger->numerical += row->stiffness * sn_numerical_loss(sums);
    }
}

/* Writes the step into the state. Its torques are those that it ends with. */
static void sn_commit_stages(sn_kernel *k, double span, int settled) {
    const double share = span / k->whole->step;
    sn_ledger ledger = {0, 0, 0, 0};
    k->stage = 0;
    sn_record_active_set(k, settled);
    sn_commit_rows(k, &ledger, span, settled);
    for (int32_t j = 0; j < k->model->dof_count; j++) {
        const sn_stage_sums *sums = &k->stage_sums[j];
        sn_dof *dof = &k->dofs[j];
        dof->source_torque = sn_source_torque(k, j);
        dof->speed = k->masses[j].end_speed;
        dof->drag_torque = -dof->damping * dof->speed;
        dof->acceleration = k->motion.change[j] / k->whole->tick;
        dof->power = dof->source_torque * dof->speed;
        sn_dof_means *mean = &k->dof_means[j];
        mean->source_torque += share * sums->torque;
        mean->drag_torque -= share * sums->drag;
        mean->acceleration += (dof->speed - sums->start) / k->whole->step;
        mean->power += share * sums->power;
        sn_add(&dof->angle, span * sums->speed);
        sn_book_loss(&ledger, &dof->loss, span * sums->drag_power);
        ledger.supplied += span * sums->power;
        if (dof->is_port != 0)
            sn_add_to_port(dof, span, sums->torque, span * sums->power);
        else
            ledger.numerical += dof->inertia * sn_numerical_loss(sums);
    }
    sn_close_ledger(k->whole, &ledger);
    sn_close_span(k, span, 0);
}

/* ---- Step-size control and event location. ----
 *
 * A stage in which a row reaches or leaves a bound has passed an event. The inner step is then cut,
 * again and again, until the event lies within a few nanoseconds. One tick of that length, called a
 * crossing, steps over it. New inputs get a crossing too, since they can switch rows and cause
 * impacts.
 */

#define SN_CROSSING 1e-9
/* Crossings that follow each other closely grow, so that nothing can stall the step. Past this
 * length they are no longer precise, and the step is not settled. */
#define SN_LONGEST_SOUND_CROSSING 1e-5
#define SN_MOST_TRIES_PER_SECOND 1e7
#define SN_MOST_TRIES_IN_NO_TIME 1e5

/* For each stage: its time, and the span to try if it meets an event, as fractions of the span. */
static const double sn_stage_times[SN_STAGE_COUNT] = {0.25, 0.75, 0.55, 0.5, 1};
static const double sn_retry_shares[SN_STAGE_COUNT] = {0.125, 0.5, 0.25, 0.25, 0.875};

typedef struct {
    double left;     /* time left of the step */
    double bracket;  /* an event seems to lie within this time; 0 if none does */
    double cut;      /* the span to try next, while there is a bracket */
    double crossing; /* the length of the next crossing */
    double smooth;   /* time since the last crossing */
    int settled;
} sn_stepper;

static double sn_now(const sn_kernel *k, const sn_stepper *stepper) {
    return k->whole->time.value + (k->whole->step - stepper->left);
}

static void sn_advance_clock(sn_kernel *k, sn_stepper *stepper, double span, int switched) {
    stepper->left = sn_zero_below(stepper->left - span, 1e-12 * k->whole->step);
    if (switched) k->whole->switch_time = sn_now(k, stepper);
    /* The first tick finds the phases that the network starts with. */
    if (k->whole->allowed_span == 0) sn_note_phases(k);
    sn_record_events(k, sn_now(k, stepper));
}

static sn_status sn_cross(sn_kernel *k, sn_stepper *stepper, double span) {
    span = sn_min(span, stepper->left);
    sn_set_tick(k, span);
    if (!sn_follow(k, sn_now(k, stepper) + span, 0)) return SN_NOT_FINITE;
    if (sn_take_tick(k, &stepper->settled) != SN_OK) return SN_OVERFLOW;
    sn_gather_means(k, span / k->whole->step);
    sn_advance_clock(k, stepper, span, 1);
    stepper->settled &= span <= SN_LONGEST_SOUND_CROSSING;
    stepper->crossing =
        stepper->smooth < 4 * stepper->crossing ? 2 * stepper->crossing : SN_CROSSING;
    stepper->smooth = stepper->bracket = 0;
    k->whole->allowed_span = k->whole->allowed_span == 0
                                 ? k->whole->max_step
                                 : sn_max(k->whole->allowed_span, 4 * stepper->crossing);
    return SN_OK;
}

/* Divides the time left into equal spans, so that they share a factor. */
static double sn_next_span(const sn_kernel *k, const sn_stepper *stepper) {
    const double longest = sn_min(k->whole->allowed_span, k->whole->max_step);
    const double span = stepper->left / sn_division_count(stepper->left, longest),
                 last = k->whole->span;
    if (stepper->bracket > 0 && stepper->cut < span) return stepper->cut;
    return sn_abs(span - last) <= 1e-13 * k->whole->step ? last : span;
}

/* The error estimate grows as span^4. A span far inside the tolerance never lowers the limit. */
static void sn_adapt_span(sn_whole *whole, double span, double error) {
    const double growth = sn_clamp(0.9 / sn_sqrt(sn_sqrt(error + SN_TINY)), 0.2, 5);
    whole->allowed_span = growth < 5 ? growth * span : sn_max(whole->allowed_span, growth * span);
}

/* No stage lies in a span's first quarter, so the embedded estimate misses a jump of a followed
 * source there. Its fourth difference over the quarters shows any jump or kink, and bounds the
 * torque that the stages may misplace for a quarter of the span. */
static double sn_source_error(const sn_kernel *k) {
    const sn_model *model = k->model;
    double worst = 0;
    for (int32_t n = model->first_followed; n < model->expression_count; n++) {
        if (model->expressions[n].role != SN_ROLE_DRIVE) continue;
        const double *f = k->followed[n - model->first_followed].at, first = f[SN_STAGE_COUNT];
        const double jump = sn_abs(first - 4 * f[0] + 6 * f[3] - 4 * f[1] + f[4]);
        double spread = 0;
        for (int32_t i = 0; i < SN_STAGE_COUNT; i++) spread = sn_max(spread, sn_abs(f[i] - first));
        if (jump <= 0.1 * spread + SN_ACCURATE * sn_abs(first)) continue;
        const sn_element *e = &model->elements[model->drives[model->expressions[n].detail].element];
        for (const int32_t *j = model->ends + e->first_end; j < model->ends + e[1].first_end; j++) {
            const double size = sn_abs(k->stage_sums[*j].start) + SN_LEAST_SPEED;
            worst = sn_max(worst, jump * k->masses[*j].mobility / (k->whole->tolerance * size));
        }
    }
    return worst;
}

/* The error estimate cannot see a pulse between the stages, nor any on a driven part. So what
 * varies with an angle limits the span, with room for the speed to rise. */
static void sn_keep_resolved(sn_kernel *k) {
    if (k->least_rate > 0) k->whole->allowed_span = sn_min(k->whole->allowed_span, 0.9 / k->least_rate);
}

static sn_status sn_try_span(sn_kernel *k, sn_stepper *stepper, double span) {
    const double now = sn_now(k, stepper);
    int settled = 1, stage_settled = 1;
    sn_set_tick(k, SN_GAMMA * span);
    if (!sn_follow(k, now + 1e-6 * span, SN_STAGE_COUNT)) return SN_NOT_FINITE;
    k->least_rate = 0;
    sn_update_dynamic(k);
    if (span * k->least_rate > 1) {
        sn_keep_resolved(k);
        return SN_OK;
    }
    sn_open_stages(k);
    for (int32_t stage = 0; stage < SN_STAGE_COUNT; stage++) {
        if (!sn_follow(k, now + span * sn_stage_times[stage], stage)) return SN_NOT_FINITE;
        if (!sn_solve_stage(k, stage, &stage_settled)) return SN_OVERFLOW;
        if (!sn_passed_no_event(k)) {
            sn_move_to_base(k, 0);
            stepper->bracket = span * sn_stage_times[stage];
            stepper->cut = span * sn_retry_shares[stage];
            return stepper->bracket <= 2 * stepper->crossing
                       ? sn_cross(k, stepper, sn_max(stepper->bracket, stepper->crossing))
                       : SN_OK;
        }
        sn_accumulate_stage(k, stage, stage_settled);
        settled &= stage_settled;
    }

    const double error = sn_max(sn_source_error(k), sn_error(k));
    sn_adapt_span(k->whole, span, error);
    sn_keep_resolved(k);
    if (!(error <= 1)) {
        sn_move_to_base(k, 0);
        return k->whole->allowed_span < stepper->crossing ? sn_cross(k, stepper, stepper->crossing)
                                                          : SN_OK;
    }
    const int switched = sn_any_row_switched(k);
    sn_commit_stages(k, span, stage_settled);
    sn_advance_clock(k, stepper, span, switched);
    stepper->settled &= settled;
    stepper->smooth += span;
    stepper->cut = stepper->bracket =
        sn_zero_below(sn_max(stepper->bracket - span, 0), SN_CROSSING / 16);
    return SN_OK;
}

static sn_status sn_take_inner_steps(sn_kernel *k, double step) {
    sn_stepper stepper = {step, 0, 0, SN_CROSSING, SN_UNLIMITED, 1};
    sn_status status = SN_OK;
    k->whole->step = step;
    sn_note_phases(k);
    sn_open_means(k);
    if (k->changed || k->whole->allowed_span == 0) status = sn_cross(k, &stepper, SN_CROSSING);
    for (double tries = 0; status == SN_OK && stepper.left > 0; tries++) {
        if (tries > SN_MOST_TRIES_IN_NO_TIME + SN_MOST_TRIES_PER_SECOND * (step - stepper.left))
            return SN_TOO_FAST;
        if (sn_must_stop(k, SN_STAGE_COUNT)) return SN_STOPPED;
        status = sn_try_span(k, &stepper, sn_next_span(k, &stepper));
    }
    sn_close_means(k);
    k->whole->settled = stepper.settled;
    return status;
}

static sn_status sn_take_precise_step(sn_kernel *k, double step) {
    k->whole->step = step;
    sn_open_step(k);
    return sn_take_inner_steps(k, step);
}
