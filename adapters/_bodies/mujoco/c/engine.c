/* The loop that steps bodies on MuJoCo, with all that acts on them. A step is cut into ticks, over
 * which the bodies' own laws hold their forces, and a tick into sub-steps. */
#include "bodies.c"

#include "engine.h"

/* What a kind of part does, in the order of the calls. Any may be null. */
typedef struct {
    void (*locate)(sn_world *, void *);   /* the poses, or its own frames, have changed */
    void (*assemble)(sn_world *, void *); /* the bodies stand in their first poses, at rest */
    void (*begin)(sn_world *, void *);    /* a trial sub-step has been solved, and moved nothing */
    void (*begin_step)(sn_world *, void *, double step);
    double (*pace)(const sn_world *, const void *); /* the sub-steps in a second that it needs */
    /* Adds forces and rows. The sub-step may be tried again, so this changes no state. */
    void (*apply)(sn_world *, void *, double h);
    void (*measure)(sn_world *, void *);          /* a joint reads its load */
    int (*rejects)(sn_world *, void *, double h); /* has the sub-step solved again: a break, say */
    void (*moved)(sn_world *, void *, double h);  /* the sub-step is accepted, and at its end */
    void (*report)(sn_world *, void *,
                   double step); /* writes its outputs; the start is a step of 0 */
} sn_hooks;

/* engine.py has these in the same order. */
enum {
    SN_AXIS_JOINT,
    SN_SPRING,
    SN_ROPE,
    SN_RAIL,
    SN_JOINTS,
    SN_MESH,
    SN_WINCH,
    SN_PORT,
    SN_PORTS,
    SN_GAUGE,
    SN_PUSH,
    SN_MOTOR,
    SN_TURN,
    SN_BLADE
};

enum { SN_NO_BLOW, SN_BLOW_DUE, SN_BLOW_STRUCK };

static const sn_hooks *sn_hooks_of(const sn_part *part);

#include "world_geometry.c"
#include "world_calls.c"
#include "world_kinematics.c"
#include "world_matrix.c"
#include "world_rows.c"
#include "world_solve.c"
#include "world_laws.c"
#include "world_ledger.c"

#include "joint_rows.c"
#include "joint_loads.c"
#include "joint_axes.c"
#include "joint_lines.c"
#include "joint_rail.c"
#include "joint_sharing.c"
#include "joints.c"
#include "transmissions.c"
#include "ports.c"
#include "drives.c"

#define SN_DRIVE(own_begin_step, own_apply, own_moved, own_report)                                 \
    {.begin_step = own_begin_step,                                                                 \
     .apply = own_apply,                                                                           \
     .rejects = sn_drive_solved,                                                                   \
     .moved = own_moved,                                                                           \
     .report = own_report}

static const sn_hooks sn_kinds[] = {
    [SN_AXIS_JOINT] = {.locate = sn_axes_locate,
                       .begin_step = sn_axes_begin_step,
                       .pace = sn_axes_pace,
                       .apply = sn_axes_apply,
                       .measure = sn_axes_measure,
                       .moved = sn_axes_moved,
                       .report = sn_axes_report},
    [SN_SPRING] = {.locate = sn_joint_locate,
                   .begin_step = sn_spring_begin_step,
                   .pace = sn_line_pace,
                   .apply = sn_spring_apply,
                   .measure = sn_line_measure,
                   .moved = sn_spring_moved,
                   .report = sn_line_report},
    [SN_ROPE] = {.locate = sn_joint_locate,
                 .begin_step = sn_rope_begin_step,
                 .pace = sn_line_pace,
                 .apply = sn_rope_apply,
                 .measure = sn_line_measure,
                 .moved = sn_rope_moved,
                 .report = sn_rope_report},
    [SN_RAIL] = {.locate = sn_joint_locate,
                 .assemble = sn_rail_snap,
                 .begin_step = sn_rail_begin_step,
                 .apply = sn_rail_apply,
                 .measure = sn_rail_measure,
                 .rejects = sn_rail_rejects,
                 .moved = sn_rail_moved,
                 .report = sn_rail_report},
    [SN_JOINTS] = {.begin = sn_joints_begin,
                   .apply = sn_scale_masses,
                   .rejects = sn_joints_reject,
                   .moved = sn_keep_masses},
    [SN_MESH] = {.locate = sn_mesh_locate,
                 .begin_step = sn_transmission_begin_step,
                 .apply = sn_mesh_apply,
                 .rejects = sn_mesh_rejects,
                 .moved = sn_mesh_moved,
                 .report = sn_mesh_report},
    [SN_WINCH] = {.assemble = sn_winch_assemble,
                  .begin_step = sn_transmission_begin_step,
                  .apply = sn_winch_apply,
                  .rejects = sn_winch_rejects,
                  .moved = sn_winch_moved,
                  .report = sn_winch_report},
    [SN_PORT] = {.begin_step = sn_port_begin_step,
                 .apply = sn_port_apply,
                 .moved = sn_port_moved,
                 .report = sn_port_report},
    [SN_PORTS] = {.report = sn_ports_publish},
    [SN_GAUGE] = {.moved = sn_gauge_moved, .report = sn_gauge_report},
    [SN_PUSH] = SN_DRIVE(sn_push_begin_step, sn_push_apply, sn_push_moved, sn_drive_report),
    [SN_MOTOR] = SN_DRIVE(sn_motor_begin_step, sn_motor_apply, sn_drive_moved, sn_drive_report),
    [SN_TURN] = SN_DRIVE(sn_turn_begin_step, sn_turn_apply, sn_drive_moved, sn_drive_report),
    [SN_BLADE] = SN_DRIVE(sn_drive_begin_step, sn_blade_apply, sn_drive_moved, sn_blade_report),
};

static const sn_hooks *sn_hooks_of(const sn_part *part) { return &sn_kinds[part->kind]; }

/* Calls a hook on each part that has it. `part` names that part in the arguments. */
#define SN_CALL(w, hook, ...)                                                                      \
    for (const sn_part *part = (w)->parts; part < (w)->parts + (w)->part_count; part++)            \
        if (sn_hooks_of(part)->hook) sn_hooks_of(part)->hook(w, __VA_ARGS__)

enum { SN_MOST_HALVINGS = 6 };

static void sn_locate(sn_world *w) {
    sn_locate_links(w);
    SN_CALL(w, locate, part->self);
}

static void sn_collect_forces(sn_world *w, double h) {
    for (int32_t n = 0; n < w->link_count; n++) w->links[n].applied = w->links[n].held;
    w->row_count = 0;
    SN_CALL(w, apply, part->self, h);
}

static int sn_is_rejected(sn_world *w, double h) {
    for (const sn_part *part = w->parts; part < w->parts + w->part_count; part++)
        if (sn_hooks_of(part)->rejects && sn_hooks_of(part)->rejects(w, part->self, h)) return 1;
    return 0;
}

static void sn_sub_step(sn_world *w, double h, int halvings) {
    sn_errors errors;
    for (w->blow = SN_NO_BLOW;;) {
        sn_collect_forces(w, h);
        sn_solve(w, h);
        w->mj.mj_checkAcc(w->m, w->d);
        sn_check_health(w);
        if (w->d->solver_niter[0] >= SN_SOLVER_ROUNDS) sn_fail(w, SN_UNMET, NULL, 0);
        errors = sn_find_errors(w, h);
        if (halvings && sn_is_too_long(w, &errors)) {
            sn_sub_step(w, h / 2, halvings - 1);
            sn_sub_step(w, h / 2, halvings - 1);
            return;
        }
        if (!sn_is_rejected(w, h)) {
            if (w->blow != SN_BLOW_DUE) break;
            w->blow = SN_BLOW_STRUCK;
        }
        sn_locate(w);
    }
    mjData *d = w->d;
    sn_accept_errors(w, &errors, h);
    sn_book_sub_step(w, h);
    sn_copy(d->qvel, w->after, (size_t)w->m->nv);
    /* Extrapolated, a blow's acceleration would put a false load on the next sub-step's branches.
     * A free body has none, and that excess makes up for what the blow's own sub-step lacked. */
    for (int n = 0; n < w->m->nv; n++)
        if (w->blow == SN_NO_BLOW || !w->is_jointed[n]) d->qacc_warmstart[n] = d->qacc[n];
    w->mj.mj_integratePos(w->m, d->qpos, d->qvel, h);
    w->mj.mj_checkPos(w->m, d);
    w->mj.mj_checkVel(w->m, d);
    sn_check_health(w);
    w->state.time += h;
    sn_locate(w);
    SN_CALL(w, moved, part->self, h);
}

/* A change of the sub-step shifts the speeds' lag. A pace that rose and fell in every swing would so
 * drain energy, and it is held until no more than half of it has been needed for this long, in s. */
#define SN_PACE_HOLD 3.0

static double sn_held_pace(sn_world_state *s, double needed) {
    if (needed > s->pace || s->time > s->pace_needed_at + SN_PACE_HOLD) s->pace = needed;
    if (2 * needed >= s->pace) s->pace_needed_at = s->time;
    return s->pace;
}

/* The number of sub-steps in a second that the parts and the bodies' spins ask for; see spin.py. */
static double sn_pace_of_world(sn_world *w) {
    double turning = 0, tumbling = 0;
    for (const sn_part *part = w->parts; part < w->parts + w->part_count; part++)
        if (sn_hooks_of(part)->pace)
            turning = sn_max(turning, sn_hooks_of(part)->pace(w, part->self));
    for (const sn_link *link = w->links; link < w->links + w->link_count; link++) {
        if (!sn_is_rigid(link)) continue;
        const sn_vector spin = sn_to_body(&link->pose.rotation, link->twist.angular);
        turning = sn_max(turning, sn_length(spin) / link->most_turn);
        if (link->tilts && w->laws->max_sub_step * sn_length(spin) > link->slow_turn)
            tumbling = sn_max(tumbling, sn_spin_pace(link->pivot_moments, spin));
    }
    return sn_max(sn_held_pace(&w->state, turning), tumbling);
}

static void sn_tick(sn_world *w, double tick) {
    const int32_t count = sn_count_pieces(tick, w->laws->max_sub_step);
    sn_common_state *common = sn_vehicle_of(w->laws, w->law_state, 0).common;
    sn_hold_forces(w, tick);
    for (int32_t n = 0; n < count; n++) {
        const int32_t pieces = sn_spin_pieces(common, tick / count, sn_pace_of_world(w));
        for (int32_t i = 0; i < pieces; i++)
            sn_sub_step(w, tick / count / pieces, SN_MOST_HALVINGS);
    }
    sn_follow_motion(w, 1);
    SN_EACH_MOVING (w, n, car) sn_body_end_tick(&car, tick);
}

/* ---- The tasks that Python gives to sn_engine_run. ------------------------------------------- */

SN_KIND void sn_task_locate(sn_world *w, double unused) { (void)unused, sn_locate(w); }

SN_KIND void sn_task_set_wheels(sn_world *w, double unused) { (void)unused, sn_set_wheels(w); }

/* Only the laws' state follows the bodies' orders. Python then moves MuJoCo's. */
SN_KIND void sn_task_obey(sn_world *w, double unused) {
    (void)unused, sn_read_law_inputs(w);
    SN_EACH_BODY (w, n, car)
        if (sn_has_orders(car.state)) sn_body_obey(&car);
}

/* Brings the laws up to bodies that Python has moved, stopped or started. */
SN_KIND void sn_task_follow(sn_world *w, double unused) {
    (void)unused, sn_locate(w);
    sn_follow_motion(w, 0);
    sn_set_wheels(w);
    w->state.sub_steps += 1; /* so that springs are booked afresh, at their new lengths */
    SN_EACH_BODY (w, n, car) {
        car.state->yaw = sn_unwrapped_yaw(&w->links[n + 1].pose.rotation, car.state->yaw);
        sn_report_pose(&car);
    }
    sn_publish_laws(w);
}

SN_KIND void sn_task_assemble(sn_world *w, double unused) {
    (void)unused;
    SN_CALL(w, assemble, part->self);
}

/* Leaves the rows of a first sub-step, for sn_engine_matrices. */
SN_KIND void sn_task_collect_forces(sn_world *w, double h) { sn_collect_forces(w, h); }

SN_KIND void sn_task_begin(sn_world *w, double h) {
    sn_locate(w);
    sn_follow_motion(w, 0);
    sn_hold_forces(w, 0);
    sn_collect_forces(w, h);
    sn_solve(w, h);
    for (int n = 0; n < w->m->nv; n++)
        if (!sn_is_finite(w->d->qacc[n])) sn_fail(w, SN_BAD_START, NULL, 0);
    sn_begin_laws(w);
    SN_CALL(w, begin, part->self);
    sn_begin_ledger(w);
    sn_publish_laws(w);
    SN_CALL(w, report, part->self, 0);
}

SN_KIND void sn_task_start(sn_world *w, double time) {
    w->state.time = time;
    sn_read_law_inputs(w);
    sn_bodies_take_spins(w->laws, w->law_state);
}

SN_KIND void sn_task_step(sn_world *w, double step) {
    const int32_t count = sn_count_pieces(step, w->longest_tick);
    w->step = step;
    SN_CALL(w, locate, part->self);
    SN_CALL(w, begin_step, part->self, step);
    sn_read_law_inputs(w);
    sn_book_inputs(w);
    SN_EACH_MOVING (w, n, car) sn_body_begin_step(&car, step);
    for (int32_t n = 0; n < count; n++) sn_tick(w, step / count);
    SN_EACH_MOVING (w, n, car) sn_body_end_step(&car, step);
    sn_end_ledger_step(w);
    sn_publish_laws(w);
    SN_CALL(w, report, part->self, step);
}

/* The compiler is not told that `set_jump` returns twice, so nothing here is live after it. */
static SN_NOT_INLINED void sn_try(sn_world *w, void (*task)(sn_world *, double), double number) {
    volatile int has_landed = w->set_jump(w->landing, NULL);
    if (!has_landed) task(w, number);
    has_landed = 0; /* forbids a tail call, which would give up this frame */
}

/* Returns the failure, or 0. A task may run within another's question to Python. */
SN_KIND int32_t sn_engine_run(sn_world *w, void (*task)(sn_world *, double), double number) {
    __attribute__((aligned(16))) double landing[128];
    void *outer = w->landing;
    const mjfLogHandler handler = w->mj._mjPRIVATE_setTlsLogHandler(sn_hear_mujoco);
    sn_running = w, w->landing = landing, w->failure = 0;
    sn_try(w, task, number);
    w->mj._mjPRIVATE_setTlsLogHandler(handler);
    w->landing = outer;
    /* MuJoCo's own error may have come while other speeds stood in for its own. */
    if (w->failure) w->d->qvel = w->speeds, w->d->pstack = w->d->pbase = 0;
    return w->failure;
}

/* A row of a dense matrix over MuJoCo's speeds. */
static void sn_add_dense(sn_world *w, const sn_jacobian *j, int *columns, double *row) {
    int starts[2] = {0, 0};
    sn_matrix matrix = {0, starts, columns, w->spare};
    sn_append_jacobian(w, &matrix, j);
    sn_add_row_to(&matrix, 0, 1, row);
}

/* Adds to the matrices from MuJoCo's speeds to the links' twists, and to the locks' speeds. */
SN_KIND void sn_engine_matrices(sn_world *w, int *columns, double *twists, double *locks) {
    for (int32_t n = 0; n < 6 * w->link_count; n++, twists += w->m->nv) {
        const sn_vector way = sn_ways[n % 3];
        const sn_jacobian j =
            sn_single(n % 6 < 3 ? (sn_term){n / 6, {way, sn_zero}} : sn_about(n / 6, way));
        sn_add_dense(w, &j, columns, twists);
    }
    for (int32_t n = 0; n < w->row_count; n++, locks += w->m->nv)
        if (w->rows[n].is_lock) sn_add_dense(w, &w->rows[n].jacobian, columns, locks);
}
