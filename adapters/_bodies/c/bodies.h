/* The bodies' tables and state. lower.py reads these structs, and fills their members by name. */
#ifndef SN_BODIES_H
#define SN_BODIES_H

#include <stdint.h>

typedef struct {
    double x, y, z;
} sn_vector;

typedef struct {
    double w, x, y, z;
} sn_quaternion;

/* By rows; takes a body's axes to the world's. */
typedef struct {
    sn_vector x, y, z;
} sn_axes;

/* ---- Tables. -------------------------------------------------------------------------------- */

typedef struct {
    double x_from, x_to, y_from, y_to;
    double grip;
} sn_patch;

typedef struct {
    double grade, bank;
    double grip;
    sn_vector normal;
} sn_ground;

typedef struct {
    double mass;
    double total_mass; /* with its wheels */
    sn_vector moments;
    double drag;
    double downforce, pressure_centre;
    double steering_ratio; /* 0 if it has no steering */
    double steering_base, trail;
    /* The ports' speeds are U (velocity, spin), in the body's axes. U is unit upper triangular. */
    double basis[36], inverse_basis[36]; /* by rows */
    double inverse_inertias[6];          /* of the ports */
    double smoothing[6];                 /* the time constants of the ports' accelerations */
    int32_t first_wheel, wheel_count;
    int32_t is_static;
    int32_t wheel_moments;
    int32_t starts_settled; /* the initial state holds its wheels' loads */
} sn_body;

/* A point mass that slides along its body's z. */
typedef struct {
    sn_vector position; /* of the hub at no compression */
    double radius;
    double mass;
    double stiffness, damping, preload, travel;
    double stop_stiffness, stop_damping;
    double contact_stiffness, contact_damping;
    double contact_margin; /* the ground begins to push this far below the wheel */
    double outward;        /* 1 on the left, and -1 on the right */
    double spin_inertia;
    double bar_stiffness;                  /* against the rise over its partner's */
    double scrub, dive_slope, squat_slope; /* its tyre's dy/dz, and dx/dz braked and driven */
    double steer_lead, steer_offset;       /* see sn_turn_of */
    double rough_period;
    int32_t partner; /* among its body's wheels; -1 with no anti-roll bar */
    /* Where each table starts in the model's `tables`, or 0. */
    int32_t spring_curve, damper_curve, toe, camber;
    int32_t grid, profile, track, roughness; /* each lifts the hub off the ground's plane */
    int32_t has_road, is_on_axle, has_soft_tyre;
} sn_wheel;

/* ---- State. The variables of variables.py come first in each struct. ------------------------ */

typedef struct {
    double sent, sent_time;
    double connected, inverse_inertia, received, received_time, speed, acceleration, position, work;
    double impulse; /* of this step */
} sn_body_port;

typedef struct {
    sn_vector centre; /* of mass */
    sn_quaternion attitude;
    sn_vector velocity; /* in the world's axes */
    sn_vector spin;     /* in the body's */
} sn_body_motion;

typedef struct {
    double active, place;
    double pose[6]; /* the centre, and then roll, pitch and yaw */
} sn_body_orders;

typedef struct {
    sn_body_motion motion;
    sn_body_orders given, taken;        /* the inputs: now, and as last obeyed */
    sn_vector kept_velocity, kept_spin; /* in its own axes, for when it is switched on */
    sn_vector applied_force, applied_torque; /* the inputs, in the world's axes */
    double roll, pitch, yaw;
    sn_vector own_velocity; /* in the body's axes */
    double steering_angle, steering_torque, alarm;
    sn_vector wheels_momentum; /* of their spin, in the world's axes, as far as the body has felt */
    sn_body_port ports[6];
    sn_vector port_force, port_torque; /* over this step, in the body's axes */
    sn_vector force, torque;           /* all that is held over this tick; see sn_body_push */
    /* The ledger's shares of those: the air's, the input's, and the air's and tyres' moments. */
    sn_vector air_force, input_torque, resisting_torque;
    sn_vector old_velocity;            /* at the start of this tick */
    sn_vector unforced; /* the acceleration from gravity, springs and contacts in the last tick */
} sn_body_state;

typedef struct {
    double steer;
    double load, ground_grip, compression;
    double force, side_force, aligning_moment, spin;
    double steer_angle, inclination;
    double along[6], across[6];
    sn_vector axle, up; /* to its left, and the ground's normal, in the body's axes */
    double jacking;
    double last_steer, steer_change, steer_ahead; /* see sn_foresee_steer */
    double rate;   /* of the compression */
    double squash; /* of a soft tyre, half a sub-step ago */
} sn_wheel_state;

typedef struct {
    double kinetic, potential, elastic;
} sn_stored;

/* stored = start + supplied - dissipated - numerical; see body_ledger.c */
typedef struct {
    sn_stored stored;
    double supplied, dissipated, numerical, alarm;
    /* What is booked. `work` and `exchanged`, which is that of networks and tyres, are supplied. */
    double exchanged, work, heat, contact_heat;
    sn_stored start;
    double most, passed, allowance; /* what the error is judged against */
} sn_body_ledger;

typedef struct {
    sn_vector flow; /* the air's, in the world's axes */
    double spin_alarm;
    sn_body_ledger ledger;
} sn_common_state;

/* The state is an sn_body_state for each body, an sn_wheel_state for each wheel, and then that. */
typedef struct {
    double gravity;
    double max_sub_step;
    double longest_tick;
    int32_t body_count, wheel_count, patch_count;
    const sn_ground *ground;
    const sn_patch *patches; /* a later one lies on top */
    const sn_body *bodies;
    const sn_wheel *wheels; /* body by body */
    const double *tables;   /* each as expr_table.c reads it */
    const double *initial;  /* the state, before its outputs are worked out */
} sn_bodies_model;

#endif
