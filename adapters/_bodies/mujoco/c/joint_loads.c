/* What all kinds of joint share: two frames, a reaction with its peaks, and a status. */

/* In m or rad. Below this misfit, a joint is closed. */
#define SN_SEATED 1e-6

static void sn_joint_locate(sn_world *w, void *self) {
    sn_joint *j = self;
    j->near_now = sn_frame_after(w, &j->near, 0), j->far_now = sn_frame_after(w, &j->far, 0);
}

/* The speed along `direction` of the near body at `at`, less the far body's at `far_at`. */
static inline sn_jacobian sn_sliding(const sn_world *w, const sn_joint *j, sn_vector direction,
                                     sn_vector at, sn_vector far_at) {
    return sn_pair(sn_along(w, j->near.body, at, direction),
                   sn_along(w, j->far.body, far_at, sn_negated(direction)));
}

/* The rows that are added between these two calls are the joint's own. */
static inline void sn_open_rows(const sn_world *w, sn_joint *j) {
    j->first_row = w->row_count, j->row_count = 0;
}
static inline void sn_close_rows(const sn_world *w, sn_joint *j) {
    j->row_count = w->row_count - j->first_row;
    if (j->state.seated != 0 && j->state.was_seated != 0) return;
    for (sn_row *row = w->rows + j->first_row; row < w->rows + w->row_count; row++)
        if (row->is_lock) row->account = SN_CLOSING;
}

SN_KIND void sn_joint_release(sn_joint *j) {
    j->state.engaged = j->state.in_tree = j->state.armed = j->state.last_force = 0;
}

/* Reads the load of the sub-step that was just solved. `axes` are those of its local force. */
static void sn_joint_measure(const sn_world *w, sn_joint *j, sn_axes axes) {
    sn_reaction *r = &j->reaction;
    *r = (sn_reaction){.axes = axes};
    if (j->state.engaged == 0) return;
    sn_screw sum = {sn_zero, sn_zero};
    for (const sn_row *row = w->rows + j->first_row; row < w->rows + j->first_row + j->row_count;
         row++)
        sn_add_screw(&sum, row->force, &row->jacobian.own[0].wrench);
    const sn_vector anchor = j->near_now.position;
    const sn_vector arm = sn_minus(anchor, w->links[j->near.body].pose.position);
    sum.angular = sn_minus(sum.angular, sn_wedge(arm, sum.linear));
    if (j->state.in_tree != 0) {
        const sn_screw held = sn_branch_load(w, (j->near_is_child ? j->near : j->far).body, anchor);
        sn_add_screw(&sum, j->near_is_child ? 1 : -1, &held);
    }
    r->force = sum.linear, r->torque = sum.angular;
    if (j->near.body) r->arm = arm;
    if (j->far.body)
        r->far_arm = sn_minus(j->far_now.position, w->links[j->far.body].pose.position);
}

static void sn_rate_load(sn_joint *j) {
    sn_reaction *r = &j->reaction;
    r->force_size = sn_length(r->force), r->torque_size = sn_length(r->torque);
    r->load = sn_max(j->break_force > 0 ? r->force_size / j->break_force : 0,
                     j->break_torque > 0 ? r->torque_size / j->break_torque : 0);
}

static void sn_keep_load(sn_world *w, sn_joint *j) {
    const sn_reaction *r = &j->reaction;
    double *peaks = w->values + j->peaks_at;
    peaks[0] = sn_max(peaks[0], r->force_size), peaks[1] = sn_max(peaks[1], r->torque_size);
    peaks[2] = sn_max(peaks[2], r->load);
    j->state.last_force = r->force_size, j->state.was_seated = j->state.seated * j->state.engaged;
}

static void sn_joint_begin_step(sn_world *w, sn_joint *j) {
    for (int32_t at = j->peaks_at; at < j->peaks_at + 3; at++)
        if (w->was_read[at]) w->values[at] = 0, w->was_read[at] = 0;
}

static void sn_joint_moved(sn_world *w, sn_joint *j, double h) {
    sn_keep_load(w, j);
    for (int32_t n = 0; n < j->row_count; n++)
        if (sn_is_violated(&w->rows[j->first_row + n], h)) sn_fail(w, SN_FORCED, j, 0);
}

/* An arm as short as a closed joint's misfit is only rounding, and has no direction. */
static inline sn_vector sn_member_or(sn_vector arm, sn_vector otherwise) {
    return sn_length(arm) > SN_SEATED ? sn_unit(arm) : otherwise;
}

/* Writes the status and the loads, in the order of joint.py and reaction_loads.py. */
static void sn_joint_report(sn_world *w, const sn_joint *j) {
    const sn_reaction *r = &j->reaction;
    double *out = w->values + j->status_at;
    *out++ = j->state.engaged, *out++ = j->state.broken;
    *out++ = j->state.force_at_break, *out++ = j->state.torque_at_break;
    sn_put(sn_put(out, j->near_now.position), j->far_now.position);

    /* A member's axis runs from its body's centre to the anchor. Where those coincide, the other
     * body's member gives the axis, or else the joint's x. */
    const sn_vector own = sn_member_or(r->arm, sn_transposed(&r->axes).x);
    const sn_vector far_member = sn_member_or(r->far_arm, sn_negated(own));
    const sn_vector member = sn_member_or(r->arm, sn_negated(far_member));
    out = w->values + j->loads_at;
    *out++ = r->force_size, *out++ = r->torque_size;
    out = sn_put(sn_put(sn_put(out, r->force), r->torque), sn_to_body(&r->axes, r->force));
    *out++ = sn_inner(r->force, member), *out++ = -sn_inner(r->force, far_member);
    *out++ = sn_length(sn_across(r->force, member)),
    *out++ = sn_length(sn_across(r->torque, member));
    *out++ = sn_inner(r->torque, member), *out = r->load;
}
