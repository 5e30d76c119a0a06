/* The drives that apply actuators' laws to bodies, and account for their impulse and work. */

static inline void sn_write(sn_world *w, int32_t at, double value) {
    if (at >= 0) w->values[at] = value;
}

/* Kahan summation. `error` is what rounding has added to the total. */
static inline void sn_sum_up(double *total, double *error, double more) {
    const double corrected = more - *error, sum = *total + corrected;
    *error = (sum - *total) - corrected, *total = sum;
}

static inline sn_vector sn_drive_axis(const sn_world *w, const sn_drive *drive) {
    return sn_to_world(&w->links[drive->carrier].pose.rotation, drive->axis);
}

static inline int sn_is_idle(const sn_world *w, const sn_drive *drive) {
    return w->links[drive->body].is_off;
}

static inline double sn_drive_spin(const sn_world *w, const sn_drive *drive) {
    return sn_inner(w->links[drive->body].twist.angular, sn_drive_axis(w, drive));
}

/* Sets its direction and its Jacobian row for this sub-step. */
static const sn_jacobian *sn_aim(const sn_world *w, sn_drive *drive, sn_vector direction) {
    const sn_vector point = sn_point(&w->links[drive->body].pose, drive->point);
    drive->direction = direction;
    drive->jacobian = sn_single(drive->is_linear ? sn_along(w, drive->body, point, direction)
                                                 : sn_about(drive->body, direction));
    return &drive->jacobian;
}

/* A gauge only integrates its body's rotation about an axis. */
static void sn_gauge_moved(sn_world *w, void *self, double h) {
    sn_drive *drive = self;
    sn_drive_state *s = &drive->state;
    sn_sum_up(&s->time, &s->time_error, h);
    sn_sum_up(&s->angle, &s->angle_error, h * sn_drive_spin(w, drive));
}

static void sn_gauge_report(sn_world *w, void *self, double step) {
    sn_drive *drive = self;
    (void)step;
    sn_write(w, drive->speed_at, sn_speed(w, sn_aim(w, drive, sn_drive_axis(w, drive))));
    sn_write(w, drive->angle_at, drive->state.angle),
        sn_write(w, drive->time_at, drive->state.time);
}

static void sn_drive_begin_step(sn_world *w, void *self, double step) {
    sn_drive *drive = self;
    (void)w, (void)step;
    drive->impulse = 0, drive->vector_impulse = sn_zero, drive->work_before = drive->state.work;
}

/* Rejects nothing. work = impulse (start speed + end speed) / 2, the kinetic energy that it gives.
 */
static int sn_drive_solved(sn_world *w, void *self, double h) {
    sn_drive *drive = self;
    if (drive->row || drive->effort != 0)
        drive->mean_speed = sn_speed(w, &drive->jacobian) +
                            h / 2 * sn_jacobian_times(w, &drive->jacobian, w->d->qacc);
    return 0;
}

static void sn_drive_moved(sn_world *w, void *self, double h) {
    sn_drive *drive = self;
    sn_gauge_moved(w, self, h);
    if (sn_is_idle(w, drive)) return;
    if (drive->row && sn_is_violated(drive->row, h)) sn_fail(w, SN_FORCED, drive, 0);
    const double impulse = h * (drive->row ? drive->row->force : drive->effort);
    drive->impulse += impulse;
    drive->vector_impulse = sn_moved(drive->vector_impulse, impulse, drive->direction);
    drive->state.work += impulse * drive->mean_speed;
    sn_ledger_of(w)->work += impulse * drive->mean_speed;
}

static void sn_drive_report(sn_world *w, void *self, double step) {
    sn_drive *drive = self;
    const sn_drive_state *s = &drive->state;
    const double rate = step > 0 ? 1 / step : 0;
    double *out = w->values + drive->effort_at;
    sn_gauge_report(w, self, step);
    *out++ = rate * drive->impulse;
    sn_put(sn_put(out, sn_times(rate, drive->vector_impulse)),
           sn_point(&w->links[drive->body].pose, drive->point));
    sn_write(w, drive->work_at, s->work);
    sn_write(w, drive->power_at, rate * (s->work - drive->work_before));
    sn_write(w, drive->lag_at, s->time - s->received_time);
    sn_write(w, drive->limited_at, drive->row && drive->row->saturated);
}

/* An impulse that is sent but not yet applied acts as a constant force over the time that it
 * covers. That of an impulse actuator is a blow, in the one sub-step in which it is fired. */
static void sn_push_begin_step(sn_world *w, void *self, double step) {
    sn_drive *drive = self;
    sn_drive_state *s = &drive->state;
    const double sent_time = w->values[drive->sent_time_at], span = sent_time - s->received_time;
    const int is_long = span > step * (1 + SN_STEP_ROUNDING);
    sn_drive_begin_step(w, self, step);
    s->received_time = is_long ? s->received_time + step : sent_time;
    drive->steady = (w->values[drive->sent_at] - s->received) / (is_long ? span : step);
}

static void sn_push_apply(sn_world *w, void *self, double h) {
    sn_drive *drive = self;
    const sn_drive_state *s = &drive->state;
    drive->effort = drive->steady;
    if (drive->fired_at_at >= 0) {
        const int is_due = w->values[drive->fired_at_at] < s->time + h - drive->time_tolerance;
        const double owed = is_due ? w->values[drive->sent_at] - s->received : 0;
        drive->effort = owed != 0 && sn_is_struck(w, h) ? owed / h : 0;
    }
    if (drive->effort != 0) sn_apply(w, sn_aim(w, drive, sn_drive_axis(w, drive)), drive->effort);
}

static void sn_push_moved(sn_world *w, void *self, double h) {
    sn_drive *drive = self;
    sn_drive_moved(w, self, h);
    if (drive->effort != 0 && drive->fired_at_at >= 0)
        drive->state.received = w->values[drive->sent_at];
    else
        drive->state.received += drive->effort * h;
}

/* The target is a mean over the step, so a ramp to it lags by half a step. Held instead, it makes
 * the torque ripple by gain step / (2 inertia) of itself, and it is held where that is under this.
 */
#define SN_MOST_RIPPLE 0.05

/* A rigid motor that has just been engaged starts from its body's own speed. */
static void sn_motor_begin_step(sn_world *w, void *self, double step) {
    sn_drive *drive = self;
    sn_ramp *ramp = &drive->state.ramp;
    sn_drive_begin_step(w, self, step);
    if (ramp->mode == 0 && !sn_is_finite(drive->gain))
        ramp->last = sn_drive_spin(w, drive), ramp->mode = 1;
    const int is_on = w->values[drive->limit_at] > 0 && !sn_is_idle(w, drive);
    sn_aim_ramp(w, ramp, w->values[drive->target_at], is_on, step);
    const double mobility = sn_free_mobility(w, sn_aim(w, drive, sn_drive_axis(w, drive)));
    if (drive->gain * step * mobility / 2 < SN_MOST_RIPPLE) ramp->rate = 0;
}

static void sn_motor_apply(sn_world *w, void *self, double h) {
    sn_drive *drive = self;
    const double limit = w->values[drive->limit_at];
    const double target = w->values[drive->target_at] - sn_lack_of(w, &drive->state.ramp, h);
    drive->row = NULL;
    if (!(limit > 0) || sn_is_idle(w, drive)) return;
    sn_row *row = sn_add_row(w, sn_aim(w, drive, sn_drive_axis(w, drive)), target);
    if (limit < drive->unlimited) row->low = -limit, row->high = limit;
    row->damping = drive->gain, drive->row = row;
}

/* A change that is over within this share of a step came at its start, but for rounding. */
#define SN_SUDDEN_SHARE 1e-4

/* An input changes the clock's speed in stairs. Two in a row that go the same way are a ramp, whose
 * slope is taken as that of the lesser. One alone is a jump. */
static void sn_follow_stairs(sn_stairs *stairs, double speed, double time, double step) {
    if (time < stairs->time + step * SN_STEP_ROUNDING) return;
    const double rate = (speed - stairs->speed) / (time - stairs->time);
    const double slope = sn_clamp(rate, sn_min(stairs->rate, 0), sn_max(stairs->rate, 0));
    *stairs = (sn_stairs){speed, time, rate, slope};
}

/* Plans a speed that turns it through the clock's angle. Along a ramp of the clock's own, wherever
 * in the step that begins or ends, it holds and then ramps, or ramps and then holds. Else it takes
 * the slope of the stairs, and jumps by what is left. */
static void sn_turn_begin_step(sn_world *w, void *self, double step) {
    sn_drive *drive = self;
    sn_drive_state *s = &drive->state;
    const double *values = w->values, ahead = values[drive->turned_time_at] - s->time;
    const int is_known = ahead > step * (1 - SN_STEP_ROUNDING);
    const double span = is_known ? ahead : step;
    sn_drive_begin_step(w, self, step);
    /* The turns that a body misses while it is switched off are not made up. */
    if (sn_is_idle(w, drive)) s->angle = values[drive->turned_at];
    drive->end_time = s->time + span;
    drive->end_angle = values[drive->turned_at] + values[drive->rate_at] * (span - ahead);
    const double mean = (drive->end_angle - s->angle) / span, first = s->end_speed;
    const double last = values[is_known ? drive->turned_speed_at : drive->foreseen_speed_at];
    const double share = last != first ? (mean - first) / (last - first) : 1;
    const int is_between = share > 0 && share < 1 - SN_SUDDEN_SHARE;
    sn_follow_stairs(&s->stairs, last, drive->end_time, step);
    drive->is_smooth = is_between && (sn_abs(last) > sn_abs(first) ? drive->ramps_up
                                                                   : drive->ramps_down);
    drive->first_speed = first, drive->last_speed = last;
    if (drive->is_smooth) {
        drive->rise_start = s->time + span * sn_max(1 - 2 * share, 0);
        drive->rise_end = s->time + span * sn_min(2 - 2 * share, 1);
    } else if (is_between && s->stairs.slope == 0) {
        drive->rise_start = drive->rise_end = s->time + span * (1 - share);
    } else {
        drive->first_speed = mean - s->stairs.slope * span / 2;
        drive->last_speed = mean + s->stairs.slope * span / 2;
        drive->rise_start = s->time, drive->rise_end = drive->end_time;
    }
    s->end_speed = last;
    if (span > step * (1 + SN_STEP_ROUNDING)) {
        const double risen = (s->time + step - drive->rise_start) /
                             sn_max(drive->rise_end - drive->rise_start, SN_TINY);
        s->end_speed = drive->first_speed +
                       (drive->last_speed - drive->first_speed) * sn_clamp(risen, 0, 1);
    }
}

static double sn_planned_angle(const sn_drive *drive, double time) {
    const double rise = drive->rise_end - drive->rise_start;
    const double left = sn_clamp(drive->rise_end - time, 0, rise);
    /* How long it will yet be slower than the last speed, weighted by how much. */
    const double slow =
        sn_max(drive->rise_start - time, 0) + (left > 0 ? left * left / (2 * rise) : 0);
    return drive->end_angle - drive->last_speed * (drive->end_time - time) +
           (drive->last_speed - drive->first_speed) * slow;
}

/* Prescribes the angle at the end of each sub-step. */
static void sn_turn_apply(sn_world *w, void *self, double h) {
    sn_drive *drive = self;
    const sn_drive_state *s = &drive->state;
    drive->row = NULL;
    if (sn_is_idle(w, drive)) return;
    /* No step has been planned at the start. */
    const int is_led = w->values[drive->connected_at] != 0 && drive->end_time > 0;
    const double spin = sn_drive_spin(w, drive);
    double speed = is_led ? (sn_planned_angle(drive, s->time + h) - s->angle) / h : spin;
    if (is_led && !drive->is_smooth) speed = sn_jump(w, spin + h * s->stairs.slope, speed, h);
    drive->row = sn_add_row(w, sn_aim(w, drive, sn_drive_axis(w, drive)), speed);
    if (!drive->is_bearing) return;
    const sn_pose *pose = &w->links[drive->body].pose;
    const sn_vector offset = sn_minus(drive->centre, pose->position);
    const sn_vector tilt =
        sn_wedge(sn_to_world(&pose->rotation, drive->own_axis), drive->fixed_axis);
    const sn_axes ways = sn_triad(drive->fixed_axis);
    for (int n = 0; n < 5; n++) {
        const sn_vector way = n < 3 ? sn_ways[n] : n == 3 ? ways.y : ways.z;
        const sn_jacobian held = sn_single(n < 3 ? sn_along(w, drive->body, pose->position, way)
                                                 : sn_about(drive->body, way));
        sn_add_row(w, &held, sn_inner(n < 3 ? offset : tilt, way) / h)->account = SN_CLOSING;
    }
}

/* force = drag |start flow| (end flow) through the face, which is stable at any size. */
static void sn_blade_apply(sn_world *w, void *self, double h) {
    sn_drive *drive = self;
    const double share = w->values[drive->share_at];
    drive->row = NULL;
    if (share == 0 || sn_is_idle(w, drive)) return;
    drive->asked_time = drive->state.time + h / 2;
    sn_ask(w, self, 0);
    const sn_jacobian *j = sn_aim(w, drive, drive->normal);
    const double damping = drive->drag * share * sn_abs(drive->plate_speed - sn_speed(w, j));
    if (damping != 0) (drive->row = sn_add_row(w, j, drive->plate_speed))->damping = damping;
}

static void sn_blade_report(sn_world *w, void *self, double step) {
    sn_drive *drive = self;
    drive->asked_time = drive->state.time;
    sn_ask(w, self, 0);
    sn_drive_report(w, self, step);
    /* The speed is the hull's, along its own x. */
    w->values[drive->speed_at] =
        sn_inner(w->links[drive->body].twist.linear, sn_drive_axis(w, drive));
    w->values[drive->effort_at] = sn_length(sn_vector_at(w->values + drive->effort_at + 1));
}
