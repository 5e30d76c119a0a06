/* The monitor's tables and state. monitor.py reads these structs, and fills them by name. */
#ifndef SN_MONITOR_H
#define SN_MONITOR_H

#include <stdint.h>

/* The network's running totals at a port. */
typedef struct {
    double sent, sent_time, work, position;
} sn_port_source;

/* The body's. */
typedef struct {
    double received, received_time, work, position, speed;
} sn_port_sink;

typedef struct {
    sn_port_source network;
    sn_port_sink body;
    sn_port_source newer, older; /* the network's last two that differ in time */
    double first_speed, last_work, last_position, travel;
} sn_watched_port;

typedef struct {
    double alarm, just_raised;
    double turnover; /* of work, through all its ports and in both directions */
    sn_watched_port ports[6];
} sn_watched_vehicle;

typedef struct {
    double alarm, just_raised;
    double near_angle, far_angle;
    double last_near_angle, last_far_angle, fastest, last_gap;
    double swaps; /* a bit for each recent step, set if the faster side changed in it */
} sn_watched_shaft;

/* The state is an sn_watched_vehicle for each vehicle, and then an sn_watched_shaft for each shaft.
 * coupling_errors.py explains the limits. */
typedef struct {
    int32_t vehicle_count, shaft_count, most_swaps, window;
    double trouble_share, energy_allowance, drift_allowance, speed_share, speed_allowance;
    double longest_delay; /* of an impulse on its way to a body (s) */
} sn_monitor_model;

#endif
