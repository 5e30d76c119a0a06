/* The forces of one sub-step. With M the mass matrix, c the bias force, and J and f the rows and
 * forces of all constraints:
 *
 *     M (v+ - v) = h (applied - c + J' f),    q+ = q + h v+
 *
 * The speeds so lag the positions by half a sub-step, and a bias force taken from them would gain
 * or lose energy at first order. It belongs at (v + v+) / 2. That is extrapolated from the last
 * sub-step, and where a body spins fast it is then corrected by solving again: extrapolation alone
 * makes a nutation grow by (h rate)^4 / 4 in each sub-step. */

enum { SN_SOLVER_ROUNDS = 200, SN_CORRECTIONS = 2 };
/* Rotations in one sub-step, in rad. Below the first, the errors are not worth estimating. From the
 * second, the bias force is corrected. Above the third, a lock's linearisation no longer holds. */
#define SN_SLIGHT_TURN 0.005
#define SN_FAST_TURN 0.02
#define SN_MOST_LOCKED_TURN 0.25
/* A free body that turns by less is left to MuJoCo, whose damping of it is then too slight to see.
 */
#define SN_STILL_TURN 5e-4
/* The spurious energy, as a share of the kinetic energy, that halves a sub-step; and that which
 * ends the run if it builds up within about SN_FADE_TIME seconds. */
#define SN_MOST_SPURIOUS 1e-4
#define SN_BLOWN_UP 0.25
#define SN_FADE_TIME 1.0
#define SN_MOST_ACCELERATION 1e20

/* Leaves MuJoCo's body velocities at `speeds`, for what follows. */
static void sn_take_speeds(sn_world *w, double *speeds) {
    w->d->qvel = speeds;
    w->mj.mj_comVel(w->m, w->d);
    w->d->qvel = w->speeds;
}

static void sn_find_bias(sn_world *w, double *speeds, double *bias) {
    w->d->qvel = speeds;
    w->mj.mj_comVel(w->m, w->d);
    w->mj.mj_rne(w->m, w->d, 0, bias);
    w->d->qvel = w->speeds;
}

/* Marks the speeds of free bodies that spin. Returns whether any body that can tilt spins fast. */
static int sn_mark_spinning(sn_world *w, double h) {
    int is_fast = 0;
    for (const sn_link *link = w->links; link < w->links + w->link_count; link++) {
        if (!link->tilts) continue;
        is_fast |= h * sn_length(link->twist.angular) > SN_FAST_TURN;
        if (link->is_free && w->laws->max_sub_step * sn_length(link->twist.angular) > SN_STILL_TURN)
            for (int n = 3; n < 6; n++) w->is_joined[w->m->body_dofadr[link->id] + n] = 1;
    }
    return is_fast;
}

static int sn_is_any_joined(const sn_world *w) {
    for (int n = 0; n < w->m->nv; n++)
        if (w->is_joined[n]) return 1;
    return 0;
}

static void sn_find_end_speeds(sn_world *w, double h) {
    for (int n = 0; n < w->m->nv; n++) {
        if (w->is_frozen[n]) w->d->qacc[n] = 0;
        w->after[n] = w->d->qvel[n] + h * w->d->qacc[n];
    }
}

/* MuJoCo takes a free body's gyroscopic force at the end of the sub-step, which damps a tumble. Our
 * bias force needs no such correction, so those bodies' spins are hidden from it. */
static void sn_accelerate(sn_world *w) {
    sn_copy(w->d->qvel = w->spare, w->speeds, (size_t)w->m->nv);
    for (const sn_link *link = w->links; link < w->links + w->link_count; link++)
        for (int n = 3; n < 6 && link->is_free; n++) {
            const int dof = w->m->body_dofadr[link->id] + n;
            if (w->is_joined[dof]) w->spare[dof] = 0;
        }
    w->mj.mj_fwdAcceleration(w->m, w->d);
    w->mj.mj_fwdConstraint(w->m, w->d);
    w->d->qvel = w->speeds;
}

/* The margin that a wheel's own plane adds only keeps their contact listed; see assembly.py. This
 * takes back its push, which is k depth / (1 + b h + k h^2). */
static void sn_discount_road_margins(sn_world *w, double h) {
    const mjData *d = w->d;
    for (const mjContact *contact = d->contact; contact < d->contact + d->ncon; contact++) {
        if (contact->efc_address < 0 || contact->geom[0] < 0 || contact->geom[1] < 0) continue;
        const double *own = w->m->geom_margin, *law = d->efc_KBIP + 4 * contact->efc_address;
        const double added = contact->includemargin - own[contact->geom[0]] - own[contact->geom[1]];
        const double k = law[0] * law[2], b = law[1];
        d->efc_aref[contact->efc_address] -= k * added / (1 + b * h + k * h * h);
    }
}

static void sn_solve(sn_world *w, double h) {
    mjModel *m = w->m;
    mjData *d = w->d;
    const size_t nv = (size_t)m->nv;
    sn_pass_forces_on(w);
    for (size_t n = 0; n < nv; n++) w->is_joined[n] = w->is_jointed[n];
    const int is_fast = sn_mark_spinning(w, h);
    const int is_ours = w->row_count || w->is_uneven || sn_is_any_joined(w);
    /* Only mj_forward prepares contacts for this integrator, so it runs even if we solve. */
    m->opt.timestep = h, m->opt.iterations = is_ours ? 0 : SN_SOLVER_ROUNDS;
    w->mj.mj_forward(m, d);
    m->opt.iterations = SN_SOLVER_ROUNDS;
    sn_copy(w->guessed, d->qvel, nv);
    sn_copy(w->unmoved, d->qfrc_bias, nv);
    sn_find_end_speeds(w, h);
    if (!is_ours) return;

    sn_swap own;
    if (w->is_uneven) sn_discount_road_margins(w, h);
    w->mj.mj_markStack(d);
    if (w->row_count) sn_insert_rows(w, h, &own);
    for (int round = 0; round <= is_fast * SN_CORRECTIONS; round++) {
        if (round) sn_copy(d->qacc_warmstart, d->qacc, nv);
        for (size_t n = 0; n < nv; n++)
            if (w->is_joined[n]) w->guessed[n] = d->qvel[n] + h / 2 * d->qacc_warmstart[n];
        sn_find_bias(w, w->guessed, d->qfrc_bias);
        sn_accelerate(w);
    }
    sn_find_end_speeds(w, h);
    if (w->row_count) sn_remove_rows(w, &own);
    w->mj.mj_freeStack(d);
    if (m->nsensor) w->mj.mj_sensorAcc(m, d);
}

static void sn_check_health(sn_world *w) {
    for (int n = 0; n < mjNWARNING; n++)
        if (w->d->warning[n].number) sn_fail(w, SN_WARNED, NULL, n);
    /* Where its cost overflows, the contact solver keeps its last answer and gives no warning. */
    const double *rates = w->d->qacc_smooth;
    if (!(sn_dot(rates, rates, (int32_t)w->m->nv) < SN_MOST_ACCELERATION * SN_MOST_ACCELERATION))
        sn_fail(w, SN_OVERFLOWED, NULL, 0);
}

typedef struct {
    double bias, workless; /* spurious energies: from the bias force, and from workless rows */
    double kinetic;
    double turn; /* the largest rotation of a body that a lock holds */
} sn_errors;

/* As the bodies move, their kinetic energy changes at the rate v . c(v). The work against c should
 * cancel that, and what remains is h/2 (v . c(v) + v+ . c(v+) - (v + v+) . c as used). */
static sn_errors sn_find_errors(sn_world *w, double h) {
    sn_errors errors = {0, 0, 0, 0};
    if (!sn_is_any_joined(w)) return errors;
    const double *before = w->d->qvel, *used = w->d->qfrc_bias;
    sn_find_bias(w, w->after, w->spare);
    double fastest = 0;
    for (int32_t n = 0; n < w->link_count; n++)
        fastest = sn_max(fastest, sn_length(sn_twist_of(w, &w->links[n]).angular));
    if (h * fastest < SN_SLIGHT_TURN) return errors;
    for (int n = 0; n < w->m->nv; n++)
        if (w->is_joined[n])
            errors.bias +=
                h / 2 *
                (before[n] * (w->unmoved[n] - used[n]) + w->after[n] * (w->spare[n] - used[n]));
    w->mj.mj_mulM(w->m, w->d, w->spare, before);
    errors.kinetic = sn_dot(w->spare, before, (int32_t)w->m->nv) / 2;
    for (const sn_row *row = w->rows; row < w->rows + w->row_count; row++) {
        if (row->workless)
            errors.workless += h / 2 * row->force * (row->start_speed + row->end_speed);
        for (int32_t n = 0; n < row->jacobian.count && row->is_lock && !row->at_any_spin; n++) {
            const sn_link *link = &w->links[sn_terms(&row->jacobian)[n].body];
            errors.turn = sn_max(errors.turn, h * sn_length(sn_twist_of(w, link).angular));
        }
    }
    return errors;
}

static int sn_is_too_long(const sn_world *w, const sn_errors *errors) {
    /* Only a gain counts as an error, since workless rows rightly take energy in an impact. */
    const double spurious = sn_abs(errors->bias) + sn_max(errors->workless, 0);
    return spurious > SN_MOST_SPURIOUS * (errors->kinetic + w->least_energy) ||
           errors->turn > SN_MOST_LOCKED_TURN;
}

static void sn_accept_errors(sn_world *w, const sn_errors *errors, double h) {
    sn_world_state *s = &w->state;
    const double fading = sn_exp(-h / SN_FADE_TIME);
    s->spurious = sn_max(fading * s->spurious + errors->bias + errors->workless, 0);
    s->highest = sn_max(fading * s->highest, errors->kinetic);
    if (s->spurious > SN_BLOWN_UP * (s->highest + w->least_energy))
        sn_fail(w, SN_MADE_ENERGY, NULL, s->spurious);
}

static void sn_add_outer_force(sn_world *w, int id, double times, const sn_screw *wrench) {
    double *sum = w->d->xfrc_applied + 6 * id;
    sn_put(sum, sn_moved(sn_vector_at(sum), times, wrench->linear));
    sn_put(sum + 3, sn_moved(sn_vector_at(sum + 3), times, wrench->angular));
}

/* Fills MuJoCo's `cfrc_int`, the load of each branch on its child. MuJoCo finds that from the
 * child's balance of forces, so it must be told of all the others. */
static void sn_find_branch_loads(sn_world *w) {
    mjData *d = w->d;
    for (const sn_link *link = w->links; link < w->links + w->link_count; link++)
        if (sn_is_rigid(link)) sn_add_outer_force(w, link->id, 1, &link->applied);
    for (const sn_row *row = w->rows; row < w->rows + w->row_count; row++)
        for (int32_t n = 0; n < row->jacobian.count; n++) {
            const sn_term *term = sn_terms(&row->jacobian) + n;
            const sn_link *link = &w->links[term->body];
            if (sn_is_rigid(link)) sn_add_outer_force(w, link->id, row->force, &term->wrench);
        }
    /* It also leaves out what soft bodies put on rigid ones. */
    for (int n = 0; n < d->ncon; n++) {
        const mjContact *contact = &d->contact[n];
        if ((contact->geom[0] < 0) == (contact->geom[1] < 0)) continue;
        const int side = contact->geom[0] < 0, id = w->m->geom_bodyid[contact->geom[side]];
        const double *f = contact->frame;
        const sn_axes frame = {sn_vector_at(f), sn_vector_at(f + 3), sn_vector_at(f + 6)};
        double local[6]; /* on the second of the two */
        w->mj.mj_contactForce(w->m, d, n, local);
        const sn_vector force = sn_to_body(&frame, sn_vector_at(local));
        const sn_vector arm = sn_minus(sn_vector_at(contact->pos), sn_vector_at(d->xipos + 3 * id));
        sn_add_outer_force(w, id, 2 * side - 1, &(sn_screw){force, sn_wedge(arm, force)});
    }
    /* Both calls read the speeds, which must be those that the bias force was taken from. */
    d->qvel = w->guessed;
    w->mj.mj_comVel(w->m, d);
    w->mj.mj_rnePostConstraint(w->m, d);
    d->qvel = w->speeds;
    sn_clear(d->xfrc_applied, 6 * (size_t)w->m->nbody);
}

/* The force that a branch puts on its child, and the torque about `point`. */
static sn_screw sn_branch_load(const sn_world *w, int32_t child, sn_vector point) {
    const int id = w->links[child].id;
    const double *load = w->d->cfrc_int + 6 * id;
    const sn_vector force = sn_vector_at(load + 3), arm = sn_minus(sn_tree_centre(w, id), point);
    return (sn_screw){force, sn_plus(sn_vector_at(load), sn_wedge(arm, force))};
}
