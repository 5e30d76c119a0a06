/* Couples a network's flanges to the connectors of a Modelica block.
 *
 * At each sample the network publishes a linear model, its port, which the connectors obey until
 * the next: der(speed) = acceleration + inverse inertia * torque. The Modelica tool solves that
 * together with the load. The network then takes the same period under the mean of those torques,
 * and so arrives at the speeds that the connectors have.
 */

/* The fraction of the angle between a part and its connector that one period corrects. Any more
 * would shake a heavy load loose from a brake that only just holds it. */
#define SN_ANGLE_GAIN 0.02
/* A held flange acts as this many times sn_dominant_inertia, for the same reason. */
#define SN_HELD_INERTIAS 30

/* Where a network's flanges are in its kernel. */
typedef struct {
    int32_t count;
    int32_t housing_output;
    const int32_t *dofs;          /* count */
    const int32_t *torque_fields; /* count */
} sn_flange_table;

enum { SN_ARRAYS_PER_FLANGE = 4 };

/* Each array has one value per flange. */
typedef struct {
    const sn_flange_table *table;
    double *torques;    /* the connectors' means over the last period */
    double *owed;       /* the part of those that is put off to the next period */
    double *speed_gaps; /* the part's less the connector's, at the last sample */
    double *angle_gaps; /* the integral of those */
} sn_flanges;

static inline sn_flanges sn_flanges_open(const sn_flange_table *table, double *memory) {
    const int32_t n = table->count;
    return (sn_flanges){table, memory, memory + n, memory + 2 * n, memory + 3 * n};
}

static inline void sn_flanges_reset(const sn_flanges *flanges) {
    sn_clear(flanges->torques, SN_ARRAYS_PER_FLANGE * (size_t)flanges->table->count);
}

/* Requests the torques of the period that has passed. No impulse is lost: what the network cannot
 * take without leaving the connectors behind stays owed. */
static inline sn_status sn_flanges_load(const sn_flanges *flanges, sn_kernel *kernel, double period,
                                        const double *impulses) {
    const sn_flange_table *table = flanges->table;
    if (!table->count) return SN_OK;
    for (int32_t n = 0; n < table->count; n++) {
        flanges->torques[n] = impulses[n] / period;
        sn_request(kernel, table->torque_fields[n], flanges->torques[n] + flanges->owed[n]);
    }
    const sn_status status =
        sn_find_excess(kernel, period, table->count, table->dofs, flanges->owed);
    for (int32_t n = 0; n < table->count; n++) {
        const int32_t field = table->torque_fields[n];
        sn_request(kernel, field, sn_requested(kernel, field) - flanges->owed[n]);
    }
    return status;
}

/* The angles themselves are not compared. They also differ by how the torque varied within each
 * period, and feeding that back would excite a stiff spring. */
static inline void sn_flanges_compare(const sn_flanges *flanges, const sn_kernel *kernel,
                                      double period, const double *speeds) {
    for (int32_t n = 0; n < flanges->table->count; n++) {
        const double gap = kernel->dofs[flanges->table->dofs[n]].speed - speeds[n];
        flanges->angle_gaps[n] += period * (flanges->speed_gaps[n] + gap) / 2;
        flanges->speed_gaps[n] = gap;
    }
}

/* Writes the accelerations, the rows of the inverse inertia, and the torque on the housing.
 * With `speeds` as the connectors have them now, they end the period where the network will. */
static inline sn_status sn_flanges_publish(const sn_flanges *flanges, sn_kernel *kernel,
                                           double period, const double *speeds, double *port) {
    const sn_flange_table *table = flanges->table;
    const int32_t count = table->count;
    double *inverse_inertia = port + count;
    for (int32_t n = 0; n < count; n++)
        sn_request(kernel, table->torque_fields[n], flanges->owed[n]);
    const sn_status status = sn_predict(kernel, period, count, table->dofs, port, inverse_inertia);

    /* A held flange, or two geared together, would leave a tool no way to solve for the torques.
     * So each gets a small extra inverse inertia. It acts only on the torque's change since the
     * last period, so a held load does not creep. */
    const double extra = 1 / (SN_HELD_INERTIAS * sn_dominant_inertia(kernel));
    for (int32_t n = 0; n < count; n++) {
        const double end_speed = port[n] + SN_ANGLE_GAIN * flanges->angle_gaps[n] / period;
        port[n] = (end_speed - speeds[n]) / period - extra * flanges->torques[n];
        inverse_inertia[n * count + n] += extra;
    }
    inverse_inertia[count * count] = sn_read(kernel, table->housing_output);
    return status;
}
