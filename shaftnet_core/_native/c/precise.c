/* The `precise` method: a step in error-controlled inner steps, none of which spans an event.
 *
 * Each stage solves every law in full. One that finds a row on a new side has passed an event, so
 * the inner step is cut, again and again, until the event lies within a few nanoseconds. One tick
 * of that length, a crossing, then takes it. New inputs get a crossing too, since they can change
 * sides and cause impacts.
 */

#define SN_CROSSING 1e-9
/* Crossings that follow each other closely grow, so that nothing can stall the step. Past this
 * length they are no longer precise, and the step is not settled. */
#define SN_LONGEST_SOUND_CROSSING 1e-5
#define SN_MOST_TRIES_PER_SECOND 1e7
#define SN_MOST_TRIES_IN_NO_TIME 1e5

/* For each stage: its share of the inner step, and the share to try if it meets an event. */
static const double sn_stage_times[SN_STAGE_COUNT] = {0.25, 0.75, 0.55, 0.5, 1};
static const double sn_retry_shares[SN_STAGE_COUNT] = {0.125, 0.5, 0.25, 0.25, 0.875};

typedef struct {
    double left;     /* of the step */
    double bracket;  /* an event seems to lie within this time; 0 if none does */
    double cut;      /* the span to try next, while there is a bracket */
    double crossing; /* length of the next one */
    double smooth;   /* time since the last one */
    int settled;
} sn_march;

static double sn_now(const sn_kernel *k, const sn_march *march) {
    return k->whole->time.value + (k->whole->step - march->left);
}

static void sn_pass(sn_kernel *k, sn_march *march, double span, int changes_sides) {
    march->left = sn_zero_below(march->left - span, 1e-12 * k->whole->step);
    if (changes_sides) k->whole->sides_changed = sn_now(k, march);
    /* The first tick finds the phases that the network starts with. */
    if (k->whole->stride == 0) sn_note_phases(k);
    sn_record_events(k, sn_now(k, march));
    k->effort.inner_steps++;
}

static sn_status sn_cross(sn_kernel *k, sn_march *march, double span) {
    span = sn_min(span, march->left);
    sn_set_tick(k, span);
    if (sn_take_tick(k, &march->settled) != SN_OK) return SN_OVERFLOW;
    sn_gather_means(k, span / k->whole->step);
    sn_pass(k, march, span, 1);
    march->settled &= span <= SN_LONGEST_SOUND_CROSSING;
    march->crossing = march->smooth < 4 * march->crossing ? 2 * march->crossing : SN_CROSSING;
    march->smooth = march->bracket = 0;
    k->whole->stride =
        k->whole->stride == 0 ? k->whole->max_step : sn_max(k->whole->stride, 4 * march->crossing);
    return SN_OK;
}

/* Equal spans over what is left, so that they share a factor. */
static double sn_next_span(const sn_kernel *k, const sn_march *march) {
    const double longest = sn_min(k->whole->stride, k->whole->max_step);
    const double span = march->left / sn_pieces(march->left, longest), last = k->whole->span;
    if (march->bracket > 0 && march->cut < span) return march->cut;
    return sn_abs(span - last) <= 1e-13 * k->whole->step ? last : span;
}

/* The error estimate grows as span^4. A span far inside the tolerance says nothing of longer ones.
 */
static void sn_adapt_stride(sn_whole *whole, double span, double error) {
    const double growth = sn_clamp(0.9 / sn_sqrt(sn_sqrt(error + SN_TINY)), 0.2, 5);
    whole->stride = growth < 5 ? growth * span : sn_max(whole->stride, growth * span);
}

static sn_status sn_try_span(sn_kernel *k, sn_march *march, double span) {
    int settled = 1, met = 1;
    sn_set_tick(k, SN_GAMMA * span);
    sn_update_tickers(k);
    sn_open_stages(k);
    for (int32_t stage = 0; stage < SN_STAGE_COUNT; stage++) {
        if (!sn_solve_stage(k, stage, &met)) return SN_OVERFLOW;
        if (!sn_keeps_sides(k)) {
            sn_move_to_base(k, 0);
            march->bracket = span * sn_stage_times[stage];
            march->cut = span * sn_retry_shares[stage];
            return march->bracket <= 2 * march->crossing
                       ? sn_cross(k, march, sn_max(march->bracket, march->crossing))
                       : SN_OK;
        }
        sn_tally_stage(k, stage, met);
        settled &= met;
    }

    const double error = sn_error(k);
    sn_adapt_stride(k->whole, span, error);
    if (!(error <= 1)) {
        sn_move_to_base(k, 0);
        return k->whole->stride < march->crossing ? sn_cross(k, march, march->crossing) : SN_OK;
    }
    const int changes_sides = sn_changes_sides(k);
    sn_commit_stages(k, span, met);
    sn_pass(k, march, span, changes_sides);
    march->settled &= settled;
    march->smooth += span;
    march->cut = march->bracket = sn_zero_below(sn_max(march->bracket - span, 0), SN_CROSSING / 16);
    return SN_OK;
}

static sn_status sn_take_inner_steps(sn_kernel *k, double step) {
    sn_march march = {step, 0, 0, SN_CROSSING, SN_UNLIMITED, 1};
    sn_status status = SN_OK;
    k->whole->step = step;
    sn_note_phases(k);
    sn_open_means(k);
    sn_open_step(k);
    if (k->changed || k->whole->stride == 0) status = sn_cross(k, &march, SN_CROSSING);
    for (double tries = 0; status == SN_OK && march.left > 0; tries++) {
        if (tries > SN_MOST_TRIES_IN_NO_TIME + SN_MOST_TRIES_PER_SECOND * (step - march.left))
            return SN_TOO_FAST;
        if (sn_must_stop(k, SN_STAGE_COUNT)) return SN_STOPPED;
        status = sn_try_span(k, &march, sn_next_span(k, &march));
    }
    sn_close_means(k);
    k->whole->settled = march.settled;
    return status;
}
