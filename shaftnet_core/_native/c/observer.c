/* What a step tells of the ticks or inner steps within it: mean torques, and extremes. */

static void sn_open_means(sn_kernel *k) {
    sn_clear(k->means, (size_t)(2 * k->model->dof_count + k->model->row_count));
}

/* Adds the state's torques, which last for this share of the step. */
static void sn_gather_means(sn_kernel *k, double share) {
    double *mean = k->means;
    for (const sn_dof *dof = k->dofs; dof < k->dofs + k->model->dof_count; dof++) {
        *mean++ += share * dof->source_torque;
        *mean++ += share * dof->drag_torque;
    }
    for (int32_t i = 0; i < k->model->row_count; i++) *mean++ += share * k->rows[i].torque;
}

static void sn_close_means(sn_kernel *k) {
    const double *mean = k->means;
    for (sn_dof *dof = k->dofs; dof < k->dofs + k->model->dof_count; dof++) {
        dof->source_torque = *mean++;
        dof->drag_torque = *mean++;
    }
    for (int32_t i = 0; i < k->model->row_count; i++) k->rows[i].torque = *mean++;
}

/* Whether a row with no bound, or a driven dof, changed a speed at a stroke in the solved tick. */
static int sn_had_impact(const sn_kernel *k) {
    int impact = 0;
    for (int32_t n = 0; n < k->live.count; n++) {
        const sn_live_row *live = &k->live_rows[k->live.rows[n]];
        const int jumps = sn_abs(live->gap) > 1e-9 * live->goal_size;
        impact |= jumps && !live->compliant && !sn_has_bound_at(live, sn_sign(live->gap));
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
