/* Torque curves, split as  torque(speed) = first value + rising part - falling part.
 *
 * Each falling segment is a damper row bounded by its drop, so the convex solve meets a rev limit
 * exactly. The rising part is not convex. It is linearised about an anchor speed on one straight
 * piece at a time, starting from the present speed, so that of several solutions the first one that
 * the speed would reach is taken. A piece is steep if its slope is too large to go on the mass
 * diagonal in full; the outer loop then iterates on its anchor.
 */

#define SN_RAD_PER_S_PER_RPM 0.10471975511965977
/* The fraction of a dof's mass weight that a rising slope may cancel. */
#define SN_IMPLICIT_SHARE 0.9

typedef struct {
    double speed, torque;
} sn_point;

/* A map's curve is interpolated between its two nearest throttles. */
static SN_NOT_INLINED sn_point sn_map_point(const sn_kernel *k, const sn_curve *map, int32_t index) {
    const int32_t width = 1 + map->throttle_count;
    const double *point = k->fields + map->first_field + width * index;
    const double *throttles = k->fields + map->first_field + width * map->point_count;
    const sn_dof *dof = &k->dofs[map->dof];
    const double torque = sn_interpolate(throttles, point + 1, map->throttle_count, dof->throttle);
    return (sn_point){point[0] * SN_RAD_PER_S_PER_RPM, dof->driven != 0 ? 0 : torque};
}

/* Negative throttle mirrors the curve: throttle * curve(-rpm). */
static SN_INLINED sn_point sn_curve_point(const sn_kernel *k, const sn_curve *curve, int32_t index) {
    if (curve->throttle_count) return sn_map_point(k, curve, index);
    const double throttle = k->dofs[curve->dof].throttle;
    const int32_t authored = throttle < 0 ? curve->point_count - 1 - index : index;
    const double *point = k->fields + curve->first_field + 2 * authored;
    const double rpm = throttle < 0 ? -point[0] : point[0];
    return (sn_point){rpm * SN_RAD_PER_S_PER_RPM, throttle * point[1]};
}

/* Row i spans points i and i + 1. A rising segment has high < 0, which switches its row off. The
 * last row stays off, and only holds the last point's speed. */
static SN_INLINED void sn_write_curve_rows(const sn_kernel *k, const sn_curve *curve,
                                           sn_row *restrict row) {
    sn_point from = sn_curve_point(k, curve, 0);
    for (int32_t i = 1; i < curve->point_count; i++, row++) {
        const sn_point to = sn_curve_point(k, curve, i);
        row->target = from.speed;
        row->high = from.torque - to.torque;
        row->damping = row->high != 0 ? row->high / (to.speed - from.speed) : 0;
        from = to;
    }
    row->target = from.speed;
    row->high = row->damping = 0;
}

/* Whether each curve's requested rpm rise. If not, records the first field that is too low. */
static int sn_check_curves(sn_kernel *k) {
    for (const sn_curve *c = k->model->curves; c < k->model->curves + k->model->curve_count; c++)
        for (int32_t i = 1; i < c->point_count && !c->throttle_count; i++) {
            const int32_t field = k->bad_field = c->first_field + 2 * i;
            if (!(k->requests[field] > k->requests[field - 2])) return 0;
        }
    return 1;
}

/* Linearises about `anchor`, which lies in `segment`; -1 is before the first point. Neighbouring
 * segments that do not rise make one flat piece. */
static void sn_linearise_curve(sn_kernel *k, int32_t index, int32_t segment, double anchor) {
    const sn_curve *curve = &k->model->curves[index];
    const sn_row *rows = k->rows + curve->first_row;
    sn_piece *piece = &k->pieces[index];
    int32_t first = segment, last = segment;
    SN_ASSERT(segment >= -1 && segment < curve->point_count);

    piece->anchor = anchor;
    piece->torque = sn_curve_point(k, curve, 0).torque;
    SN_SHORT_LOOP
    for (int32_t i = 0; i < segment; i++) piece->torque += sn_max(0, -rows[i].high);
    piece->slope = segment < 0 ? 0 : sn_max(0, -rows[segment].damping);
    if (piece->slope > 0) {
        piece->torque += piece->slope * (anchor - rows[segment].target);
    } else {
        while (first > 0 && rows[first - 1].damping >= 0) first--;
        while (last + 1 < curve->point_count && rows[last + 1].damping >= 0) last++;
        if (first == 0) first = -1;
    }
    piece->first_segment = first;
    piece->last_segment = last;
    piece->from = first < 0 ? -SN_UNLIMITED : rows[first].target;
    piece->to = last + 1 < curve->point_count ? rows[last + 1].target : SN_UNLIMITED;

    /* (own weight - slope) d = own force + torque + slope (base - anchor) - J' T */
    const sn_mass *mass = &k->masses[curve->dof];
    piece->implicit_slope = sn_min(piece->slope, SN_IMPLICIT_SHARE * mass->own_weight);
    sn_set_mass_weight(k, curve->dof, mass->own_weight - piece->implicit_slope);
    k->load.force[curve->dof] =
        mass->own_force + piece->torque + piece->implicit_slope * (mass->base - anchor);
}

static void sn_start_curves(sn_kernel *k) {
    for (int32_t c = 0; c < k->model->curve_count; c++) {
        const sn_curve *curve = &k->model->curves[c];
        const double speed = k->masses[curve->dof].base;
        int32_t segment = -1;
        while (segment + 1 < curve->point_count &&
               k->rows[curve->first_row + segment + 1].target <= speed)
            segment++;
        sn_linearise_curve(k, c, segment, speed);
    }
}

/* Moves the anchor towards `speed`, but no further than the start of the next piece. */
static void sn_move_anchor(sn_kernel *k, int32_t index, double speed) {
    const sn_piece *piece = &k->pieces[index];
    /* The end pieces have no next one, even for a speed that has overflowed. */
    if (speed > piece->to && piece->last_segment + 1 < k->model->curves[index].point_count)
        sn_linearise_curve(k, index, piece->last_segment + 1, piece->to);
    else if (speed < piece->from && piece->first_segment >= 0)
        sn_linearise_curve(k, index, piece->first_segment - 1, piece->from);
    else
        sn_linearise_curve(k, index, piece->first_segment, speed);
}

static int sn_is_steep(const sn_piece *piece) { return piece->implicit_slope < piece->slope; }

static double sn_curve_end_speed(const sn_kernel *k, int32_t index) {
    const int32_t dof = k->model->curves[index].dof;
    return k->masses[dof].base + k->motion.change[dof];
}

/* The width of a curve's speed range, which serves as the scale of a speed near 0. */
static double sn_curve_width(const sn_kernel *k, int32_t index) {
    const sn_curve *curve = &k->model->curves[index];
    const sn_row *rows = k->rows + curve->first_row;
    return rows[curve->point_count - 1].target - rows[0].target;
}

/* Whether the linearisation gives the curve's true torque at the speed that the solve found. */
static inline int sn_curve_is_exact(const sn_kernel *k, int32_t index) {
    const sn_piece *piece = &k->pieces[index];
    const double speed = sn_curve_end_speed(k, index);
    return !sn_is_steep(piece) && speed >= piece->from && speed <= piece->to;
}

/* The same within rounding. */
static int sn_curve_is_met(sn_kernel *k, int32_t index) {
    const sn_piece *piece = &k->pieces[index];
    const int32_t dof = k->model->curves[index].dof;
    const int steep = sn_is_steep(piece);
    const double speed = sn_curve_end_speed(k, index);
    if (sn_curve_is_exact(k, index)) return 1;
    sn_bound_rounding(k);
    const double rounding = SN_ROUNDING * (sn_abs(k->masses[dof].base) + k->size.change[dof] +
                                           sn_curve_width(k, index));
    if (steep) return sn_abs(speed - piece->anchor) <= rounding + 1e-12 * sn_abs(speed);
    return speed >= piece->from - rounding && speed <= piece->to + rounding;
}

/* The torque that the curve gave in the solved tick. */
static double sn_curve_torque(const sn_kernel *k, int32_t index) {
    const sn_curve *curve = &k->model->curves[index];
    const sn_piece *piece = &k->pieces[index];
    double torque =
        piece->torque + piece->implicit_slope * (sn_curve_end_speed(k, index) - piece->anchor);
    SN_SHORT_LOOP
    for (int32_t i = curve->first_row; i < curve->first_row + curve->point_count; i++)
        if (k->rows[i].high > 0) torque -= k->motion.torque[i];
    return torque;
}

/* ---- A curve is flat past its ends, where it can give more power than its machine has. ---- */

#define SN_POWER_MARGIN 1.01

/* The most |torque rpm| on one column of a curve's or a map's points, or `enough` if that is less. */
static double sn_peak_power(const double *point, const sn_curve *curve, int32_t column,
                            double enough) {
    const int32_t width = curve->throttle_count ? 1 + curve->throttle_count : 2;
    double peak = sn_abs(point[0] * point[column]);
    for (int32_t i = 1; i < curve->point_count && peak < enough; i++, point += width) {
        const double *next = point + width;
        const double slope = (next[column] - point[column]) / (next[0] - point[0]);
        /* Along a segment the power is a parabola, whose vertex may lie within it. */
        const double vertex = slope != 0 ? (point[0] - point[column] / slope) / 2 : next[0];
        const double rpm = sn_clamp(vertex, point[0], next[0]);
        peak = sn_max(peak, sn_abs(rpm * (point[column] + slope * (rpm - point[0]))));
        peak = sn_max(peak, sn_abs(next[0] * next[column]));
    }
    return sn_min(peak, enough);
}

/* A curve of one point is meant to be flat. A curve's throttle scales both sides alike. */
static SN_NOT_INLINED int sn_is_overdrawn(const sn_kernel *k, const sn_curve *curve) {
    const sn_dof *dof = &k->dofs[curve->dof];
    const sn_row *rows = k->rows + curve->first_row;
    const int32_t last = curve->point_count - 1;
    if (!last) return 0;
    const double torque = sn_curve_point(k, curve, dof->speed < rows[0].target ? 0 : last).torque;
    if (torque == 0) return 0;
    const double scale = SN_POWER_MARGIN * (curve->throttle_count ? 1 : dof->throttle);
    const double power = sn_abs(torque / scale * dof->speed / SN_RAD_PER_S_PER_RPM);
    for (int32_t column = curve->throttle_count ? curve->throttle_count : 1; column > 0; column--)
        if (sn_peak_power(k->fields + curve->first_field, curve, column, power) >= power) return 0;
    return 1;
}

static inline void sn_watch_curves(sn_kernel *k) {
    for (int32_t c = 0; c < k->model->curve_count && k->whole->past_curve == 0; c++) {
        const sn_curve *curve = &k->model->curves[c];
        const sn_row *first = k->rows + curve->first_row, *last = first + curve->point_count - 1;
        const double speed = k->dofs[curve->dof].speed;
        if (speed >= first->target && speed <= last->target) continue;
        if (sn_is_overdrawn(k, curve)) k->whole->past_curve = k->whole->just_past_curve = c + 1;
    }
}
