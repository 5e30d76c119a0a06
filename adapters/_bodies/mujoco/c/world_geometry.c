/* Poses, and the vector algebra that the native engine has no need of. */

#define sn_is_finite(x) (sn_abs(x) < SN_INFINITY)

static const sn_vector sn_zero = {0, 0, 0};
static const sn_vector sn_ways[3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};

static inline sn_vector sn_vector_at(const double *p) { return (sn_vector){p[0], p[1], p[2]}; }

/* Returns the place after it. */
static inline double *sn_put(double *p, sn_vector a) {
    p[0] = a.x, p[1] = a.y, p[2] = a.z;
    return p + 3;
}

static inline sn_vector sn_negated(sn_vector a) { return sn_minus(sn_zero, a); }

/* a + times b */
static inline sn_vector sn_moved(sn_vector a, double times, sn_vector b) {
    return sn_plus(a, sn_times(times, b));
}

static inline double sn_distance(sn_vector a, sn_vector b) { return sn_length(sn_minus(a, b)); }

/* `otherwise` stands for a vector too short to have a direction. */
static inline sn_vector sn_unit_or(sn_vector a, sn_vector otherwise) {
    const double length = sn_length(a);
    return length > 1e-12 ? sn_times(1 / length, a) : otherwise;
}

static inline sn_vector sn_unit(sn_vector a) { return sn_unit_or(a, sn_ways[0]); }

/* What is left of `a` without its part along the unit vector `axis`. */
static inline sn_vector sn_across(sn_vector a, sn_vector axis) {
    return sn_moved(a, -sn_inner(a, axis), axis);
}

/* Its rows are the frame's own axes. */
static inline sn_axes sn_transposed(const sn_axes *r) {
    return (sn_axes){{r->x.x, r->y.x, r->z.x}, {r->x.y, r->y.y, r->z.y}, {r->x.z, r->y.z, r->z.z}};
}

/* `first`, then `second` about the axes that `first` leaves. */
static inline sn_axes sn_product(const sn_axes *first, const sn_axes *second) {
    return (sn_axes){sn_to_body(second, first->x), sn_to_body(second, first->y),
                     sn_to_body(second, first->z)};
}

static sn_axes sn_inverted(const sn_axes *a) {
    const sn_vector x = sn_wedge(a->y, a->z), y = sn_wedge(a->z, a->x), z = sn_wedge(a->x, a->y);
    const double scale = 1 / sn_inner(a->x, x);
    const sn_axes columns = {sn_times(scale, x), sn_times(scale, y), sn_times(scale, z)};
    return sn_transposed(&columns);
}

/* The shortest rotation that takes x on to `axis`. For -x, it is half a turn about z. */
static sn_axes sn_aligned(sn_vector axis) {
    const sn_vector a = sn_unit(axis);
    const double size = sn_length((sn_vector){1 + a.x, a.y, a.z});
    if (!(size > 1e-7)) return sn_axes_of((sn_quaternion){0, 0, 0, 1});
    return sn_axes_of((sn_quaternion){(1 + a.x) / size, 0, -a.z / size, a.y / size});
}

/* Its rows are `axis` and two directions across it. */
static inline sn_axes sn_triad(sn_vector axis) {
    const sn_axes aligned = sn_aligned(axis);
    return sn_transposed(&aligned);
}

static inline sn_vector sn_point(const sn_pose *pose, sn_vector local) {
    return sn_plus(pose->position, sn_to_world(&pose->rotation, local));
}

static inline sn_vector sn_local(const sn_pose *pose, sn_vector point) {
    return sn_to_body(&pose->rotation, sn_minus(point, pose->position));
}

static inline sn_pose sn_then(const sn_pose *outer, const sn_pose *inner) {
    return (sn_pose){sn_point(outer, inner->position),
                     sn_product(&outer->rotation, &inner->rotation)};
}

/* `angle`, plus the whole turns that bring it nearest to `expected`. */
static inline double sn_unwrap(double angle, double expected) {
    const double turn = 2 * SN_HALF_TURN;
    return angle + turn * sn_round((expected - angle) / turn);
}

static inline void sn_add_screw(sn_screw *sum, double times, const sn_screw *more) {
    sum->linear = sn_moved(sum->linear, times, more->linear);
    sum->angular = sn_moved(sum->angular, times, more->angular);
}

static inline double sn_power_of(const sn_screw *wrench, const sn_screw *twist) {
    return sn_inner(wrench->linear, twist->linear) + sn_inner(wrench->angular, twist->angular);
}
