/* Gear meshes and wound ropes. Each is one row on the bodies. */

static void sn_transmission_begin_step(sn_world *w, void *self, double step) {
    (void)w, (void)step;
    ((sn_transmission *)self)->impulse = 0;
}

/* The row's mean force over the step, or the trial's at the start. */
static double sn_mean_force(const sn_transmission *t, double step) {
    return step > 0 ? t->impulse / step : sn_force_of(t->row);
}

/* Engages or disengages it, with an event. Returns whether that was a change. */
static int sn_set_engaged(sn_world *w, sn_transmission *t, int engaged, double value) {
    if (engaged == (t->engaged != 0)) return 0;
    t->engaged = engaged;
    sn_fire(w, engaged ? t->engage_at : t->disengage_at, value);
    return 1;
}

/* ---- Meshes. The teeth push at the contact point, along their normal. The phase comes from the
 * bodies' poses, not from a sum of speeds, so it cannot drift. ----------------------------------
 */

enum { SN_SPUR, SN_INTERNAL, SN_BEVEL, SN_WORM, SN_RACK };

/* In rad. Gears whose axes have tilted by more have parted. */
#define SN_MOST_TILT 0.25
/* Gears that have parted mesh again within this share of the gap and the tilt that part them. */
#define SN_REMESHING 0.2

/* `mark` is fixed in the gear, and `toward` points at the contact. */
typedef struct {
    sn_vector centre, axis, mark, toward, tangent;
} sn_gear;

static inline int sn_is_crossed(const sn_mesh *mesh) { return mesh->kind >= SN_WORM; }

static void sn_find_gears(sn_world *w, const sn_mesh *mesh, double h, sn_gear *gears) {
    sn_gear *a = gears, *b = gears + 1;
    for (int n = 0; n < 2; n++) {
        const sn_pose pose = sn_frame_after(w, &mesh->gears[n], h);
        const sn_axes ways = sn_transposed(&pose.rotation);
        gears[n].centre = pose.position, gears[n].axis = ways.x, gears[n].mark = ways.y;
    }
    const sn_vector apart = sn_minus(b->centre, a->centre);
    if (sn_is_crossed(mesh)) {
        const sn_vector square = sn_unit(sn_wedge(a->axis, b->axis));
        a->toward = sn_times(sn_with_sign(1, sn_inner(square, apart)), square);
        b->toward = sn_negated(a->toward);
    } else {
        a->toward =
            sn_times(mesh->kind == SN_INTERNAL ? -1 : 1, sn_unit(sn_across(apart, a->axis)));
        b->toward = sn_negated(sn_unit(sn_across(apart, b->axis)));
    }
    for (int n = 0; n < 2; n++) gears[n].tangent = sn_wedge(gears[n].axis, gears[n].toward);
}

/* A worm's leans from its axis by the lead angle, and is scaled to 1 along that axis. */
static sn_vector sn_tooth_normal(const sn_mesh *mesh, const sn_gear *a) {
    if (mesh->kind != SN_WORM) return a->tangent;
    return sn_moved(a->axis, -mesh->lead / (2 * SN_HALF_TURN * mesh->radii[0]), a->tangent);
}

/* phase = arm_a angle_a - arm_b angle_b + how far a worm or a pinion has moved along.
 *
 * The angles are unwrapped around those that the speeds predict, even past half a turn in h. */
static double sn_phase(const sn_mesh *mesh, const sn_gear *gears, double h, double *angles) {
    for (int n = 0; n < 2; n++) {
        const sn_gear *g = &gears[n];
        angles[n] =
            sn_unwrap(sn_bearing(sn_inner(g->mark, g->tangent), sn_inner(g->mark, g->toward)),
                      mesh->state.angles[n] + h * mesh->rates[n]);
    }
    const sn_vector along = mesh->kind == SN_WORM   ? gears->axis
                            : mesh->kind == SN_RACK ? gears->tangent
                                                    : sn_zero;
    return mesh->state.arms[0] * angles[0] - mesh->state.arms[1] * angles[1] +
           sn_inner(along, sn_minus(gears[0].centre, gears[1].centre));
}

/* Each gear's spin, less that of the line of centres about its axis. */
static void sn_find_gear_rates(const sn_world *w, sn_mesh *mesh, const sn_gear *gears) {
    sn_vector spins[2], velocities[2];
    for (int n = 0; n < 2; n++) {
        const sn_link *link = &w->links[mesh->gears[n].body];
        spins[n] = link->twist.angular;
        velocities[n] = sn_plus(link->twist.linear,
                                sn_wedge(spins[n], sn_minus(gears[n].centre, link->pose.position)));
    }
    const sn_vector apart = sn_minus(gears[0].centre, gears[1].centre);
    const sn_vector parting = sn_minus(velocities[0], velocities[1]);
    for (int n = 0; n < 2; n++) {
        const sn_gear *g = &gears[n];
        mesh->rates[n] = sn_is_crossed(mesh)
                             ? sn_inner(sn_minus(spins[n], spins[1 - n]), g->axis)
                             : sn_inner(spins[n], g->axis) -
                                   sn_inner(parting, g->tangent) / sn_inner(apart, g->toward);
    }
}

/* Finds all but the slip. The two pitch points coincide if the gears fit. The contact may lie
 * anywhere along a rack, and at an offset along the axis of any `a` but a bevel gear. */
static void sn_mesh_locate(sn_world *w, void *self) {
    sn_mesh *mesh = self;
    sn_gear gears[2], *a = gears, *b = gears + 1;
    sn_find_gears(w, mesh, 0, gears);
    sn_find_gear_rates(w, mesh, gears);
    sn_vector on_a = sn_moved(a->centre, mesh->radii[0], a->toward);
    sn_vector on_b = sn_moved(b->centre, mesh->radii[1], b->toward);
    const double along = mesh->kind == SN_BEVEL ? 0 : sn_inner(sn_minus(on_b, on_a), a->axis);
    on_a = sn_moved(on_a, along, a->axis);
    if (mesh->kind == SN_RACK)
        on_b = sn_moved(on_b, sn_inner(sn_minus(on_a, on_b), b->axis), b->axis);
    const sn_vector normal = sn_tooth_normal(mesh, a);
    mesh->gap = sn_distance(on_a, on_b), mesh->offset = sn_abs(along);
    mesh->tilt = sn_abs(sn_atan2(sn_length(sn_wedge(a->axis, b->axis)), sn_inner(a->axis, b->axis)) -
                        mesh->shaft_angle);
    mesh->jacobian = sn_pair(sn_along(w, mesh->gears[0].body, on_a, normal),
                             sn_along(w, mesh->gears[1].body, on_b, sn_negated(normal)));
}

/* Takes the present poses as those of no slip. */
SN_KIND void sn_mesh_set_up(sn_world *w, sn_mesh *mesh) {
    sn_gear gears[2];
    sn_find_gears(w, mesh, 0, gears);
    mesh->state.arms[0] = mesh->kind == SN_WORM ? -mesh->lead / (2 * SN_HALF_TURN) : mesh->radii[0];
    mesh->state.arms[1] =
        sn_with_sign(mesh->radii[1], sn_inner(sn_tooth_normal(mesh, gears), gears[1].tangent));
    mesh->state.start = sn_phase(mesh, gears, 0, mesh->state.angles);
    mesh->state.slip = 0, mesh->state.is_new = 1;
    sn_mesh_locate(w, mesh);
}

static int sn_has_lost_a_joint(const sn_world *w, const sn_mesh *mesh) {
    for (const sn_part *part = w->parts; part < w->parts + w->part_count; part++) {
        const sn_joint *j = part->self;
        for (int n = 0; n < 2 && part->kind == SN_AXIS_JOINT && j->state.engaged == 0; n++) {
            const int32_t body = mesh->gears[n].body;
            if (body && (j->near.body == body || j->far.body == body)) return 1;
        }
    }
    return 0;
}

/* Teeth of no stated width reach any offset, unless a gear has come off its axle. */
static int sn_teeth_meet(const sn_world *w, const sn_mesh *mesh) {
    const double share = mesh->base.engaged != 0 ? 1 : SN_REMESHING;
    if (w->links[mesh->gears[0].body].is_off || w->links[mesh->gears[1].body].is_off) return 0;
    if (mesh->gap > share * mesh->most_gap || mesh->tilt > share * SN_MOST_TILT) return 0;
    return mesh->offset < mesh->most_offset ||
           (mesh->alarm_at >= 0 && !sn_has_lost_a_joint(w, mesh));
}

static int sn_mesh_rejects(sn_world *w, void *self, double h) {
    sn_mesh *mesh = self;
    (void)h;
    const int meet = sn_teeth_meet(w, mesh);
    if (meet && mesh->alarm_at >= 0 && mesh->offset >= mesh->most_offset)
        w->values[mesh->alarm_at] = 1;
    if (meet == (mesh->base.engaged != 0)) return 0;
    sn_mesh_set_up(w, mesh);
    return sn_set_engaged(w, &mesh->base, meet, sn_speed(w, &mesh->jacobian));
}

static sn_coordinate sn_mesh_coordinate(const sn_world *w, const sn_mesh *mesh) {
    return sn_coordinate_on(w, mesh->state.slip, mesh->jacobian);
}

static void sn_mesh_apply(sn_world *w, void *self, double h) {
    sn_mesh *mesh = self;
    sn_gear later[2];
    double angles[2];
    mesh->base.row = NULL;
    if (mesh->base.engaged == 0) return;
    sn_find_gears(w, mesh, h, later);
    const sn_coordinate c = sn_mesh_coordinate(w, mesh);
    const double convective =
        (sn_phase(mesh, later, h, angles) - mesh->state.start - c.value) / h - c.rate;
    sn_row *row = sn_add_row(w, &c.jacobian, -c.value / w->laws->max_sub_step - convective);
    row->is_lock = row->at_any_spin = 1;
    if (mesh->state.is_new != 0) row->account = SN_LOSS;
    mesh->base.row = row;
}

static void sn_mesh_moved(sn_world *w, void *self, double h) {
    sn_mesh *mesh = self;
    sn_gear gears[2];
    if (mesh->base.engaged == 0) return;
    mesh->state.is_new = 0;
    mesh->base.impulse += h * sn_force_of(mesh->base.row);
    sn_find_gears(w, mesh, 0, gears);
    mesh->state.slip = sn_phase(mesh, gears, h, mesh->state.angles) - mesh->state.start;
}

static void sn_mesh_report(sn_world *w, void *self, double step) {
    const sn_mesh *mesh = self;
    double *out = w->values + mesh->base.outputs_at;
    out[0] = 0 - sn_mean_force(&mesh->base, step), out[1] = mesh->state.slip;
    w->values[mesh->base.engaged_at] = mesh->base.engaged;
}

/* ---- Winches. A hinge's turn takes rope in, and the tension turns the hinge back. -------------
 */

/* The frames that the rope runs through, from the drum's anchor at 0. */
static inline const sn_frame *sn_station(const sn_winch *winch, int32_t n) {
    return n ? &winch->stations[n - 1] : &winch->drum->joint.near;
}

/* From station n to the next, now or after h. */
static inline sn_vector sn_rope_run(sn_world *w, const sn_winch *winch, int32_t n, double h) {
    return sn_minus(sn_frame_after(w, sn_station(winch, n + 1), h).position,
                    sn_frame_after(w, sn_station(winch, n), h).position);
}

static double sn_span(sn_world *w, const sn_winch *winch, double h) {
    double span = 0;
    for (int32_t n = 0; n < winch->count; n++) span += sn_length(sn_rope_run(w, winch, n, h));
    return span;
}

/* The distance that the rope spans, less the length that is paid out. `terms` takes its Jacobian.
 */
static sn_coordinate sn_winch_coordinate(sn_world *w, const sn_winch *winch, sn_term *terms) {
    const sn_coordinate turn = sn_only_coordinate(w, winch->drum);
    sn_jacobian j = {.count = 0, .many = terms};
    for (int n = 0; n < 2; n++) {
        const sn_term *own = &turn.jacobian.own[n];
        terms[j.count++] = sn_about(own->body, sn_times(winch->radius, own->wrench.angular));
    }
    for (int32_t n = 0; n < winch->count; n++) {
        const sn_frame *from = sn_station(winch, n), *to = sn_station(winch, n + 1);
        const sn_vector way = sn_unit(sn_rope_run(w, winch, n, 0));
        terms[j.count++] = sn_along(w, to->body, sn_frame_after(w, to, 0).position, way);
        terms[j.count++] =
            sn_along(w, from->body, sn_frame_after(w, from, 0).position, sn_negated(way));
    }
    return sn_coordinate_on(w, sn_span(w, winch, 0) + winch->radius * turn.value - winch->full, j);
}

/* A rope holds while its drum's hinge does, and every body on its way is switched on. */
static int sn_winch_holds(const sn_world *w, const sn_winch *winch) {
    for (int32_t n = 0; n < winch->count; n++)
        if (w->links[winch->stations[n].body].is_off) return 0;
    return winch->drum->joint.state.engaged != 0;
}

/* Pays out what the rope lacks to reach its end, which it would else snatch back. */
SN_KIND void sn_winch_pay_out(sn_world *w, sn_winch *winch) {
    winch->full += sn_max(sn_winch_coordinate(w, winch, winch->terms).value, 0);
}

static int sn_winch_rejects(sn_world *w, void *self, double h) {
    sn_winch *winch = self;
    (void)h;
    const int holds = sn_winch_holds(w, winch);
    if (holds == (winch->base.engaged != 0)) return 0;
    sn_winch_pay_out(w, winch);
    return sn_set_engaged(w, &winch->base, holds, sn_winch_coordinate(w, winch, winch->terms).rate);
}

static void sn_winch_assemble(sn_world *w, void *self) {
    sn_winch *winch = self;
    winch->full = sn_span(w, winch, 0) + winch->slack +
                  winch->radius * sn_only_coordinate(w, winch->drum).value;
    winch->base.engaged = sn_winch_holds(w, winch);
}

static void sn_winch_apply(sn_world *w, void *self, double h) {
    sn_winch *winch = self;
    winch->base.row = NULL;
    if (winch->base.engaged == 0 || !sn_winch_holds(w, winch)) return;
    const sn_coordinate c = sn_winch_coordinate(w, winch, winch->row_terms);
    const double convective = (sn_span(w, winch, h) - sn_span(w, winch, 0)) / h +
                              winch->radius * sn_only_coordinate(w, winch->drum).rate - c.rate;
    const double speed = -c.value / (c.value < 0 ? h : SN_RECOVERY_TIME);
    sn_row *row = winch->base.row = sn_add_row(w, &c.jacobian, speed - convective);
    row->high = 0, row->workless = 1, row->account = SN_LOSS;
}

static void sn_winch_moved(sn_world *w, void *self, double h) {
    sn_winch *winch = self;
    const double force = sn_force_of(winch->base.row);
    const double winding = winch->radius * sn_only_coordinate(w, winch->drum).rate * h;
    winch->base.impulse += h * force;
    for (int32_t n = 0; n < winch->count && force != 0 && winding > 0; n++)
        if (sn_length(sn_rope_run(w, winch, n, 0)) < winding + winch->shortest_run)
            sn_fail(w, SN_FORCED, winch, 0);
}

static void sn_winch_report(sn_world *w, void *self, double step) {
    const sn_winch *winch = self;
    double *out = w->values + winch->base.outputs_at;
    out[0] = 0 - sn_mean_force(&winch->base, step);
    w->values[winch->base.engaged_at] = winch->base.engaged;
    if (winch->base.engaged == 0 && step > 0) return;
    out[1] = winch->full - winch->radius * sn_only_coordinate(w, winch->drum).value;
    out[2] = sn_max(0 - sn_winch_coordinate(w, winch, winch->terms).value, 0);
}
