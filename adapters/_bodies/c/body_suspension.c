/* The suspension: where it holds a wheel and how hard it pushes. */

/* A body with its wheels. */
typedef struct {
    const sn_bodies_model *model;
    const sn_body *body;
    const sn_wheel *wheels;
    sn_body_state *state;
    sn_wheel_state *wheel_states;
    sn_common_state *common;
} sn_vehicle;

/* The force that pushes a wheel down and its body up, and its slopes against the wheel's own
 * compression and rate. Neither slope is negative. */
typedef struct {
    double force, stiffness, damping;
} sn_strut;

/* In m and m/s. The least run over which a curve's slope is taken. */
#define SN_CURVE_RUN 1e-6

/* For a sub-step of h, which adds stiffness h (the new rate) to the force. */
static inline sn_strut sn_strut_of(const sn_vehicle *car, int32_t n, double h) {
    const sn_wheel *wheel = &car->wheels[n];
    const sn_wheel_state *s = &car->wheel_states[n];
    double spring = wheel->stiffness * s->compression;
    sn_strut strut = {0, wheel->stiffness, wheel->damping};
    if (wheel->spring_curve) {
        const double *curve = car->model->tables + wheel->spring_curve;
        spring = sn_look_up(curve, s->compression, 0);
        strut.stiffness = (sn_look_up(curve, s->compression + SN_CURVE_RUN, 0) - spring) / SN_CURVE_RUN;
    }
    if (wheel->damper_curve) {
        /* A secant takes energy at any rate, where the tangent past a knee would not. */
        const double rate = sn_with_sign(sn_max(SN_CURVE_RUN, sn_abs(s->rate)), s->rate);
        strut.damping = sn_look_up(car->model->tables + wheel->damper_curve, rate, 0) / rate;
    }
    strut.force = wheel->preload + spring + strut.damping * s->rate + s->jacking;
    if (wheel->partner >= 0) {
        /* The bar is twisted as both wheels' rates foretell. Each wheel meets a change of its own
         * rate as if the other made the opposite one, which is stable at any stiffness. */
        const sn_wheel_state *other = &car->wheel_states[wheel->partner];
        strut.force += wheel->bar_stiffness *
                       (s->compression - other->compression - h * (s->rate + other->rate));
        strut.stiffness += 2 * wheel->bar_stiffness;
    }
    return strut;
}

/* In the body's frame. */
static inline sn_vector sn_hub_of(const sn_vehicle *car, int32_t n) {
    sn_vector hub = car->wheels[n].position;
    hub.z += car->wheel_states[n].compression;
    return hub;
}

/* The plane under a wheel for a sub-step of h. `place` is its hub's, in the world. */
static inline sn_surface sn_surface_ahead(const sn_vehicle *car, int32_t n, sn_vector place,
                                          double h) {
    const sn_wheel *wheel = &car->wheels[n];
    sn_vector stride = {0, 0, 0};
    if (wheel->has_road) {
        const sn_body_motion *m = &car->state->motion;
        const sn_axes axes = sn_axes_of(m->attitude);
        sn_vector swing = sn_wedge(m->spin, sn_hub_of(car, n));
        swing.z += car->wheel_states[n].rate;
        stride = sn_times(h, sn_plus(m->velocity, sn_to_world(&axes, swing)));
        if (car->state->alarm == 0 && sn_jumps_over(car->model, wheel, place, stride))
            car->state->alarm = 1;
    }
    return sn_surface_under(car->model, wheel, place, stride);
}
