/* The reduced model that a network publishes at each shaft port or joint (shaft_ports.py).
 *
 * A trial of the next step, with everything as it stands, shows which rows will hold. Linearised
 * about that solution, the network and all that its other ports stand for are one inertia and one
 * torque. If friction holds the port, the model also has the torques between which it stays held.
 */

/* A shaft port's first ends, rows and memories. */
enum { SN_SHAFT_PART, SN_SHAFT_OTHER };
enum { SN_SHAFT_JOINT, SN_SHAFT_HOLD };
typedef struct {
    double inertia, torque, held_speed, least_torque, most_torque;
} sn_shaft_model;

/* The step length that is assumed until the network has taken a step. */
#define SN_FIRST_STEP (1.0 / 60)
/* A change of speed that breaks a hold loose, and is too small to do anything else. */
#define SN_NUDGE 1e-6
/* Only a joint's stop holds more than this, and beside it other torques would be lost in rounding.
 */
#define SN_UNBREAKABLE 1e9

typedef struct {
    int32_t part, other, joint, hold;
    double step;
    int with_requests;
} sn_shaft;

/* Solves the next step as one tick. `other_speed`, if given, is forced on the port. */
static void sn_try_shaft(sn_kernel *k, const sn_shaft *shaft, const double *other_speed) {
    sn_close_trial(k);
    if (shaft->with_requests) sn_latch_requests(k);
    sn_begin_trial_tick(k, shaft->step);
    if (other_speed) {
        k->dofs[shaft->other].driven = 1;
        k->dofs[shaft->other].driven_speed = *other_speed;
        k->rows[shaft->hold].low = k->rows[shaft->hold].high = 0;
    }
    sn_prepare(k);
    sn_pose_tick(k);
    sn_solve_tick(k);
}

/* The effective inertia at the part, without the other side of the port. 0 if the part is held. */
static double sn_own_inertia(sn_kernel *k, const sn_shaft *shaft) {
    sn_set_row_level(k, shaft->joint, SN_ABSENT, 0);
    sn_load *unit_impulse = sn_empty_trial_load(k);
    unit_impulse->force[shaft->part] = 1 / shaft->step;
    sn_solve_for_load(k, unit_impulse, &k->trial);
    const double mobility = k->trial.change[shaft->part];
    return mobility * sn_dominant_inertia(k) * SN_DOMINANCE > 1 ? 1 / mobility : 0;
}

/* The torque at which the held part breaks loose in this direction. */
static double sn_breakaway(sn_kernel *k, const sn_shaft *shaft, double direction,
                           sn_shaft_model *own) {
    const double nudge = direction * SN_NUDGE * (1 + sn_abs(own->held_speed));
    const double speed = own->held_speed + nudge;
    sn_try_shaft(k, shaft, &speed);
    const double torque = -k->motion.torque[shaft->joint], inertia = sn_own_inertia(k, shaft);
    if (inertia == 0 || sn_abs(torque) > SN_UNBREAKABLE) return direction * SN_UNLIMITED;
    own->inertia = sn_max(own->inertia, inertia);
    return torque - inertia * nudge / shaft->step;
}

/* inertia (end speed - speed) / step = torque + the shaft's torque */
static sn_shaft_model sn_model_at(sn_kernel *k, const sn_shaft *shaft) {
    sn_shaft_model own = {0, 0, 0, 0, 0};
    sn_try_shaft(k, shaft, NULL);
    const double speed = k->dofs[shaft->part].speed, taken = -k->motion.torque[shaft->joint];
    const double end_speed = k->masses[shaft->part].base + k->motion.change[shaft->part];
    own.inertia = sn_own_inertia(k, shaft);
    if (own.inertia == 0) {
        own.held_speed = sn_zero_below(end_speed, SN_ROUNDING * sn_abs(speed) + SN_TINY);
        own.least_torque = sn_breakaway(k, shaft, -1, &own);
        own.most_torque = sn_breakaway(k, shaft, 1, &own);
    }
    own.torque = own.inertia * (end_speed - speed) / shaft->step - taken;
    return own;
}

/* Changes nothing in the state but the shaft ports' models. */
static void sn_publish_shaft_models(sn_kernel *k, int with_requests) {
    const sn_model *model = k->model;
    for (int32_t t = 0; t < model->dynamic_count; t++) {
        const sn_element *element = sn_dynamic(k, t);
        const int32_t *ends = model->ends + element->first_end;
        if (element[1].first_end - element->first_end <= SN_SHAFT_OTHER ||
            k->dofs[ends[SN_SHAFT_OTHER]].is_port != SN_SHAFT_PORT)
            continue;
        const sn_shaft shaft = {ends[SN_SHAFT_PART], ends[SN_SHAFT_OTHER],
                                element->first_row + SN_SHAFT_JOINT,
                                element->first_row + SN_SHAFT_HOLD,
                                k->whole->step > 0 ? k->whole->step : SN_FIRST_STEP,
                                with_requests};
        sn_copy(k->backup, k->state, sn_state_length(model));
        const sn_shaft_model own = sn_model_at(k, &shaft);
        sn_close_trial(k);
        *(sn_shaft_model *)(k->memories + element->first_memory) = own;
    }
}
