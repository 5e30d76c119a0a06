/* The torques, powers and accelerations of the initial state, before any input of a step.
 *
 * Springs and dampers follow from the state by their laws. A machine that starts under load gets
 * the rest from a trial tick that is too short for anything to move. In a relaxed start the rest
 * stay 0: the loads come on with the first step, whose inputs are not known yet. Nor is what a
 * port's other side will do, so the values that depend on that stay 0 too. */

#define SN_NO_TIME 1e-15

static int sn_touches_port(const sn_kernel *k, int32_t i) {
    const sn_row_shape *shape = &k->model->shapes[i];
    for (int32_t e = shape->first_entry; e < shape[1].first_entry; e++)
        if (k->dofs[k->model->entry_dofs[e]].is_port != 0) return 1;
    return 0;
}

static void sn_note_first_torque(sn_kernel *k, int32_t i, double torque) {
    const int32_t entry = k->model->shapes[i].first_entry;
    const double speed = k->dofs[k->model->entry_dofs[entry]].speed;
    k->row_means[i] = (sn_row_means){torque, torque * k->entries[entry] * speed};
}

/* T = stiffness (windup - play) + damping slip,  within the bounds. The row is then switched off. */
static void sn_apply_law(sn_kernel *k, int32_t i) {
    const sn_row_shape *shape = &k->model->shapes[i];
    sn_row *row = &k->rows[i];
    double slip = 0, size = 0;
    for (int32_t e = shape->first_entry; e < shape[1].first_entry; e++) {
        const double term = k->entries[e] * k->dofs[k->model->entry_dofs[e]].speed;
        slip += term;
        size += sn_abs(term);
    }
    const double torque = row->stiffness * (row->windup.value - row->play) +
                          row->damping * sn_zero_below(slip, SN_ACCURATE * size);
    const double led = shape->leader < 0 ? 0 : row->gain * sn_abs(k->row_means[shape->leader].torque);
    sn_note_first_torque(k, i, sn_clamp(torque, sn_min(row->low, -led), sn_max(row->high, led)));
    row->low = row->high = row->gain = row->counter_gain = 0;
}

/* Poses the trial under the torques that the laws gave. Speeds that conflict meet in the first
 * step, so their impact is left out. */
static void sn_pose_first_instant(sn_kernel *k) {
    const sn_model *model = k->model;
    k->whole->precise = 0;
    k->whole->tick = SN_NO_TIME;
    sn_prepare(k);
    sn_pose_tick(k);
    SN_EACH_ROW (i, k->off)
        for (int32_t e = model->shapes[i].first_entry; e < model->shapes[i + 1].first_entry; e++) {
            const int32_t j = model->entry_dofs[e];
            k->load.force[j] = k->masses[j].own_force -= k->entries[e] * k->row_means[i].torque;
        }
    SN_EACH_ROW (i, k->live) {
        sn_live_row *live = &k->live_rows[i];
        const int jumps = !live->bounded || !sn_has_bound_at(live, sn_sign(live->start_slip));
        if (!live->compliant && (live->start_slip == 0 || jumps))
            k->load.goal[i] = live->base_slip = live->start_slip = live->goal_size =
                live->active_bound = 0;
    }
}

static void sn_note_first_instant(sn_kernel *k) {
    int is_alone = 1;
    for (int32_t j = 0; j < k->model->dof_count; j++) is_alone &= k->dofs[j].is_port == 0;
    SN_EACH_ROW (i, k->live) {
        const sn_live_row *live = &k->live_rows[i];
        const int is_known = is_alone || live->compliant || live->start_slip != 0;
        if (is_known && live->law != SN_LAW_SEGMENT && !sn_touches_port(k, i))
            sn_note_first_torque(k, i, k->motion.torque[i]);
    }
    for (int32_t j = 0; j < k->model->dof_count; j++) {
        const sn_dof *dof = &k->dofs[j];
        if (dof->is_port != 0) continue;
        const double source = is_alone || dof->driven == 0 ? sn_source_torque(k, j) : 0;
        const double acceleration = is_alone ? k->motion.change[j] / SN_NO_TIME : 0;
        k->dof_means[j] =
            (sn_dof_means){source, -dof->damping * dof->speed, acceleration, source * dof->speed};
    }
}

/* Changes nothing in the state but those outputs. */
static void sn_find_first_outputs(sn_kernel *k, int with_requests) {
    sn_copy(k->backup, k->state, sn_state_length(k->model));
    sn_open_means(k);
    if (with_requests) sn_latch_requests(k);
    for (sn_dof *dof = k->dofs; dof < k->dofs + k->model->dof_count; dof++)
        if (dof->driven != 0) dof->speed = dof->driven_speed;
    sn_update_dynamic(k);
    for (int32_t i = 0; i < k->model->row_count; i++) {
        const int has_law = sn_is_spring(k, i) || k->model->shapes[i].law == SN_LAW_DAMPER;
        if (has_law && !k->model->shapes[i].is_source && !sn_touches_port(k, i)) sn_apply_law(k, i);
    }
    if (k->whole->preloads != 0) {
        sn_pose_first_instant(k);
        if (sn_solve_tick(k) && sn_find_end_speeds(k)) sn_note_first_instant(k);
    }
    sn_close_trial(k);
    sn_close_means(k);
}

SN_API void sn_update_first_outputs(sn_kernel *k) {
    if (k->whole->step == 0 && sn_check_curves(k)) sn_find_first_outputs(k, 1);
}
