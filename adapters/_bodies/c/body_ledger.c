/* The bodies' energy ledger, in either engine. As in a network, a force does the work
 *
 *     force h (speed + speed') / 2
 *
 * which is exactly the kinetic energy that it gives. The speeds lag the positions by half a
 * sub-step, so the stored energies are those of the pose half a sub-step ago. */

/* The numerical errors that raise the alarm, as shares of the energy in play. A loss may be the
 * larger, since an implicit strut takes a few percent more than its damper does. */
#define SN_MOST_MADE 0.02
#define SN_MOST_LOST 0.05
/* In m/s. The energy of all the bodies at this speed is too little to judge. */
#define SN_SLIGHT_SPEED 0.1

/* From 0 to x, of a table as sn_look_up reads it. */
static double sn_area_under(const double *table, double x) {
    const double low = sn_min(x, 0), high = sn_max(x, 0);
    const int32_t count = (int32_t)table[0];
    double area = 0, from = low;
    for (int32_t n = 1; n <= count + 1; n++) {
        const double to = n <= count ? sn_clamp(table[n], low, high) : high;
        if (to > from) area += (to - from) * sn_look_up(table, (from + to) / 2, 0);
        from = to;
    }
    return x < 0 ? -area : area;
}

/* In its struts, anti-roll bars and tyres. A strut holds none at its stated position. */
static double sn_suspension_energy(const sn_vehicle *car, double h) {
    double energy = 0;
    for (int32_t n = 0; n < car->body->wheel_count; n++) {
        const sn_wheel *wheel = &car->wheels[n];
        const sn_wheel_state *s = &car->wheel_states[n];
        const double x = s->compression - h / 2 * s->rate;
        energy += wheel->preload * x + wheel->contact_stiffness * s->squash * s->squash / 2;
        energy += wheel->spring_curve ? sn_area_under(car->model->tables + wheel->spring_curve, x)
                                      : wheel->stiffness * x * x / 2;
        if (wheel->partner < n) continue;
        const sn_wheel_state *other = &car->wheel_states[wheel->partner];
        const double twist = x - (other->compression - h / 2 * other->rate);
        energy += wheel->bar_stiffness * twist * twist / 2;
    }
    return energy;
}

/* Books a sub-step that took a strut from the rate `before` to `after`. */
static inline void sn_book_strut(sn_body_ledger *ledger, double damping, double jacking,
                                 double before, double after, double h) {
    const double travel = h * (before + after) / 2;
    ledger->heat += damping * after * travel;
    ledger->exchanged -= jacking * travel;
}

/* Books what sn_body_push holds, over a `travel` and a `turn` in the axes of its torque. */
static void sn_book_push(const sn_vehicle *car, sn_vector travel, sn_vector turn, double time) {
    const sn_body_state *s = car->state;
    sn_body_ledger *ledger = &car->common->ledger;
    const double inputs = sn_inner(s->applied_force, travel) + sn_inner(s->input_torque, turn);
    const double resisted = sn_inner(s->air_force, travel) + sn_inner(s->resisting_torque, turn);
    /* The air's heat comes from the travel through it, and the wind supplies the difference. */
    const double wind = time * sn_inner(s->air_force, car->common->flow);
    ledger->work += inputs + wind;
    ledger->heat += wind - resisted;
    if (car->body->wheel_count)
        ledger->exchanged +=
            sn_inner(s->force, travel) + sn_inner(s->torque, turn) - inputs - resisted;
}

static inline double sn_total_of(sn_stored stored) {
    return stored.kinetic + stored.potential + stored.elastic;
}

static void sn_open_ledger(const sn_bodies_model *model, sn_body_ledger *ledger, sn_stored stored) {
    /* The lag of the speeds is itself worth about the energy of a few sub-steps' fall. */
    const double speed = sn_hypot(SN_SLIGHT_SPEED, 4 * model->gravity * model->max_sub_step);
    *ledger = (sn_body_ledger){.stored = stored, .start = stored, .most = stored.kinetic};
    for (int32_t n = 0; n < model->body_count; n++)
        if (!model->bodies[n].is_static)
            ledger->allowance += model->bodies[n].total_mass * speed * speed / 2;
}

/* Ends a step. The energy in play is the most that any term has reached, and all that has been
 * supplied or taken back. */
static void sn_balance_ledger(sn_body_ledger *ledger, sn_stored stored) {
    const sn_stored start = ledger->start;
    const double supplied = ledger->work + ledger->exchanged;
    ledger->passed += sn_abs(supplied - ledger->supplied);
    ledger->stored = stored, ledger->supplied = supplied;
    /* A contact gives back a little of what it took. Any more than it took is an error. */
    ledger->dissipated = ledger->heat + sn_max(ledger->contact_heat, 0);
    ledger->numerical = sn_total_of(start) - sn_total_of(stored) + supplied - ledger->dissipated;
    const double released =
        sn_max(sn_abs(stored.potential - start.potential), sn_abs(stored.elastic - start.elastic));
    ledger->most =
        sn_max(sn_max(ledger->most, released), sn_max(stored.kinetic, ledger->dissipated));
    const double share = ledger->numerical < 0 ? SN_MOST_MADE : SN_MOST_LOST;
    if (sn_abs(ledger->numerical) >
        share * sn_max(ledger->most, ledger->passed) + ledger->allowance)
        ledger->alarm = 1;
}
