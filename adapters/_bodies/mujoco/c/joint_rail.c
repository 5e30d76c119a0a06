/* The rail joint: a point held to a path on the connected body.
 *
 * Each sub-step runs along a chord of the path. The rail pushes square to the mean direction of the
 * last chord and the next, so it does no work, even across a corner. */

enum { SN_PATH_ROUNDS = 30, SN_AT_START = 1, SN_AT_END = 2 };
/* Friction uses the normal force of the last solve. The sub-step is solved up to this many times,
 * while that force changes by more than this share. */
#define SN_FRICTION_TRIES 3
#define SN_FRICTION_SHARE 0.05

typedef struct {
    sn_vector point, tangent;
    sn_vector curvature; /* toward the bend's centre */
} sn_place;

static sn_place sn_place_on(const sn_path *path, double distance) {
    const double on = path->closed
                          ? distance - path->length * sn_round_down(distance / path->length)
                          : sn_clamp(distance, 0, path->length);
    const double beyond = path->closed ? 0 : distance - on;
    const int32_t passed = sn_count_up_to(path->starts, path->count, on);
    const int32_t piece = passed ? passed - 1 : 0;
    const sn_vector *k = path->cubics + 4 * piece;
    const double s = on - path->starts[piece];
    const sn_vector point = sn_moved(k[3], s, sn_moved(k[2], s, sn_moved(k[1], s, k[0])));
    const sn_vector tangent = sn_unit(sn_moved(k[2], s, sn_moved(sn_times(2, k[1]), 3 * s, k[0])));
    const sn_vector bend = sn_across(sn_moved(sn_times(2, k[1]), 6 * s, k[0]), tangent);
    return (sn_place){sn_moved(point, beyond, tangent), tangent, beyond != 0 ? sn_zero : bend};
}

SN_KIND void sn_path_point(const sn_path *path, double distance, sn_vector *point) {
    *point = sn_place_on(path, distance).point;
}

/* Moves `distance` from a guess to the point's projection on the path. */
SN_KIND void sn_path_project(const sn_path *path, const sn_vector *point, double *distance) {
    for (int round = 0; round < SN_PATH_ROUNDS; round++) {
        const sn_place place = sn_place_on(path, *distance);
        const double move = sn_inner(sn_minus(*point, place.point), place.tangent);
        *distance += move;
        if (sn_abs(move) < 1e-11) break;
    }
}

/* The direction of the chord between two distances, toward the path's end. */
static sn_vector sn_heading(const sn_path *path, double first, double second) {
    const sn_place from = sn_place_on(path, first);
    if (sn_abs(second - first) < 1e-6) return from.tangent;
    const sn_vector chord = sn_minus(sn_place_on(path, second).point, from.point);
    return sn_unit_or(sn_times(1 / (second - first), chord), from.tangent);
}

/* The signed arc length from `distance` whose chord is as long as `chord`. */
static double sn_arc_for_chord(const sn_path *path, double distance, double chord) {
    const sn_vector start = sn_place_on(path, distance).point;
    double arc = chord;
    for (int round = 0; round < SN_PATH_ROUNDS; round++) {
        const double lack =
            sn_abs(chord) - sn_distance(sn_place_on(path, distance + arc).point, start);
        if (sn_abs(lack) < 1e-12) break;
        arc += sn_with_sign(1, chord) * lack;
    }
    return arc;
}

/* The anchor, and its offset from the path, in the path's frame. */
static inline sn_vector sn_rail_point(const sn_rail *rail) {
    return sn_local(&rail->joint.far_now, rail->joint.near_now.position);
}
static inline sn_vector sn_rail_offset(const sn_rail *rail) {
    return sn_minus(sn_rail_point(rail), sn_place_on(&rail->path, rail->state.progress).point);
}

static sn_coordinate sn_rail_along(const sn_world *w, const sn_rail *rail, sn_vector direction,
                                   double value) {
    const sn_joint *j = &rail->joint;
    const sn_vector way = sn_to_world(&j->far_now.rotation, direction), at = j->near_now.position;
    return sn_coordinate_on(w, value, sn_sliding(w, j, way, at, at));
}

static double sn_rail_speed(const sn_world *w, const sn_rail *rail) {
    const sn_vector heading = sn_heading(&rail->path, rail->state.last, rail->state.progress);
    return sn_rail_along(w, rail, heading, 0).rate;
}

static void sn_locate(sn_world *w);

/* Moves a body that has no other joint on to the path, if it is not there yet or has strayed beyond
 * the tolerance. */
static void sn_rail_snap(sn_world *w, void *self) {
    sn_rail *rail = self;
    sn_joint *j = &rail->joint;
    if (j->state.engaged == 0) return;
    const sn_vector offset = sn_rail_offset(rail);
    if (sn_length(offset) > rail->tolerance) j->state.seated = 0;
    if (j->state.seated != 0 || !rail->is_alone) return;
    double *centre = w->d->qpos + w->m->jnt_qposadr[w->m->body_jntadr[w->links[j->near.body].id]];
    sn_put(centre, sn_minus(sn_vector_at(centre), sn_to_world(&j->far_now.rotation, offset)));
    j->state.seated = 1;
    sn_locate(w);
}

static void sn_rail_begin_step(sn_world *w, void *self, double step) {
    sn_rail *rail = self;
    rail->tries = 0;
    sn_joint_begin_step(w, &rail->joint);
    sn_free_axis_begin_step(w, &rail->axis, step);
    sn_rail_snap(w, self);
}

static void sn_rail_apply(sn_world *w, void *self, double h) {
    sn_rail *rail = self;
    sn_joint *j = &rail->joint;
    const sn_path *path = &rail->path;
    const double progress = rail->state.progress;
    sn_open_rows(w, j), sn_forget_rows(&rail->axis), rail->friction_row = NULL;
    if (j->state.engaged == 0) return;
    const sn_pose far = sn_frame_after(w, &j->far, h);
    const sn_vector coasted = sn_local(&far, sn_frame_after(w, &j->near, h).position);
    const sn_vector offset = sn_rail_offset(rail),
                    behind = sn_heading(path, rail->state.last, progress);
    rail->advance =
        sn_arc_for_chord(path, progress, sn_inner(sn_minus(coasted, sn_rail_point(rail)), behind));
    const sn_vector onward = sn_heading(path, progress, progress + rail->advance);
    const sn_axes ways = sn_triad(sn_unit_or(sn_plus(behind, onward), onward));
    const sn_vector drift =
        sn_minus(sn_minus(coasted, sn_place_on(path, progress + rail->advance).point), offset);
    for (int n = 0; n < 2; n++) {
        const sn_vector way = n ? ways.z : ways.y;
        sn_coordinate c = sn_rail_along(w, rail, way, sn_inner(offset, way));
        c.convective = sn_inner(drift, way) / h - c.rate;
        c.rate += c.convective;
        sn_lock(w, &c, h, j->state.seated != 0);
    }
    sn_coordinate c = sn_rail_along(w, rail, ways.x, progress);
    c.convective = rail->advance / h - c.rate;
    if (rail->is_open) {
        rail->axis.low = (int)rail->state.caught == SN_AT_START ? 0 : -SN_INFINITY;
        rail->axis.high = (int)rail->state.caught == SN_AT_END ? path->length : SN_INFINITY;
    }
    sn_free_axis_rows(w, &rail->axis, &c, &c, h);
    const double cap = rail->friction * rail->state.normal_force;
    if (cap > 0) rail->friction_row = sn_hold_speed(w, &c, h, 0, cap, rail->state.friction_lag);
    if (cap > 0) rail->friction_row->account = SN_LOSS;
    sn_close_rows(w, j);
}

static int sn_rail_rejects(sn_world *w, void *self, double h) {
    sn_rail *rail = self;
    (void)h;
    if (rail->joint.state.engaged == 0 || rail->friction == 0 || w->blow == SN_BLOW_STRUCK)
        return 0;
    const sn_row *locks = w->rows + rail->joint.first_row;
    const double used = rail->state.normal_force;
    rail->state.normal_force = sn_hypot(locks[0].force, locks[1].force);
    return ++rail->tries < SN_FRICTION_TRIES &&
           sn_abs(rail->state.normal_force - used) > SN_FRICTION_SHARE * used;
}

/* Its rows run along the path, toward the bend's centre, and across. A straight takes any normal.
 */
static sn_axes sn_path_axes(const sn_rail *rail) {
    const sn_place place = sn_place_on(&rail->path, rail->state.progress);
    const sn_axes *far = &rail->joint.far_now.rotation;
    const sn_vector normal =
        sn_length(place.curvature) > 1e-9 ? sn_unit(place.curvature) : sn_triad(place.tangent).y;
    return (sn_axes){sn_to_world(far, place.tangent), sn_to_world(far, normal),
                     sn_to_world(far, sn_wedge(place.tangent, normal))};
}

static void sn_rail_measure(sn_world *w, void *self) {
    const sn_axes ways = sn_path_axes(self);
    sn_joint_measure(w, self, sn_transposed(&ways));
}

static void sn_rail_moved(sn_world *w, void *self, double h) {
    sn_rail *rail = self;
    sn_rail_state *s = &rail->state;
    sn_joint_moved(w, &rail->joint, h);
    sn_free_axis_moved(&rail->axis, h);
    rail->tries = 0, s->friction_lag = sn_lag_of(rail->friction_row, h);
    if (rail->joint.state.engaged == 0) return;
    const sn_vector point = sn_rail_point(rail);
    s->last = s->progress, s->progress += rail->advance;
    sn_path_project(&rail->path, &point, &s->progress);
    if (sn_length(sn_rail_offset(rail)) < SN_SEATED) rail->joint.state.seated = 1;
    if (sn_min(s->progress, rail->path.length - s->progress) > rail->tolerance) s->caught = 0;
    if (rail->is_open && s->caught == 0 &&
        (s->progress < -SN_SEATED || s->progress > rail->path.length + SN_SEATED)) {
        s->left = s->progress < 0 ? SN_AT_START : SN_AT_END;
        sn_fire(w, rail->leave_at, sn_rail_speed(w, rail));
        s->progress = s->last = s->progress < 0 ? 0 : rail->path.length;
        sn_joint_release(&rail->joint);
    }
}

static void sn_rail_report(sn_world *w, void *self, double step) {
    const sn_rail *rail = self;
    const sn_path *path = &rail->path;
    const double progress = rail->state.progress, stop = sn_limit_force(&rail->axis);
    const double laps = (progress - rail->state.origin) / path->length;
    const int wraps = path->closed && !(-SN_SEATED < progress && progress < path->length);
    const sn_axes ways = sn_path_axes(rail);
    double *out = w->values + rail->joint.outputs_at;
    (void)step;
    sn_joint_report(w, &rail->joint);
    *out++ = wraps ? progress - path->length * sn_round_down(progress / path->length) : progress;
    *out++ = rail->joint.state.engaged != 0 ? sn_rail_speed(w, rail) : 0;
    *out++ = path->length, *out++ = path->closed;
    *out++ = path->closed ? (double)(int64_t)laps : 0;
    *out++ = rail->joint.state.engaged, *out++ = rail->state.left;
    *out++ = stop > 0 ? SN_AT_START : stop < 0 ? SN_AT_END : 0;
    *out++ = sn_length(sn_rail_offset(rail));
    *out++ = sn_force_of(rail->axis.drive), *out++ = sn_force_of(rail->friction_row);
    *sn_put(sn_put(out, ways.x), ways.y) = sn_length(sn_place_on(path, progress).curvature);
}
