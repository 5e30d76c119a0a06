/* The ledger of body_ledger.c, for a motion that MuJoCo finds. A row's work goes to its `account`,
 * and drives and ports book their own. Work that no one books shows as numerical error. */

static inline sn_body_ledger *sn_ledger_of(const sn_world *w) {
    return sn_ledger_in(w->laws, w->law_state);
}

/* The kinetic and potential energy in `d`, whose poses and velocities are up to date. */
static sn_stored sn_stored_in(const sn_world *w, const mjData *d) {
    const mjModel *m = w->m;
    sn_stored stored = {0, 0, 0};
    for (int id = 1; id < m->nbody; id++) {
        const sn_vector place = sn_vector_at(d->xpos + 3 * id);
        const sn_vector arm =
            sn_minus(place, sn_vector_at(d->subtree_com + 3 * m->body_rootid[id]));
        const double *motion = d->cvel + 6 * id;
        const sn_vector velocity =
            sn_plus(sn_vector_at(motion + 3), sn_wedge(sn_vector_at(motion), arm));
        stored.kinetic += m->body_mass[id] * sn_inner(velocity, velocity) / 2;
        stored.potential += m->body_mass[id] * w->laws->gravity * place.z;
    }
    for (const sn_link *link = w->links; link < w->links + w->link_count; link++) {
        if (!sn_is_rigid(link)) continue;
        const sn_pose pose = sn_pose_of_body(d, link->id);
        const sn_vector spin = sn_to_body(&pose.rotation, sn_vector_at(d->cvel + 6 * link->id));
        const sn_vector squares = {spin.x * spin.x, spin.y * spin.y, spin.z * spin.z};
        stored.kinetic += sn_inner(link->state.moments, squares) / 2;
    }
    return stored;
}

/* With the speeds of now, and the poses of h / 2 ago. */
static sn_stored sn_find_stored(sn_world *w, double h) {
    mjData *past = w->scratch;
    sn_copy(past->qpos, w->d->qpos, (size_t)w->m->nq);
    sn_copy(past->qvel, w->d->qvel, (size_t)w->m->nv);
    w->mj.mj_integratePos(w->m, past->qpos, past->qvel, -h / 2);
    w->mj.mj_kinematics(w->m, past), w->mj.mj_comPos(w->m, past), w->mj.mj_comVel(w->m, past);
    sn_stored stored = sn_stored_in(w, past);
    stored.elastic = w->state.in_springs + w->state.in_soft_bodies;
    SN_EACH_MOVING (w, n, car) stored.elastic += sn_suspension_energy(&car, h);
    return stored;
}

/* Adds to `had` what the spring held a sub-step ago, and returns what it holds now. A new stiffness
 * or rest, as in a network, supplies the energy that it makes. */
static double sn_book_spring(sn_world *w, const sn_row *row, double h, double *had) {
    const sn_spring_law *law = &row->spring;
    sn_spring_store *store = law->store;
    sn_body_ledger *ledger = sn_ledger_of(w);
    const double before = row->start_speed - law->convective;
    const double after = row->end_speed + law->convective;
    const double stiffness = law->stiffness * row->inertia, damping = law->damping * row->inertia;
    if (store->sub_steps != w->state.sub_steps)
        *store = (sn_spring_store){.place = law->value - h / 2 * before};
    const double was = store->place - law->rest;
    ledger->work += stiffness * was * was / 2 - store->energy;
    ledger->heat +=
        damping * (law->share * after + (1 - law->share) * before) * h * (before + after) / 2;
    *had += store->energy;
    store->place = law->value + h / 2 * after, store->sub_steps = w->state.sub_steps + 1;
    const double stretch = store->place - law->rest;
    return store->energy = stiffness * stretch * stretch / 2;
}

/* Returns the work of the rows that MuJoCo counts among its constraint forces. */
static double sn_book_rows(sn_world *w, double h) {
    sn_body_ledger *ledger = sn_ledger_of(w);
    double solved = 0, had = 0, has = 0;
    for (const sn_row *row = w->rows; row < w->rows + w->row_count; row++) {
        const double travel = h * (row->start_speed + row->end_speed) / 2;
        const double work = row->force * travel;
        solved += work - sn_bounds_of(row).offset * travel;
        if (row->account == SN_ELASTIC)
            has += sn_book_spring(w, row, h, &had);
        else if (row->account == SN_SOURCE || (row->account == SN_CLOSING && work > 0))
            ledger->work += work;
        else if (row->account != SN_UNBOOKED && work < 0)
            ledger->heat -= work;
    }
    /* A spring that has broken or been let go takes its energy with it. */
    ledger->heat += w->state.in_springs - had;
    w->state.in_springs = has, w->state.sub_steps += 1;
    return solved;
}

/* A soft body holds -sum(elastic force . displacement from its best rigid fit) / 2. MuJoCo's
 * implicit step does not tell the material's damping from its own, so all else that the inner
 * forces take is heat. */
static void sn_book_soft_bodies(sn_world *w, double h) {
    const mjModel *m = w->m;
    const mjData *d = w->d;
    double held = 0, work = 0;
    for (const sn_link *link = w->links + 1; link <= w->links + w->laws->body_count; link++)
        for (int32_t n = 0; n < link->turning_count; n++) {
            const int id = link->turning[n], first = m->body_dofadr[id];
            const sn_vector displacement =
                sn_minus(sn_vector_at(d->xpos + 3 * id), sn_point(&link->pose, link->rest[n]));
            for (int dof = first; dof < first + m->body_dofnum[id]; dof++) {
                const double inner = m->body_mass[id] * d->qacc[dof] + d->qfrc_bias[dof] -
                                     d->qfrc_applied[dof] - d->qfrc_constraint[dof];
                work += inner * h * (d->qvel[dof] + w->after[dof]) / 2;
                held -= d->qfrc_spring[dof] / 2 *
                        sn_inner(sn_vector_at(d->cdof + 6 * dof + 3), displacement);
            }
        }
    sn_ledger_of(w)->heat -= work + (held - w->state.in_soft_bodies);
    w->state.in_soft_bodies = held;
}

static void sn_book_laws(sn_world *w, double h) {
    int has_speeds = 0;
    SN_EACH_MOVING (w, n, car) {
        for (int32_t i = 0; i < car.body->wheel_count; i++) {
            const int dof = w->m->jnt_dofadr[w->struts[car.body->first_wheel + i]];
            sn_book_strut(&car.common->ledger, w->m->dof_damping[dof], car.wheel_states[i].jacking,
                          w->d->qvel[dof], w->after[dof], h);
        }
        const sn_link *link = &w->links[n + 1];
        if (sn_power_of(&link->held, &link->held) == 0 && car.body->drag == 0) continue;
        if (!has_speeds++) sn_take_speeds(w, w->after);
        const sn_screw after = sn_twist_of(w, link);
        sn_book_push(&car, sn_times(h / 2, sn_plus(link->twist.linear, after.linear)),
                     sn_times(h / 2, sn_plus(link->twist.angular, after.angular)), h);
    }
}

/* Books a sub-step that is solved and accepted, before it moves anything. */
static void sn_book_sub_step(sn_world *w, double h) {
    const mjData *d = w->d;
    const double ours = sn_book_rows(w, h);
    /* MuJoCo's own rows are the contacts and the struts' stops. */
    if (d->nefc) {
        const int32_t count = (int32_t)w->m->nv;
        const double *forces = d->qfrc_constraint;
        const double twice_power = sn_dot(forces, d->qvel, count) + sn_dot(forces, w->after, count);
        sn_ledger_of(w)->contact_heat -= h * twice_power / 2 - ours;
    }
    sn_book_soft_bodies(w, h);
    sn_book_laws(w, h);
    w->state.last_sub_step = h;
}

/* After the trial sub-step, whose rows show the springs. */
static void sn_begin_ledger(sn_world *w) {
    sn_book_rows(w, 0);
    const sn_stored stored = sn_find_stored(w, 0);
    sn_open_ledger(w->laws, sn_ledger_of(w), stored);
    sn_take_speeds(w, w->speeds);
    w->state.as_left = sn_total_of(sn_stored_in(w, w->d));
}

/* What an input has done to the bodies' poses and speeds since the last step is supplied. */
static void sn_book_inputs(sn_world *w) {
    sn_ledger_of(w)->work += sn_total_of(sn_stored_in(w, w->d)) - w->state.as_left;
}

static void sn_end_ledger_step(sn_world *w) {
    sn_balance_ledger(sn_ledger_of(w), sn_find_stored(w, w->state.last_sub_step));
    w->state.as_left = sn_total_of(sn_stored_in(w, w->d));
}
