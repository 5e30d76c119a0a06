/* The laws for an engine that moves the bodies itself, and writes their motion into the state. */

#define SN_EACH_MOVING(car, call)                                                                  \
    for (int32_t n = 0; n < model->body_count; n++) {                                              \
        const sn_vehicle car = sn_vehicle_of(model, state, n);                                     \
        if (!car.body->is_static) call;                                                            \
    }

/* `rates` holds those of each body's velocity and spin. */
SN_KIND void sn_bodies_begin(const sn_bodies_model *model, double *state, const sn_vector *rates) {
    for (int32_t n = 0; n < model->body_count; n++) {
        const sn_vehicle car = sn_vehicle_of(model, state, n);
        sn_body_begin(&car, rates[2 * n], rates[2 * n + 1]);
    }
}

SN_KIND void sn_bodies_begin_step(const sn_bodies_model *model, double *state, double step) {
    SN_EACH_MOVING(car, sn_body_begin_step(&car, step))
}

SN_KIND void sn_bodies_push(const sn_bodies_model *model, double *state, double tick,
                            int32_t torque_in_world) {
    /* The first push comes before any step has found the wheels' directions. */
    if (tick == 0) SN_EACH_MOVING(car, sn_report_pose(&car))
    SN_EACH_MOVING(car, sn_body_push(&car, tick, torque_in_world))
}

/* Each strut's tangent, as a stiffness, the compression at which it has no force, and a damping. */
SN_KIND void sn_bodies_springs(const sn_bodies_model *model, double *state, double h,
                               double *springs) {
    for (int32_t n = 0; n < model->body_count; n++) {
        const sn_vehicle car = sn_vehicle_of(model, state, n);
        for (int32_t i = 0; i < car.body->wheel_count; i++) {
            const sn_wheel_state *s = &car.wheel_states[i];
            const sn_strut strut = sn_strut_of(&car, i, h);
            *springs++ = strut.stiffness;
            *springs++ = s->compression - (strut.force - strut.damping * s->rate) / strut.stiffness;
            *springs++ = strut.damping;
        }
    }
}

/* The plane under each wheel for a sub-step of h, as a point and a quaternion that is not a unit. */
SN_KIND void sn_bodies_planes(const sn_bodies_model *model, double *state, double h,
                              sn_body_motion *planes) {
    for (int32_t n = 0; n < model->body_count; n++) {
        const sn_vehicle car = sn_vehicle_of(model, state, n);
        const sn_axes axes = sn_axes_of(car.state->motion.attitude);
        for (int32_t i = 0; i < car.body->wheel_count; i++, planes++) {
            const sn_vector place =
                sn_plus(car.state->motion.centre, sn_to_world(&axes, sn_hub_of(&car, i)));
            const sn_surface under = sn_surface_ahead(&car, i, place, h);
            planes->centre = (sn_vector){place.x, place.y, under.height};
            planes->attitude = (sn_quaternion){1 + under.normal.z, -under.normal.y, under.normal.x, 0};
        }
    }
}

/* For one body's wheels: each strut's force and stiffness, and the road's lift at its place. */
SN_KIND void sn_bodies_at_rest(const sn_bodies_model *model, int32_t count, sn_wheel_state *states,
                               const sn_vector *places, sn_vector *found) {
    const sn_vehicle car = {model, NULL, model->wheels, NULL, states, NULL};
    for (int32_t n = 0; n < count; n++) {
        const sn_strut strut = sn_strut_of(&car, n, 0);
        const double lift = sn_lift_at(model, &car.wheels[n], places[n].x, places[n].y);
        found[n] = (sn_vector){strut.force, strut.stiffness, lift};
    }
}

SN_KIND void sn_bodies_start_spins(const sn_bodies_model *model, double *state) {
    sn_bodies_take_spins(model, state);
}

SN_KIND void sn_bodies_end_tick(const sn_bodies_model *model, double *state, double tick) {
    SN_EACH_MOVING(car, sn_body_end_tick(&car, tick))
}

SN_KIND void sn_bodies_end_step(const sn_bodies_model *model, double *state, double step) {
    SN_EACH_MOVING(car, sn_body_end_step(&car, step))
}
