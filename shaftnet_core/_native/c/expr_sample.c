/* Evaluates a model's expressions, and drives its fields with them.
 *
 * Python has put them in order (program.py): first those of parameters alone, then those that
 * clocks sample, and last the copies that `precise` follows within its stages.
 */

static sn_clock *sn_clock_at(const sn_kernel *k, int32_t clock) {
    return (sn_clock *)(sn_values(k) + k->model->clocks[clock]);
}

/* The nearest whole nanosecond, if only rounding lies between. So 3 * 0.1 counts as 0.3. */
static double sn_decimal_time(double time) {
    const double decimal = sn_round(time * 1e9) / 1e9;
    return sn_abs(decimal - time) <= SN_LAST_BITS * sn_abs(time) ? decimal : time;
}

/* Returns the value that the field takes. A range that leaves out 0 has no nearest value. */
static double sn_drive_field(sn_kernel *k, const sn_expression *expression, double wanted) {
    const sn_drive *drive = &k->model->drives[expression->detail];
    const double *range = k->model->constants + drive->range;
    double value = sn_clamp(wanted, range[0], range[1]) + 0.0;
    const int is_refused = drive->refuses_zero && value == 0;
    if (is_refused) value = k->fields[drive->field];
    if (is_refused || value != wanted) sn_raise_alarm(k, drive->alarm);
    const int is_left_to_stages = drive->is_followed && k->whole->precise != 0 &&
                                  expression->clock != SN_STAGE_CLOCK &&
                                  sn_sampler_of(k)->started != 0;
    if (value == k->fields[drive->field] || is_left_to_stages) return value;
    const sn_element *element = &k->model->elements[drive->element];
    k->requests[drive->field] = value;
    k->has_driven = 1;
    if (!sn_change_field(k, drive->field, value)) return value;
    k->kept_fields = ~sn_field_bit(element, drive->field);
    if (drive->is_effort)
        sn_set_coefficients(k, element, element->refresh);
    else
        sn_update_element(k, element, element->refresh);
    k->kept_fields = 0;
    return value;
}

/* Returns the value to keep. */
static SN_NOT_INLINED double sn_play_role(sn_kernel *k, const sn_expression *expression, double now,
                                          double value) {
    const int32_t detail = expression->detail;
    switch ((sn_expression_role)expression->role) {
    case SN_ROLE_VALUE:
    case SN_ROLE_PIECE: break;
    case SN_ROLE_DRIVE: value = sn_drive_field(k, expression, value); break;
    case SN_ROLE_RECALL: value = sn_recall(k, &k->model->delays[detail], now, value); break;
    case SN_ROLE_RECORD:
        sn_record(k, &k->model->delays[detail], sn_clock_at(k, expression->clock), value);
        break;
    case SN_ROLE_WATCH:
    case SN_ROLE_WATCH_GROWTH: sn_watch_ringing(k, expression, value); break;
    case SN_ROLE_ALARM:
        if (value != 0) sn_raise_alarm(k, detail);
        break;
    case SN_ROLE_TRANSITION:
        if (value != 0) sn_note_event(k, (sn_event){now, value - 1, detail, SN_TRANSITION});
        break;
    }
    return value;
}

/* Many formulas only pass a memory on, as an assembly's inputs do, or choose between two, as
 * `previous` does. Those are not worth starting the stack machine. */
static SN_INLINED double sn_expression_value(sn_kernel *k, int32_t formula) {
    const sn_instruction *at = k->model->code + formula;
    const double *values = sn_values(k);
    if (at->operation == SN_OP_MEMORY) {
        const double first = values[at->index];
        if (at[1].operation == SN_OP_END) return first;
        if (at[1].operation == SN_OP_PUSH_THEN_WHERE && at[1].member == SN_BANK_MEMORY &&
            at[2].member == SN_BANK_MEMORY && at[3].operation == SN_OP_END && first == first)
            return values[at[first != 0 ? 1 : 2].index];
    }
    return sn_evaluate(k, sn_language(k), formula);
}

/* Returns 0 if its value is not finite. */
static SN_INLINED int sn_assign(sn_kernel *k, const sn_expression *expression, double now) {
    double value = sn_expression_value(k, expression->formula);
    if (value - value != 0 && expression->role != SN_ROLE_PIECE) {
        k->bad_label = expression->label;
        k->bad_time = now;
        return 0;
    }
    if (expression->role > SN_ROLE_PIECE) value = sn_play_role(k, expression, now, value);
    sn_values(k)[expression->memory] = value;
    return 1;
}

static int sn_apply_parameters(sn_kernel *k) {
    const sn_model *model = k->model;
    if (sn_sampler_of(k)->has_new_parameters == 0) return 1;
    sn_sampler_of(k)->has_new_parameters = 0;
    for (int32_t n = 0; n < model->first_sampled; n++)
        if (!sn_assign(k, &model->expressions[n], k->whole->time.value)) return 0;
    return 1;
}

/* Makes a clock due, for an evaluation that holds for `interval`. */
static void sn_strike(sn_clock *clock, double now, double interval) {
    clock->count += clock->interval != 0;
    clock->elapsed = clock->interval;
    clock->interval = interval;
    clock->now = now;
    clock->is_due = 1;
}

/* Evaluates the expressions of the clocks that are due. */
static int sn_sample_due(sn_kernel *k, int reads_network) {
    const sn_model *model = k->model;
    const int is_first = sn_sampler_of(k)->started == 0;
    double *values = sn_values(k);
    for (const sn_probe *probe = model->probes; probe < model->probes + model->probe_count; probe++)
        if (sn_clock_at(k, probe->clock)->is_due != 0 && (is_first || !probe->is_mean))
            values[probe->memory] = sn_read(k, probe->output);
    for (int32_t n = model->first_sampled; n < model->first_followed; n++) {
        const sn_expression *expression = &model->expressions[n];
        const sn_clock *clock = (sn_clock *)(values + model->clocks[expression->clock]);
        if (clock->is_due == 0 || (expression->reads_network && !reads_network)) continue;
        if (!sn_assign(k, expression, clock->now)) return 0;
    }
    for (int32_t c = SN_TICK_CLOCK; c < model->clock_count; c++) {
        sn_clock *clock = sn_clock_at(k, c);
        if (clock->is_due != 0) clock->is_due = clock->covered = 0;
    }
    return 1;
}

/* Takes the state's torques, which have lasted for `span`, into each clock's means. */
static void sn_gather_probes(sn_kernel *k, double span) {
    const sn_model *model = k->model;
    for (int32_t c = SN_TICK_CLOCK; c < model->clock_count; c++) sn_clock_at(k, c)->covered += span;
    for (const sn_probe *probe = model->probes; probe < model->probes + model->probe_count;
         probe++) {
        if (!probe->is_mean) continue;
        const double covered = sn_clock_at(k, probe->clock)->covered;
        const double value = sn_read(k, probe->output);
        double *mean = sn_values(k) + probe->memory;
        *mean = covered == span ? value : *mean + (value - *mean) * (span / covered);
    }
}

/* The evaluation at the start, which sets the functions' states and advances none. */
static int sn_sample_start(sn_kernel *k, int reads_network) {
    const double now = k->whole->time.value;
    k->has_driven = 0;
    sn_sampler_of(k)->has_new_parameters = 1;
    for (int32_t c = SN_TICK_CLOCK; c < k->model->clock_count; c++) {
        sn_strike(sn_clock_at(k, c), now, 0);
        sn_clock_at(k, c)->next = now;
    }
    return sn_apply_parameters(k) && sn_sample_due(k, reads_network);
}

/* Gives the fields that `precise` follows their values at `time`. Keeps those in column `slot`. */
static int sn_follow(sn_kernel *k, double time, int32_t slot) {
    const sn_model *model = k->model;
    if (model->first_followed == model->expression_count) return 1;
    sn_clock_at(k, SN_STAGE_CLOCK)->now = time;
    for (int32_t n = model->first_followed; n < model->expression_count; n++) {
        if (!sn_assign(k, &model->expressions[n], time)) return 0;
        k->followed[n - model->first_followed].at[slot] =
            sn_values(k)[model->expressions[n].memory];
    }
    return 1;
}

/* A step reports one alarm at most, so that an FMU logs each of them. */
static void sn_report_alarm(sn_kernel *k) {
    sn_sampler *sampler = sn_sampler_of(k);
    double *flags = sn_values(k) + k->model->first_alarm;
    sampler->just_raised = 0;
    if (sampler->unreported == 0) return;
    int32_t alarm = 0;
    while (flags[alarm] != 1) alarm++;
    flags[alarm] = 2;
    sampler->unreported--;
    sampler->alarm = sampler->just_raised = alarm + 1;
}

SN_API const char *sn_bad_expression(const sn_kernel *k) {
    return (const char *)k->model->labels + k->bad_label;
}

SN_API double sn_bad_time(const sn_kernel *k) { return k->bad_time; }
