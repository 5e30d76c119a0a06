/* What Python and the sub-step loop share. Python reads these structs, and fills them by name.
 *
 * Vectors are in the world's axes unless noted. A member that ends in `_at` is a position in the
 * world's `values`, or -1 where there is no such variable. Whatever a later step depends on is a
 * double in a `state`, or one that its part's `saved` names. */
#ifndef SN_ENGINE_H
#define SN_ENGINE_H

#include <mujoco/mjdata.h>

#include "bodies.h"

typedef struct {
    sn_vector position;
    sn_axes rotation;
} sn_pose;

/* A twist (the velocity of a centre of mass, and a spin), or a wrench about that centre. */
typedef struct {
    sn_vector linear, angular;
} sn_screw;

/* A frame that is fixed in a body. */
typedef struct {
    int32_t body;
    sn_pose pose;
} sn_frame;

typedef struct {
    int32_t body;
    sn_screw wrench; /* that a unit generalised force puts on it */
} sn_term;

/* One generalised speed, as a sparse row of a Jacobian: speed = sum of wrench . twist. */
typedef struct {
    int32_t count;
    sn_term own[2];
    const sn_term *many; /* if not null, the terms are here */
} sn_jacobian;

/* What the ledger knows of a spring. It is stale unless `sub_steps` is the world's. */
typedef struct {
    double sub_steps, place, energy;
} sn_spring_store;

/* As sn_spring states it. */
typedef struct {
    double stiffness, damping, share, rest, value, convective;
    sn_spring_store *store;
} sn_spring_law;

/* Where a row's work goes. What a SN_LOSS takes is heat, and what it gives is an error. A row that
 * is SN_CLOSING a gap may also supply work. */
enum { SN_UNBOOKED, SN_SOURCE, SN_LOSS, SN_CLOSING, SN_ELASTIC };

/* Asks for `speed` at the end of the sub-step, with a force from `low` to `high`. With a finite
 * `damping`, force = damping (speed - end speed) within the bounds. */
typedef struct {
    sn_jacobian jacobian;
    double speed, low, high, damping;
    int32_t is_lock;     /* it holds the mechanism together, both ways */
    int32_t per_inertia; /* `damping` is per unit of the effective inertia along the row */
    int32_t workless;    /* it should do no work; a sub-step in which it does is halved */
    int32_t at_any_spin; /* it is exact however far its bodies turn, as a gear mesh is */
    int32_t is_of_port;  /* the network whose ports are being published models it itself */
    int32_t account;
    sn_spring_law spring; /* if that is SN_ELASTIC */
    /* Set by the solve. */
    int32_t saturated, place;
    double force, start_speed, end_speed, compliance;
    double inertia; /* what `damping` is multiplied by */
} sn_row;

/* A target that is given once a step, and is approached evenly through it. */
typedef struct {
    double last, rate, end_time;
    double mode; /* what it is a target for, or 0 for nothing */
} sn_ramp;

/* ---- The world. ----------------------------------------------------------------------------- */

typedef struct {
    sn_quaternion attitude; /* of a set of particles */
    sn_vector moments;      /* with what mass scaling added in the last sub-step */
} sn_link_state;

/* Link 0 is the ground. Then come the scene's bodies, and then regions of soft ones. */
typedef struct {
    sn_link_state state;
    sn_pose pose, ahead; /* now, and after a sub-step with no acceleration */
    sn_screw twist;
    sn_screw held, applied; /* over this tick, and in this sub-step */
    double inverse_mass, inverse_moment;
    sn_vector own_moments, tried_moments;
    /* What its spin asks of the sub-step; see spin.py. */
    sn_vector pivot, pivot_moments; /* in its own axes */
    double most_turn, slow_turn;
    int32_t tilts, is_free;
    int32_t parent; /* the link that it hangs from in a tree, or 0 */
    int32_t is_off; /* its body is switched off */
    int32_t id;   /* MuJoCo's */
    int32_t rank; /* its place in an order that keeps joined links near each other */
    /* A set of particles: those that give its centre and its rotation, and the latter at rest. */
    int32_t chosen_count, turning_count;
    const int32_t *chosen, *turning;
    const sn_vector *rest;
    sn_axes inverse_fit;
} sn_link;

/* Anything that takes part in a step. `kind` picks its hooks from engine.c's table. */
typedef struct {
    int32_t kind;
    void *self;
} sn_part;

typedef void sn_stage(const mjModel *, mjData *);
typedef void sn_stack_call(mjData *);
typedef void *sn_allocate(mjData *, size_t, size_t);
typedef void sn_rne(const mjModel *, mjData *, int, double *);
typedef void sn_integrate(const mjModel *, double *, const double *, double);
typedef void sn_solve_mass(const mjModel *, mjData *, double *, const double *, int);
typedef void sn_times_mass(const mjModel *, const mjData *, double *, const double *);
typedef void sn_contact_force(const mjModel *, const mjData *, int, double *);
typedef int sn_model_query(const mjModel *);
typedef mjfLogHandler sn_set_handler(mjfLogHandler);
typedef int sn_set_jump(void *, void *);
typedef void sn_long_jump(void *, int);
typedef void sn_question(void *, int32_t);

/* MuJoCo's functions, by their own names. Python looks them up, so nothing is linked. */
typedef struct {
    sn_stage *mj_kinematics, *mj_comPos, *mj_comVel, *mj_forward, *mj_fwdAcceleration;
    sn_stage *mj_fwdConstraint, *mj_sensorAcc, *mj_rnePostConstraint;
    sn_stage *mj_checkPos, *mj_checkVel, *mj_checkAcc;
    sn_stack_call *mj_markStack, *mj_freeStack;
    sn_allocate *mj_stackAllocByte;
    sn_rne *mj_rne;
    sn_integrate *mj_integratePos;
    sn_solve_mass *mj_solveM;
    sn_times_mass *mj_mulM;
    sn_contact_force *mj_contactForce;
    sn_model_query *mj_isSparse;
    sn_set_handler *_mjPRIVATE_setTlsLogHandler;
} sn_mujoco;

typedef struct {
    double time;
    double spurious, highest; /* the false energy and the highest kinetic one, fading with time */
    double pace, pace_needed_at; /* see sn_held_pace */
    /* For the ledger. `as_left` is the kinetic and potential energy that the last step left. */
    double sub_steps, last_sub_step, in_springs, in_soft_bodies, as_left;
} sn_world_state;

typedef struct {
    sn_world_state state;
    sn_mujoco mj;
    mjModel *m;
    mjData *d, *scratch;
    int32_t link_count, part_count, row_count;
    sn_link *links;
    const sn_part *parts;
    sn_row *rows;
    double *values;
    uint8_t *was_read;   /* for each of `values` */
    double least_energy; /* a floor under the kinetic energy, for bodies nearly at rest */

    /* The bodies' own laws, whose variables are the first of `values`. */
    const sn_bodies_model *laws;
    double *law_state;
    const int32_t *law_places;
    int32_t law_count, is_uneven;
    const int32_t *struts; /* each wheel's joint in MuJoCo */
    double longest_tick, tick;

    /* For each of MuJoCo's speeds. */
    double *speeds; /* its own array of them */
    const uint8_t *is_jointed;
    const uint8_t *is_frozen; /* its body is switched off, and so touches nothing else */
    uint8_t *is_joined; /* or else held by a row, or spinning fast, in this sub-step */
    double *guessed, *after, *unmoved, *spare, *sums, *sizes;
    double predicted_for; /* the sub-step of the links' `ahead`; 0 for none */

    double step; /* that is being taken */
    /* How far this sub-step has got with a blow, and how long that might last; see sn_is_struck. */
    int32_t blow;
    double blow_time;

    /* Calls a part's `answer` in Python, which sets `answer` to 0 or 1 unless it raises. */
    sn_question *ask;
    int32_t answer;

    /* A failure jumps out of the step. */
    sn_set_jump *set_jump;
    sn_long_jump *long_jump;
    void *landing, *failed;
    int32_t failure;
    double amount;
    uint8_t message[256];
} sn_world;

/* ---- Joints. -------------------------------------------------------------------------------- */

typedef struct {
    double engaged, broken;
    double armed;  /* a latch that has released is armed again once its anchors have parted */
    double seated; /* 0 while it is still pulling its frames together */
    double was_seated; /* in the last sub-step, so that no closing speed is left to stop */
    double in_tree, excludes_contact;
    double last_force; /* in the last accepted sub-step */
    double force_at_break, torque_at_break;
    double is_redundant, was_holding; /* see joint_sharing.c */
    sn_pose fit; /* from the far frame as stated to that which fits the bodies' poses */
} sn_joint_state;

/* What a joint puts on its body in one sub-step. */
typedef struct {
    sn_vector force, torque; /* about its anchor */
    sn_axes axes;
    sn_vector arm, far_arm; /* from each body's centre to its anchor; zero for the ground */
    double force_size, torque_size, load;
} sn_reaction;

typedef struct {
    sn_joint_state state;
    sn_frame near, far;
    double break_force, break_torque, latch_reach;
    int32_t is_active, near_is_child;
    int32_t status_at, outputs_at, loads_at, peaks_at, break_at, latch_at;
    sn_pose near_now, far_now;
    sn_reaction reaction, before_blow;
    int32_t first_row, row_count;
} sn_joint;

typedef struct {
    double lag; /* the creep that the row's compliance allowed, which is taken back */
    double was_rigid; /* a motor with no cap held it in the last sub-step */
    sn_ramp ramp;
} sn_axis_state;

/* A free coordinate: its stops, and a speed that it holds or else a spring. */
typedef struct {
    sn_axis_state state;
    double low, high, speed, target, stiffness, damping, cap;
    sn_spring_store store;
    int32_t is_active, is_motor, holds_speed, per_inertia, yields;
    sn_row *low_stop, *high_stop, *drive;
} sn_free_axis;

/* The six coordinates of one frame in another, and then the size of the swing. */
typedef struct {
    double values[7];
    sn_vector near_axis, far_axes[3];
    double cosine, off_y, off_z, stretch;
    int32_t twisting;
} sn_relative;

typedef struct {
    sn_joint joint;
    double turned;        /* the twist, unwrapped */
    sn_free_axis axes[7]; /* the last is a ball's cone */
    int32_t is_free[6], has_outputs[6];
    int32_t twist, unwraps, turns_freely, is_ball, slipped;
    sn_relative now;
} sn_axis_joint;

typedef struct {
    double free_length; /* a rope's full length, or a spring's at rest */
    double last_distance, was_changed;
    sn_spring_store store;
} sn_line_state;

/* A rope or a spring. */
typedef struct {
    sn_joint joint;
    sn_line_state state;
    double stiffness, damping, max_distance, yield_force, reel_speed;
    double feed, convective;
    int32_t slipped;
} sn_line_joint;

/* Cubics in the distance along it. Past its ends, a loop repeats and an open path runs straight. */
typedef struct {
    const double *starts;
    const sn_vector *cubics; /* four for each piece, the highest power first */
    int32_t count, closed;
    double length;
} sn_path;

typedef struct {
    double progress, last, origin; /* unwrapped: now, a sub-step ago, and where it was put on */
    double normal_force, left, friction_lag;
    double caught; /* the open end that it was put back at, and which holds it as a cap would */
} sn_rail_state;

typedef struct {
    sn_joint joint;
    sn_rail_state state;
    sn_path path;
    sn_free_axis axis;
    double tolerance, friction, advance;
    int32_t is_alone; /* no other joint is on its body, which may so be moved at once */
    int32_t is_open, leave_at, tries;
    sn_row *friction_row;
} sn_rail;

typedef struct {
    const sn_part *each;
    int32_t count;
} sn_joints;

/* ---- Meshes, winches and ports. ------------------------------------------------------------- */

/* One row on the bodies, which can be a port. */
typedef struct {
    double engaged;
    double impulse; /* of this step */
    sn_row *row;
    int32_t outputs_at, engaged_at, engage_at, disengage_at;
} sn_transmission;

typedef struct {
    double angles[2]; /* each gear's from the contact, unwrapped */
    double slip;
    double start;   /* the phase at which it last engaged */
    double is_new;  /* its teeth may clash in this sub-step, which makes heat */
    double arms[2]; /* how far each gear's teeth move along the normal, per radian */
} sn_mesh_state;

typedef struct {
    sn_transmission base;
    sn_mesh_state state;
    sn_frame gears[2]; /* x is the axis */
    int32_t kind;
    int32_t alarm_at; /* -1 if its teeth have a width, so that it lets go past `most_offset` */
    double radii[2], lead, shaft_angle, most_gap, most_offset;
    double rates[2];
    double gap, offset, tilt; /* between the pitch points, along a's axis, and off `shaft_angle` */
    sn_jacobian jacobian;
} sn_mesh;

typedef struct {
    sn_transmission base;
    sn_axis_joint *drum;
    const sn_frame *stations; /* what it runs over, and then its end */
    int32_t count;
    double radius, slack, shortest_run;
    double full;                /* the length paid out at a drum angle of 0 */
    sn_term *terms, *row_terms; /* each has room for 2 + 2 count */
} sn_winch;

typedef struct {
    double time, lag;
} sn_port_state;

typedef struct {
    sn_port_state state;
    sn_part source;
    int32_t model_at, stops_at, totals_at;
    /* At a joint, the network's side over this step. */
    double inertia, torque, held, low, high;
    sn_row *rotor, *hold;
    double start_speed;
    double first_speed, last_speed, last_rate, impulse; /* within this step */
} sn_port;

/* One network's ports. */
typedef struct {
    const sn_part *each;
    int32_t count;
} sn_ports;

/* ---- Actuators' drives. --------------------------------------------------------------------- */

/* The last speed of a spin's clock and its time, how fast it changed, and the ramp that this shows.
 */
typedef struct {
    double speed, time, rate, slope;
} sn_stairs;

typedef struct {
    double time, angle, work, received, received_time;
    double time_error, angle_error; /* what rounding has added to those two */
    sn_ramp ramp;                   /* of a motor's speed */
    double end_speed;               /* that a turn was to have at the end of the last step */
    sn_stairs stairs;
} sn_drive_state;

typedef struct {
    sn_drive_state state;
    int32_t body, carrier; /* the axis is fixed in the carrier */
    sn_vector axis;
    sn_vector point; /* in the body's frame */
    int32_t is_linear;
    int32_t sent_at, sent_time_at, fired_at_at, target_at, limit_at;
    int32_t connected_at, turned_at, turned_time_at, rate_at, share_at;
    int32_t turned_speed_at, foreseen_speed_at;
    int32_t speed_at, angle_at, time_at, work_at, power_at, lag_at, limited_at, effort_at;
    double gain, unlimited, time_tolerance;
    /* A turn that also holds its body, as a bearing would, keeps these. */
    int32_t is_bearing;
    sn_vector centre, fixed_axis, own_axis;
    /* Its speed goes from the first to the last between two times, and its angle ends as given. */
    double first_speed, last_speed, rise_start, rise_end, end_time, end_angle;
    int32_t ramps_up, ramps_down; /* its clock has that ramp time */
    int32_t is_smooth;            /* it follows such a ramp in this step */
    /* A blade asks Python for its point, and for these, at `asked_time`. */
    double asked_time, drag, plate_speed;
    sn_vector normal;
    /* Within a step. */
    sn_row *row;
    sn_jacobian jacobian;
    sn_vector direction, vector_impulse;
    double effort, steady, impulse, work_before, mean_speed;
} sn_drive;

#endif
