/* All the joints together: mass scaling, breaking and latching. */

/* The subject of a question to Python. Any other is the number of a latch that is in reach. */
enum { SN_ONE_BROKE = -1, SN_ONE_IS_STRUCK = -2 };

/* A branch that is centred on its anchor, as a planet gear is, goes round as a part of what carries
 * it. Its centrifugal force turns with that carrier, and so does not resist the turning. */
static double sn_carried_force(const sn_world *w, const sn_joint *j, const sn_frame *end) {
    const sn_frame *child = j->near_is_child ? &j->near : &j->far;
    if (j->state.in_tree == 0 || end == child) return 0;
    const sn_link *carrier = &w->links[end->body], *carried = &w->links[child->body];
    const sn_vector spin = carrier->twist.angular;
    const sn_vector offset = sn_to_world(&carried->pose.rotation, child->pose.position);
    if (sn_length(sn_wedge(spin, offset)) > SN_SEATED * sn_length(spin)) return 0;
    return w->m->body_subtreemass[carried->id] * sn_length(sn_wedge(spin, carried->twist.linear));
}

/* Mass scaling keeps light links stable under heavy loads.
 *
 * A force F on an arm r resists its body's turning with a geometric stiffness k = F r, and a rope
 * resists its ends' swaying with k = F / length. MuJoCo integrates these explicitly, which is
 * stable only for an inertia above k h^2 / 4, so a body with less is given more. The addition is of
 * second order in the sub-step h, and slight beside the inertia of the load that makes the force.
 */
static void sn_scale_masses(sn_world *w, void *self, double h) {
    const sn_joints *joints = self;
    for (int32_t n = 0; n < w->link_count; n++) w->links[n].tried_moments = sn_zero;
    for (int32_t n = 0; n < 2 * joints->count; n++) {
        const sn_joint *j = joints->each[n / 2].self;
        const sn_frame *end = n % 2 ? &j->far : &j->near;
        const sn_vector p = end->pose.position;
        const sn_vector arms = {sn_hypot(p.y, p.z), sn_hypot(p.z, p.x), sn_hypot(p.x, p.y)};
        sn_vector *needed = &w->links[end->body].tried_moments;
        const double force = sn_max(j->state.last_force - sn_carried_force(w, j, end), 0);
        *needed = sn_moved(*needed, SN_SCALING_MARGIN * h * h / 4 * force, arms);
    }
    for (sn_link *link = w->links; link < w->links + w->link_count; link++) {
        if (!sn_is_rigid(link)) continue;
        const sn_vector own = link->own_moments, needed = link->tried_moments,
                        last = link->state.moments;
        const sn_vector now = {sn_max(own.x, needed.x), sn_max(own.y, needed.y),
                               sn_max(own.z, needed.z)};
        sn_put(w->m->body_inertia + 3 * link->id, link->tried_moments = now);
        if (!(now.x > last.x || now.y > last.y || now.z > last.z)) continue;
        /* Added inertia must bring no energy with it, so it slows the spin: J spin^2 stays. */
        const sn_vector spin = sn_to_body(&link->pose.rotation, link->twist.angular);
        const sn_vector impulse = {now.x * (sn_sqrt(last.x / now.x) - 1) * spin.x,
                                   now.y * (sn_sqrt(last.y / now.y) - 1) * spin.y,
                                   now.z * (sn_sqrt(last.z / now.z) - 1) * spin.z};
        link->applied.angular =
            sn_moved(link->applied.angular, 1 / h, sn_to_world(&link->pose.rotation, impulse));
    }
}

static void sn_keep_masses(sn_world *w, void *self, double h) {
    (void)self, (void)h;
    for (int32_t n = 0; n < w->link_count; n++)
        w->links[n].state.moments = w->links[n].tried_moments;
}

/* Returns the joint with the highest load. */
static sn_joint *sn_measure_joints(sn_world *w, const sn_joints *joints) {
    sn_joint *worst = joints->each[0].self;
    sn_find_branch_loads(w);
    for (const sn_part *part = joints->each; part < joints->each + joints->count; part++)
        sn_hooks_of(part)->measure(w, part->self);
    sn_share_loads(w, joints);
    for (int32_t n = 0; n < joints->count; n++) {
        sn_joint *j = joints->each[n].self;
        sn_rate_load(j);
        if (j->reaction.load > worst->reaction.load) worst = j;
    }
    return worst;
}

static void sn_joints_begin(sn_world *w, void *self) {
    const sn_joints *joints = self;
    sn_measure_joints(w, joints);
    for (int32_t n = 0; n < joints->count; n++) sn_keep_load(w, joints->each[n].self);
}

static int sn_would_latch(sn_world *w, sn_joint *j, double h) {
    if (j->state.engaged != 0 || j->latch_at < 0) return 0;
    if (w->links[j->near.body].is_off || w->links[j->far.body].is_off) return 0;
    const sn_vector now = sn_minus(j->near_now.position, j->far_now.position);
    const sn_vector later =
        sn_minus(sn_frame_after(w, &j->near, h).position, sn_frame_after(w, &j->far, h).position);
    const int in_reach = sn_length(now) <= j->latch_reach;
    if (!in_reach) j->state.armed = 1;
    /* Anchors that are fast enough come into reach and leave it within the sub-step. */
    const sn_vector run = sn_minus(later, now);
    const double share = sn_clamp(-sn_inner(now, run) / sn_max(sn_inner(run, run), SN_TINY), 0, 1);
    const int flies_by =
        sn_length(later) > j->latch_reach && sn_length(sn_moved(now, share, run)) <= j->latch_reach;
    return (in_reach || flies_by) && j->state.armed != 0 && j->is_active;
}

/* Whether a drive has been set against something rigid, which is a load that lasts. */
static int sn_is_jammed(const sn_world *w, double h) {
    for (const sn_row *row = w->rows; row < w->rows + w->row_count; row++)
        if (sn_is_violated(row, h)) return 1;
    return 0;
}

/* The joints keep the loads that they had without a blow. Python is told if it would have broken
 * one, even spread over all the time that it might have lasted. */
static void sn_pass_blow(sn_world *w, sn_joints *joints, double h) {
    const sn_part *const end = joints->each + joints->count;
    for (const sn_part *part = joints->each; part < end; part++)
        ((sn_joint *)part->self)->before_blow = ((sn_joint *)part->self)->reaction;
    const sn_joint *worst = sn_measure_joints(w, joints);
    const double added = (worst->reaction.load - worst->before_blow.load) * h / w->blow_time;
    if (worst->before_blow.load + added > 1) sn_ask(w, joints, SN_ONE_IS_STRUCK);
    for (const sn_part *part = joints->each; part < end; part++)
        ((sn_joint *)part->self)->reaction = ((sn_joint *)part->self)->before_blow;
}

/* Breaks or latches one joint at a time. So no joint passes on more than its breaking load, and the
 * most overloaded breaks first, which may spare the others. */
static int sn_joints_reject(sn_world *w, void *self, double h) {
    const sn_joints *joints = self;
    if (w->blow == SN_BLOW_STRUCK && !sn_is_jammed(w, h)) return sn_pass_blow(w, self, h), 0;
    sn_joint *j = sn_measure_joints(w, joints);
    if (j->reaction.load > 1) {
        sn_keep_load(w, j);
        sn_joint_release(j);
        j->state.broken = 1;
        j->state.force_at_break = j->reaction.force_size;
        j->state.torque_at_break = j->reaction.torque_size;
        sn_fire(w, j->break_at, j->reaction.force_size);
        return sn_ask(w, self, SN_ONE_BROKE);
    }
    for (int32_t n = 0; n < joints->count; n++) {
        if (!sn_would_latch(w, j = joints->each[n].self, h)) continue;
        const double speed = sn_length(sn_anchors_velocity(w, j));
        if (sn_ask(w, self, n)) return sn_fire(w, j->latch_at, speed), 1;
    }
    return 0;
}
