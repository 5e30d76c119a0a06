/* The bodies' own laws (ports, drag, struts and outputs), for a motion that MuJoCo finds. */

#define SN_EACH_BODY(w, n, car)                                                                    \
    for (int32_t n = 0; n < (w)->laws->body_count; n++)                                            \
        for (sn_vehicle car = sn_vehicle_of((w)->laws, (w)->law_state, n); car.body;               \
             car.body = NULL)
#define SN_EACH_MOVING(w, n, car)                                                                  \
    SN_EACH_BODY (w, n, car)                                                                       \
        if (!car.body->is_static)

static void sn_read_law_inputs(sn_world *w) {
    for (int32_t n = 0; n < w->law_count; n++) w->law_state[w->law_places[n]] = w->values[n];
}

static void sn_publish_laws(sn_world *w) {
    for (int32_t n = 0; n < w->law_count; n++) w->values[n] = w->law_state[w->law_places[n]];
}

/* Tells the laws of the motion, and of the wheels' loads if `with_loads` or they start unknown. */
static void sn_follow_motion(sn_world *w, int with_loads) {
    const mjData *d = w->d;
    SN_EACH_BODY (w, n, car) {
        const sn_link *link = &w->links[n + 1];
        const double *q = d->xquat + 4 * link->id;
        car.state->motion = (sn_body_motion){
            link->pose.position,
            sn_is_soft(link) ? link->state.attitude : (sn_quaternion){q[0], q[1], q[2], q[3]},
            link->twist.linear, sn_to_body(&link->pose.rotation, link->twist.angular)};
        for (int32_t i = 0; i < car.body->wheel_count; i++) {
            const int32_t wheel = car.body->first_wheel + i, joint = w->struts[wheel];
            sn_wheel_state *s = &car.wheel_states[i];
            s->compression = d->qpos[w->m->jnt_qposadr[joint]];
            s->rate = d->qvel[w->m->jnt_dofadr[joint]];
            if (with_loads || !car.body->starts_settled) s->load = d->sensordata[wheel];
            if (link->is_off) s->load = 0;
        }
    }
}

/* For a tick, MuJoCo holds each strut's tangent, and the plane under each wheel on an uneven road.
 * Those planes are its first mocap bodies. */
static void sn_set_wheels(sn_world *w) {
    mjModel *m = w->m;
    SN_EACH_BODY (w, n, car)
        for (int32_t i = 0; i < car.body->wheel_count; i++) {
            const int32_t wheel = car.body->first_wheel + i, joint = w->struts[wheel];
            const sn_wheel_state *s = &car.wheel_states[i];
            const sn_strut strut = sn_strut_of(&car, i, w->tick);
            m->jnt_stiffness[joint] = strut.stiffness;
            m->qpos_spring[m->jnt_qposadr[joint]] =
                s->compression - (strut.force - strut.damping * s->rate) / strut.stiffness;
            m->dof_damping[m->jnt_dofadr[joint]] = strut.damping;
            if (!w->is_uneven) continue;
            const sn_axes axes = sn_axes_of(car.state->motion.attitude);
            const sn_vector place =
                sn_plus(car.state->motion.centre, sn_to_world(&axes, sn_hub_of(&car, i)));
            const sn_surface under = sn_surface_ahead(&car, i, place, w->tick);
            double *attitude = w->d->mocap_quat + 4 * wheel; /* MuJoCo normalises it */
            sn_put(w->d->mocap_pos + 3 * wheel, (sn_vector){place.x, place.y, under.height});
            attitude[0] = 1 + under.normal.z;
            sn_put(attitude + 1, (sn_vector){-under.normal.y, under.normal.x, 0});
        }
}

/* Finds what the bodies' own laws hold over a tick. */
static void sn_hold_forces(sn_world *w, double tick) {
    w->tick = tick;
    sn_set_wheels(w);
    SN_EACH_MOVING (w, n, car) {
        /* The first push comes before any step has found the wheels' directions. */
        if (tick == 0) sn_report_pose(&car);
        sn_body_push(&car, tick, 1);
        w->links[n + 1].held = (sn_screw){car.state->force, car.state->torque};
    }
}

/* Finds the outputs at the start, from the accelerations of a trial sub-step. */
static void sn_begin_laws(sn_world *w) {
    /* The trial's loads lack the tyre forces that hold a vehicle on a slope. */
    sn_follow_motion(w, 0);
    sn_take_speeds(w, w->d->qacc);
    SN_EACH_BODY (w, n, car) {
        const sn_link *link = &w->links[n + 1];
        const sn_screw rates = sn_twist_of(w, link);
        sn_body_begin(&car, rates.linear, sn_to_body(&link->pose.rotation, rates.angular));
    }
}
