/* The links' poses and twists, the Jacobian rows of points and axes, and the way from a link's
 * wrench to MuJoCo's generalised forces. */

enum { SN_FIT_ROUNDS = 50 };

static inline int sn_is_soft(const sn_link *link) { return link->chosen_count > 0; }
static inline int sn_is_rigid(const sn_link *link) {
    return link->inverse_mass > 0 && !sn_is_soft(link);
}

/* MuJoCo refers each tree's motions and forces to the tree's centre of mass. */
static inline sn_vector sn_tree_centre(const sn_world *w, int id) {
    return sn_vector_at(w->d->subtree_com + 3 * w->m->body_rootid[id]);
}

static inline sn_screw sn_twist_of_body(const sn_world *w, int id) {
    const double *motion = w->d->cvel + 6 * id;
    const sn_vector spin = sn_vector_at(motion);
    const sn_vector arm = sn_minus(sn_vector_at(w->d->xpos + 3 * id), sn_tree_centre(w, id));
    return (sn_screw){sn_plus(sn_vector_at(motion + 3), sn_wedge(spin, arm)), spin};
}

/* The pose that fits a set of particles best, by Newton's method from the rotation `attitude`.
 *
 * The fit keeps sum r x position = 0, with r a particle's place at rest, turned. So with
 * S = sum r position', (tr S - S) spin = sum r x velocity. */
static sn_pose sn_fit_particles(const sn_link *link, const double *positions,
                                sn_quaternion *attitude, sn_axes *inverse_fit) {
    sn_pose pose = {sn_zero, sn_axes_of(*attitude)};
    for (int32_t n = 0; n < link->chosen_count; n++)
        pose.position = sn_plus(pose.position, sn_vector_at(positions + 3 * link->chosen[n]));
    pose.position = sn_times(1.0 / link->chosen_count, pose.position);
    sn_axes at_rest = {sn_zero, sn_zero, sn_zero};
    for (int32_t n = 0; n < link->turning_count; n++) {
        const sn_vector r = link->rest[n];
        const sn_vector p = sn_minus(sn_vector_at(positions + 3 * link->turning[n]), pose.position);
        at_rest = (sn_axes){sn_moved(at_rest.x, r.x, p), sn_moved(at_rest.y, r.y, p),
                            sn_moved(at_rest.z, r.z, p)};
    }
    for (int round = 0; round < SN_FIT_ROUNDS; round++) {
        const sn_axes s = sn_product(&pose.rotation, &at_rest);
        const double trace = s.x.x + s.y.y + s.z.z;
        const sn_axes fit = {sn_minus(sn_times(trace, sn_ways[0]), s.x),
                             sn_minus(sn_times(trace, sn_ways[1]), s.y),
                             sn_minus(sn_times(trace, sn_ways[2]), s.z)};
        *inverse_fit = sn_inverted(&fit);
        const sn_vector turn =
            sn_to_world(inverse_fit, (sn_vector){s.y.z - s.z.y, s.z.x - s.x.z, s.x.y - s.y.x});
        const double tangent = sn_length(turn);
        if (!(tangent > 1e-13)) break;
        *attitude =
            sn_turned(*attitude, sn_to_body(&pose.rotation, turn), sn_atan(tangent) / tangent);
        pose.rotation = sn_axes_of(*attitude);
    }
    return pose;
}

static inline sn_pose sn_pose_of_body(const mjData *d, int id) {
    const double *r = d->xmat + 9 * id;
    return (sn_pose){sn_vector_at(d->xpos + 3 * id),
                     {sn_vector_at(r), sn_vector_at(r + 3), sn_vector_at(r + 6)}};
}

/* At the speeds of the last mj_comVel. */
static sn_screw sn_twist_of(const sn_world *w, const sn_link *link) {
    if (!sn_is_soft(link)) return sn_twist_of_body(w, link->id);
    sn_vector sum = sn_zero, moment = sn_zero;
    for (int32_t n = 0; n < link->chosen_count; n++)
        sum = sn_plus(sum, sn_twist_of_body(w, link->chosen[n]).linear);
    for (int32_t n = 0; n < link->turning_count; n++)
        moment = sn_plus(moment, sn_wedge(sn_to_world(&link->pose.rotation, link->rest[n]),
                                          sn_twist_of_body(w, link->turning[n]).linear));
    return (sn_screw){sn_times(1.0 / link->chosen_count, sum),
                      sn_to_world(&link->inverse_fit, moment)};
}

/* Brings the poses and twists up to MuJoCo's state. */
static void sn_locate_links(sn_world *w) {
    w->mj.mj_kinematics(w->m, w->d);
    w->mj.mj_comPos(w->m, w->d);
    w->mj.mj_comVel(w->m, w->d);
    for (int32_t n = 0; n < w->link_count; n++) {
        sn_link *link = &w->links[n];
        link->pose = sn_is_soft(link) ? sn_fit_particles(link, w->d->xpos, &link->state.attitude,
                                                         &link->inverse_fit)
                                      : sn_pose_of_body(w->d, link->id);
        link->twist = sn_twist_of(w, link);
    }
    w->predicted_for = 0;
}

/* A link's pose after a sub-step with no acceleration in any of MuJoCo's coordinates. */
static const sn_pose *sn_ahead(sn_world *w, int32_t body, double h) {
    if (w->predicted_for != h) {
        sn_copy(w->scratch->qpos, w->d->qpos, (size_t)w->m->nq);
        w->mj.mj_integratePos(w->m, w->scratch->qpos, w->d->qvel, h);
        w->mj.mj_kinematics(w->m, w->scratch);
        for (int32_t n = 0; n < w->link_count; n++) {
            sn_link *link = &w->links[n];
            sn_quaternion attitude = link->state.attitude;
            sn_axes unused;
            link->ahead = sn_is_soft(link)
                              ? sn_fit_particles(link, w->scratch->xpos, &attitude, &unused)
                              : sn_pose_of_body(w->scratch, link->id);
        }
        w->predicted_for = h;
    }
    return &w->links[body].ahead;
}

/* A frame in the world: now if h is 0, and else as sn_ahead has it. */
static inline sn_pose sn_frame_after(sn_world *w, const sn_frame *frame, double h) {
    return sn_then(h > 0 ? sn_ahead(w, frame->body, h) : &w->links[frame->body].pose, &frame->pose);
}

/* ---- Jacobian rows. ------------------------------------------------------------------------- */

/* The speed along `direction` of the body's material that is at `point`. */
static inline sn_term sn_along(const sn_world *w, int32_t body, sn_vector point,
                               sn_vector direction) {
    const sn_vector arm = sn_minus(point, w->links[body].pose.position);
    return (sn_term){body, {direction, sn_wedge(arm, direction)}};
}

static inline sn_term sn_about(int32_t body, sn_vector axis) {
    return (sn_term){body, {sn_zero, axis}};
}

static inline sn_jacobian sn_single(sn_term term) { return (sn_jacobian){1, {term, term}, NULL}; }
static inline sn_jacobian sn_pair(sn_term a, sn_term b) { return (sn_jacobian){2, {a, b}, NULL}; }
static inline const sn_term *sn_terms(const sn_jacobian *j) { return j->many ? j->many : j->own; }

static double sn_speed(const sn_world *w, const sn_jacobian *j) {
    const sn_term *terms = sn_terms(j);
    double sum = 0;
    for (int32_t n = 0; n < j->count; n++)
        sum += sn_power_of(&terms[n].wrench, &w->links[terms[n].body].twist);
    return sum;
}

/* The two parts of J M^-1 J' as if no joint held the bodies: from masses, and from moments. */
static void sn_free_mobilities(const sn_world *w, const sn_jacobian *j, double *linear,
                               double *angular) {
    const sn_term *terms = sn_terms(j);
    *linear = *angular = 0;
    for (int32_t n = 0; n < j->count; n++) {
        const sn_link *link = &w->links[terms[n].body];
        const sn_screw *wrench = &terms[n].wrench;
        *linear += link->inverse_mass * sn_inner(wrench->linear, wrench->linear);
        *angular += link->inverse_moment * sn_inner(wrench->angular, wrench->angular);
    }
}

static double sn_free_mobility(const sn_world *w, const sn_jacobian *j) {
    double linear, angular;
    sn_free_mobilities(w, j, &linear, &angular);
    return linear + angular;
}

static void sn_apply(sn_world *w, const sn_jacobian *j, double force) {
    const sn_term *terms = sn_terms(j);
    for (int32_t n = 0; n < j->count; n++)
        sn_add_screw(&w->links[terms[n].body].applied, force, &terms[n].wrench);
}

/* A wrench on a link falls on this many of MuJoCo's bodies. */
static inline int32_t sn_share_count(const sn_link *link) {
    return sn_is_soft(link) ? link->chosen_count + link->turning_count : link->inverse_mass > 0;
}

/* One of those shares, about its tree's centre. Returns the body. */
static int sn_share(const sn_world *w, const sn_link *link, const sn_screw *wrench, int32_t n,
                    sn_screw *share) {
    int id = link->id;
    *share = *wrench;
    if (n < link->chosen_count) {
        id = link->chosen[n];
        *share = (sn_screw){sn_times(1.0 / link->chosen_count, wrench->linear), sn_zero};
    } else if (sn_is_soft(link)) {
        n -= link->chosen_count, id = link->turning[n];
        const sn_vector arm = sn_to_world(&link->pose.rotation, link->rest[n]);
        *share =
            (sn_screw){sn_wedge(sn_to_body(&link->inverse_fit, wrench->angular), arm), sn_zero};
    }
    const sn_vector arm = sn_minus(sn_vector_at(w->d->xpos + 3 * id), sn_tree_centre(w, id));
    share->angular = sn_plus(share->angular, sn_wedge(arm, share->linear));
    return id;
}

static inline double sn_force_on_dof(const sn_world *w, int dof, const sn_screw *share) {
    const double *axis = w->d->cdof + 6 * dof;
    return sn_inner(sn_vector_at(axis), share->angular) +
           sn_inner(sn_vector_at(axis + 3), share->linear);
}

/* Sets MuJoCo's applied forces from the links', in one pass from the leaves to the roots. */
static void sn_pass_forces_on(sn_world *w) {
    const mjModel *m = w->m;
    w->mj.mj_markStack(w->d);
    sn_screw *sums = SN_TAKE(w, sn_screw, m->nbody), share;
    for (int id = 0; id < m->nbody; id++) sums[id] = (sn_screw){sn_zero, sn_zero};
    for (const sn_link *link = w->links; link < w->links + w->link_count; link++)
        for (int32_t n = 0; n < sn_share_count(link); n++) {
            const int id = sn_share(w, link, &link->applied, n, &share);
            sn_add_screw(&sums[id], 1, &share);
        }
    for (int id = (int)m->nbody - 1; id > 0; id--)
        sn_add_screw(&sums[m->body_parentid[id]], 1, &sums[id]);
    for (int dof = 0; dof < m->nv; dof++)
        w->d->qfrc_applied[dof] = sn_force_on_dof(w, dof, &sums[m->dof_bodyid[dof]]);
    w->mj.mj_freeStack(w->d);
}
