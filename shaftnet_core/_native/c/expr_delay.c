/* The samples behind `delay`: a ring of them for each call, in rising time.
 *
 * The rings are long, so a step does not back them up. It backs up each sample that it overwrites.
 */

static const sn_element *sn_language(const sn_kernel *k) {
    return &k->model->elements[k->model->element_count - 1];
}

/* The memories of the expressions, which start with an sn_sampler. */
static double *sn_values(const sn_kernel *k) { return k->values; }

static sn_sampler *sn_sampler_of(const sn_kernel *k) { return (sn_sampler *)sn_values(k); }

/* An alarm is 0 until it is raised, then 1, and 2 once it has been reported. */
static void sn_raise_alarm(sn_kernel *k, int32_t alarm) {
    double *flag = sn_values(k) + k->model->first_alarm + alarm;
    if (*flag != 0) return;
    *flag = 1;
    sn_sampler_of(k)->unreported++;
}

static double *sn_in_backup(const sn_kernel *k, const void *place) {
    return k->backup + ((const double *)place - k->state);
}

static sn_delay_state *sn_state_of_delay(const sn_kernel *k, const sn_delay *delay) {
    return (sn_delay_state *)(sn_values(k) + delay->memory);
}

/* Samples are numbered from the start of the run. The capacity is a power of 2. */
static sn_sample *sn_sample_at(const sn_kernel *k, const sn_delay *delay, int64_t number) {
    return k->samples + delay->first_sample + (number & (delay->capacity - 1));
}

/* The value `seconds` before `now`, on a line between two samples. */
static double sn_recall(sn_kernel *k, const sn_delay *delay, double now, double seconds) {
    sn_delay_state *state = sn_state_of_delay(k, delay);
    const double time = now - seconds,
                 rounding = 4 * SN_LAST_BITS * (sn_abs(now) + sn_abs(seconds));
    int64_t after = (int64_t)state->count, before = after - delay->capacity;
    state->seconds = seconds;
    if (before < 0) before = 0;
    if (after == 0) return state->first_value;
    if (time + rounding < sn_sample_at(k, delay, before)->time) {
        if (before == 0) return state->first_value;
        sn_raise_alarm(k, delay->alarm);
        return sn_sample_at(k, delay, before)->value;
    }
    while (after - before > 1) {
        const int64_t middle = (before + after) >> 1;
        *(sn_sample_at(k, delay, middle)->time <= time + rounding ? &before : &after) = middle;
    }
    const sn_sample *a = sn_sample_at(k, delay, before), *b = sn_sample_at(k, delay, after);
    if (after == (int64_t)state->count || time - a->time <= rounding) return a->value;
    return a->value + (time - a->time) / (b->time - a->time) * (b->value - a->value);
}

/* Leaves a sample out if the ring would otherwise not reach back far enough. */
static void sn_record(sn_kernel *k, const sn_delay *delay, const sn_clock *clock, double value) {
    sn_delay_state *state = sn_state_of_delay(k, delay);
    const int64_t number = (int64_t)state->count;
    if (clock->interval == 0) return;
    const double gap = clock->now + clock->interval - sn_sample_at(k, delay, number - 1)->time;
    if (number > 0 && gap * (delay->capacity - 2) < 2 * state->seconds) {
        sn_raise_alarm(k, delay->alarm);
        return;
    }
    sn_sample *sample = sn_sample_at(k, delay, number);
    if (state->count - *sn_in_backup(k, &state->count) < delay->capacity)
        *(sn_sample *)sn_in_backup(k, sample) = *sample;
    *sample = (sn_sample){clock->now, value};
    state->count++;
}

/* After a step that failed, and before the rest of the state is put back. */
static void sn_undo_records(sn_kernel *k) {
    const sn_model *model = k->model;
    for (const sn_delay *delay = model->delays; delay < model->delays + model->delay_count;
         delay++) {
        const double *count = &sn_state_of_delay(k, delay)->count;
        const int64_t first = (int64_t)*sn_in_backup(k, count);
        for (int64_t n = first; n < (int64_t)*count && n < first + delay->capacity; n++)
            *sn_sample_at(k, delay, n) = *(sn_sample *)sn_in_backup(k, sn_sample_at(k, delay, n));
    }
}
