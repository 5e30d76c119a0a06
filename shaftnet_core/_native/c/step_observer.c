/* What a caller sees of the ticks or inner steps within a step: means, extremes, and polls. */

static void sn_open_means(sn_kernel *k) {
    for (int32_t j = 0; j < k->model->dof_count; j++) k->dof_means[j] = (sn_dof_means){0, 0, 0, 0};
    for (int32_t i = 0; i < k->model->row_count; i++) k->row_means[i] = (sn_row_means){0, 0};
}

/* Adds the state's values, which last for this share of the step. */
static void sn_gather_means(sn_kernel *k, double share) {
    for (int32_t j = 0; j < k->model->dof_count; j++) {
        sn_dof_means *mean = &k->dof_means[j];
        mean->source_torque += share * k->dofs[j].source_torque;
        mean->drag_torque += share * k->dofs[j].drag_torque;
        mean->acceleration += share * k->dofs[j].acceleration;
        mean->power += share * k->dofs[j].power;
    }
    for (int32_t i = 0; i < k->model->row_count; i++) {
        k->row_means[i].torque += share * k->rows[i].torque;
        k->row_means[i].power += share * k->rows[i].power;
    }
}

static void sn_close_means(sn_kernel *k) {
    for (int32_t j = 0; j < k->model->dof_count; j++) {
        const sn_dof_means *mean = &k->dof_means[j];
        k->dofs[j].source_torque = mean->source_torque;
        k->dofs[j].drag_torque = mean->drag_torque;
        k->dofs[j].acceleration = mean->acceleration;
        k->dofs[j].power = mean->power;
    }
    for (int32_t i = 0; i < k->model->row_count; i++) {
        /* A row that went off within the step has a mean, which only preparing again clears. */
        if (k->rows[i].low == k->rows[i].high && k->rows[i].torque == 0 && k->row_means[i].torque != 0)
            k->prepared = 0;
        k->rows[i].torque = k->row_means[i].torque;
        k->rows[i].power = k->row_means[i].power;
    }
}

/* Whether an unbounded row or a driven dof made a speed jump in the solved tick. */
static int sn_had_impact(const sn_kernel *k) {
    int impact = 0;
    SN_EACH_ROW (i, k->live) {
        const sn_live_row *live = &k->live_rows[i];
        const int jumps =
            k->rows[i].ripples == 0 && sn_abs(live->base_slip) > 1e-9 * live->goal_size;
        impact |= jumps && !live->compliant && !sn_has_bound_at(live, sn_sign(live->base_slip));
    }
    for (int32_t j = 0; j < k->model->dof_count; j++)
        impact |= k->masses[j].base != k->dofs[j].speed;
    return impact;
}

static int sn_has_ranges(const sn_kernel *k) { return k->observer && k->observer->range_count; }

static void sn_widen_ranges(sn_kernel *k, int impact) {
    for (int32_t n = 0; n < k->observer->range_count; n++) {
        sn_range *range = &k->observer->ranges[n];
        const double value = sn_read(k, k->observer->outputs[n]);
        if (value < range->lowest) {
            range->lowest = value;
            range->lowest_is_impact = impact;
        }
        if (value > range->highest) {
            range->highest = value;
            range->highest_is_impact = impact;
        }
    }
}

SN_API void sn_observe(sn_kernel *k, sn_observer *observer) { k->observer = observer; }

/* About 10 ms of ordinary ticks. */
#define SN_ROW_TICKS_PER_POLL 200000

SN_API void sn_poll_with(sn_kernel *k, sn_poll *poll) { k->poll = poll; }

/* Counts work that is about to be done, and now and then asks the caller whether to stop. */
static int sn_must_stop(sn_kernel *k, int32_t ticks) {
    if (!k->poll) return 0;
    k->row_ticks += ticks * (k->model->row_count + 1);
    if (k->row_ticks < SN_ROW_TICKS_PER_POLL) return 0;
    k->row_ticks = 0;
    return k->poll();
}
