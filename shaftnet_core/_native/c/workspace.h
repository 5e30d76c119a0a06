/* The solver's scratch memory. All of it follows from the state, so none of it is ever saved.
 *
 * A tick solves for the change d of each dof's speed. Its equations are "cells": first one per dof,
 *     mass weight * d = push - J' T,
 * then one per row, whose `excess` is J d - goal:
 *     rigid or held: excess = 0        soft: T = known + weight * excess        absent: T = known.
 */
#ifndef SN_WORKSPACE_H
#define SN_WORKSPACE_H

#include "kernel.h"

/* A higher level is met exactly, whatever that costs the levels below. */
enum { SN_ABSENT = -1, SN_SOFT, SN_HELD, SN_RIGID, SN_LEVEL_COUNT };

enum { SN_KRYLOV_LIMIT = 40, SN_STAGE_COUNT = 5 };

/* pivot' = keep * pivot + take * moving;  moving' = moving - ratio * pivot */
typedef struct {
    int32_t moving, pivot;
    double ratio, keep, take;
} sn_rotation;

/* The cell that holds one column on one level. */
typedef struct {
    int32_t cell; /* -1 while empty */
    double lead, weight;
} sn_slot;

typedef struct {
    int32_t cell;
    double inverse_lead;
    const double *tail;
} sn_pivot;

typedef struct {
    int stale;
    int32_t rotation_count;
    int32_t *level;          /* cells */
    double *weight;          /* cells */
    double *leftover_weight; /* cells: not 0 for soft cells that the rotations emptied */
    sn_slot *slots;          /* dofs x levels */
    double *tails;           /* fill x levels: each slot's coefficients past its lead */
    sn_pivot *pivots;        /* dofs */
    double *scattered;       /* dofs: the row being merged; all 0 between merges */
    sn_rotation *rotations;  /* rotation_limit */
} sn_factor;

/* The right-hand side of one solve. */
typedef struct {
    double *push;  /* dofs */
    double *goal;  /* rows */
    double *known; /* rows */
} sn_load;

typedef struct {
    double *change; /* dofs */
    double *cells;  /* cells: the right-hand side going in, torques coming out */
    double *torque; /* rows: the tail of `cells` */
} sn_motion;

typedef struct {
    double mobility;    /* 1 / mass weight, or 0 if the dof is fixed */
    double base;        /* the speed that `change` is added to */
    double free_weight; /* mass weight and push without the curve */
    double free_push;
    double imbalance;   /* push - mass weight * d - J' T */
    double torque_size; /* the same sum in absolute values */
    double end_speed;
    int32_t curve; /* or -1 */
    int16_t fixed;
    int16_t usual; /* neither fixed, nor a port, nor with a curve */
} sn_mass;

/* A row as it stands in this tick. */
typedef struct {
    double weight;
    double low, high;
    double target;
    double give, stride; /* see circle.c */
    double start_slip;
    double gap;       /* the slip if no free dof changed its speed */
    double goal_size; /* the goal's terms in absolute values */
    double excess;
    double excess_size;
    int32_t first_entry, end_entry;
    int32_t law;
    int8_t compliant, bounded;
    int8_t side, next_side, valid_side;
    int8_t tied;  /* at a bound, but it might hold */
    int8_t still; /* at a bound, yet without slip */
} sn_live_row;

/* A bounded row in the interior-point method; see interior.c. */
typedef struct {
    int32_t row;
    double torque, room_above, room_below, slip_above, slip_below;
    double torque_step, slip_above_step, slip_below_step;
} sn_barrier;

/* The straight piece of a curve's rising part that the tick has reached; see curve.c. */
typedef struct {
    int32_t first_segment, last_segment;
    double from, to;
    double anchor; /* a speed within the piece */
    double torque; /* at the anchor, falling segments left out */
    double slope;
    double implicit_slope; /* the share of the slope that sits on the mass diagonal */
} sn_rise;

/* A flow's torque and its slope by each of its dofs, at the speeds last tried; see flow.c. */
typedef struct {
    double torque;
    double slopes[2];
    double last_move; /* of its known torque */
} sn_tangent;

/* Where an output is just one number of the state, times a factor; see outputs.c. */
typedef struct {
    const double *value; /* NULL if it takes a formula */
    double factor;
} sn_shortcut;

/* What an inner step keeps of one dof or row from its stages; see stages.c. */
typedef struct {
    double start;                                  /* speed or windup */
    double increments[SN_STAGE_COUNT];             /* of that */
    double torque, power, drag, drag_power, speed; /* weighted sums */
} sn_tally;

/* The outer loop's unknowns: a follower's bound, a circle's give, a steep curve's anchor, and a
 * flow's torque. */
enum { SN_BOUND = 1, SN_GIVE = 2, SN_ANCHOR = 4, SN_FLOW = 8 };

typedef struct {
    int kind;
    int32_t index; /* of the row, the curve or the flow */
    double scale;
} sn_unknown;

typedef struct {
    int32_t count;
    int kinds;            /* those among the unknowns */
    double damping;       /* added to the circles' diagonal of Newton's matrix */
    double flow_miss;     /* of all flows together, before their last step */
    int retreats;         /* from that step */
    sn_unknown *unknowns; /* followers + curves + flows, as are the next two */
    double *residual;     /* in units of each unknown's scale */
    double *step;
    double *basis;    /* (dimension limit + 1) vectors of unknowns */
    double *triangle; /* dimension limit squared */
} sn_outer;

typedef struct {
    int32_t count;
    int32_t *rows;
} sn_row_list;

struct sn_kernel {
    const sn_model *model;

    double *state, *backup;
    sn_whole *whole;
    sn_dof *dofs;
    sn_row *rows;
    double *entries, *memories, *fields, *requests;

    int prepared;  /* the lists and weights below match the fields in effect and the tick */
    int in_step;   /* each row's side is as the state records it, and is applied to the factor */
    int at_rest;   /* the next tick would be posed, and so solved, exactly as the last one was */
    int met;       /* whether that one met every law */
    int overdamps; /* the tick damps some spring more than its own damping does */
    int changed;   /* a formula has changed a coefficient since this was cleared */
    sn_row_list live, off, bounded, followers, circles, peaked;
    sn_mass *masses;
    sn_live_row *live_rows; /* indexed by row */

    sn_factor factor;
    sn_load load, trial_load;
    sn_motion motion, trial;
    sn_motion size; /* `motion` summed in absolute values, which bounds its rounding */
    int accurate;   /* `motion` meets every cell to SN_ACCURATE */
    int refined;
    int plain;                 /* every bounded row is on its side by a margin */
    int sized;                 /* `size` and `clash` belong to `motion` */
    int clash[SN_LEVEL_COUNT]; /* the rows on this level contradict each other */

    int32_t barrier_count;
    sn_barrier *barriers;
    sn_rise *rises;
    sn_tangent *tangents;
    sn_outer outer;

    double *means; /* over the step so far: each dof's source and drag, then each row's torque */
    sn_tally *tallies; /* cells */
    int8_t *phases;    /* rows: as of the last inner step; see events.c */
    sn_observer *observer;
    sn_shortcut *shortcuts; /* outputs */
    sn_poll *poll;
    int32_t row_ticks; /* since the last poll */

    int32_t faulty_field;
    sn_effort effort;
};

#endif
