/* Vectors and rotations. */

static inline sn_vector sn_plus(sn_vector a, sn_vector b) {
    return (sn_vector){a.x + b.x, a.y + b.y, a.z + b.z};
}

static inline sn_vector sn_minus(sn_vector a, sn_vector b) {
    return (sn_vector){a.x - b.x, a.y - b.y, a.z - b.z};
}

static inline sn_vector sn_times(double factor, sn_vector a) {
    return (sn_vector){factor * a.x, factor * a.y, factor * a.z};
}

static inline double sn_inner(sn_vector a, sn_vector b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline double sn_length(sn_vector a) { return sn_sqrt(sn_inner(a, a)); }

static inline sn_vector sn_wedge(sn_vector a, sn_vector b) {
    return (sn_vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static inline sn_vector sn_to_world(const sn_axes *axes, sn_vector a) {
    return (sn_vector){sn_inner(axes->x, a), sn_inner(axes->y, a), sn_inner(axes->z, a)};
}

static inline sn_vector sn_to_body(const sn_axes *axes, sn_vector a) {
    return sn_plus(sn_plus(sn_times(a.x, axes->x), sn_times(a.y, axes->y)), sn_times(a.z, axes->z));
}

static inline sn_axes sn_axes_of(sn_quaternion q) {
    const double w = q.w, x = q.x, y = q.y, z = q.z;
    return (sn_axes){{1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)},
                     {2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)},
                     {2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)}};
}

/* The attitude after a constant spin, in the body's axes, for `duration`. */
static inline sn_quaternion sn_turned(sn_quaternion q, sn_vector spin, double duration) {
    const sn_vector half = sn_times(duration / 2, spin);
    const double z = sn_inner(half, half);
    double cosine, sinc;
    if (z < 2e-4) {
        /* The next terms of these series are below rounding. */
        cosine = 1 - z * (1.0 / 2 - z * (1.0 / 24 - z * (1.0 / 720)));
        sinc = 1 - z * (1.0 / 6 - z * (1.0 / 120 - z * (1.0 / 5040)));
    } else {
        const double angle = sn_sqrt(z);
        cosine = sn_cos(angle), sinc = sn_sin(angle) / angle;
    }
    /* One round of Newton's method keeps the quaternion's length at 1. */
    const double unit = 1.5 - (q.w * q.w + q.x * q.x + q.y * q.y + q.z * q.z) / 2;
    const double w = unit * cosine;
    const sn_vector v = sn_times(unit * sinc, half);
    return (sn_quaternion){q.w * w - q.x * v.x - q.y * v.y - q.z * v.z,
                           q.w * v.x + q.x * w + q.y * v.z - q.z * v.y,
                           q.w * v.y - q.x * v.z + q.y * w + q.z * v.x,
                           q.w * v.z + q.x * v.y - q.y * v.x + q.z * w};
}

/* The angle of (x, y) from the x axis. */
static inline double sn_bearing(double y, double x) {
    return x > 0 ? sn_atan(y / x) : sn_atan2(y, x);
}

/* A twist or a wrench as six numbers. */
static inline void sn_six(sn_vector linear, sn_vector angular, double *six) {
    six[0] = linear.x, six[1] = linear.y, six[2] = linear.z;
    six[3] = angular.x, six[4] = angular.y, six[5] = angular.z;
}
