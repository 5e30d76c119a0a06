/* The step kernel: its tables, its state and its calls.
 *
 * The kernel knows degrees of freedom (dofs), constraint rows and torque curves. It knows no link
 * kinds and no FMI, has no globals, and allocates nothing. Python reads the declarations below
 * (abi.py), so write each member and argument as `type name` or `type *name`.
 */
#ifndef SN_KERNEL_H
#define SN_KERNEL_H

#include <stddef.h>
#include <stdint.h>

#include "steppable.h"

#ifndef SN_API
#define SN_API static inline
#endif

/* ---- State: doubles only and no pointers, so that a copy is a saved state. -------------------
 * In order: sn_whole, the dofs, the rows, the Jacobian's entries, the elements' memories, the
 * fields in effect, the fields as requested for the next step, and the samples of delays. */

/* A compensated sum: `carry` is what rounding has added to `value`. */
typedef struct {
    double value;
    double carry;
} sn_sum;

typedef struct {
    double max_step;
    double precise;   /* 1 for error-controlled inner steps, 0 for equal ticks */
    double tolerance; /* of those inner steps */
    double preloads;  /* 1 if springs start wound up by their loads */
    double engages;   /* 1 if initial speeds follow through clutches and brakes too */

    double requested; /* only fields below this index can differ from their requests */
    double first_request; /* no field before this one has a request */
    double step;      /* length of the last step */
    double tick;      /* length of the last implicit Euler solve */
    double span;      /* length of the last tick or inner step */
    double settled;
    double overdamped;      /* 1 once a tick has damped a spring more than its own damping does */
    double just_overdamped; /* 1 only in the step that set `overdamped` */
    double past_curve;      /* from 1, the first curve that gave too much power past its ends */
    double just_past_curve; /* the same, only in the step that set it */
    double allowed_span;    /* the longest inner step within the tolerance; 0 at the start */
    double switch_time;     /* when a row last reached or left a bound */
    double event_count;
    double event_time;
    sn_sum time;
    sn_sum supplied;
    sn_sum dissipated;
    sn_sum numerical;
} sn_whole;

/* A degree of freedom. Formulas write the first group; ticks write the second. */
typedef struct {
    double inertia;
    double damping;
    double applied;  /* constant torque */
    double throttle; /* the factor on its torque curve */
    double driven;   /* 1 if it turns at driven_speed whatever the load */
    double driven_speed;
    double stated;  /* 1 if its initial speed is given; it follows rigid rows at 0, springs at -1 */
    double brake;   /* the share of its dry friction that is a brake's, as a torque */
    double is_port; /* not 0 if it stands for another subsystem, outside our energy balance */
    double housed;  /* 1 if it turns in the network's housing */

    double speed;
    double source_torque; /* applied plus curve torque, or the torque that held driven_speed */
    double drag_torque;
    double acceleration;
    double power; /* of source_torque */
    sn_sum angle;
    sn_sum loss;
    sn_sum sent; /* a port's running totals: impulse, elapsed time, and work */
    sn_sum sent_time;
    sn_sum work;
} sn_dof;

/* A constraint row. With v the dofs' speeds and J the row's Jacobian, slip = J v - target, and the
 * row's torque T puts -J' T on the dofs. T stays within [low, high]. A row whose bounds scale with
 * another row's torque is a follower, and that other row is its leader. Any other row is switched
 * off unless low < high. */
typedef struct {
    double low;
    double high;
    double gain;         /* with a leader, the bounds widen to +-gain |leader's T| */
    double counter_gain; /* the same where T and the leader's T differ in sign */
    double peak;         /* breakaway torque over sliding torque, if above 1 */
    double stiffness;
    double play; /* the windup at which a spring is relaxed */
    double damping;
    double compliance;
    double target;
    double ripples; /* 1 if J varies with an angle, so that a tick's new J is no impact */

    double torque;
    double power;        /* that it takes from its first dof */
    double held;         /* 1 if it ended the tick without slip */
    double was_bounded;  /* 1 if it had bounds in the last tick, so active_bound is a good guess */
    double active_bound; /* -1 at low, 0 between, +1 at high or on its friction circle */
    double warm_start;   /* a follower's last bound, or a friction circle's last extra compliance */
    sn_sum windup;
    sn_sum loss;
} sn_row;

/* The expressions' memories start with this. */
typedef struct {
    double started;            /* 1 once the initial state is complete */
    double has_new_parameters; /* 1 until the expressions of parameters alone have followed */
    double unreported;         /* alarms that are raised and wait to be reported */
    double alarm;              /* from 1, the last that was reported */
    double just_raised;        /* the same, only in the step that reported it */
} sn_sampler;

/* When expressions are evaluated. All the clocks after these two have a period. */
typedef enum { SN_STAGE_CLOCK, SN_TICK_CLOCK } sn_clock_number;

typedef struct {
    double period;
    double next;     /* when it is next due, if it has a period */
    double is_due;   /* 1 only during an evaluation */
    double now;      /* the time of its last evaluation */
    double interval; /* for how long that holds; 0 for the one at the start */
    double elapsed;  /* the interval before that */
    double count;    /* the intervals before that */
    double covered;  /* the time that its means cover so far */
} sn_clock;

typedef struct {
    double count; /* of the samples so far */
    double first_value;
    double seconds;
} sn_delay_state;

typedef struct {
    double time;
    double value;
} sn_sample;

/* A watched value at its last evaluation, its last two changes, and its turns in a row. */
typedef struct {
    double value;
    double change;
    double change_before;
    double turns;
} sn_swing;

/* ---- Model: constant tables. ---------------------------------------------------------------- */

/* What a row does between its bounds. */
typedef enum {
    SN_LAW_HOLD,     /* slip = 0 */
    SN_LAW_GRIP,     /* slip = compliance T; two that lead each other share a friction circle */
    SN_LAW_DAMPER,   /* T = damping slip */
    SN_LAW_SPRING,   /* T = stiffness (windup - play) + damping slip; with a bound, a contact */
    SN_LAW_SEGMENT,  /* a damper that stands for one segment of a curve */
    SN_LAW_NONLINEAR /* T = a formula of the speeds; its loss is booked on its leader */
} sn_law;

/* Formulas run on a stack machine. An instruction's `index` counts within its element's own fields,
 * ends, rows, Jacobian entries, memories or relatives (the elements whose fields it reads). */
typedef enum {
    SN_OP_END,
    SN_OP_CONSTANT,
    SN_OP_FIELD,
    SN_OP_RELATIVE,
    SN_OP_WHOLE,
    SN_OP_DOF,
    SN_OP_ROW,
    SN_OP_MEMORY,
    SN_OP_SHARED, /* a memory of another element, which its first relative locates */
    SN_OP_END_SPEED,
    SN_OP_STAGE_ANGLE, /* from an inner step's start to the base of its stage; 0 in a tick */
    SN_OP_LINK_TORQUE,
    SN_OP_HOUSING_TORQUE,
    SN_OP_KINETIC,
    SN_OP_ELASTIC,
    SN_OP_KEEP, /* copies the top of the stack aside, for a later recall */
    SN_OP_RECALL,
    SN_OP_NEGATE,
    SN_OP_ABS,
    SN_OP_SIGN,
    SN_OP_FLOOR,
    SN_OP_ROUND,
    SN_OP_EXP,
    SN_OP_LOG,
    SN_OP_SIN,
    SN_OP_COS,
    SN_OP_TAN,
    SN_OP_TANH,
    SN_OP_SQRT,
    SN_OP_LOOKUP,   /* in a table among the fields */
    SN_OP_TABLE_1D, /* in one among the constants; `member` is 1 for steps */
    SN_OP_TABLE_2D,
    SN_OP_POWER,
    SN_OP_MODULO,
    SN_OP_ATAN2,
    SN_OP_UNIFORM,
    SN_OP_NORMAL,
    SN_OP_ADD,
    SN_OP_SUBTRACT,
    SN_OP_MULTIPLY,
    SN_OP_DIVIDE,
    SN_OP_MIN,
    SN_OP_MAX,
    SN_OP_LESS,
    SN_OP_AT_MOST,
    SN_OP_EQUAL,
    SN_OP_WHERE,
    SN_OP_AFFINE, /* (a - b) c + d, which is all of an output that has a shortcut */
    SN_OP_STORE_WHOLE,
    SN_OP_STORE_DOF,
    SN_OP_STORE_ROW,
    SN_OP_STORE_ENTRY,
    SN_OP_STORE_MEMORY,
    SN_OP_STORE_SHARED,
    SN_OP_ADD_TO_WHOLE, /* to one of its sums */
    SN_OP_EVENT,        /* takes a code and a value, and records them unless the code is 0 */
    SN_OP_RESOLVE,      /* takes a rate, and keeps the next inner step shorter than its inverse */
    /* Before a long branch of SN_OP_WHERE. If it is not taken, they push 0 in its place and skip
     * its `index` instructions. */
    SN_OP_SKIP_FIRST,
    SN_OP_SKIP_SECOND,
    /* Skips `index` instructions of a refresh if no field in the SN_FIELD_BITS `member` is new. */
    SN_OP_SKIP_UNLESS_NEW,
    /* These read their last operand themselves: number `index` of the sn_bank `member`. */
    SN_OP_ADD_READ,
    SN_OP_SUBTRACT_READ,
    SN_OP_MULTIPLY_READ,
    SN_OP_DIVIDE_READ,
    SN_OP_MIN_READ,
    SN_OP_MAX_READ,
    SN_OP_LESS_READ,
    SN_OP_AT_MOST_READ,
    SN_OP_EQUAL_READ,
    SN_OP_WHERE_READ,
    /* These push from a bank, and then do the next instruction, which is the one they name. */
    SN_OP_PUSH_THEN_ADD,
    SN_OP_PUSH_THEN_SUBTRACT,
    SN_OP_PUSH_THEN_MULTIPLY,
    SN_OP_PUSH_THEN_DIVIDE,
    SN_OP_PUSH_THEN_MAX,
    SN_OP_PUSH_THEN_LESS,
    SN_OP_PUSH_THEN_WHERE
} sn_operation;

/* The arrays that those can read, each named after the operation that pushes from it. */
typedef enum {
    SN_BANK_CONSTANT,
    SN_BANK_FIELD,
    SN_BANK_MEMORY,
    SN_BANK_RECALL,
    SN_BANK_WHOLE
} sn_bank;

/* Together they stay under a page of memory, past which Windows calls its C library. */
#define SN_STACK_DEPTH 160
#define SN_KEPT_COUNT 192
/* A set of an element's fields has a bit for each. The later fields share the last bit. */
#define SN_FIELD_BITS 31
/* The `is_port` of a subsystem that needs a reduced model of this network (coupling_shaft.c). */
#define SN_SHAFT_PORT 2
/* A bound this large is no bound. */
#define SN_UNLIMITED 1e300

typedef struct {
    int32_t operation;
    int32_t index;
    int32_t member; /* offset in doubles within sn_whole, sn_dof, sn_row or a relative's fields */
} sn_instruction;

/* A part, link, wheel, port or flange, or the network's settings. Each of its lists ends where the
 * next element's starts. The last seven members say where its formulas start in the code. */
typedef struct {
    int32_t first_field;
    int32_t first_end;
    int32_t first_row;
    int32_t first_relative;
    int32_t first_memory;
    int32_t refresh;     /* turns its fields into coefficients */
    int32_t tick;        /* updates the coefficients that also depend on the state */
    int32_t start;       /* sets its initial state */
    int32_t before_step; /* these two run once a step */
    int32_t after_step;
    int32_t after_tick;  /* runs after each tick or inner step */
    int32_t before_tick; /* runs before each try at one, and before any element's `tick` */
} sn_element;

typedef struct {
    int32_t first_entry; /* its entries stop where the next row's start */
    int32_t law;
    int32_t leader; /* the row whose torque its bounds follow, or -1 */
    int32_t is_source; /* its work is supplied, and its `loss` is minus that work so far */
} sn_row_shape;

/* A row of SN_LAW_NONLINEAR. It acts on two dofs at most, and reads no others. */
typedef struct {
    int32_t row;
    int32_t element;
    int32_t formula;
} sn_nonlinear_row;

/* A torque curve has one row for each point, and the fields (rpm, torque) for each point. A map's
 * points have a torque for each of its throttles, whose values follow the last point. */
typedef struct {
    int32_t dof;
    int32_t point_count;
    int32_t throttle_count; /* 0 unless it is a map */
    int32_t first_row;
    int32_t first_field;
} sn_curve;

typedef struct {
    int32_t element;
    int32_t formula;
} sn_output;

/* A column of the Jacobian, which is one dof. Dofs are numbered in elimination order. Each list
 * ends where the next column's starts. */
typedef struct {
    int32_t first_fill;      /* in `fill`: the later columns in its row of the factor, ascending */
    int32_t first_row;       /* in `rows_by_column`: the rows whose lowest column it is */
    int32_t first_incidence; /* in `incidences`: the rows of other elements that act on it */
} sn_column;

typedef struct {
    int32_t row;
    int32_t entry;
} sn_incidence;

/* What becomes of an expression's value, besides being kept in its memory. */
typedef enum {
    SN_ROLE_VALUE,
    SN_ROLE_PIECE,     /* it is a piece of a longer formula, and need not be finite */
    SN_ROLE_DRIVE,     /* a field takes it */
    SN_ROLE_RECALL,    /* it is a delay's seconds, and the delayed value takes its place */
    SN_ROLE_RECORD,    /* it is a delay's next sample */
    SN_ROLE_WATCH,     /* it is watched for ringing; its memory starts two sn_swing */
    SN_ROLE_WATCH_GROWTH, /* the same, but only a ringing that grows counts */
    SN_ROLE_ALARM,     /* unless 0, it raises a warning */
    SN_ROLE_TRANSITION /* unless 0, it is 1 more than the state that a chart enters */
} sn_expression_role;

/* One formula for one memory. Both count within the last element, which holds the expressions. */
typedef struct {
    int32_t formula;
    int32_t memory;
    int32_t clock;
    int32_t role;
    int32_t detail; /* which drive, delay, chart or alarm */
    int32_t reads_network;
    int32_t label; /* in `labels`: its name and its text */
} sn_expression;

/* An output that the expressions of one clock read. */
typedef struct {
    int32_t memory;
    int32_t output;
    int32_t clock;
    int32_t is_mean; /* over the time since that clock's last evaluation */
} sn_probe;

/* A field that an expression drives. */
typedef struct {
    int32_t element;
    int32_t field;
    int32_t range; /* in `constants`: its least and its greatest value */
    int32_t alarm;
    int32_t refuses_zero;
    int32_t is_effort;   /* a torque or a force, which stores no energy */
    int32_t is_followed; /* by `precise`, within its stages */
} sn_drive;

typedef struct {
    int32_t memory; /* where its sn_delay_state starts */
    int32_t first_sample;
    int32_t capacity;
    int32_t alarm;
} sn_delay;

typedef struct {
    int32_t dof_count;
    int32_t row_count;
    int32_t field_count;
    int32_t memory_count;
    int32_t element_count;
    int32_t dynamic_count;
    int32_t curve_count;
    int32_t nonlinear_count;
    int32_t output_count;
    int32_t follower_count;
    int32_t parameter_count; /* the last element's first fields; the inputs follow */
    int32_t expression_count;
    int32_t first_sampled;  /* the expressions before it name only parameters */
    int32_t first_followed; /* those from here on are evaluated in the stages of `precise` */
    int32_t clock_count;
    int32_t probe_count;
    int32_t drive_count;
    int32_t delay_count;
    int32_t sample_count;
    int32_t first_alarm;        /* among the expressions' memories */
    int32_t rotation_limit;     /* no factorisation records more rotations */
    const sn_element *elements; /* element_count + 1 */
    const int32_t *ends;        /* the dofs that elements name */
    const int32_t *relatives;   /* the first fields of other elements that elements read */
    const int32_t *dynamic;     /* the elements with formulas that run in every step */
    const sn_row_shape *shapes; /* row_count + 1 */
    const int32_t *entry_dofs;  /* one per entry */
    const sn_curve *curves;     /* curve_count */
    const sn_nonlinear_row *nonlinear_rows; /* flow_count */
    const sn_column *columns;               /* dof_count + 1 */
    const int32_t *fill;
    const int32_t *rows_by_column; /* row_count */
    const sn_incidence *incidences;
    const sn_instruction *code;
    const double *constants;
    const sn_output *outputs; /* output_count */
    const double *authored;   /* field_count: the values that the model file gives */
    const sn_expression *expressions;
    const int32_t *clocks; /* where each sn_clock starts among the expressions' memories */
    const sn_probe *probes;
    const sn_drive *drives;
    const sn_delay *delays;
    const uint8_t *labels; /* texts in UTF-8, each ending in 0 */
} sn_model;

/* ---- Calls. --------------------------------------------------------------------------------- */

typedef enum {
    SN_OK,
    SN_BAD_STEP,
    SN_TOO_MANY_TICKS,
    SN_BAD_CURVE,
    SN_OVERFLOW,
    SN_TOO_FAST,
    SN_STOPPED,
    SN_NOT_FINITE
} sn_status;

/* Work done since sn_open. */
typedef struct {
    double factorisations;
    double solves;
    double interior_runs;
} sn_effort;

/* Steps of one length: before each, write the inputs; after each, record the outputs. */
typedef struct {
    double step;
    int32_t step_count; /* on return, the steps that were completed */
    int32_t input_count;
    int32_t output_count;
    const int32_t *input_fields; /* input_count */
    const double *inputs;        /* step_count x input_count */
    const int32_t *outputs;      /* output_count */
    double *samples;             /* step_count x output_count */
} sn_series;

typedef enum { SN_STICK, SN_SLIP, SN_REVERSE, SN_CONTACT, SN_RELEASE, SN_TRANSITION, SN_OWN_EVENT } sn_event_kind;

/* For SN_TRANSITION, `row` is the chart and `torque` is the state that it enters. An element's
 * own events have the kinds from SN_OWN_EVENT on, and `row` is that element. */
typedef struct {
    double time;
    double torque;
    int32_t row;
    int32_t kind;
} sn_event;

/* An output's extremes, and for each 1 if it came from a tick with a rigid impact. */
typedef struct {
    double lowest;
    double highest;
    double lowest_is_impact;
    double highest_is_impact;
} sn_range;

/* What a caller records of the ticks and inner steps within its steps. */
typedef struct {
    int32_t range_count;
    int32_t event_capacity;
    int32_t event_count;    /* counts on past the capacity */
    const int32_t *outputs; /* range_count */
    sn_range *ranges;       /* range_count */
    sn_event *events;       /* event_capacity */
} sn_observer;

/* Runs that start from one saved state and differ in the values of some fields. */
typedef struct {
    sn_series steps;      /* the full steps; each case's samples begin with a row for its start */
    double last_step;     /* the length of a shorter step at the end, or 0 */
    sn_observer observer; /* `ranges` has a row for each case */
    int32_t continues;    /* 1 if the cases go on from `saved`, 0 if they start afresh at time 0 */
    int32_t was_set;      /* 1 if the first outputs are to follow the requests in `saved` */
    size_t case_count;
    size_t field_count;
    size_t done;           /* how many cases have been completed */
    const int32_t *fields; /* field_count */
    const double *values;  /* case_count x field_count */
    const double *saved;   /* a copy of sn_state */
} sn_cases;

typedef struct sn_kernel sn_kernel;

/* Bytes that sn_open needs, aligned for a double. */
SN_API size_t sn_size(const sn_model *model);
/* Lays a kernel out in `memory` and resets it. `model` must outlive it. */
SN_API sn_kernel *sn_open(const sn_model *model, void *memory);
/* Back to the authored fields at time 0. Call sn_start next. */
SN_API void sn_reset(sn_kernel *kernel);
/* Changes a field as if the model file had given that value. Call sn_start next. */
SN_API void sn_author(sn_kernel *kernel, int32_t field, double value);
/* Makes the initial state from the fields in effect. Requested fields wait for the first step. */
SN_API sn_status sn_start(sn_kernel *kernel, double time);
/* The same, but even the shaft ports' first models ignore the requests. An FMU starts so, since
 * hosts fail on the algebraic loop that two joined ports would otherwise make. */
SN_API sn_status sn_start_alone(sn_kernel *kernel, double time);
/* Before the first step, brings the torques, powers and accelerations up to date with the requests.
 * It changes nothing else. */
SN_API void sn_update_first_outputs(sn_kernel *kernel);
/* Requests a field's value for the next step. The caller has checked it. */
SN_API void sn_request(sn_kernel *kernel, int32_t field, double value);
SN_API double sn_requested(const sn_kernel *kernel, int32_t field);
/* Advances by `step`. On any status but SN_OK the state is as it was. */
SN_API sn_status sn_step(sn_kernel *kernel, double step);
SN_API sn_status sn_run(sn_kernel *kernel, sn_series *series);
/* Goes on from case `done`. Stops at a case that fails, with the kernel as that case left it. */
SN_API sn_status sn_run_cases(sn_kernel *kernel, sn_cases *cases);
/* Later steps widen the observer's ranges and add to its events. NULL ends that. */
SN_API void sn_observe(sn_kernel *kernel, sn_observer *observer);
/* Long steps and runs call `poll` now and then, and end with SN_STOPPED unless it returns 0. */
typedef int sn_poll(void);
SN_API void sn_poll_with(sn_kernel *kernel, sn_poll *poll);
/* An output as of the last step. */
SN_API double sn_read(sn_kernel *kernel, int32_t output);
SN_API void sn_read_many(sn_kernel *kernel, int32_t count, const int32_t *outputs, double *values);
SN_API size_t sn_state_length(const sn_model *model); /* in doubles */
SN_API double *sn_state(sn_kernel *kernel);
/* Call after writing to sn_state: drops all that was derived from the old state. */
SN_API void sn_state_replaced(sn_kernel *kernel);
/* Call after carrying another model's state over: evaluates every coefficient afresh. */
SN_API void sn_refresh(sn_kernel *kernel);
/* The cause of a status and its cure, in words. */
SN_API const char *sn_explain(sn_status status);
/* After SN_BAD_CURVE, the field whose rpm is out of order. */
SN_API int32_t sn_bad_field(const sn_kernel *kernel);
/* After SN_NOT_FINITE, the expression's name and text, and the time of its evaluation. */
SN_API const char *sn_bad_expression(const sn_kernel *kernel);
SN_API double sn_bad_time(const sn_kernel *kernel);
SN_API const sn_effort *sn_effort_so_far(const sn_kernel *kernel);
/* The speeds of `dofs` after a step in which no clutch or brake sticks or breaks loose, and their
 * count x count inverse inertia over that step. Leaves the state as it was. */
SN_API sn_status sn_predict(sn_kernel *kernel, double step, int32_t count, const int32_t *dofs,
                            double *speeds, double *inverse_inertia);
/* The torques to take off `dofs` so that a step ends at the predicted speeds even though a row
 * breaks loose. Leaves the state as it was. */
SN_API sn_status sn_find_excess(sn_kernel *kernel, double step, int32_t count, const int32_t *dofs,
                                double *excess);
/* An inertia beside which the whole network's is negligible. */
SN_API double sn_dominant_inertia(const sn_kernel *kernel);

#endif
