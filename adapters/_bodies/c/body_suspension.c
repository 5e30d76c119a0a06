/* The suspension: where it holds a wheel, which way it points it, and how hard it pushes. */

/* A body with its wheels. */
typedef struct {
    const sn_bodies_model *model;
    const sn_body *body;
    const sn_wheel *wheels;
    sn_body_state *state;
    sn_wheel_state *wheel_states;
} sn_vehicle;

/* The force that pushes a wheel down and its body up, and its slopes against the wheel's own
 * compression and rate. Neither slope is negative. */
typedef struct {
    double force, stiffness, damping;
} sn_strut;

static inline sn_strut sn_strut_of(const sn_vehicle *car, int32_t n) {
    const sn_wheel *wheel = &car->wheels[n];
    const sn_wheel_state *s = &car->wheel_states[n];
    return (sn_strut){wheel->preload + wheel->stiffness * s->compression + wheel->damping * s->rate,
                      wheel->stiffness, wheel->damping};
}

/* In the body's frame. */
static inline sn_vector sn_hub_of(const sn_vehicle *car, int32_t n) {
    sn_vector hub = car->wheels[n].position;
    hub.z += car->wheel_states[n].compression;
    return hub;
}

/* The unit vector that the wheel spins about, to its left, in the body's axes. */
static inline sn_vector sn_axle_of(const sn_vehicle *car, int32_t n) {
    const double steer = car->wheel_states[n].steer;
    return steer == 0 ? (sn_vector){0, 1, 0} : (sn_vector){-sn_sin(steer), sn_cos(steer), 0};
}
