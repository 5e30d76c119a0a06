/* A member that reads both sides of each coupling, and raises an alarm once they disagree. */
#ifndef SN_MONITOR_C
#define SN_MONITOR_C

#include "flat_run.h"
#include "monitor.h"

enum { SN_WATCHED_PORTS = sizeof((sn_watched_vehicle *)0)->ports / sizeof(sn_watched_port) };

static int sn_port_disagrees(const sn_monitor_model *model, sn_watched_port *port, double turnover) {
    const sn_port_sink *body = &port->body;
    const sn_port_source *older = &port->older, *newer = &port->newer;
    if (port->network.sent_time > newer->sent_time) {
        port->older = port->newer;
        port->newer = port->network;
    }
    /* The network's totals at the time that the body has received, less the body's own. */
    const double span = newer->sent_time - older->sent_time;
    const double back = span > 0 ? (newer->sent_time - body->received_time) / span : 0;
    if (back < -1e-6 || back > 1 + 1e-6) return 0;
    const double sent = newer->sent + back * (older->sent - newer->sent);
    const double work = newer->work + back * (older->work - newer->work);
    const double position = newer->position + back * (older->position - newer->position);
    const double residual = work - body->work + body->speed * (body->received - sent);
    /* Impulses reach the body late, but its speed at the start does not. */
    const double head_start = sn_abs(port->first_speed) * model->longest_delay;
    return sn_abs(residual) > model->trouble_share * turnover + model->energy_allowance ||
           sn_abs(position - body->position) - head_start >
               model->trouble_share * port->travel + model->drift_allowance;
}

static int sn_vehicle_disagrees(const sn_monitor_model *model, sn_watched_vehicle *vehicle) {
    int disagrees = 0;
    for (int n = 0; n < SN_WATCHED_PORTS; n++) {
        sn_watched_port *port = &vehicle->ports[n];
        vehicle->turnover += sn_abs(port->body.work - port->last_work);
        port->travel += sn_abs(port->body.position - port->last_position);
        port->last_work = port->body.work;
        port->last_position = port->body.position;
    }
    for (int n = 0; n < SN_WATCHED_PORTS; n++)
        disagrees |= sn_port_disagrees(model, &vehicle->ports[n], vehicle->turnover);
    return disagrees;
}

static int sn_shaft_chatters(const sn_monitor_model *model, sn_watched_shaft *shaft, double step) {
    const double speed = (shaft->near_angle - shaft->last_near_angle) / step;
    const double gap = speed - (shaft->far_angle - shaft->last_far_angle) / step;
    uint32_t swaps = ((uint32_t)(int32_t)shaft->swaps << 1) & ((2u << model->window) - 1);
    shaft->last_near_angle = shaft->near_angle;
    shaft->last_far_angle = shaft->far_angle;
    shaft->fastest = sn_max(shaft->fastest, sn_abs(speed));
    if (sn_abs(gap) > model->speed_share * shaft->fastest + model->speed_allowance) {
        swaps |= gap * shaft->last_gap < 0;
        shaft->last_gap = gap;
    }
    shaft->swaps = (int32_t)swaps;
    int32_t count = 0;
    for (; swaps; swaps &= swaps - 1) count++;
    return count > model->most_swaps;
}

static size_t sn_monitor_state_length(const void *tables) {
    const sn_monitor_model *model = tables;
    return ((size_t)model->vehicle_count * sizeof(sn_watched_vehicle) +
            (size_t)model->shaft_count * sizeof(sn_watched_shaft)) /
           sizeof(double);
}

static size_t sn_monitor_size(const void *model) {
    return sn_flat_size(sn_monitor_state_length(model), 0);
}

static void sn_monitor_reset(void *opened) {
    sn_flat_run *run = opened;
    sn_clear(run->state, run->length);
}

static void *sn_monitor_open(const void *model, void *memory) {
    sn_flat_run *run = sn_flat_open(model, sn_monitor_state_length(model), memory);
    sn_monitor_reset(run);
    return run;
}

static int32_t sn_monitor_start(void *opened, double time) {
    sn_flat_run *run = opened;
    const sn_monitor_model *model = run->model;
    sn_watched_vehicle *vehicles = (void *)run->state;
    (void)time;
    for (int32_t v = 0; v < model->vehicle_count; v++)
        for (int n = 0; n < SN_WATCHED_PORTS; n++) {
            sn_watched_port *port = &vehicles[v].ports[n];
            port->older = port->newer = port->network;
            port->first_speed = port->body.speed;
        }
    return 0;
}

static int32_t sn_monitor_step(void *opened, double step) {
    sn_flat_run *run = opened;
    const sn_monitor_model *model = run->model;
    sn_watched_vehicle *vehicle = (void *)run->state;
    for (int32_t n = 0; n < model->vehicle_count; n++, vehicle++) {
        vehicle->just_raised = vehicle->alarm == 0 && sn_vehicle_disagrees(model, vehicle);
        vehicle->alarm += vehicle->just_raised;
    }
    sn_watched_shaft *shaft = (void *)vehicle;
    for (int32_t n = 0; n < model->shaft_count; n++, shaft++) {
        shaft->just_raised = shaft->alarm == 0 && sn_shaft_chatters(model, shaft, step);
        shaft->alarm += shaft->just_raised;
    }
    return 0;
}

/* No step of it fails. */
static void sn_monitor_explain(const void *run, int32_t status, sn_failure *failure) {
    (void)run, (void)status, (void)failure;
}

SN_KIND const sn_steppable sn_monitor = {
    SN_FLAT_CALLS,
    .start = sn_monitor_start,
    .size = sn_monitor_size,
    .open = sn_monitor_open,
    .reset = sn_monitor_reset,
    .step = sn_monitor_step,
    .explain = sn_monitor_explain,
    .state_length = sn_monitor_state_length,
};

#endif
