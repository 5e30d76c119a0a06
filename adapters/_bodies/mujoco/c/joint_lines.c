/* Joints that act along the line between their anchors: ropes and springs. */

/* In s. A rope's stretch is corrected this slowly, since the correcting speed stays with the load.
 */
#define SN_RECOVERY_TIME 0.1
/* Mass scaling gives this many times the least inertia that is stable; see joints.c. */
#define SN_SCALING_MARGIN 2.0
#define SN_SHORTEST_LINE 1e-3
/* The most that a line turns in a sub-step, in rad. It counts as no shorter than this, in m, so that
 * anchors which pass each other ask for no endless pace. */
#define SN_WHIRLING_TURN 0.05
#define SN_LEAST_RADIUS 0.01

static sn_coordinate sn_line_coordinate(const sn_world *w, const sn_joint *j) {
    const sn_vector near = j->near_now.position, far = j->far_now.position;
    return sn_coordinate_on(w, sn_distance(near, far),
                            sn_sliding(w, j, sn_unit(sn_minus(near, far)), near, far));
}

static sn_vector sn_anchors_velocity(const sn_world *w, const sn_joint *j) {
    double speeds[3];
    for (int n = 0; n < 3; n++) {
        const sn_jacobian along =
            sn_sliding(w, j, sn_ways[n], j->near_now.position, j->far_now.position);
        speeds[n] = sn_speed(w, &along);
    }
    return sn_vector_at(speeds);
}

/* A body that is whirled need not spin, so the line's own turning sets a pace. */
static double sn_line_pace(const sn_world *w, const void *self) {
    const sn_line_joint *line = self;
    const sn_joint *j = &line->joint;
    if (j->state.engaged == 0) return 0;
    const sn_vector run = sn_minus(j->near_now.position, j->far_now.position);
    const double radius = sn_max(sn_max(sn_length(run), line->state.free_length), SN_LEAST_RADIUS);
    return sn_length(sn_across(sn_anchors_velocity(w, j), sn_unit(run))) / radius / SN_WHIRLING_TURN;
}

/* Adds inertia to the sway of a taut line's ends, if they are too light. */
static void sn_add_sway_inertia(sn_world *w, const sn_joint *j, sn_vector direction, double length,
                                double h) {
    const double mass =
        1 / (w->links[j->near.body].inverse_mass + w->links[j->far.body].inverse_mass);
    /* Twice the margin, since a body may hang between two ropes. */
    const double lacking =
        SN_SCALING_MARGIN * h * h / 2 * j->state.last_force / sn_max(length, SN_SHORTEST_LINE) -
        mass / 2;
    if (!(lacking > 0)) return;
    const sn_axes ways = sn_triad(direction);
    for (int n = 0; n < 2; n++) {
        const sn_jacobian across =
            sn_sliding(w, j, n ? ways.z : ways.y, j->near_now.position, j->far_now.position);
        sn_row *row = sn_add_row(w, &across, sn_speed(w, &across));
        row->damping = lacking / h, row->workless = 1;
    }
}

/* The length, with its convective term. Adds the sway inertia, and then opens the joint's rows. */
static sn_coordinate sn_prepare_line(sn_world *w, sn_joint *j, double h) {
    sn_coordinate c = sn_line_coordinate(w, j);
    const sn_vector direction = c.jacobian.own[0].wrench.linear;
    sn_add_sway_inertia(w, j, direction, c.value, h);
    const sn_vector line =
        sn_minus(sn_frame_after(w, &j->near, h).position, sn_frame_after(w, &j->far, h).position);
    /* Anchors that pass each other come out at a negative length, not at a kink. */
    c.convective =
        (sn_with_sign(sn_length(line), sn_inner(line, direction)) - c.value) / h - c.rate;
    sn_open_rows(w, j);
    return c;
}

static void sn_line_measure(sn_world *w, void *self) {
    sn_joint *j = self;
    sn_joint_measure(w, j, sn_aligned(sn_minus(j->far_now.position, j->near_now.position)));
}

static void sn_line_report(sn_world *w, void *self, double step) {
    const sn_line_joint *line = self;
    const sn_joint *j = &line->joint;
    const sn_coordinate c = sn_line_coordinate(w, j);
    double *out = w->values + j->outputs_at;
    (void)step;
    sn_joint_report(w, j);
    out[0] = c.value, out[1] = c.rate, out[2] = j->row_count ? 0 - w->rows[j->first_row].force : 0;
    out[3] = line->state.free_length;
}

static void sn_spring_begin_step(sn_world *w, void *self, double step) {
    (void)step;
    sn_joint_begin_step(w, self);
}

static void sn_spring_apply(sn_world *w, void *self, double h) {
    sn_line_joint *spring = self;
    sn_joint *j = &spring->joint;
    sn_open_rows(w, j);
    if (j->state.engaged == 0 || (spring->stiffness == 0 && spring->damping == 0)) return;
    const sn_coordinate c = sn_prepare_line(w, j, h);
    sn_spring(w, &c, h, spring->state.free_length, spring->stiffness, spring->damping,
              sn_free_mobility(w, &c.jacobian), &spring->state.store);
    sn_close_rows(w, j);
}

static void sn_spring_moved(sn_world *w, void *self, double h) { sn_joint_moved(w, self, h); }

/* A length that changes in consecutive steps is ramped, since jumps would jerk the load. */
static void sn_rope_begin_step(sn_world *w, void *self, double step) {
    sn_line_joint *rope = self;
    sn_line_state *s = &rope->state;
    const double change = rope->max_distance - s->last_distance;
    sn_joint_begin_step(w, &rope->joint);
    rope->feed = s->was_changed != 0 ? change / step : 0, rope->slipped = 0;
    if (change != 0) {
        s->free_length = rope->feed != 0 ? s->last_distance : rope->max_distance;
        rope->joint.state.seated = 0;
    }
    s->was_changed = change != 0, s->last_distance = rope->max_distance;
}

static void sn_rope_apply(sn_world *w, void *self, double h) {
    sn_line_joint *rope = self;
    sn_joint *j = &rope->joint;
    sn_open_rows(w, j);
    if (j->state.engaged == 0) return;
    const sn_coordinate c = sn_prepare_line(w, j, h);
    const int yields = rope->yield_force > 0, is_seated = j->state.seated != 0;
    const double slack = rope->state.free_length - c.value;
    const double speed = is_seated && slack < 0
                             ? slack / SN_RECOVERY_TIME
                             : sn_closing_speed(slack + rope->feed * h, h,
                                                yields ? rope->reel_speed : SN_CORRECTION_SPEED);
    sn_row *row = sn_add_row(w, &c.jacobian, speed - c.convective);
    row->low = yields ? -rope->yield_force : -SN_INFINITY, row->high = 0, row->workless = is_seated;
    row->account = rope->feed != 0 ? SN_SOURCE : is_seated ? SN_LOSS : SN_CLOSING;
    rope->convective = c.convective;
    sn_close_rows(w, j);
}

static void sn_rope_moved(sn_world *w, void *self, double h) {
    sn_line_joint *rope = self;
    sn_joint *j = &rope->joint;
    double *full = &rope->state.free_length;
    const double length = sn_distance(j->near_now.position, j->far_now.position);
    sn_joint_moved(w, j, h);
    *full += rope->feed * h;
    if (rope->feed == 0 && length <= *full + SN_SEATED) j->state.seated = 1;
    if (!j->row_count) return;
    /* A rope at its yield force pays out only if its anchors are moving apart. */
    const sn_row *row = &w->rows[j->first_row];
    if (row->saturated && row->force < row->low / 2 && row->end_speed + rope->convective > 0)
        *full = sn_max(*full, length), rope->slipped = 1;
}

static void sn_rope_report(sn_world *w, void *self, double step) {
    const sn_line_joint *rope = self;
    sn_line_report(w, self, step);
    w->values[rope->joint.outputs_at + 4] = rope->slipped;
}
