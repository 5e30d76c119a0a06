/* Joints that hold some of six axes and leave the rest: fixed, hinge, ball, prismatic, generic.
 *
 * Travels are along the far frame's axes. The turn is split into a twist about one axis of the near
 * frame, and the swing that takes that axis off the far frame's. The other two angles are the
 * components of the swing's rotation vector. Only a swing of half a turn is singular. */

enum { SN_SWING = 6 };
#define SN_NEAR_SINGULAR 1e-9
/* In m or rad. Above this misfit, a closed joint has torn open. */
#define SN_TORN 0.05
/* As in spin.py: the most that a link turns in a sub-step, in rad; and the arm, in radii of
 * gyration, from which a body counts fully as a link. */
#define SN_LINKAGE_TURN 0.025
#define SN_LINK_ARM 0.1

SN_KIND void sn_relate(const sn_pose *near, const sn_pose *far, int32_t twisting, sn_relative *r) {
    const int32_t x = twisting, y = (x + 1) % 3, z = (x + 2) % 3;
    const sn_axes own = sn_transposed(&near->rotation), other = sn_transposed(&far->rotation);
    const sn_vector a[3] = {own.x, own.y, own.z}, *b = r->far_axes;
    r->far_axes[0] = other.x, r->far_axes[1] = other.y, r->far_axes[2] = other.z;
    r->twisting = x, r->near_axis = a[x], r->cosine = sn_inner(b[x], a[x]);
    r->off_y = sn_inner(b[y], a[x]), r->off_z = sn_inner(b[z], a[x]);
    const double sine = sn_hypot(r->off_y, r->off_z), swing = sn_atan2(sine, r->cosine);
    r->stretch = swing > 1e-6 ? swing / sn_max(sine, SN_NEAR_SINGULAR) : 1;
    sn_put(r->values, sn_local(far, near->position));
    r->values[3 + x] = sn_atan2(sn_inner(b[z], a[y]) - sn_inner(b[y], a[z]),
                                sn_inner(b[y], a[y]) + sn_inner(b[z], a[z]));
    r->values[3 + y] = -r->stretch * r->off_z, r->values[3 + z] = r->stretch * r->off_y;
    r->values[SN_SWING] = swing;
}

/* A coordinate's rate is this . the relative velocity, or spin. */
static sn_vector sn_direction_of(const sn_relative *r, int32_t index) {
    const sn_vector *b = r->far_axes;
    const int32_t x = r->twisting, y = (x + 1) % 3, z = (x + 2) % 3;
    if (index < 3) return b[index];
    if (index == SN_SWING) return sn_unit_or(sn_wedge(b[x], r->near_axis), b[y]);
    if (index == 3 + x)
        return sn_times(1 / sn_max(1 + r->cosine, SN_NEAR_SINGULAR), sn_plus(b[x], r->near_axis));
    /* With t the swing, and p the unit vector that the axis has swung toward:
     * d(swing vector) = [I + (t cot t - 1) p p' - t p x'] spin */
    const double off = index == 3 + y ? r->off_y : r->off_z;
    const double sine_squared =
        sn_max(r->off_y * r->off_y + r->off_z * r->off_z, SN_NEAR_SINGULAR * SN_NEAR_SINGULAR);
    const double correction =
        r->values[SN_SWING] > 1e-4 ? (r->stretch * r->cosine - 1) / sine_squared : -1.0 / 3;
    const sn_vector toward = sn_moved(sn_times(r->off_y, b[y]), r->off_z, b[z]);
    return sn_moved(sn_moved(b[index - 3], correction * off, toward), -r->stretch * off, b[x]);
}

SN_KIND void sn_find_direction(const sn_relative *r, int32_t index, sn_vector *direction) {
    *direction = sn_direction_of(r, index);
}

static void sn_axes_locate(sn_world *w, void *self) {
    sn_axis_joint *a = self;
    sn_joint_locate(w, self);
    sn_relate(&a->joint.near_now, &a->joint.far_now, a->twist - 3, &a->now);
}

static sn_jacobian sn_axis_jacobian(const sn_world *w, const sn_joint *j, int32_t index,
                                    sn_vector direction) {
    if (index < 3) return sn_sliding(w, j, direction, j->near_now.position, j->near_now.position);
    return sn_pair(sn_about(j->near.body, direction), sn_about(j->far.body, sn_negated(direction)));
}

/* With no pose `ahead`, it has no convective term. */
static sn_coordinate sn_axis_coordinate(const sn_world *w, const sn_axis_joint *a, int32_t index,
                                        const sn_relative *ahead, double h) {
    sn_coordinate c =
        sn_coordinate_on(w, a->now.values[index],
                         sn_axis_jacobian(w, &a->joint, index, sn_direction_of(&a->now, index)));
    if (index == a->twist && a->unwraps) c.value = sn_unwrap(c.value, a->turned);
    if (ahead) {
        double later = ahead->values[index];
        if (index == a->twist) later = sn_unwrap(later, c.value + h * c.rate);
        c.convective = (later - c.value) / h - c.rate;
    }
    return c;
}

/* With all three angles free, motors act about the far frame's axes, which never go singular. */
static sn_coordinate sn_motor_coordinate(const sn_world *w, const sn_axis_joint *a, int32_t index,
                                         const sn_coordinate *own) {
    if (!a->turns_freely || index < 3 || index == SN_SWING) return *own;
    return sn_coordinate_on(w, 0,
                            sn_axis_jacobian(w, &a->joint, index, a->now.far_axes[index - 3]));
}

/* The only free axis of a hinge or a slider. */
static inline int32_t sn_only_axis(const sn_axis_joint *a) { return a->is_free[0] ? 0 : 3; }

static sn_coordinate sn_only_coordinate(const sn_world *w, const sn_axis_joint *a) {
    return sn_axis_coordinate(w, a, sn_only_axis(a), NULL, 0);
}

static void sn_axes_begin_step(sn_world *w, void *self, double step) {
    sn_axis_joint *a = self;
    sn_joint_begin_step(w, &a->joint);
    for (int32_t n = 0; n < 6; n++)
        sn_free_axis_begin_step(w, &a->axes[n], step);
    a->slipped = 0;
}

/* The fastest that a body, or one that carries it, swings an anchor round its pivot. An anchor on
 * the axis of the spin, as a rotor's second bearing is, does not swing. */
static double sn_swing_rate(const sn_world *w, int32_t body, sn_vector anchor) {
    double rate = 0;
    for (const sn_link *link = w->links + body; sn_is_rigid(link); link = w->links + link->parent) {
        const sn_vector spin = link->twist.angular, moments = link->own_moments;
        const double gyration =
            sn_sqrt(link->inverse_mass * sn_max(sn_max(moments.x, moments.y), moments.z));
        const sn_vector arm = sn_minus(anchor, sn_point(&link->pose, link->pivot));
        const double speed = sn_length(sn_wedge(spin, arm));
        rate = sn_max(rate, sn_min(sn_length(spin), speed / (SN_LINK_ARM * gyration)));
    }
    return rate;
}

/* spin.py sees only the trees. A joint that closes a loop makes links of the bodies in it as well. */
static double sn_axes_pace(const sn_world *w, const void *self) {
    const sn_joint *j = self;
    if (j->state.engaged == 0 || j->state.in_tree != 0) return 0;
    return sn_max(sn_swing_rate(w, j->near.body, j->near_now.position),
                  sn_swing_rate(w, j->far.body, j->far_now.position)) /
           SN_LINKAGE_TURN;
}

static void sn_axes_apply(sn_world *w, void *self, double h) {
    sn_axis_joint *a = self;
    sn_joint *j = &a->joint;
    int is_driven = 0;
    for (int32_t n = 0; n <= SN_SWING; n++)
        sn_forget_rows(&a->axes[n]), is_driven |= a->axes[n].is_active;
    sn_open_rows(w, j);
    if (j->state.engaged == 0) return;
    const int in_tree = j->state.in_tree != 0;
    sn_relative later, *ahead = NULL;
    /* A hinge or slider in a tree has no convective term, so needs no predicted pose. */
    if (!in_tree || (a->is_ball && is_driven)) {
        const sn_pose near = sn_frame_after(w, &j->near, h), far = sn_frame_after(w, &j->far, h);
        sn_relate(&near, &far, a->twist - 3, ahead = &later);
    }
    for (int32_t n = 0; n < 6 && !in_tree; n++) {
        if (a->is_free[n]) continue;
        const sn_coordinate c = sn_axis_coordinate(w, a, n, ahead, h);
        sn_lock(w, &c, h, j->state.seated != 0);
    }
    for (int32_t n = 0; n <= SN_SWING; n++) {
        if (!a->axes[n].is_active) continue;
        const sn_coordinate c = sn_axis_coordinate(w, a, n, ahead, h);
        const sn_coordinate moving = sn_motor_coordinate(w, a, n, &c);
        sn_free_axis_rows(w, &a->axes[n], &c, &moving, h);
    }
    sn_close_rows(w, j);
}

static void sn_axes_measure(sn_world *w, void *self) {
    sn_joint *j = self;
    sn_joint_measure(w, j, j->near_now.rotation);
}

static void sn_axes_moved(sn_world *w, void *self, double h) {
    sn_axis_joint *a = self;
    sn_joint_state *s = &a->joint.state;
    sn_joint_moved(w, &a->joint, h);
    if (a->unwraps) {
        const double expected = a->turned + h * sn_axis_coordinate(w, a, a->twist, NULL, 0).rate;
        a->turned = sn_unwrap(a->now.values[a->twist], expected);
    }
    for (sn_free_axis *axis = a->axes; axis <= a->axes + SN_SWING; axis++)
        if (axis->is_active) sn_free_axis_moved(axis, h), a->slipped |= sn_is_slipping(axis);
    if (s->engaged == 0 || s->in_tree != 0) return;
    double squares = 0;
    for (int32_t n = 0; n < 6; n++)
        if (!a->is_free[n]) squares += a->now.values[n] * a->now.values[n];
    const double misfit = sn_sqrt(squares);
    if (s->seated != 0 && misfit > SN_TORN) sn_fail(w, SN_PARTED, a, misfit);
    if (misfit < SN_SEATED) s->seated = 1;
}

static void sn_axes_report(sn_world *w, void *self, double step) {
    const sn_axis_joint *a = self;
    double *const first = w->values + a->joint.outputs_at, *out = first;
    int at_limit = sn_limit_force(&a->axes[SN_SWING]) != 0;
    (void)step;
    sn_joint_report(w, &a->joint);
    for (int32_t n = 0; n < 6; n++) {
        if (!a->has_outputs[n]) continue;
        const sn_coordinate c = sn_axis_coordinate(w, a, n, NULL, 0);
        *out++ = c.value, *out++ = sn_motor_coordinate(w, a, n, &c).rate;
        *out++ = sn_limit_force(&a->axes[n]), *out++ = sn_force_of(a->axes[n].drive);
        at_limit |= sn_limit_force(&a->axes[n]) != 0;
    }
    if (out > first) *out++ = at_limit, *out++ = a->slipped;
    if (a->is_ball)
        sn_put(out, (sn_vector){a->now.values[SN_SWING], a->now.values[3],
                                sn_limit_force(&a->axes[SN_SWING])});
}
