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
    SN_EACH_MOVING(car, sn_body_push(&car, tick, torque_in_world))
}

/* Each strut's tangent, as a stiffness, the compression at which it has no force, and a damping. */
SN_KIND void sn_bodies_springs(const sn_bodies_model *model, double *state, double *springs) {
    for (int32_t n = 0; n < model->body_count; n++) {
        const sn_vehicle car = sn_vehicle_of(model, state, n);
        for (int32_t i = 0; i < car.body->wheel_count; i++) {
            const sn_wheel_state *s = &car.wheel_states[i];
            const sn_strut strut = sn_strut_of(&car, i);
            *springs++ = strut.stiffness;
            *springs++ = s->compression - (strut.force - strut.damping * s->rate) / strut.stiffness;
            *springs++ = strut.damping;
        }
    }
}

SN_KIND void sn_bodies_end_tick(const sn_bodies_model *model, double *state, double tick) {
    SN_EACH_MOVING(car, sn_body_end_tick(&car, tick))
}

SN_KIND void sn_bodies_end_step(const sn_bodies_model *model, double *state, double step) {
    SN_EACH_MOVING(car, sn_body_end_step(&car, step))
}
