/* Finds a loop of expressions that rings at the sampling rate: a value that turns back at every
 * evaluation, by swings that do not die away. ringing.py chooses the values to watch. */

/* Noise turns back at two evaluations in three, but its swings are uneven. */
#define SN_RINGING_TURNS 24
/* The turns after which the outside sources are watched too. */
#define SN_SUSPECT_TURNS 4

/* Counts a turn if the swing is above rounding, and over `share` of the last one in its direction. */
static inline void sn_count_turn(sn_swing *swing, double value, double share) {
    const double change = value - swing->value, size = sn_abs(change);
    const int turns = change * swing->change < 0 && size > share * sn_abs(swing->change_before) &&
                      size > 1e-6 * sn_abs(value) + 1e-9;
    *swing = (sn_swing){value, change, swing->change, turns ? swing->turns + 1 : 0};
}

static SN_NOT_INLINED void sn_judge_ringing(sn_kernel *k, const sn_expression *watch, sn_swing *own) {
    sn_swing *sources = own + 1;
    if (own->turns == SN_SUSPECT_TURNS) *sources = (sn_swing){0, 0, 0, 0};
    /* The last of the sampled expressions sums what follows only the time and the inputs. */
    const sn_expression *sum = &k->model->expressions[k->model->first_followed - 1];
    const double now = sn_evaluate(k, sn_language(k), sum->formula);
    sn_count_turn(sources, now - now == 0 ? now : 0, 0);
    /* It only follows a source that alternates itself. */
    if (watch->role == SN_ROLE_WATCH && sources->turns >= SN_RINGING_TURNS / 2) own->turns = 0;
    if (own->turns >= SN_RINGING_TURNS) sn_raise_alarm(k, watch->detail);
}

static inline void sn_watch_ringing(sn_kernel *k, const sn_expression *watch, double value) {
    sn_swing *own = (sn_swing *)(sn_values(k) + watch->memory);
    sn_count_turn(own, value, watch->role == SN_ROLE_WATCH ? 0.8 : 1.01);
    if (SN_RARELY(own->turns >= SN_SUSPECT_TURNS)) sn_judge_ringing(k, watch, own);
}
