/* The ways out of the loop: failures, questions to Python, events and MuJoCo's own errors. */

/* engine.py has these in the same order. From SN_FORCED on, the part that failed words it. */
enum {
    SN_RAISED = 1,
    SN_FATAL,
    SN_WARNED,
    SN_OVERFLOWED,
    SN_UNMET,
    SN_MADE_ENERGY,
    SN_BAD_START,
    SN_FORCED,
    SN_PARTED
};

/* For MuJoCo's handler, which takes no argument. Calls hold Python's lock, so one runs at a time.
 */
static sn_world *sn_running;

static void sn_fail(sn_world *w, int32_t failure, void *part, double amount) {
    w->failure = failure, w->failed = part, w->amount = amount;
    w->long_jump(w->landing, 1);
}

/* Left alone, MuJoCo ends the process at an error. Its warnings are counted in its data. */
static void sn_hear_mujoco(const mjLogMessage *message) {
    if (message->level != mjLOG_ERROR) return;
    sn_world *w = sn_running;
    for (size_t n = 0; n + 1 < sizeof w->message; n++) w->message[n] = (uint8_t)message->subject[n];
    sn_fail(w, SN_FATAL, NULL, 0);
}

/* Python may rebuild MuJoCo's model and data before it answers. */
static int sn_ask(sn_world *w, void *part, int32_t subject) {
    w->answer = -1;
    w->ask(part, subject);
    sn_running = w;
    if (w->answer < 0) sn_fail(w, SN_RAISED, part, 0);
    return w->answer;
}

static void sn_fire(sn_world *w, int32_t event_at, double value) {
    double *event = w->values + event_at;
    event[0] += 1, event[1] = w->state.time, event[2] = value;
}

/* Room on MuJoCo's stack, between its mj_markStack and mj_freeStack. */
#define SN_TAKE(w, type, count)                                                                    \
    ((type *)(w)->mj.mj_stackAllocByte((w)->d, sizeof(type) * ((size_t)(count) + 1), 8))
