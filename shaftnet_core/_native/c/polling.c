/* Lets a caller stop a long step or run. */

/* About 10 ms of plain ticks. */
#define SN_ROW_TICKS_PER_POLL 200000

SN_API void sn_poll_with(sn_kernel *k, sn_poll *poll) { k->poll = poll; }

/* Counts work that is about to be done, and asks the caller now and then. */
static int sn_must_stop(sn_kernel *k, int32_t ticks) {
    if (!k->poll) return 0;
    k->row_ticks += ticks * (k->model->row_count + 1);
    if (k->row_ticks < SN_ROW_TICKS_PER_POLL) return 0;
    k->row_ticks = 0;
    return k->poll();
}
