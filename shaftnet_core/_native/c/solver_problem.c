/* Poses one tick of implicit Euler, in which every law holds at the speeds that the tick ends with.
 *
 * Over a tick of length h, the speeds go from v to v + d. Each dof obeys
 *     inertia d / h = applied + curve(v + d) - damping (v + d) - J' T,
 * which is workspace.h's equation with
 *     mass weight = inertia / h + damping,   force = applied - damping v,
 * and the curve's terms from law_curve.c. A driven dof has v = driven_speed and d = 0.
 *
 * A row ends the tick with  slip = base_slip + J d,  where base_slip = J v - target. Between its
 * bounds it obeys one of these laws, where depth = windup - play:
 *     law                                        weight               goal
 *     hold     slip = 0                          (held or rigid)      -base_slip
 *     grip     T = slip / compliance             1 / compliance       -base_slip
 *     damper   T = c slip                        c                    -base_slip
 *     spring   T = k (depth + h slip) + c slip   h k + c              -base_slip - k depth / weight
 * A held row's weight only decides its share of a load that several rows hold together.
 */

/* A freewheel shares a load with other held rows as a friction with this limit would. */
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

static void sn_append(sn_row_list *list, int32_t row) { list->rows[list->count++] = row; }

static void sn_list_row(sn_kernel *k, int32_t i, int traits) {
    k->live_rows[i].traits = (int8_t)traits;
    if (traits & SN_IS_LIVE) sn_append(&k->live, i);
    if (traits & SN_IS_OFF) sn_append(&k->off, i);
    if (traits & SN_IS_BOUNDED) sn_append(&k->bounded, i);
    if (traits & SN_IS_FOLLOWER) sn_append(&k->followers, i);
    if (traits & SN_IS_CIRCLE) sn_append(&k->circles, i);
    if (traits & SN_IS_PEAKED) sn_append(&k->peaked, i);
    k->overdamps |= (traits & SN_IS_OVERDAMPED) != 0;
}

static int sn_switch_row_off(sn_kernel *k, int32_t i) {
    sn_set_row_level(k, i, SN_ABSENT, 0);
    k->load.known[i] = 0;
    return SN_IS_OFF;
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
    SN_ASSERT(live->first_entry < live->end_entry);
    live->law = shape->law;
    live->target = k->rows[i].target;
    live->bounded = live->active_bound = live->tied = live->still = 0;
    k->load.known[i] = live->extra_compliance = 0;
}

/* A contact's damper is the row that follows it. A piece of a curve has its leader's damping. */
static double sn_contact_damping(const sn_kernel *k, int32_t i) {
    if (k->model->shapes[i].leader >= 0) return k->rows[k->model->shapes[i].leader].damping;
    return k->model->shapes[i + 1].leader == i ? k->rows[i + 1].damping : 0;
}

static void sn_empty_row_lists(sn_kernel *k) {
    k->live.count = k->off.count = k->bounded.count = 0;
    k->followers.count = k->circles.count = k->peaked.count = 0;
    k->overdamps = k->active_set_current = k->at_rest = 0;
}

/* Returns the row's traits. */
static SN_INLINED int sn_prepare_row(sn_kernel *k, int32_t i, double tick) {
    const sn_row_shape *shape = &k->model->shapes[i];
    const sn_row *row = &k->rows[i];
    sn_live_row *live = &k->live_rows[i];
    const int unbounded = sn_is_unbounded(row);
    const int follows = row->gain + row->counter_gain > 0 && !unbounded;

    if (!(row->low < row->high || follows)) return sn_switch_row_off(k, i);
    sn_clear_live_row(k, i);
    live->compliant =
        row->compliance > 0 || (shape->law != SN_LAW_HOLD && shape->law != SN_LAW_GRIP);
    live->weight = row->compliance > 0 ? 1 / row->compliance : tick * row->stiffness + row->damping;
    live->low = row->low;
    live->high = row->high;
    if (shape->law == SN_LAW_NONLINEAR) return SN_IS_LIVE;

    int traits = SN_IS_LIVE;
    const int is_spring = shape->law == SN_LAW_SPRING;
    /* A tick damps a spring as a damper of stiffness * tick would. */
    if (is_spring && tick * row->stiffness > row->damping + sn_contact_damping(k, i))
        traits |= SN_IS_OVERDAMPED;
    /* A slack spring still winds up. */
    if (live->compliant && !(live->weight > 0))
        return sn_switch_row_off(k, i) | (is_spring ? traits : 0);
    if (sn_is_in_circle(k, i)) return traits | (shape->leader > i ? SN_IS_CIRCLE : 0);
    if (unbounded) {
        if (!live->compliant) live->weight = sn_rigid_weight(k, live);
        sn_set_row_level(k, i, live->compliant ? SN_SOFT : SN_RIGID, live->weight);
        return traits;
    }
    live->bounded = 1;
    /* A follower's bound is not known yet, so it shares a load by its floor, or at least by 1. */
    if (!live->compliant)
        live->weight = sn_clamp(sn_max(row->high, -row->low), follows ? 1 : 1e-100, 1e100);
    if (!live->compliant && sn_is_one_sided(live)) live->weight = SN_ONE_WAY_WEIGHT;
    return traits | SN_IS_BOUNDED | (follows ? SN_IS_FOLLOWER : 0) |
           (row->peak > 1 ? SN_IS_PEAKED : 0);
}

static SN_INLINED void sn_prepare_dof(sn_kernel *k, int32_t j) {
    const sn_dof *dof = &k->dofs[j];
    sn_mass *mass = &k->masses[j];
    sn_fix_dof(k, j, dof->driven != 0);
    mass->own_weight = dof->inertia / k->whole->tick + dof->damping;
    mass->ordinary = !mass->fixed && dof->is_port == 0 && mass->curve < 0;
    /* sn_linearise_curve sets the weight of a dof with a curve. Resetting it would cost a factor. */
    if (mass->curve >= 0) {
        const sn_curve *curve = &k->model->curves[mass->curve];
        sn_write_curve_rows(k, curve, k->rows + curve->first_row);
    } else {
        sn_set_mass_weight(k, j, mass->own_weight);
    }
}

/* Sets up all that depends only on the fields in effect and the tick's length. */
static void sn_prepare(sn_kernel *k) {
    const sn_model *model = k->model;
    const double tick = k->whole->tick;
    for (int32_t j = 0, c = 0; j < model->dof_count; j++) {
        k->masses[j].curve = c < model->curve_count && model->curves[c].dof == j ? c++ : -1;
        sn_prepare_dof(k, j);
    }
    sn_empty_row_lists(k);
    for (int32_t i = 0; i < model->row_count; i++) {
        if (model->shapes[i].law == SN_LAW_SEGMENT) k->entries[model->shapes[i].first_entry] = 1;
        sn_list_row(k, i, sn_prepare_row(k, i, tick));
    }
    SN_ASSERT(k->followers.count + k->circles.count <= model->follower_count);
    k->prepared = 1;
}

/* Prepares rows again, and keeps the active set. Returns 0 if one of them needs other lists. */
static SN_NOT_INLINED int sn_renew_rows(sn_kernel *k, int32_t first, int32_t end) {
    const double tick = k->whole->tick;
    for (int32_t i = first; i < end; i++) {
        sn_live_row *live = &k->live_rows[i];
        const int8_t active_bound = live->active_bound;
        if (sn_prepare_row(k, i, tick) != live->traits) return 0;
        if (!(live->traits & SN_IS_BOUNDED && k->active_set_current)) continue;
        live->active_bound = active_bound;
        sn_apply_active_bound(k, i);
    }
    return 1;
}

/* The same for a curve's rows, which are dampers that differ only in these three numbers. */
static int sn_renew_segments(sn_kernel *k, const sn_curve *curve) {
    const int32_t end = curve->first_row + curve->point_count;
    for (int32_t i = curve->first_row; i < end; i++) {
        const sn_row *row = &k->rows[i];
        sn_live_row *live = &k->live_rows[i];
        const int falls = row->high > 0 && row->damping > 0;
        if (falls != (live->traits != SN_IS_OFF)) return 0;
        if (!falls) continue;
        live->target = row->target;
        live->high = row->high;
        live->weight = row->damping;
        if (k->active_set_current) sn_apply_active_bound(k, i);
    }
    return 1;
}

/* Does the work of sn_prepare if only this element's coefficients have changed since, in the places
 * that k->stored names. Returns 0 if that is not enough. */
static int sn_renew_element(sn_kernel *k, const sn_element *element) {
    const sn_model *model = k->model;
    k->at_rest = 0;
    if (k->stored & SN_IN_WHOLE) return 0;
    for (int32_t e = element->first_end; k->stored & SN_IN_DOF && e < element[1].first_end; e++) {
        const sn_mass *mass = &k->masses[model->ends[e]];
        sn_prepare_dof(k, model->ends[e]);
        if (mass->curve >= 0 && !sn_renew_segments(k, &model->curves[mass->curve])) return 0;
    }
    return !(k->stored & SN_IN_ROW) || sn_renew_rows(k, element->first_row, element[1].first_row);
}

/* The first guess: the row's active bound in the last tick or, failing that, the way it slips now.
 */
static int8_t sn_guess_active_bound(const sn_row *row, const sn_live_row *live, double goal) {
    if (row->was_bounded != 0) return (int8_t)sn_sign(row->active_bound);
    if (!live->compliant)
        return (int8_t)(sn_sign(live->base_slip) * sn_has_bound_at(live, sn_sign(live->base_slip)));
    const double torque = -live->weight * goal;
    return (int8_t)((torque > live->high) - (torque < live->low));
}

/* Sets each row's goal. A base slip under `least_base_slip` times the speeds in it counts as 0. */
static void sn_pose_rows(sn_kernel *k, double least_base_slip) {
    const int32_t *dofs = k->model->entry_dofs;
    const double least_slip = sn_max(least_base_slip, SN_ACCURATE);
    SN_EACH_ROW (i, k->live) {
        sn_live_row *live = &k->live_rows[i];
        double base_slip = -live->target, size = sn_abs(base_slip), wound = 0;
        SN_EACH_ENTRY (e, live) {
            const double term = k->entries[e] * k->masses[dofs[e]].base;
            base_slip += term;
            size += sn_abs(term);
        }
        if (live->law == SN_LAW_SPRING && k->rows[i].stiffness > 0)
            wound =
                k->rows[i].stiffness * (k->rows[i].windup.value - k->rows[i].play) / live->weight;
        live->start_slip = sn_zero_below(base_slip, least_slip * size);
        live->base_slip = sn_zero_below(base_slip, least_base_slip * size);
        k->load.goal[i] = -live->base_slip - wound;
        live->goal_size = size + sn_abs(wound);
    }
    if (k->active_set_current) return;
    SN_EACH_ROW (i, k->bounded)
        k->live_rows[i].active_bound =
            sn_guess_active_bound(&k->rows[i], &k->live_rows[i], k->load.goal[i]);
}

/* Where a driven dof takes a new speed, the slip at the tick's start differs from the base slip. */
static void sn_find_start_slips(sn_kernel *k, double least_slip) {
    SN_EACH_ROW (i, k->live) {
        sn_live_row *live = &k->live_rows[i];
        double slip = -live->target, size = sn_abs(slip);
        SN_EACH_ENTRY (e, live) {
            const int32_t j = k->model->entry_dofs[e];
            slip += k->entries[e] * k->dofs[j].speed;
            size += sn_abs(k->entries[e] * k->masses[j].base);
        }
        live->start_slip = sn_zero_below(slip, least_slip * size);
    }
}

/* Removing a slip that is only the speeds' rounding would put noise in the torques, in proportion
 * to 1 / tick. The ticks that locate an event are very short, so they ignore a larger slip. */
static double sn_least_base_slip(const sn_whole *whole) {
    return whole->precise != 0 ? SN_LAST_BITS * sn_clamp(1e-3 / whole->tick, 1, 1e4) : SN_LAST_BITS;
}

static void sn_pose_tick(sn_kernel *k) {
    const double least_base_slip = sn_least_base_slip(k->whole);
    int jumps = k->at_rest = 0;
    for (int32_t j = 0; j < k->model->dof_count; j++) {
        const sn_dof *dof = &k->dofs[j];
        sn_mass *mass = &k->masses[j];
        mass->base = mass->fixed ? dof->driven_speed : dof->speed;
        k->load.force[j] = mass->own_force = dof->applied - dof->damping * mass->base;
        jumps |= mass->base != dof->speed;
    }
    sn_pose_rows(k, least_base_slip);
    if (jumps) sn_find_start_slips(k, sn_max(least_base_slip, SN_ACCURATE));
}
