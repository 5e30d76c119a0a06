/* Poses one tick of implicit Euler: every law is to hold at the speeds that the tick ends with. */

/* A one-way row shares a load as a friction with this limit would. */
#define SN_ONE_WAY_WEIGHT 1e6

static void sn_fix_dof(sn_kernel *k, int32_t dof, int fixed) {
    if (k->masses[dof].fixed != fixed) k->factor.stale = 1;
    k->masses[dof].fixed = (int16_t)fixed;
}

static int sn_is_unbounded(const sn_row *row) {
    return row->low <= -SN_UNLIMITED && row->high >= SN_UNLIMITED;
}

/* 1 / |J|^2, so that rigid rows which contradict each other share the slip evenly. */
static double sn_rigid_weight(const sn_kernel *k, const sn_live_row *live) {
    const double *entries = k->entries + live->first_entry;
    return 1 / sn_dot(entries, entries, live->end_entry - live->first_entry);
}

static void sn_enlist(sn_row_list *list, int32_t row) { list->rows[list->count++] = row; }

static void sn_switch_row_off(sn_kernel *k, int32_t i) {
    sn_set_row_cell(k, i, SN_ABSENT, 0);
    k->load.known[i] = 0;
    sn_enlist(&k->off, i);
}

/* With one of its rows off, or rigid, a circle is left as plain bounds. */
static int sn_is_in_circle(const sn_kernel *k, int32_t i) {
    const sn_row_shape *shape = &k->model->shapes[i];
    if (shape->law != SN_LAW_GRIP || shape->leader < 0) return 0;
    const sn_row *own = &k->rows[i], *other = &k->rows[shape->leader];
    return own->high > 0 && other->high > 0 && own->compliance > 0 && other->compliance > 0;
}

static void sn_clear_live_row(sn_kernel *k, int32_t i) {
    const sn_row_shape *shape = &k->model->shapes[i];
    sn_live_row *live = &k->live_rows[i];
    live->first_entry = shape->first_entry;
    live->end_entry = shape[1].first_entry;
    live->law = shape->law;
    live->target = k->rows[i].target;
    live->bounded = live->side = live->tied = live->still = 0;
    k->load.known[i] = live->give = 0;
}

/* A contact's damper is the row that follows it. */
static double sn_contact_damping(const sn_kernel *k, int32_t i) {
    return k->model->shapes[i + 1].leader == i ? k->rows[i + 1].damping : 0;
}

static void sn_empty_row_lists(sn_kernel *k) {
    k->live.count = k->off.count = k->bounded.count = 0;
    k->followers.count = k->circles.count = k->peaked.count = 0;
    k->overdamps = k->in_step = k->at_rest = 0;
}

static void sn_prepare_row(sn_kernel *k, int32_t i, double tick) {
    const sn_row_shape *shape = &k->model->shapes[i];
    const sn_row *row = &k->rows[i];
    sn_live_row *live = &k->live_rows[i];
    const int unbounded = sn_is_unbounded(row);
    const int follows = row->gain + row->counter_gain > 0 && !unbounded;

    if (!(row->low < row->high || follows)) {
        sn_switch_row_off(k, i);
        return;
    }
    sn_clear_live_row(k, i);
    live->compliant =
        row->compliance > 0 || (shape->law != SN_LAW_HOLD && shape->law != SN_LAW_GRIP);
    live->weight = row->compliance > 0 ? 1 / row->compliance : tick * row->stiffness + row->damping;
    live->low = row->low;
    live->high = row->high;
    if (shape->law == SN_LAW_FLOW) {
        sn_enlist(&k->live, i);
        return;
    }
    /* A tick damps a spring as a damper of stiffness * tick would. */
    if (shape->law == SN_LAW_SPRING)
        k->overdamps |= tick * row->stiffness > row->damping + sn_contact_damping(k, i);
    if (live->compliant && !(live->weight > 0)) {
        sn_switch_row_off(k, i);
        /* A slack spring still winds up. */
        if (shape->law == SN_LAW_SPRING) sn_enlist(&k->live, i);
        return;
    }

    sn_enlist(&k->live, i);
    if (sn_is_in_circle(k, i)) {
        if (shape->leader > i) sn_enlist(&k->circles, i);
        return;
    }
    if (unbounded) {
        if (!live->compliant) live->weight = sn_rigid_weight(k, live);
        sn_set_row_cell(k, i, live->compliant ? SN_SOFT : SN_RIGID, live->weight);
        return;
    }
    live->bounded = 1;
    sn_enlist(&k->bounded, i);
    if (follows) sn_enlist(&k->followers, i);
    if (row->peak > 1) sn_enlist(&k->peaked, i);
    /* A follower's bound is not known yet, so it shares a load as if that were its floor, or 1. */
    if (!live->compliant)
        live->weight = sn_clamp(sn_max(row->high, -row->low), follows ? 1 : 1e-100, 1e100);
    if (!live->compliant && sn_is_one_sided(live)) live->weight = SN_ONE_WAY_WEIGHT;
}

/* All that depends only on the fields in effect and the tick's length. */
static void sn_prepare(sn_kernel *k) {
    const sn_model *model = k->model;
    const double tick = k->whole->tick;
    for (int32_t j = 0, c = 0; j < model->dof_count; j++) {
        const sn_dof *dof = &k->dofs[j];
        sn_mass *mass = &k->masses[j];
        sn_fix_dof(k, j, dof->driven != 0);
        mass->free_weight = dof->inertia / tick + dof->damping;
        mass->curve = c < model->curve_count && model->curves[c].dof == j ? c++ : -1;
        mass->usual = !mass->fixed && dof->is_port == 0 && mass->curve < 0;
        /* sn_anchor_rise gives dofs with curves their weights; undoing that forces a new factor. */
        if (mass->curve >= 0)
            sn_write_curve_rows(k, &model->curves[mass->curve]);
        else
            sn_set_mass_weight(k, j, mass->free_weight);
    }
    sn_empty_row_lists(k);
    for (int32_t i = 0; i < model->row_count; i++) sn_prepare_row(k, i, tick);
    k->prepared = 1;
}

/* The first guess: where the row stood last tick or, failing that, the way that it slips now. */
static int8_t sn_guess_side(const sn_row *row, const sn_live_row *live, double goal) {
    if (row->warm != 0) return (int8_t)sn_sign(row->side);
    if (!live->compliant)
        return (int8_t)(sn_sign(live->gap) * sn_has_bound_at(live, sn_sign(live->gap)));
    const double torque = -live->weight * goal;
    return (int8_t)((torque > live->high) - (torque < live->low));
}

/* hold:    J d = -gap
 * spring:  T = stiffness (depth + tick slip) + damping slip,  with slip = gap + J d,
 *          which is T = weight (J d - goal) for goal = -gap - stiffness depth / weight.
 * A gap under `least_gap` of the speeds in it counts as closed. */
static void sn_pose_rows(sn_kernel *k, double least_gap) {
    const int32_t *dofs = k->model->entry_dofs;
    const double least_slip = sn_max(least_gap, SN_ACCURATE);
    for (int32_t n = 0; n < k->live.count; n++) {
        const int32_t i = k->live.rows[n];
        sn_live_row *live = &k->live_rows[i];
        double gap = -live->target, size = sn_abs(gap), wound = 0;
        SN_EACH_ENTRY (e, live) {
            const double term = k->entries[e] * k->masses[dofs[e]].base;
            gap += term;
            size += sn_abs(term);
        }
        if (live->law == SN_LAW_SPRING && k->rows[i].stiffness > 0)
            wound =
                k->rows[i].stiffness * (k->rows[i].windup.value - k->rows[i].play) / live->weight;
        live->start_slip = sn_zero_below(gap, least_slip * size);
        live->gap = sn_zero_below(gap, least_gap * size);
        k->load.goal[i] = -live->gap - wound;
        live->goal_size = size + sn_abs(wound);
    }
    for (int32_t n = 0; n < k->bounded.count && !k->in_step; n++) {
        const int32_t i = k->bounded.rows[n];
        k->live_rows[i].side = sn_guess_side(&k->rows[i], &k->live_rows[i], k->load.goal[i]);
    }
}

/* Where a driven dof takes a new speed, the slips that the tick starts with are not its gaps. */
static void sn_find_start_slips(sn_kernel *k, double least_slip) {
    for (int32_t n = 0; n < k->live.count; n++) {
        sn_live_row *live = &k->live_rows[k->live.rows[n]];
        double slip = -live->target, size = sn_abs(slip);
        SN_EACH_ENTRY (e, live) {
            const int32_t j = k->model->entry_dofs[e];
            slip += k->entries[e] * k->dofs[j].speed;
            size += sn_abs(k->entries[e] * k->masses[j].base);
        }
        live->start_slip = sn_zero_below(slip, least_slip * size);
    }
}

/* Closing a gap that is only the speeds' last bits would put noise in the torques, and the shorter
 * the tick, the more. Those that locate an event are very short. */
static double sn_least_gap(const sn_whole *whole) {
    return whole->precise != 0 ? SN_LAST_BITS * sn_clamp(1e-3 / whole->tick, 1, 1e4) : SN_LAST_BITS;
}

/* inertia d / tick = applied - damping (speed + d) - J' T */
static void sn_pose_tick(sn_kernel *k) {
    const double least_gap = sn_least_gap(k->whole);
    int jumps = k->at_rest = 0;
    for (int32_t j = 0; j < k->model->dof_count; j++) {
        const sn_dof *dof = &k->dofs[j];
        sn_mass *mass = &k->masses[j];
        mass->base = mass->fixed ? dof->driven_speed : dof->speed;
        k->load.push[j] = mass->free_push = dof->applied - dof->damping * mass->base;
        jumps |= mass->base != dof->speed;
    }
    sn_pose_rows(k, least_gap);
    if (jumps) sn_find_start_slips(k, sn_max(least_gap, SN_ACCURATE));
}
