/* Writes a solved tick into the state, and keeps the energy ledger.
 *
 * Work is torque * tick * (start speed + end speed) / 2. Summed over all torques, that is exactly
 * the change of kinetic energy, so the ledger closes with every term computed on its own.
 */

typedef struct {
    double tick;
    double keep, share; /* mean torque' = keep * mean torque + share * this tick's */
    double supplied, dissipated, numerical;
} sn_ledger;

#define SN_LARGEST 1e140

/* Returns 0 if a speed or torque is so large that its energy would overflow. */
static int sn_find_end_speeds(sn_kernel *k) {
    int in_range = 1;
    for (int32_t j = 0; j < k->model->dof_count; j++) {
        sn_mass *mass = &k->masses[j];
        const double speed = mass->base + k->motion.change[j];
        in_range &= sn_abs(speed) * (1 + k->dofs[j].inertia) + mass->torque_size < SN_LARGEST;
        mass->end_speed = sn_zero_below(speed, SN_ROUNDING * sn_abs(mass->base) + SN_TINY);
    }
    return in_range;
}

/* A tick that reverses a slip can show friction giving energy; that is the step's doing. */
static inline void sn_book_loss(sn_ledger *ledger, sn_sum *loss, double work) {
    if (work > 0) {
        sn_add(loss, work);
        ledger->dissipated += work;
    } else {
        ledger->numerical += work;
    }
}

/* A spring takes  stiffness windup' tick mean_slip  and stores  stiffness tick slip mean_windup.
 * The step removes the difference. */
static void sn_advance_spring(sn_row *row, sn_ledger *ledger, double start_slip, double slip) {
    const double tick = ledger->tick;
    sn_add(&row->windup, tick * slip);
    if (sn_abs(row->windup.value) < SN_TINY) row->windup = (sn_sum){0, 0};
    ledger->numerical +=
        row->stiffness * tick * (row->windup.value * (start_slip - slip) + tick * slip * slip) / 2;
    sn_book_loss(ledger, &row->loss, row->damping * slip * tick * (start_slip + slip) / 2);
}

static void sn_advance_rows(sn_kernel *k, sn_ledger *ledger, int settled) {
    for (int32_t n = 0; n < k->live.count; n++) {
        const int32_t i = k->live.rows[n];
        const sn_live_row *live = &k->live_rows[i];
        sn_row *row = &k->rows[i];
        const double torque = k->motion.torque[i];
        if (live->law == SN_LAW_SEGMENT) continue;

        row->torque =
            ledger->keep * row->torque + ledger->share * sn_clamp(torque, live->low, live->high);
        if (live->law == SN_LAW_SPRING) {
            const double slip = live->gap + sn_row_times(k, i, k->motion.change);
            sn_advance_spring(row, ledger, live->start_slip, slip);
            continue;
        }
        const int held = !live->compliant && (!live->side || live->still) &&
                         (settled || sn_abs(live->excess) <= SN_ACCURATE * live->excess_size);
        const double slip = held ? 0 : live->excess;
        const double mean_slip = (live->start_slip + slip) / 2 + row->target;
        sn_book_loss(ledger, &row->loss, torque * ledger->tick * mean_slip);
        row->held = held;
        row->warm = live->bounded;
        row->side = live->give > 0 ? 1 : live->side;
        row->reach = live->bounded ? live->high : live->give;
        /* Held to the frame means 0, not 0 to rounding. */
        if (held && live->end_entry == live->first_entry + 1)
            k->masses[k->model->entry_dofs[live->first_entry]].end_speed = 0;
    }
}

/* Work done on a port leaves the network. Returns the rows' torque on it. */
static double sn_advance_port(sn_kernel *k, int32_t j, sn_ledger *ledger, double turned) {
    const sn_column *column = &k->model->columns[j];
    sn_dof *dof = &k->dofs[j];
    double torque = 0;
    for (int32_t t = column->first_touch; t < column[1].first_touch; t++) {
        const sn_touch *touch = &k->model->touches[t];
        if (k->rows[touch->row].high > 0)
            torque -= k->entries[touch->entry] * k->motion.torque[touch->row];
    }
    sn_add(&dof->sent, torque * ledger->tick);
    sn_add(&dof->sent_time, ledger->tick);
    sn_add(&dof->work, torque * turned);
    return torque;
}

static void sn_advance_dofs(sn_kernel *k, sn_ledger *ledger) {
    const sn_model *model = k->model;
    const double tick = ledger->tick;
    for (int32_t j = 0, c = 0; j < model->dof_count; j++) {
        const sn_mass *mass = &k->masses[j];
        sn_dof *dof = &k->dofs[j];
        const double speed = mass->end_speed, turned = tick * (dof->speed + speed) / 2;
        const double drag = dof->damping * speed;
        double source = dof->applied;
        if (c < model->curve_count && model->curves[c].dof == j) source += sn_curve_torque(k, c++);
        /* A driven dof's source makes up whatever its balance lacks. */
        if (mass->fixed) source += dof->inertia * (speed - dof->speed) / tick - mass->imbalance;
        if (dof->is_port != 0) source = -sn_advance_port(k, j, ledger, turned);

        ledger->supplied += source * turned;
        sn_book_loss(ledger, &dof->loss, drag * turned);
        dof->source_torque = ledger->keep * dof->source_torque + ledger->share * source;
        dof->drag_torque = ledger->keep * dof->drag_torque - ledger->share * drag;
        dof->speed = speed;
        sn_add(&dof->angle, tick * speed);
    }
}

/* `index` counts the step's ticks from 0. */
static void sn_advance(sn_kernel *k, int settled, int32_t index, int32_t tick_count) {
    sn_whole *whole = k->whole;
    sn_ledger ledger = {whole->tick, index > 0, tick_count > 1 ? 1.0 / tick_count : 1, 0, 0, 0};
    sn_advance_rows(k, &ledger, settled);
    sn_advance_dofs(k, &ledger);
    sn_add(&whole->supplied, ledger.supplied);
    sn_add(&whole->dissipated, ledger.dissipated);
    sn_add(&whole->numerical, ledger.numerical);
    whole->settled = settled && (index == 0 || whole->settled != 0);
}
