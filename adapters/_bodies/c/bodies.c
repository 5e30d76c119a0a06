/* Free bodies and their wheels as a steppable kind. The engine on MuJoCo shares their laws. */
#ifndef SN_BODIES_C
#define SN_BODIES_C

#include "flat_run.h"

#include "bodies.h"
#include "expr_table.c"

#include "body_geometry.c"
#include "body_ground.c"
#include "body_suspension.c"
#include "body_steering.c"
#include "body_ports.c"
#include "body_tick.c"
#include "body_placing.c"
#include "body_spin.c"
#include "body_ledger.c"
#include "body_motion.c"

enum { SN_BODIES_BLEW_UP = 1, SN_BODIES_UNSOLVED, SN_BODIES_LONG_STEP };
#define SN_MOST_SUB_STEPS 1e8
/* Of a position, velocity or spin, in SI units. */
#define SN_MOST_MOTION 1e10
/* In rad. A body that turns by more in a tick cannot hold its torque in its own axes. */
#define SN_MOST_HELD_TURN 0.1

static inline sn_vehicle sn_vehicle_of(const sn_bodies_model *model, double *state, int32_t n) {
    const sn_body *body = &model->bodies[n];
    sn_body_state *bodies = (void *)state;
    sn_wheel_state *wheels = (void *)(bodies + model->body_count);
    return (sn_vehicle){model, body, model->wheels + body->first_wheel, bodies + n,
                        wheels + body->first_wheel, (void *)(wheels + model->wheel_count)};
}

static inline sn_body_ledger *sn_ledger_in(const sn_bodies_model *model, double *state) {
    sn_wheel_state *wheels = (void *)((sn_body_state *)(void *)state + model->body_count);
    return &((sn_common_state *)(void *)(wheels + model->wheel_count))->ledger;
}

static size_t sn_bodies_state_length(const void *tables) {
    const sn_bodies_model *model = tables;
    return ((size_t)model->body_count * sizeof(sn_body_state) +
            (size_t)model->wheel_count * sizeof(sn_wheel_state) + sizeof(sn_common_state)) /
           sizeof(double);
}

static size_t sn_bodies_size(const void *tables) {
    const sn_bodies_model *model = tables;
    return sn_flat_size(sn_bodies_state_length(model),
                        (size_t)model->wheel_count * sizeof(sn_corner));
}

/* The first accelerations are those of a trial sub-step. */
static void sn_bodies_reset(void *opened) {
    sn_flat_run *run = opened;
    const sn_bodies_model *model = run->model;
    const double h = model->max_sub_step;
    sn_corner *corners = run->work;
    sn_stored stored = {0, 0, 0};
    sn_flat_restore(run, model->initial);
    for (int32_t n = 0; n < model->body_count; n++) {
        const sn_vehicle car = sn_vehicle_of(model, run->state, n);
        const sn_axes axes = sn_axes_of(car.state->motion.attitude);
        sn_vector velocity_change = {0, 0, 0}, spin_change = {0, 0, 0};
        sn_report_pose(&car);
        sn_body_push(&car, 0, 0);
        if (sn_is_on(&car))
            sn_find_changes(&car, &axes, h, 0, corners, &velocity_change, &spin_change);
        /* The trial's loads lack the tyre forces that hold a vehicle on a slope. */
        for (int32_t i = 0; i < car.body->wheel_count && !car.body->starts_settled; i++)
            if (sn_is_on(&car)) car.wheel_states[i].load = sn_max(0, corners[i].load);
        sn_body_begin(&car, sn_times(1 / h, sn_to_world(&axes, velocity_change)),
                      sn_times(1 / h, spin_change));
        for (int32_t i = 0; i < car.body->wheel_count && sn_is_on(&car); i++)
            sn_book_corner(&car, i, &corners[i], 0);
        sn_add_stored(&car, &axes, 0, &stored);
    }
    sn_open_ledger(model, sn_ledger_in(model, run->state), stored);
}

static void *sn_bodies_open(const void *model, void *memory) {
    sn_flat_run *run = sn_flat_open(model, sn_bodies_state_length(model), memory);
    sn_bodies_reset(run);
    return run;
}

/* The wheels' spins at the start are no change for their bodies to feel. */
static void sn_bodies_take_spins(const sn_bodies_model *model, double *state) {
    for (int32_t n = 0; n < model->body_count; n++) {
        const sn_vehicle car = sn_vehicle_of(model, state, n);
        car.state->wheels_momentum = sn_spin_momentum(&car, car.state->motion.attitude);
    }
}

static int32_t sn_bodies_start(void *opened, double time) {
    sn_flat_run *run = opened;
    sn_bodies_take_spins(run->model, run->state);
    return sn_flat_start(run, time);
}

static int32_t sn_count_pieces(double duration, double longest) {
    const double least = duration / longest - SN_STEP_ROUNDING;
    const int32_t whole = (int32_t)least;
    return whole < least || !whole ? whole + 1 : whole;
}

/* The energy that a body gains by being switched or moved is supplied. */
static SN_NOT_INLINED void sn_obey_and_book(const sn_vehicle *car, double h) {
    sn_stored before = {0, 0, 0}, after = {0, 0, 0};
    sn_axes axes = sn_axes_of(car->state->motion.attitude);
    sn_add_stored(car, &axes, h, &before);
    sn_body_obey(car);
    axes = sn_axes_of(car->state->motion.attitude);
    sn_add_stored(car, &axes, h, &after);
    car->common->ledger.work += sn_total_of(after) - sn_total_of(before);
}

/* Adds what it then holds to `stored`. */
static int32_t sn_body_step(const sn_vehicle *car, double step, sn_corner *corners,
                            sn_stored *stored) {
    const int32_t ticks = sn_count_pieces(step, car->model->longest_tick);
    const double tick = step / ticks;
    const int32_t count = sn_count_pieces(tick, car->model->max_sub_step);
    const sn_body_motion *m = &car->state->motion;
    double h = 0;
    if (sn_has_orders(car->state)) sn_obey_and_book(car, tick / count);
    sn_body_begin_step(car, step);
    for (int32_t n = 0; n < ticks && sn_is_on(car); n++) {
        const double pace = sn_spin_pace(car->body->moments, m->spin);
        const int32_t pieces = count * sn_spin_pieces(car->common, tick / count, pace);
        const int is_fast = tick * sn_length(m->spin) > SN_MOST_HELD_TURN;
        sn_body_push(car, tick, is_fast);
        const int is_solved = sn_body_move(car, h = tick / pieces, pieces, is_fast, corners);
        const double squares = sn_inner(m->centre, m->centre) + sn_inner(m->spin, m->spin) +
                               sn_inner(m->velocity, m->velocity);
        if (!(squares < SN_MOST_MOTION * SN_MOST_MOTION)) return SN_BODIES_BLEW_UP;
        if (!is_solved) return SN_BODIES_UNSOLVED;
        sn_body_end_tick(car, tick);
    }
    sn_body_end_step(car, step);
    const sn_axes axes = sn_axes_of(m->attitude);
    sn_add_stored(car, &axes, h, stored);
    return 0;
}

static int32_t sn_bodies_step(void *opened, double step) {
    sn_flat_run *run = opened;
    const sn_bodies_model *model = run->model;
    if (step > SN_MOST_SUB_STEPS * model->max_sub_step) return SN_BODIES_LONG_STEP;
    sn_stored stored = {0, 0, 0};
    sn_flat_save(run, run->backup);
    for (int32_t n = 0; n < model->body_count; n++) {
        const sn_vehicle car = sn_vehicle_of(model, run->state, n);
        const int32_t status = sn_body_step(&car, step, run->work, &stored);
        if (status) {
            sn_flat_restore(run, run->backup);
            return status;
        }
    }
    sn_balance_ledger(sn_ledger_in(model, run->state), stored);
    return 0;
}

static void sn_bodies_explain(const void *run, int32_t status, sn_failure *failure) {
    (void)run;
    if (status == SN_BODIES_LONG_STEP)
        failure->reason = "the step is over 1e8 times `maxSubStep`; shorten it, or raise that";
    else if (status == SN_BODIES_UNSOLVED)
        failure->reason = "the bodies blew up (no loads meet the ground and the stops); check the "
                          "forces and impulses on them, or lower `maxSubStep`";
    else
        failure->reason = "the bodies blew up (a position or speed passed 1e10); check the forces "
                          "and impulses on them, or lower `maxSubStep`";
}

SN_KIND const sn_steppable sn_bodies = {
    SN_FLAT_CALLS,
    .start = sn_bodies_start,
    .size = sn_bodies_size,
    .open = sn_bodies_open,
    .reset = sn_bodies_reset,
    .step = sn_bodies_step,
    .explain = sn_bodies_explain,
    .state_length = sn_bodies_state_length,
};

#ifdef SN_FOR_PYTHON
#include "body_calls.c"
#endif

#endif
