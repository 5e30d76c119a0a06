/* Writes a solved tick of length h into the state, and keeps the energy ledger.
 *     speed' = speed + d,   angle' = angle + h speed',   windup' = windup + h slip
 *     work = torque h (speed + speed') / 2
 * Summed over all torques, that work is exactly the change of kinetic energy, so the ledger closes
 * with every term computed on its own. */

typedef struct {
    double supplied, dissipated, numerical;
    double carried; /* nonlinear rows' work, to be booked on their leader */
} sn_ledger;

#define SN_LARGEST 1e140

static inline int sn_is_to_frame(const sn_live_row *live) {
    return live->end_entry == live->first_entry + 1 && live->target == 0;
}

static inline double *sn_first_end_speed(const sn_kernel *k, const sn_live_row *live) {
    return &k->masses[k->model->entry_dofs[live->first_entry]].end_speed;
}

/* Whether a friction at its bound leaves its part a speed that is only rounding. */
static inline int sn_creeps(const sn_kernel *k, const sn_live_row *live) {
    return live->still && sn_is_to_frame(live) && *sn_first_end_speed(k, live) != 0;
}

static int sn_part_creeps(const sn_kernel *k) {
    SN_EACH_ROW (i, k->bounded)
        if (sn_creeps(k, &k->live_rows[i])) return !k->inconsistent[SN_RIGID];
    return 0;
}

static double sn_least_torque_size(const sn_kernel *k, const sn_live_row *live) {
    double size = SN_UNLIMITED;
    SN_EACH_ENTRY (e, live) size = sn_min(size, k->masses[k->model->entry_dofs[e]].torque_size);
    return size;
}

/* Whether a change of torque takes more than its room, by an amount that matters to a row's parts. */
static int sn_exceeds(const sn_kernel *k, int32_t row, double change, double room) {
    return change > sn_max(room, 0) + SN_CANCELLED * sn_least_torque_size(k, &k->live_rows[row]);
}

/* Whether the stop in k->trial pushes any row past its bound, as a stiff spring or a heavy part can.
 * It also moves each follower's bound, which may fall below a torque that holds, or leave one that
 * slides. */
static int sn_stop_overloads(const sn_kernel *k) {
    const double *torque = k->motion.torque, *change = k->trial.torque;
    double rounding = 0;
    SN_EACH_ROW (i, k->live) rounding = sn_max(rounding, SN_ROUNDING * sn_abs(change[i]));
    SN_EACH_ROW (i, k->bounded) {
        const sn_live_row *live = &k->live_rows[i];
        const double room = change[i] > 0 ? live->high - torque[i] : torque[i] - live->low;
        if (sn_exceeds(k, i, sn_abs(change[i]) - rounding, room)) return 1;
    }
    SN_EACH_ROW (i, k->followers) {
        const int32_t leader = sn_leader(k, i);
        const double size = sn_abs(torque[i]);
        const double closing = sn_row_level(k, i) == SN_ABSENT
                                   ? sn_gain(k, i) * sn_abs(change[leader])
                                   : sn_abs(torque[i] + change[i]) - size - sn_bound_response(k, i);
        if (sn_exceeds(k, leader, closing - rounding, sn_implied_bound(k, i) - size)) return 1;
    }
    return 0;
}

/* k->trial = the stop that holds every row without slip. It takes their slips from the end speeds,
 * which are free of the start speeds' rounding. */
static void sn_solve_for_stop(sn_kernel *k) {
    sn_load *load = sn_empty_trial_load(k);
    SN_EACH_ROW (i, k->live) {
        const sn_live_row *live = &k->live_rows[i];
        if (sn_row_level(k, i) <= SN_SOFT) continue;
        double slip = -live->target, size = sn_abs(slip);
        SN_EACH_ENTRY (e, live) {
            const double term = k->entries[e] * k->masses[k->model->entry_dofs[e]].end_speed;
            slip += term;
            size += sn_abs(term);
        }
        load->goal[i] = -sn_zero_below(slip, SN_CANCELLED * size);
    }
    sn_solve_for_load(k, load, &k->trial);
}

/* A part that creeps is to stand exactly still. Stopping it is a small impact, which must reach the
 * parts that are joined to it and show in the torques. If the frictions cannot give it, the part
 * slides on. */
static SN_NOT_INLINED void sn_stop_creeping(sn_kernel *k) {
    SN_EACH_ROW (i, k->bounded)
        if (k->live_rows[i].still) sn_set_row_level(k, i, SN_HELD, k->live_rows[i].weight);
    sn_solve_for_stop(k);
    if (sn_stop_overloads(k)) {
        SN_EACH_ROW (i, k->bounded) {
            sn_live_row *live = &k->live_rows[i];
            if (live->still) sn_apply_active_bound(k, i);
            if (sn_creeps(k, live)) live->still = 0;
        }
        return;
    }
    for (int32_t j = 0; j < k->model->dof_count; j++) {
        double *speed = &k->masses[j].end_speed;
        *speed = sn_zero_below(*speed + k->trial.change[j], SN_ROUNDING * sn_abs(*speed) + SN_TINY);
        k->motion.change[j] += k->trial.change[j];
    }
    SN_EACH_ROW (i, k->live) {
        k->motion.torque[i] += k->trial.torque[i];
        if (k->live_rows[i].still) sn_apply_active_bound(k, i);
    }
    sn_measure_residuals(k);
}

/* Returns 0 if a speed or torque is so large that its energy would overflow. */
static inline int sn_find_end_speeds(sn_kernel *k) {
    int in_range = sn_rows_are_numbers(k);
    for (int32_t j = 0; j < k->model->dof_count; j++) {
        sn_mass *mass = &k->masses[j];
        const double speed = mass->base + k->motion.change[j];
        in_range &= sn_abs(speed) * (1 + k->dofs[j].inertia) + mass->torque_size < SN_LARGEST;
        mass->end_speed = sn_zero_below(speed, SN_ROUNDING * sn_abs(mass->base) + SN_TINY);
    }
    if (!k->has_margin && in_range && sn_part_creeps(k)) sn_stop_creeping(k);
    return in_range;
}

/* In a tick that reverses a slip, friction can seem to supply energy. That is numerical error. */
static inline void sn_book_loss(sn_ledger *ledger, sn_sum *loss, double work) {
    if (work > 0) {
        sn_add(loss, work);
        ledger->dissipated += work;
    } else {
        ledger->numerical += work;
    }
}

static void sn_book_source(sn_ledger *ledger, sn_row *row, double work) {
    sn_add(&row->loss, work);
    ledger->supplied -= work;
}

static void sn_book_nonlinear(sn_kernel *k, int32_t i, sn_ledger *ledger, double work) {
    ledger->carried += work;
    if (sn_leader(k, i) >= 0) return;
    sn_book_loss(ledger, &k->rows[i].loss, ledger->carried);
    ledger->carried = 0;
}

static void sn_close_ledger(sn_whole *whole, const sn_ledger *ledger) {
    sn_add(&whole->supplied, ledger->supplied);
    sn_add(&whole->dissipated, ledger->dissipated);
    sn_add(&whole->numerical, ledger->numerical);
}

static inline int sn_ends_held(const sn_live_row *live, int settled) {
    return !live->compliant && (!live->active_bound || live->still) &&
           (settled || sn_abs(live->violation) <= SN_ACCURATE * live->violation_size);
}

static inline double sn_end_slip(const sn_kernel *k, int32_t i, int held) {
    const sn_live_row *live = &k->live_rows[i];
    if (live->law == SN_LAW_SPRING || live->law == SN_LAW_NONLINEAR)
        return live->base_slip + sn_row_times(k, i, k->motion.change);
    return held ? 0 : live->violation;
}

static inline int sn_end_bound(const sn_live_row *live) {
    return live->extra_compliance > 0 ? 1 : live->active_bound;
}

static inline double sn_warm_start(const sn_live_row *live) {
    return live->traits & SN_IS_FOLLOWER ? live->high : live->extra_compliance;
}

/* Records what the next tick's first guess reads. */
static void sn_record_active_set(sn_kernel *k, int settled) {
    if (k->active_set_current) return;
    /* Followers, circles and rows with a peak have bounds that change from tick to tick. */
    k->active_set_current =
        settled && k->has_margin && !k->followers.count && !k->circles.count && !k->peaked.count;
    SN_EACH_ROW (i, k->off) {
        sn_row *row = &k->rows[i];
        row->torque = row->power = 0;
        row->held = row->was_bounded = row->active_bound = row->warm_start = 0;
    }
    SN_EACH_ROW (i, k->live) {
        const sn_live_row *live = &k->live_rows[i];
        sn_row *row = &k->rows[i];
        row->held = sn_ends_held(live, settled);
        row->was_bounded = live->bounded;
        row->active_bound = sn_end_bound(live);
        row->warm_start = sn_warm_start(live);
    }
}

/* The power that a row takes from its first dof for each unit of its torque, if that dof's speed
 * counts `start_share` as at the tick's start, and the rest as at its end. */
static inline double sn_intake_rate(const sn_kernel *k, int32_t i, double start_share) {
    const int32_t entry = k->live_rows[i].first_entry, j = k->model->entry_dofs[entry];
    return k->entries[entry] *
           (start_share * k->dofs[j].speed + (1 - start_share) * k->masses[j].end_speed);
}

static inline void sn_record_torque(sn_kernel *k, int32_t i, int held, int settled) {
    const sn_live_row *live = &k->live_rows[i];
    const double torque = k->motion.torque[i];
    /* Past a bound by rounding only, unless the laws contradict each other. */
    k->rows[i].torque = settled ? sn_clamp(torque, live->low, live->high) : torque;
    /* A dof that is held to the frame stands exactly still, with no rounding. */
    if (held && sn_is_to_frame(live)) *sn_first_end_speed(k, live) = 0;
}

/* Whether the solved tick leaves all that the next one reads as it was. */
static int sn_comes_to_rest(const sn_kernel *k, int settled) {
    for (int32_t j = 0; j < k->model->dof_count; j++)
        if (k->motion.change[j] != 0 || k->masses[j].end_speed != k->dofs[j].speed) return 0;
    SN_EACH_ROW (i, k->live) {
        const sn_live_row *live = &k->live_rows[i];
        const sn_row *row = &k->rows[i];
        const int winds = live->law == SN_LAW_SPRING && live->base_slip != 0;
        if (winds || sn_ends_held(live, settled) != row->held ||
            live->bounded != row->was_bounded || sn_end_bound(live) != row->active_bound ||
            sn_warm_start(live) != row->warm_start)
            return 0;
    }
    return 1;
}

static void sn_wind(sn_row *row, double angle) {
    sn_add(&row->windup, angle);
    if (sn_abs(row->windup.value) < SN_TINY) row->windup = (sn_sum){0, 0};
}

/* A spring's torque does the work  k depth' h mean_slip,  but it stores only  k mean_depth h slip.
 * The difference is numerical damping. A contact that opens or closes stores only its share. */
static void sn_advance_spring(sn_kernel *k, int32_t i, sn_ledger *ledger, double slip) {
    const sn_live_row *live = &k->live_rows[i];
    sn_row *row = &k->rows[i];
    const double tick = k->whole->tick, turned = tick * (live->start_slip + slip) / 2;
    const double stored = live->bounded ? sn_elastic(row) : 0;
    sn_wind(row, tick * slip);
    if (live->bounded) {
        ledger->numerical += k->motion.torque[i] * turned - (sn_elastic(row) - stored);
        return;
    }
    /* Taken from the solved torque, since stiffness * windup would magnify the slip's rounding. */
    const double elastic = row->stiffness > 0 ? k->motion.torque[i] - row->damping * slip : 0;
    ledger->numerical +=
        tick * (elastic * (live->start_slip - slip) + row->stiffness * tick * slip * slip) / 2;
    sn_book_loss(ledger, &row->loss, row->damping * slip * turned);
}

static void sn_advance_rows(sn_kernel *k, sn_ledger *ledger, int settled) {
    const double tick = k->whole->tick;
    SN_EACH_ROW (i, k->live) {
        const sn_live_row *live = &k->live_rows[i];
        if (live->law == SN_LAW_SEGMENT) continue;
        const int held = sn_ends_held(live, settled);
        sn_record_torque(k, i, held, settled);
        k->rows[i].power = k->rows[i].torque * sn_intake_rate(k, i, 0.5);
        if (held && live->start_slip == 0 && live->target == 0) continue;
        const double slip = sn_end_slip(k, i, held);
        const double mean_slip = (live->start_slip + slip) / 2 + live->target;
        const double work = k->motion.torque[i] * tick * mean_slip;
        if (live->law == SN_LAW_SPRING)
            sn_advance_spring(k, i, ledger, slip);
        else if (k->model->shapes[i].is_source)
            sn_book_source(ledger, &k->rows[i], work);
        else if (live->law == SN_LAW_NONLINEAR)
            sn_book_nonlinear(k, i, ledger, work);
        else
            sn_book_loss(ledger, &k->rows[i].loss, work);
    }
}

/* The rows' torque on a port. */
static double sn_port_torque(const sn_kernel *k, int32_t j) {
    const sn_column *column = &k->model->columns[j];
    double torque = 0;
    for (int32_t t = column->first_incidence; t < column[1].first_incidence; t++) {
        const sn_incidence *incidence = &k->model->incidences[t];
        torque -= k->entries[incidence->entry] * k->motion.torque[incidence->row];
    }
    return torque;
}

/* It stands apart so that the usual case is inlined. */
static SN_NOT_INLINED double sn_special_source(const sn_kernel *k, int32_t j) {
    const sn_mass *mass = &k->masses[j];
    const sn_dof *dof = &k->dofs[j];
    if (dof->is_port != 0) return -sn_port_torque(k, j);
    double source = dof->applied;
    if (mass->curve >= 0) source += sn_curve_torque(k, mass->curve);
    /* A driven dof's source supplies whatever torque its balance lacks. */
    if (mass->fixed)
        source += dof->inertia * (mass->end_speed - dof->speed) / k->whole->tick - mass->imbalance;
    return source;
}

/* The external torque on a dof. Work done on a port leaves the network. */
static inline double sn_source_torque(const sn_kernel *k, int32_t j) {
    return k->masses[j].ordinary ? k->dofs[j].applied : sn_special_source(k, j);
}

static void sn_add_to_port(sn_dof *port, double span, double source, double supplied) {
    sn_add(&port->sent, -source * span);
    sn_add(&port->sent_time, span);
    sn_add(&port->work, -supplied);
}

static void sn_advance_dofs(sn_kernel *k, sn_ledger *ledger) {
    const double tick = k->whole->tick, rate = 1 / tick;
    for (int32_t j = 0; j < k->model->dof_count; j++) {
        sn_dof *dof = &k->dofs[j];
        const double speed = k->masses[j].end_speed, turned = tick * (dof->speed + speed) / 2;
        const double drag = dof->damping * speed, source = sn_source_torque(k, j);
        if (dof->is_port != 0) sn_add_to_port(dof, tick, source, source * turned);
        ledger->supplied += source * turned;
        if (drag != 0) sn_book_loss(ledger, &dof->loss, drag * turned);
        dof->source_torque = source;
        dof->drag_torque = -drag;
        dof->acceleration = (speed - dof->speed) * rate;
        dof->power = source * (dof->speed + speed) / 2;
        dof->speed = speed;
        sn_add(&dof->angle, tick * speed);
    }
}

static void sn_advance(sn_kernel *k, int settled) {
    sn_ledger ledger = {0, 0, 0, 0};
    sn_record_active_set(k, settled);
    sn_advance_rows(k, &ledger, settled);
    sn_advance_dofs(k, &ledger);
    sn_close_ledger(k->whole, &ledger);
}
