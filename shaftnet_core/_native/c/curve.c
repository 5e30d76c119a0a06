/* Torque curves. A curve is its first value, plus what it has risen, less what it has fallen.
 *
 * Each falling segment is a damper row bounded by its drop, so the convex solve meets a rev limit
 * exactly. The rising part is not convex: it is linearised on one straight piece at a time, walking
 * from the starting speed, so that of several end speeds the first one met is taken.
 */

#define SN_RAD_PER_S_PER_RPM 0.10471975511965977
/* The share of a dof's mass weight that a rising slope may cancel. */
#define SN_IMPLICIT_SHARE 0.9

typedef struct {
    double speed, torque;
} sn_point;

/* A map is the curve that lies between its two nearest throttles. */
static sn_point sn_map_point(const sn_kernel *k, const sn_curve *map, int32_t index) {
    const int32_t width = 1 + map->throttle_count;
    const double *point = k->fields + map->first_field + width * index;
    const double *throttles = k->fields + map->first_field + width * map->point_count;
    const sn_dof *dof = &k->dofs[map->dof];
    const double torque = sn_interpolate(throttles, point + 1, map->throttle_count, dof->throttle);
    return (sn_point){point[0] * SN_RAD_PER_S_PER_RPM, dof->driven != 0 ? 0 : torque};
}

/* Negative throttle mirrors the curve: throttle * curve(-rpm). */
static sn_point sn_curve_point(const sn_kernel *k, const sn_curve *curve, int32_t index) {
    if (curve->throttle_count) return sn_map_point(k, curve, index);
    const double throttle = k->dofs[curve->dof].throttle;
    const int32_t authored = throttle < 0 ? curve->point_count - 1 - index : index;
    const double *point = k->fields + curve->first_field + 2 * authored;
    const double rpm = throttle < 0 ? -point[0] : point[0];
    return (sn_point){rpm * SN_RAD_PER_S_PER_RPM, throttle * point[1]};
}

/* Row i spans points i and i + 1. A rising row has high < 0 and so is off; the last is flat. */
static void sn_write_curve_rows(sn_kernel *k, const sn_curve *curve) {
    sn_point from = sn_curve_point(k, curve, 0);
    for (int32_t i = 0; i < curve->point_count; i++) {
        sn_row *row = &k->rows[curve->first_row + i];
        const sn_point to = i + 1 < curve->point_count ? sn_curve_point(k, curve, i + 1) : from;
        k->entries[k->model->shapes[curve->first_row + i].first_entry] = 1;
        row->target = from.speed;
        row->high = from.torque - to.torque;
        row->damping = row->high != 0 ? row->high / (to.speed - from.speed) : 0;
        from = to;
    }
}

/* The first requested rpm that is not above the one before it, or -1. */
static int32_t sn_find_unordered_point(const sn_kernel *k) {
    for (const sn_curve *c = k->model->curves; c < k->model->curves + k->model->curve_count; c++)
        for (int32_t i = 1; i < c->point_count && !c->throttle_count; i++) {
            const int32_t field = c->first_field + 2 * i;
            if (!(k->requests[field] > k->requests[field - 2])) return field;
        }
    return -1;
}

/* Anchors the rise in `segment`; -1 lies before the first point. Neighbouring segments that do not
 * rise make one flat piece. */
static void sn_anchor_rise(sn_kernel *k, int32_t index, int32_t segment, double anchor) {
    const sn_curve *curve = &k->model->curves[index];
    const sn_row *rows = k->rows + curve->first_row;
    sn_rise *rise = &k->rises[index];
    int32_t first = segment, last = segment;

    rise->anchor = anchor;
    rise->torque = sn_curve_point(k, curve, 0).torque;
    for (int32_t i = 0; i < segment; i++) rise->torque += sn_max(0, -rows[i].high);
    rise->slope = segment < 0 ? 0 : sn_max(0, -rows[segment].damping);
    if (rise->slope > 0) {
        rise->torque += rise->slope * (anchor - rows[segment].target);
    } else {
        while (first > 0 && rows[first - 1].damping >= 0) first--;
        while (last + 1 < curve->point_count && rows[last + 1].damping >= 0) last++;
        if (first == 0) first = -1;
    }
    rise->first_segment = first;
    rise->last_segment = last;
    rise->from = first < 0 ? -SN_UNLIMITED : rows[first].target;
    rise->to = last + 1 < curve->point_count ? rows[last + 1].target : SN_UNLIMITED;

    /* (free weight - slope) d = free push + torque + slope (base - anchor) - J' T */
    const sn_mass *mass = &k->masses[curve->dof];
    rise->implicit_slope = sn_min(rise->slope, SN_IMPLICIT_SHARE * mass->free_weight);
    sn_set_mass_weight(k, curve->dof, mass->free_weight - rise->implicit_slope);
    k->load.push[curve->dof] =
        mass->free_push + rise->torque + rise->implicit_slope * (mass->base - anchor);
}

static void sn_start_rise(sn_kernel *k, int32_t index) {
    const sn_curve *curve = &k->model->curves[index];
    const double speed = k->masses[curve->dof].base;
    int32_t segment = -1;
    while (segment + 1 < curve->point_count &&
           k->rows[curve->first_row + segment + 1].target <= speed)
        segment++;
    sn_anchor_rise(k, index, segment, speed);
}

/* Moves the anchor towards `speed`, but no further than the start of the next piece. */
static void sn_move_rise(sn_kernel *k, int32_t index, double speed) {
    const sn_rise *rise = &k->rises[index];
    /* The end pieces have no next one, even for a speed that has overflowed. */
    if (speed > rise->to && rise->last_segment + 1 < k->model->curves[index].point_count)
        sn_anchor_rise(k, index, rise->last_segment + 1, rise->to);
    else if (speed < rise->from && rise->first_segment >= 0)
        sn_anchor_rise(k, index, rise->first_segment - 1, rise->from);
    else
        sn_anchor_rise(k, index, rise->first_segment, speed);
}

static int sn_rise_is_steep(const sn_rise *rise) { return rise->implicit_slope < rise->slope; }

static double sn_curve_end_speed(const sn_kernel *k, int32_t index) {
    const int32_t dof = k->model->curves[index].dof;
    return k->masses[dof].base + k->motion.change[dof];
}

/* The speeds that a curve covers: the scale for a speed on it, however near that is to 0. */
static double sn_curve_span(const sn_kernel *k, int32_t index) {
    const sn_curve *curve = &k->model->curves[index];
    const sn_row *rows = k->rows + curve->first_row;
    return rows[curve->point_count - 1].target - rows[0].target;
}

/* Whether the linearisation gives the curve's true torque at the speed that the solve found. */
static int sn_rise_is_met(sn_kernel *k, int32_t index) {
    const sn_rise *rise = &k->rises[index];
    const int32_t dof = k->model->curves[index].dof;
    const int steep = sn_rise_is_steep(rise);
    const double speed = sn_curve_end_speed(k, index);
    if (!steep && speed >= rise->from && speed <= rise->to) return 1;
    sn_bound_rounding(k);
    const double rounding =
        SN_ROUNDING * (sn_abs(k->masses[dof].base) + k->size.change[dof] + sn_curve_span(k, index));
    if (steep) return sn_abs(speed - rise->anchor) <= rounding + 1e-12 * sn_abs(speed);
    return speed >= rise->from - rounding && speed <= rise->to + rounding;
}

/* The torque that the curve gave in the solved tick. */
static double sn_curve_torque(const sn_kernel *k, int32_t index) {
    const sn_curve *curve = &k->model->curves[index];
    const sn_rise *rise = &k->rises[index];
    double torque =
        rise->torque + rise->implicit_slope * (sn_curve_end_speed(k, index) - rise->anchor);
    for (int32_t i = curve->first_row; i < curve->first_row + curve->point_count; i++)
        if (k->rows[i].high > 0) torque -= k->motion.torque[i];
    return torque;
}
