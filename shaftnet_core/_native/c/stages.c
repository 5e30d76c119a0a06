/* One inner step of the `precise` method: Hairer and Wanner's SDIRK4, which is of fourth order,
 * L-stable and stiffly accurate, and embeds a solution of third order.
 *
 * The coordinates y are the speeds and the windups. Each stage is a tick of length span / 4,
 *     Y_i = base_i + D_i,   from   base_i = y + sum over j < i of 4 a_ij D_j,
 * so all five share one factor, and the last one ends the step. Torques, work and angles are sums
 * over the stages with the weights b_i = a_5i.
 */

#define SN_GAMMA 0.25

/* a_ij / gamma */
static const double sn_stage_shares[SN_STAGE_COUNT][SN_STAGE_COUNT] = {
    {1},
    {2, 1},
    {34.0 / 25, -4.0 / 25, 1},
    {371.0 / 340, -137.0 / 680, 15.0 / 136, 1},
    {25.0 / 6, -49.0 / 12, 125.0 / 4, -85.0 / 3, 1},
};
/* (b_i - the embedded b_i) / gamma */
static const double sn_error_shares[SN_STAGE_COUNT] = {-0.75, -27.0 / 8, 25.0 / 8, 0, 1};

/* Smaller speeds and windups are held to the same error as these. */
#define SN_LEAST_SPEED 1e-3
#define SN_LEAST_WINDUP 1e-6

enum { SN_CATCH_UP_ROUNDS = 4 };

static sn_tally *sn_row_tally(const sn_kernel *k, int32_t row) {
    return &k->tallies[k->model->dof_count + row];
}

static int sn_is_spring(const sn_kernel *k, int32_t row) {
    return k->model->shapes[row].law == SN_LAW_SPRING;
}

static void sn_open_stages(sn_kernel *k) {
    for (int32_t j = 0; j < k->model->dof_count; j++)
        k->tallies[j] = (sn_tally){.start = k->dofs[j].speed};
    for (int32_t i = 0; i < k->model->row_count; i++)
        *sn_row_tally(k, i) = (sn_tally){.start = k->rows[i].windup.value};
}

/* base - y, after this many stages of that one's shares. */
static double sn_moved(const sn_tally *tally, int32_t stage, int32_t count) {
    return sn_dot(sn_stage_shares[stage], tally->increments, count);
}

/* Stage 0 puts the state back as it was. */
static void sn_move_to_base(sn_kernel *k, int32_t stage) {
    for (int32_t j = 0; j < k->model->dof_count; j++)
        k->dofs[j].speed = k->tallies[j].start + sn_moved(&k->tallies[j], stage, stage);
    for (int32_t i = 0; i < k->model->row_count; i++)
        if (sn_is_spring(k, i))
            k->rows[i].windup.value =
                sn_row_tally(k, i)->start + sn_moved(sn_row_tally(k, i), stage, stage);
}

/* A tick takes coefficients that depend on speeds, such as a tyre's, from its start. That is of
 * first order, so a stage takes them from its end. Returns whether any changed. */
static int sn_catch_up(sn_kernel *k, int32_t stage) {
    if (!k->model->ticker_count) return 0;
    for (int32_t j = 0; j < k->model->dof_count; j++) k->dofs[j].speed = k->masses[j].end_speed;
    for (int32_t t = 0; t < k->model->ticker_count; t++)
        sn_evaluate(k, sn_ticker(k, t), sn_ticker(k, t)->tick);
    sn_move_to_base(k, stage);
    return !k->prepared;
}

/* Returns 0 on overflow. */
static int sn_solve_stage(sn_kernel *k, int32_t stage, int *settled) {
    sn_move_to_base(k, stage);
    for (int32_t round = 1;; round++) {
        if (!k->prepared) sn_prepare(k);
        sn_pose_tick(k);
        *settled = sn_solve_tick(k);
        if (!sn_find_end_speeds(k)) return 0;
        if (round == SN_CATCH_UP_ROUNDS || !sn_catch_up(k, stage)) return 1;
    }
}

static void sn_tally_stage(sn_kernel *k, int32_t stage, int settled) {
    const double weight = SN_GAMMA * sn_stage_shares[SN_STAGE_COUNT - 1][stage];
    for (int32_t n = 0; n < k->live.count; n++) {
        const int32_t i = k->live.rows[n];
        const sn_live_row *live = &k->live_rows[i];
        if (live->law == SN_LAW_SEGMENT) continue;
        sn_tally *tally = sn_row_tally(k, i);
        const double slip = sn_end_slip(k, i, sn_ends_held(live, settled));
        const double torque = k->motion.torque[i];
        const double lossy = live->law == SN_LAW_SPRING ? k->rows[i].damping * slip : torque;
        tally->increments[stage] = k->whole->tick * slip;
        tally->torque += weight * torque;
        tally->power += weight * lossy * (slip + k->rows[i].target);
    }
    for (int32_t j = 0; j < k->model->dof_count; j++) {
        sn_tally *tally = &k->tallies[j];
        const double speed = k->masses[j].end_speed, source = sn_source_torque(k, j);
        const double drag = k->dofs[j].damping * speed;
        tally->increments[stage] = k->motion.change[j];
        tally->torque += weight * source;
        tally->power += weight * source * speed;
        tally->drag += weight * drag;
        tally->drag_power += weight * drag * speed;
        tally->speed += weight * speed;
    }
}

static double sn_whole_move(const sn_tally *tally) {
    return sn_moved(tally, SN_STAGE_COUNT - 1, SN_STAGE_COUNT);
}

static double sn_error_share(const sn_tally *tally, double zero, double least, double tolerance) {
    const double start = tally->start - zero, end = start + sn_whole_move(tally);
    const double error = sn_dot(sn_error_shares, tally->increments, SN_STAGE_COUNT);
    return sn_abs(error) / (tolerance * (sn_max(sn_abs(start), sn_abs(end)) + least));
}

/* The worst coordinate's error over what the tolerance allows it. */
static double sn_error(const sn_kernel *k) {
    const double tolerance = k->whole->tolerance;
    double worst = 0;
    for (int32_t j = 0; j < k->model->dof_count; j++) {
        const sn_mass *mass = &k->masses[j];
        const double rounding = SN_ROUNDING * mass->torque_size * mass->mobility;
        const double least = SN_LEAST_SPEED + rounding / tolerance;
        worst = sn_max(worst, sn_error_share(&k->tallies[j], 0, least, tolerance));
    }
    for (int32_t n = 0; n < k->live.count; n++) {
        const int32_t i = k->live.rows[n];
        const sn_live_row *live = &k->live_rows[i];
        if (!(k->rows[i].stiffness > 0) || live->side) continue;
        const double rounding = 100 * sn_least_gap(k->whole) * k->whole->tick * live->goal_size;
        const double least = SN_LEAST_WINDUP + rounding / tolerance;
        worst =
            sn_max(worst, sn_error_share(sn_row_tally(k, i), k->rows[i].play, least, tolerance));
    }
    return worst;
}

/* What the stages' work on a coordinate exceeds its gain of y^2 / 2 by:
 *     sum of b_i / gamma D_i (Y_i - y)  -  (y' - y)^2 / 2 */
static double sn_removed(const sn_tally *tally) {
    const double move = sn_whole_move(tally);
    double removed = -move * move / 2;
    for (int32_t stage = 0; stage < SN_STAGE_COUNT; stage++)
        removed += sn_stage_shares[SN_STAGE_COUNT - 1][stage] * tally->increments[stage] *
                   sn_moved(tally, stage, stage + 1);
    return removed;
}

static void sn_commit_rows(sn_kernel *k, sn_ledger *ledger, double span, int settled) {
    double *means = k->means + 2 * k->model->dof_count;
    for (int32_t n = 0; n < k->live.count; n++) {
        const int32_t i = k->live.rows[n];
        const sn_live_row *live = &k->live_rows[i];
        const sn_tally *tally = sn_row_tally(k, i);
        sn_row *row = &k->rows[i];
        if (live->law == SN_LAW_SEGMENT) continue;
        sn_record_torque(k, i, sn_ends_held(live, settled), settled);
        means[i] += span / k->whole->step * tally->torque;
        if (live->law == SN_LAW_FLOW)
            sn_book_flow(k, i, ledger, span * tally->power);
        else
            sn_book_loss(ledger, &row->loss, span * tally->power);
        if (live->law != SN_LAW_SPRING) continue;
        row->windup.value = tally->start;
        sn_wind(row, sn_whole_move(tally));
        if (!live->side) ledger->numerical += row->stiffness * sn_removed(tally);
    }
}

/* Writes the step into the state. Its torques are those that it ends with. */
static void sn_commit_stages(sn_kernel *k, double span, int settled) {
    const double share = span / k->whole->step;
    sn_ledger ledger = {0, 0, 0, 0};
    sn_record_sides(k, settled);
    sn_commit_rows(k, &ledger, span, settled);
    for (int32_t j = 0; j < k->model->dof_count; j++) {
        const sn_tally *tally = &k->tallies[j];
        sn_dof *dof = &k->dofs[j];
        dof->source_torque = sn_source_torque(k, j);
        dof->speed = k->masses[j].end_speed;
        dof->drag_torque = -dof->damping * dof->speed;
        k->means[2 * j] += share * tally->torque;
        k->means[2 * j + 1] -= share * tally->drag;
        sn_add(&dof->angle, span * tally->speed);
        sn_book_loss(&ledger, &dof->loss, span * tally->drag_power);
        ledger.supplied += span * tally->power;
        if (dof->is_port != 0)
            sn_send(dof, span, tally->torque, span * tally->power);
        else
            ledger.numerical += dof->inertia * sn_removed(tally);
    }
    sn_close_ledger(k->whole, &ledger);
    sn_close_span(k, span, 0);
}
