/* The initial state: speeds that agree with the given ones, and springs that carry their loads. */

/* A tick so short that nothing moves, and a factor on stiffness that makes any spring rigid in it.
 */
#define SN_INSTANT 1e-9
#define SN_AS_RIGID 1e40
/* In this time, any clutch or brake has matched the speeds that it can. */
#define SN_LONG_TIME 1e7

/* A spring with an initial windup keeps it, and is not preloaded. */
static int sn_is_preloaded(const sn_kernel *k, int32_t i) {
    return k->whole->preloads != 0 && k->rows[i].stiffness > 0 && k->rows[i].windup.value == 0;
}

/* The springs inside a bar do, or its middle would start at rest while its ends turn. */
static int sn_passes_speed(const sn_kernel *k, int32_t i) {
    const sn_row_shape *shape = &k->model->shapes[i];
    if (shape->law != SN_LAW_SPRING) return sn_is_preloaded(k, i);
    return sn_is_preloaded(k, i) || k->dofs[k->model->entry_dofs[shape->first_entry]].stated < 0;
}

/* The torque with which a clutch or a brake is engaged. A part's plain friction holds nothing. */
static double sn_engagement(const sn_kernel *k, int32_t i) {
    const sn_row_shape *shape = &k->model->shapes[i];
    if (k->whole->engages == 0 || shape->law != SN_LAW_HOLD || sn_touches_port(k, i)) return 0;
    const double limit = k->rows[i].high < SN_UNLIMITED ? k->rows[i].high : 0;
    if (shape[1].first_entry > shape->first_entry + 1) return limit;
    return sn_min(limit, k->dofs[k->model->entry_dofs[shape->first_entry]].brake);
}

/* Given speeds stay as they are. The others meet first the rigid rows, and then the freewheels,
 * tyres, preloaded springs and whatever is engaged, with the least kinetic energy. An engaged row
 * acts as a friction would over a long time, so that the weaker of two that conflict slides. */
static void sn_pose_start(sn_kernel *k) {
    const sn_model *model = k->model;
    for (int32_t j = 0; j < model->dof_count; j++) {
        sn_fix_dof(k, j, k->dofs[j].stated > 0);
        sn_set_mass_weight(k, j, k->dofs[j].inertia);
        k->masses[j].base = k->dofs[j].speed;
        k->load.force[j] = 0;
    }
    sn_empty_row_lists(k);
    for (int32_t i = 0; i < model->row_count; i++) {
        const int is_rigid = model->shapes[i].law == SN_LAW_HOLD && k->rows[i].high >= SN_UNLIMITED;
        if (is_rigid || sn_engagement(k, i) > 0) {
            sn_list_row(k, i, sn_prepare_row(k, i, 0));
            if (!is_rigid) sn_set_bound(&k->live_rows[i], SN_LONG_TIME * sn_engagement(k, i));
        } else if (model->shapes[i].law == SN_LAW_GRIP || sn_passes_speed(k, i)) {
            sn_clear_live_row(k, i);
            sn_list_row(k, i, SN_IS_LIVE);
            sn_set_row_level(k, i, SN_HELD, 1);
            k->live_rows[i].weight = SN_UNLIMITED;
        } else {
            sn_list_row(k, i, sn_switch_row_off(k, i));
        }
    }
    sn_pose_rows(k, SN_LAST_BITS);
}

/* The impulses of engaged rows that slide are large, and their rounding would show in the speeds.
 * So this solves again without them. */
static void sn_drop_sliding_rows(sn_kernel *k) {
    SN_EACH_ROW (i, k->bounded) {
        sn_live_row *live = &k->live_rows[i];
        if (sn_engagement(k, i) > 0 && live->active_bound && !live->still) sn_set_bound(live, SN_TINY);
    }
    sn_solve_convex(k);
}

static double sn_torque_at_windup(const sn_kernel *k, const sn_element *element, double windup) {
    double torque = 0;
    for (const sn_row *row = k->rows + element->first_row; row < k->rows + element[1].first_row; row++)
        torque += sn_clamp(row->stiffness * (windup - row->play), row->low, row->high);
    return torque;
}

/* By bisection, since that torque never falls as the windup rises. */
static double sn_windup_under(const sn_kernel *k, const sn_element *element, double load,
                              double guess) {
    const double way = sn_sign(load);
    double short_of = 0, past = way * sn_abs(guess) + way * SN_TINY;
    while (way * (sn_torque_at_windup(k, element, past) - load) < 0 && sn_abs(past) < SN_LARGEST)
        past *= 2;
    for (int32_t round = 0; round < 100; round++) {
        const double middle = (short_of + past) / 2;
        *(way * (sn_torque_at_windup(k, element, middle) - load) < 0 ? &short_of : &past) = middle;
    }
    return past;
}

/* An element's springs share one windup. If one carries the load, that one decides it. Several
 * with bounds are the pieces of a curve, or a spring and its stop. */
static void sn_wind_to_load(sn_kernel *k, const sn_element *element) {
    double windup = 0, most = 0, load = 0;
    int has_pieces = 0;
    for (int32_t i = element->first_row; i < element[1].first_row; i++) {
        const double torque = k->motion.torque[i];
        if (!sn_is_preloaded(k, i)) continue;
        load += torque;
        has_pieces |= torque != 0 && !sn_is_unbounded(&k->rows[i]);
        if (sn_abs(torque) <= most) continue;
        most = sn_abs(torque);
        windup = k->rows[i].play + torque / k->rows[i].stiffness;
    }
    if (has_pieces && sn_abs(load) != most) windup = sn_windup_under(k, element, load, windup);
    for (int32_t i = element->first_row; i < element[1].first_row && most > 0; i++)
        if (sn_is_spring(k, i)) k->rows[i].windup.value = windup;
}

/* Gives each spring the torque that it would pass if it were rigid, so that none starts to ring.
 * Springs side by side share by their stiffness. */
static void sn_preload(sn_kernel *k) {
    const sn_model *model = k->model;
    /* Air drag and tyres depend on the speeds that have just been found. */
    sn_update_dynamic(k);
    sn_set_tick(k, SN_INSTANT);
    sn_prepare(k);
    sn_pose_tick(k);
    SN_EACH_ROW (i, k->live) {
        sn_live_row *live = &k->live_rows[i];
        const int is_rigid = !live->compliant && !live->bounded;
        if (is_rigid || live->start_slip == 0) k->load.goal[i] += live->base_slip;
        if (is_rigid || live->start_slip == 0 || sn_is_preloaded(k, i))
            live->base_slip = live->goal_size = live->active_bound = 0;
        if (!sn_is_preloaded(k, i)) continue;
        k->load.goal[i] = 0;
        live->weight = SN_AS_RIGID * k->rows[i].stiffness;
        sn_set_row_level(k, i, SN_SOFT, live->weight);
    }
    sn_solve_tick(k);
    for (const sn_element *e = model->elements; e < model->elements + model->element_count; e++)
        sn_wind_to_load(k, e);
    sn_set_tick(k, 0);
}

SN_API void sn_refresh(sn_kernel *k) {
    const sn_model *model = k->model;
    for (const sn_element *e = model->elements; e < model->elements + model->element_count; e++) {
        sn_evaluate(k, e, e->refresh);
        sn_evaluate(k, e, e->tick);
    }
    sn_state_replaced(k);
}

static void sn_clear_state(sn_kernel *k, double time) {
    sn_clear(k->state, (size_t)(k->fields - k->state));
    k->whole->time.value = time;
}

static sn_status sn_start_network(sn_kernel *k, double time) {
    const sn_model *model = k->model;
    sn_clear_state(k, time);
    k->whole->settled = 1;
    for (int32_t f = 0; f < model->field_count; f++)
        if (k->fields[f] != k->requests[f]) k->whole->requested = f + 1;
    for (const sn_element *e = model->elements; e < model->elements + model->element_count; e++) {
        sn_evaluate(k, e, e->refresh);
        sn_evaluate(k, e, e->tick);
        sn_evaluate(k, e, e->start);
    }
    sn_state_replaced(k);
    sn_pose_start(k);
    sn_solve_convex(k);
    if (k->whole->engages != 0) sn_drop_sliding_rows(k);
    if (!sn_find_end_speeds(k)) return SN_OVERFLOW;
    for (int32_t j = 0; j < model->dof_count; j++) k->dofs[j].speed = k->masses[j].end_speed;
    if (k->whole->preloads != 0) sn_preload(k);
    sn_find_first_outputs(k, 0);
    return SN_OK;
}

/* The network's start needs the fields, and some of their expressions need the network. Those are
 * evaluated after a first start, and if they change a field, the network starts once more. */
static sn_status sn_start_with_expressions(sn_kernel *k, double time) {
    const sn_model *model = k->model;
    for (const sn_drive *drive = model->drives; drive < model->drives + model->drive_count; drive++)
        sn_author(k, drive->field, model->authored[drive->field]);
    sn_clear_state(k, time);
    if (!sn_sample_start(k, 0)) return SN_NOT_FINITE;
    for (int32_t pass = 0; pass == 0 || (pass == 1 && k->has_driven); pass++) {
        const sn_status status = sn_start_network(k, time);
        if (status != SN_OK) return status;
        if (!sn_sample_start(k, 1)) return SN_NOT_FINITE;
    }
    k->whole->supplied = (sn_sum){0, 0};
    sn_sampler_of(k)->started = 1;
    return SN_OK;
}

static sn_status sn_start_and_publish(sn_kernel *k, double time, int with_requests) {
    if (!sn_check_curves(k)) return SN_BAD_CURVE;
    const sn_status status =
        k->model->expression_count ? sn_start_with_expressions(k, time) : sn_start_network(k, time);
    if (status == SN_OK) sn_publish_shaft_models(k, with_requests);
    return status;
}

SN_API sn_status sn_start(sn_kernel *k, double time) { return sn_start_and_publish(k, time, 1); }

SN_API sn_status sn_start_alone(sn_kernel *k, double time) {
    return sn_start_and_publish(k, time, 0);
}
