/* The solver's scratch memory. All of it follows from the state, so none of it is ever saved.
 *
 * A tick solves for the change d of each dof's speed and for each row's torque T. The linear system
 * has first one equation for each dof,
 *     mass weight * d = force - J' T,
 * and then one for each row, which depends on the row's level. With violation = J d - goal:
 *     rigid or held:  violation = 0
 *     soft:           T = known + weight * violation
 *     absent:         T = known.
 * solver_problem.c derives the weights, forces and goals. A "size" is a sum taken again in absolute
 * values, which bounds the rounding error of that sum.
 */

/* Priority levels. A higher level is met exactly, whatever that costs the levels below. */
enum { SN_ABSENT = -1, SN_SOFT, SN_HELD, SN_RIGID, SN_LEVEL_COUNT };

enum { SN_KRYLOV_LIMIT = 40, SN_STAGE_COUNT = 5 };

/* A Givens rotation of two equations:
 *     pivot' = keep * pivot + take * moving,   moving' = moving - ratio * pivot */
typedef struct {
    int32_t moving, pivot;
    double ratio, keep, take;
} sn_rotation;

/* The rigid or held equation whose first nonzero coefficient, the lead, is in one column. */
typedef struct {
    int32_t equation; /* -1 while empty */
    double lead, weight;
} sn_slot;

typedef struct {
    int32_t equation;
    double inverse_lead;
    const double *tail;
} sn_pivot;

typedef struct {
    int stale;
    int reweighed; /* a soft equation has a new weight, which leaves the levels above as they are */
    int32_t rotation_count, hard_rotation_count;
    int32_t soft_row_count;
    int32_t plain_column_count, plain_rotation_count, plain_row_count; /* see sn_reweigh_plain */
    int32_t *level;          /* equations */
    double *weight;          /* equations */
    double *leftover_weight; /* equations: not 0 for soft ones that were reduced to 0 = rhs */
    sn_slot *slots;          /* dofs x the levels above SN_SOFT */
    double *soft_weights;    /* dofs: a soft slot always holds its dof's equation, with a lead of 1 */
    double *tails;           /* levels x fill: each slot's coefficients past its lead */
    int32_t *soft_rows;      /* rows: the places of the soft ones in `rows_by_column` */
    sn_pivot *pivots;        /* dofs */
    double *scattered;       /* dofs: the row being merged; all 0 between merges */
    sn_rotation *rotations;  /* rotation_limit */
} sn_factor;

/* The right-hand side of one solve. */
typedef struct {
    double *force; /* dofs */
    double *goal;  /* rows */
    double *known; /* rows */
} sn_load;

typedef struct {
    double *change;      /* dofs */
    double *by_equation; /* equations: the right-hand side going in, torques coming out */
    double *torque;      /* rows: the last part of `by_equation` */
} sn_motion;

typedef struct {
    double mobility;   /* 1 / mass weight, or 0 if the dof is fixed */
    double base;       /* the speed that `change` is added to */
    double own_weight; /* mass weight and force without the torque curve */
    double own_force;
    double imbalance;   /* force - mass weight * d - J' T */
    double torque_size; /* the same sum in absolute values */
    double end_speed;
    int32_t curve; /* or -1 */
    int16_t fixed;
    int16_t ordinary; /* neither fixed, nor a port, nor with a curve */
} sn_mass;

/* The kernel's lists that a row is in, and whether the tick overdamps it. */
enum {
    SN_IS_LIVE = 1,
    SN_IS_OFF = 2,
    SN_IS_BOUNDED = 4,
    SN_IS_FOLLOWER = 8,
    SN_IS_CIRCLE = 16,
    SN_IS_PEAKED = 32,
    SN_IS_OVERDAMPED = 64
};

/* Where a formula has changed a coefficient. A Jacobian's entries count with their row. */
enum { SN_IN_WHOLE = 1, SN_IN_DOF = 2, SN_IN_ROW = 4 };

/* A row as it stands in this tick. If it is switched off, only `traits` holds. */
typedef struct {
    double weight;
    double low, high;
    double target;
    double extra_compliance, last_factor; /* see law_circle.c and solver_relax.c */
    double start_slip;
    double base_slip; /* the slip if no free dof changed its speed */
    double goal_size; /* the goal's terms in absolute values */
    double violation;
    double violation_size;
    int32_t first_entry, end_entry;
    int32_t law;
    int8_t traits; /* the SN_IS_ flags, or-ed */
    int8_t compliant, bounded;
    int8_t active_bound, next_bound, saved_bound;
    int8_t tied;  /* at a bound, though holding may be just as valid */
    int8_t still; /* at a bound, yet without slip */
} sn_live_row;

/* A bounded row in the interior-point method; see solver_interior.c. */
typedef struct {
    int32_t row;
    double torque, room_above, room_below, slip_above, slip_below;
    double torque_step, slip_above_step, slip_below_step;
} sn_barrier;

/* The straight piece on which a torque curve's rising part is linearised; see law_curve.c. */
typedef struct {
    int32_t first_segment, last_segment;
    double from, to;
    double anchor; /* a speed within the piece */
    double torque; /* at the anchor, falling segments left out */
    double slope;
    double implicit_slope; /* the share of the slope that sits on the mass diagonal */
    double gain;           /* see solver_relax.c */
} sn_piece;

/* A nonlinear row's torque and its derivatives by its dofs' speeds, at the speeds last tried. */
typedef struct {
    double torque;
    double slopes[2];
    double last_move; /* of its known torque */
    double gain;      /* see solver_relax.c */
} sn_tangent;

/* An output that is (a - b) c + d of stored numbers, and so needs no formula. */
typedef struct {
    const double *a, *b, *c, *d; /* `a` is NULL if it takes a formula */
} sn_shortcut;

/* What an inner step accumulates over its stages for one dof or row; see step_sdirk.c. */
typedef struct {
    double start;                                  /* speed or windup */
    double increments[SN_STAGE_COUNT];             /* of that */
    double torque, power, drag, drag_power, speed; /* weighted sums */
    double intake;                                 /* the same of a row's `power` */
} sn_stage_sums;

/* The members of sn_dof and sn_row that a step reports as means over its ticks. */
typedef struct {
    double source_torque, drag_torque, acceleration, power;
} sn_dof_means;

typedef struct {
    double torque, power;
} sn_row_means;

/* A followed expression's value at each stage of an inner step, and last at that step's start. */
typedef struct {
    double at[SN_STAGE_COUNT + 1];
} sn_followed;

/* The outer loop's unknowns: a follower's bound, a friction circle's extra compliance, a steep
 * curve's anchor speed, and a nonlinear row's torque. */
enum { SN_BOUND = 1, SN_COMPLIANCE = 2, SN_ANCHOR = 4, SN_TORQUE = 8 };

typedef struct {
    int kind;
    int32_t index; /* of the row, the curve or the nonlinear row */
    double scale;
} sn_unknown;

typedef struct {
    int32_t count;
    int kinds;            /* the kinds that are present, or-ed */
    double damping;       /* added to the circles' diagonal of Newton's matrix */
    double mismatch;      /* summed over the nonlinear rows, before their last step */
    int backtracks;       /* how often that step has been halved */
    sn_unknown *unknowns; /* followers + curves + nonlinear rows, as are the next two */
    double *residual;     /* in units of each unknown's scale */
    double *step;
    double *basis;    /* (dimension limit + 1) vectors of unknowns */
    double *triangle; /* dimension limit squared */
} sn_outer;

typedef struct {
    int32_t count;
    int32_t *rows;
} sn_row_list;

#define SN_EACH_ROW(i, list)                                                                       \
    for (int32_t n_ = 0, i; n_ < (list).count && (i = (list).rows[n_], 1); n_++)

struct sn_kernel {
    const sn_model *model;

    double *state, *backup;
    double *rested; /* the memories and fields as the tick that came to rest read them */
    sn_whole *whole;
    sn_dof *dofs;
    sn_row *rows;
    double *entries, *memories, *fields, *requests;
    double *values; /* the expressions' own memories */
    sn_sample *samples;

    int prepared; /* the lists and weights below match the fields in effect and the tick */
    int active_set_current; /* the state and the factor both hold the rows' active bounds */
    int at_rest;   /* the next tick would be posed, and so solved, exactly as the last one was */
    int settled;   /* whether that tick met every law */
    int overdamps; /* the tick damps some spring more than its own damping does */
    int changed;   /* a formula has changed a coefficient since this was cleared */
    int stored;    /* the SN_IN_ flags of such changes, or-ed since this was cleared */
    int32_t kept_fields; /* in SN_FIELD_BITS, those that a refresh may pass over; otherwise 0 */
    int no_nan;    /* every coefficient is known to be a number */
    sn_row_list live, off, bounded, followers, circles, peaked;
    sn_mass *masses;
    sn_live_row *live_rows; /* indexed by row */

    sn_factor factor;
    sn_load load, trial_load;
    sn_motion motion, trial;
    sn_motion size; /* `motion` summed in absolute values, which bounds its rounding */
    int accurate;   /* `motion` meets every equation too well to need refining */
    int refined;
    int solved_ahead;                 /* `motion` already holds the next round's solve */
    int has_margin;                   /* the active set is valid by more than any rounding */
    int sized;                        /* `size` and `inconsistent` belong to `motion` */
    int inconsistent[SN_LEVEL_COUNT]; /* the rows on this level contradict each other */

    int32_t barrier_count;
    sn_barrier *barriers;
    sn_piece *pieces;
    sn_tangent *tangents;
    sn_outer outer;

    sn_dof_means *dof_means; /* over the step so far */
    sn_row_means *row_means;
    sn_dof_means *other_dof_means; /* see step_sampled.c */
    sn_row_means *other_row_means;
    sn_followed *followed;
    sn_stage_sums *stage_sums; /* equations */
    int32_t stage;             /* the one being solved; 0 outside an inner step */
    double least_rate;         /* of inner steps per second, as the elements last asked */
    int8_t *phases;            /* rows: as of the last inner step; see step_events.c */
    sn_observer *observer;
    sn_shortcut *shortcuts; /* outputs */
    sn_poll *poll;
    int32_t row_ticks; /* rows times ticks since the last poll */

    double elapsed; /* since sn_whole's time, to the end of the last tick or inner step */
    int has_driven; /* an expression has changed a field since this was cleared */
    int32_t bad_field, bad_label;
    double bad_time;
    sn_effort effort;
};

/* Kahan's summation. */
static inline void sn_add(sn_sum *sum, double term) {
    const double corrected = term - sum->carry;
    const double total = sum->value + corrected;
    sum->carry = (total - sum->value) - corrected;
    sum->value = total;
}
