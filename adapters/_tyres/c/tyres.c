/* Tyres as a steppable kind. Each publishes its force law about the present slip. */
#ifndef SN_TYRES_C
#define SN_TYRES_C

#include "flat_run.h"
#include "tyres.h"

/* A tyre's force law about its present slip, within the circle of radius `limit`:
 *
 *     force      =  slip_stiffness (slip speed / |ground speed| - slip_offset)
 *     side force = -cornering_stiffness (side speed / |ground speed| - side_slip_offset)
 */
typedef struct {
    double slip_stiffness, cornering_stiffness, slip_offset, side_slip_offset, limit;
    double aligning_moment, relaxation_length, slip_relaxation_length; /* if the fit gives them */
} sn_tyre_secant;

#include "tyre_magic_formula.c"

/* The reported slips and forces divide by at least this speed, so a parked wheel shows none. */
#define SN_TYRE_STANDSTILL 0.01

/* Below this speed (m/s) the moment fades out, and relaxation gets no slower, as in the network. */
#define SN_TYRE_WALKING 1.0

/* length / speed dF/dt = steady - F, by implicit Euler over the distance rolled */
static inline double sn_relaxed(double old, double steady, double length, double rolled) {
    return length > 0 ? steady + (old - steady) * length / (length + rolled) : steady;
}

/* Writes the outputs, and returns whether they are finite. */
static int sn_tyre_respond(const sn_tyres_model *model, const sn_tyre *tyre, sn_tyre_state *s,
                           double step) {
    const sn_tyre_fit *fit = tyre->fit < 0 ? NULL : &model->fits[tyre->fit];
    const double load = sn_max(0, s->load), grip = sn_max(0, s->ground_grip) * tyre->grip;
    /* The simple law is linear in slip, up to a friction circle. */
    sn_tyre_secant law = {
        tyre->slip_stiffness, tyre->cornering_stiffness, 0, 0, grip * load, 0, 0, 0};
    if (fit) law = sn_magic_secant(fit, tyre, load, grip, s);
    const double speed = sn_abs(s->ground_speed), fade = sn_min(1, speed / SN_TYRE_WALKING);
    /* camber thrust = -camber stiffness inclination */
    if (tyre->camber_stiffness > 0 && law.cornering_stiffness > 0)
        law.side_slip_offset -=
            fade * tyre->camber_stiffness * s->inclination / law.cornering_stiffness;
    const double reference = sn_max(SN_TYRE_STANDSTILL, sn_abs(s->ground_speed));
    const double slip = s->slip_speed / reference, side_slip = s->side_speed / reference;
    double force = law.slip_stiffness * (slip - law.slip_offset);
    double side_force = law.cornering_stiffness * (law.side_slip_offset - side_slip);
    const double total = sn_hypot(force, side_force);
    if (total > law.limit) {
        force = force * law.limit / total;
        side_force = side_force * law.limit / total;
    }
    /* The side force acts behind the centre, by a trail that is gone once the tyre slides. */
    double moment = law.aligning_moment;
    if (tyre->trail > 0 && total < law.limit)
        moment = -sn_with_sign(tyre->trail, s->ground_speed) * (1 - total / law.limit) * side_force;
    s->relaxation_length = law.relaxation_length + tyre->relaxation_length;
    s->slip_relaxation_length = law.slip_relaxation_length + tyre->slip_relaxation_length;
    if (law.limit == 0) s->force = s->side_force = s->aligning_moment = 0;
    const double rolled = sn_max(speed, SN_TYRE_WALKING) * step;
    force = sn_relaxed(s->force, force, s->slip_relaxation_length, rolled);
    side_force = sn_relaxed(s->side_force, side_force, s->relaxation_length, rolled);
    s->aligning_moment = sn_relaxed(s->aligning_moment, fade * moment, s->relaxation_length, rolled);
    s->connected = 1;
    s->slip_stiffness = law.slip_stiffness;
    s->cornering_stiffness = law.cornering_stiffness;
    s->slip_offset = law.slip_offset;
    s->side_slip_offset = law.side_slip_offset;
    s->limit = law.limit;
    s->rolling_force =
        fit ? tyre->radius_ratio * sn_magic_rolling_force(fit, load, s->ground_speed, force)
            : tyre->rolling_resistance * load;
    s->force = force;
    s->side_force = side_force;
    s->slip = slip;
    s->slip_angle = sn_atan(side_slip);
    /* Whatever else is not finite makes a force so. */
    const double sum = law.limit + s->rolling_force + force + side_force + s->aligning_moment;
    return sum - sum == 0;
}

static size_t sn_tyres_state_length(const void *model) {
    const sn_tyres_model *tyres = model;
    return (size_t)tyres->tyre_count * (sizeof(sn_tyre_state) / sizeof(double));
}

static size_t sn_tyres_size(const void *model) {
    return sn_flat_size(sn_tyres_state_length(model), 0);
}

static void sn_tyres_reset(void *run) {
    const sn_tyres_model *model = ((sn_flat_run *)run)->model;
    sn_flat_restore(run, model->initial);
}

static void *sn_tyres_open(const void *model, void *memory) {
    sn_flat_run *run = sn_flat_open(model, sn_tyres_state_length(model), memory);
    sn_tyres_reset(run);
    return run;
}

/* A status is the number of the tyre that overflows, from 1. */
static int32_t sn_tyres_step(void *opened, double step) {
    sn_flat_run *run = opened;
    const sn_tyres_model *model = run->model;
    sn_tyre_state *states = (void *)run->state;
    sn_flat_save(run, run->backup);
    for (int32_t n = 0; n < model->tyre_count; n++)
        if (!sn_tyre_respond(model, &model->tyres[n], &states[n], step)) {
            sn_flat_restore(run, run->backup);
            return n + 1;
        }
    return 0;
}

static void sn_tyres_explain(const void *run, int32_t status, sn_failure *failure) {
    const sn_tyres_model *model = ((const sn_flat_run *)run)->model;
    failure->subject = (const char *)model->labels + model->tyres[status - 1].label;
    failure->reason = "check what feeds its load, grip and speeds";
}

SN_KIND const sn_steppable sn_tyres = {
    SN_FLAT_CALLS,
    .start = sn_flat_start,
    .size = sn_tyres_size,
    .open = sn_tyres_open,
    .reset = sn_tyres_reset,
    .step = sn_tyres_step,
    .explain = sn_tyres_explain,
    .state_length = sn_tyres_state_length,
};

#endif
