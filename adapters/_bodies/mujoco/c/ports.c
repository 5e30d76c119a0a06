/* The bodies' side of the joints, wound ropes and meshes that a network drives; see ports.py. */

/* A port whose speed the earlier ports determine, such as a third planet's mesh, keeps this share
 * of the inverse inertia that its bodies would have on their own. With none, rounding would jam the
 * network. */
#define SN_LEAST_MOBILITY 1e-9
/* In s. The inverse inertias published at the start assume this step. */
#define SN_FIRST_STEP (1.0 / 60)

/* The joint that a port is on, or null for a mesh or a rope. */
static inline sn_axis_joint *sn_joint_of(const sn_port *port) {
    return port->source.kind == SN_AXIS_JOINT ? port->source.self : NULL;
}

static int sn_is_connected(const sn_port *port) {
    const sn_axis_joint *a = sn_joint_of(port);
    return (a ? a->joint.state.engaged : ((sn_transmission *)port->source.self)->engaged) != 0;
}

static sn_coordinate sn_port_coordinate(sn_world *w, const sn_port *port) {
    void *source = port->source.self;
    if (!sn_is_connected(port)) return (sn_coordinate){.value = 0};
    if (port->source.kind == SN_MESH) return sn_mesh_coordinate(w, source);
    if (port->source.kind == SN_WINCH)
        return sn_winch_coordinate(w, source, ((sn_winch *)source)->terms);
    return sn_only_coordinate(w, source);
}

/* The rows that the network's own model includes. Any of the four may be null. */
static void sn_port_rows(const sn_port *port, sn_row **rows) {
    const sn_axis_joint *a = sn_joint_of(port);
    rows[0] = port->rotor, rows[1] = port->hold;
    rows[2] = a ? a->axes[sn_only_axis(a)].low_stop : ((sn_transmission *)port->source.self)->row;
    rows[3] = a ? a->axes[sn_only_axis(a)].high_stop : NULL;
}

static double sn_driving_force(const sn_port *port) {
    return sn_is_connected(port) ? port->torque + sn_force_of(port->rotor) + sn_force_of(port->hold)
                                 : 0;
}

/* The part of the last sub-step's force that the network's own model includes. */
static double sn_port_force(const sn_port *port) {
    sn_row *rows[4];
    sn_port_rows(port, rows);
    return sn_driving_force(port) + sn_force_of(rows[2]) + sn_force_of(rows[3]);
}

static void sn_port_begin_step(sn_world *w, void *self, double step) {
    sn_port *port = self;
    port->first_speed = port->last_speed = sn_port_coordinate(w, port).rate;
    port->impulse = 0, port->state.time += step;
}

/* A joint takes the network's inertia, torque and brake, as a rotor on it. */
static void sn_port_apply(sn_world *w, void *self, double h) {
    sn_port *port = self;
    port->rotor = port->hold = NULL;
    if (!sn_joint_of(port) || !sn_is_connected(port)) return;
    const sn_coordinate c = sn_port_coordinate(w, port);
    port->start_speed = c.rate;
    sn_apply(w, &c.jacobian, port->torque);
    /* force = inertia (speed - end speed) / h */
    if (port->inertia * sn_free_mobility(w, &c.jacobian) > SN_LEAST_MOBILITY)
        (port->rotor = sn_add_row(w, &c.jacobian, c.rate))->damping = port->inertia / h;
    if (port->low < port->high) {
        port->hold = sn_hold_speed(w, &c, h, port->held, 0, port->state.lag);
        port->hold->low = port->low, port->hold->high = port->high;
    }
}

static void sn_port_moved(sn_world *w, void *self, double h) {
    sn_port *port = self;
    const double speed = sn_port_coordinate(w, port).rate, impulse = h * sn_driving_force(port);
    port->last_rate = (speed - port->last_speed) / h, port->last_speed = speed;
    port->impulse += h * sn_port_force(port);
    if (!sn_joint_of(port)) return;
    double *totals = w->values + port->totals_at;
    port->state.lag = sn_lag_of(port->hold, h);
    const double work = impulse * (port->start_speed + speed) / 2;
    totals[0] += impulse, totals[1] += speed * h, totals[2] += work;
    sn_ledger_of(w)->exchanged += work;
}

static void sn_port_report(sn_world *w, void *self, double step) {
    const sn_port *port = self;
    const sn_coordinate c = sn_port_coordinate(w, port);
    const sn_axis_joint *a = sn_joint_of(port);
    double *out = w->values + port->model_at;
    (void)step;
    out[0] = sn_is_connected(port), out[1] = c.value, out[2] = c.rate, out[3] = port->state.time;
    for (int n = 0; n < 2 && a; n++) {
        const double stop = n ? a->axes[sn_only_axis(a)].high : a->axes[sn_only_axis(a)].low;
        out = w->values + port->stops_at + n;
        out[0] = sn_is_finite(stop), out[2] = sn_is_finite(stop) ? stop : 0;
    }
}

/* Appends all that held in the last sub-step, but for the ports' own rows, and finds its
 * compliance.
 *
 * It is taken to go on holding. Too light a model of the bodies would let a network run on against
 * a wall and then ring, whereas too heavy a model only makes it learn of a release one step late.
 */
static void sn_append_holding(sn_world *w, const sn_ports *ports, double step, sn_matrix *matrix,
                              double *compliance) {
    const mjData *d = w->d;
    int is_slack = 0;
    for (int32_t n = 0; n < ports->count; n++) {
        sn_row *rows[4];
        sn_port_rows(ports->each[n].self, rows);
        for (int i = 0; i < 4; i++)
            if (rows[i]) rows[i]->is_of_port = 1;
        is_slack |= !sn_joint_of(ports->each[n].self) && rows[2] && rows[2]->saturated;
    }
    for (sn_row *row = w->rows; row < w->rows + w->row_count; row->is_of_port = 0, row++) {
        if (row->saturated || row->is_of_port) continue;
        const double mobility = sn_free_mobility(w, &row->jacobian),
                     scale = mobility > 0 ? mobility : 1;
        compliance[matrix->count] =
            sn_max(SN_RIGID * scale, (row->per_inertia ? scale : 1) / (row->damping * step));
        sn_append_jacobian(w, matrix, &row->jacobian);
    }
    /* A load on a slack rope is about to be lifted, so its contacts must not count as holding. */
    for (int n = 0; n < d->ncon && !is_slack; n++) {
        const int first = d->contact[n].efc_address;
        if (first < 0 || !(d->efc_force[first] > 0)) continue;
        const int sticks = d->efc_state[first] == mjCNSTRSTATE_QUADRATIC;
        for (int row = first; row < first + (sticks ? d->contact[n].dim : 1); row++)
            compliance[matrix->count] = d->efc_R[row], sn_append_own_row(w, matrix, row);
    }
}

/* Publishes the ports' accelerations, and their inverse inertia W as L D L'. */
static void sn_ports_publish(sn_world *w, void *self, double step) {
    const sn_ports *ports = self;
    const int count = ports->count, most = count + w->row_count + w->d->nefc;
    w->mj.mj_markStack(w->d);
    sn_matrix matrix = sn_new_matrix(w, most);
    double *compliance = SN_TAKE(w, double, most), *inverse = SN_TAKE(w, double, count *count);
    double *least = SN_TAKE(w, double, count), *forces = SN_TAKE(w, double, count);
    double *impulses = SN_TAKE(w, double, count);
    double *latest = SN_TAKE(w, double, count), *mean = SN_TAKE(w, double, count);
    sn_append_holding(w, ports, step > 0 ? step : SN_FIRST_STEP, &matrix, compliance);
    const int held = matrix.count;
    for (int n = 0; n < count; n++) {
        const sn_port *port = ports->each[n].self;
        const sn_coordinate c = sn_port_coordinate(w, port);
        sn_append_jacobian(w, &matrix, &c.jacobian);
        least[n] = SN_LEAST_MOBILITY * sn_free_mobility(w, &c.jacobian);
        forces[n] = sn_port_force(port), impulses[n] = port->impulse;
    }
    sn_inverse_inertia(w, &matrix, held, compliance, 0, inverse);

    /* change of speeds = accelerations time + W impulses */
    for (int n = 0; n < count; n++) {
        const sn_port *port = ports->each[n].self;
        const double *row = inverse + n * count, change = port->last_speed - port->first_speed;
        const double rate =
            step > 0 ? port->last_rate : sn_row_times(&matrix, held + n, w->d->qacc);
        latest[n] = rate - sn_dot(row, forces, count);
        mean[n] = step > 0 ? (change - sn_dot(row, impulses, count)) / step : latest[n];
    }
    /* The last sub-step's are the most recent, unless it held an impact, which will not recur. */
    const double *accelerations =
        sn_dot(latest, latest, count) <= 4 * sn_dot(mean, mean, count) ? latest : mean;

    /* W may be singular, so D is at least `least`. */
    for (int n = 0; n < count; n++) {
        const double *row = inverse + n * count;
        double *out = w->values + ((sn_port *)ports->each[n].self)->model_at + 4;
        out[0] = accelerations[n], out[1] = sn_max(row[n], least[n]);
        for (int i = n + 1; i < count; i++) {
            const double lever = row[n] > least[n] ? inverse[i * count + n] / row[n] : 0;
            w->values[((sn_port *)ports->each[i].self)->model_at + 6 + n] = lever;
            for (int j = n + 1; j < count; j++) inverse[i * count + j] -= lever * row[j];
        }
    }
    w->mj.mj_freeStack(w->d);
}
