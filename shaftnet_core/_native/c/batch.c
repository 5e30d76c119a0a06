/* Runs the cases of a sweep or a fit, one after another. Python holds no lock meanwhile, so threads
 * that each do this in their own kernel use all cores. */

static sn_status sn_start_case(sn_kernel *k, const sn_cases *cases) {
    sn_copy(k->state, cases->saved, sn_state_length(k->model));
    sn_state_replaced(k);
    for (size_t f = 0; f < cases->field_count; f++) {
        const double value = cases->values[cases->done * cases->field_count + f];
        (cases->continues ? sn_request : sn_author)(k, cases->fields[f], value);
    }
    const sn_status status = cases->continues ? SN_OK : sn_start(k, 0);
    if (status == SN_OK && cases->was_set) sn_update_first_outputs(k);
    return status;
}

static sn_status sn_run_case(sn_kernel *k, const sn_cases *cases) {
    sn_series series = cases->steps;
    const size_t steps = (size_t)series.step_count, width = (size_t)series.output_count;
    series.samples += cases->done * (1 + steps + (cases->last_step > 0)) * width;
    sn_read_many(k, series.output_count, series.outputs, series.samples);
    series.samples += width;
    const sn_status status = sn_run(k, &series);
    if (status != SN_OK || !(cases->last_step > 0)) return status;
    series.step = cases->last_step;
    series.step_count = 1;
    series.inputs += steps * (size_t)series.input_count;
    series.samples += steps * width;
    return sn_run(k, &series);
}

SN_API sn_status sn_run_cases(sn_kernel *k, sn_cases *cases) {
    for (; cases->done < cases->case_count; cases->done++) {
        sn_observer observer = cases->observer;
        observer.ranges += cases->done * (size_t)observer.range_count;
        sn_status status = sn_start_case(k, cases);
        sn_observe(k, &observer);
        if (status == SN_OK) status = sn_run_case(k, cases);
        sn_observe(k, NULL);
        if (status != SN_OK) return status;
    }
    return SN_OK;
}
