/* New values of fields, which wait for the next step. */

SN_API void sn_request(sn_kernel *k, int32_t field, double value) {
    SN_ASSERT(field >= 0 && field < k->model->field_count);
    if (k->requests[field] == value) return;
    k->requests[field] = value;
    k->whole->requested = sn_max(k->whole->requested, field + 1);
}

SN_API double sn_requested(const sn_kernel *k, int32_t field) { return k->requests[field]; }

SN_API void sn_author(sn_kernel *k, int32_t field, double value) {
    SN_ASSERT(field >= 0 && field < k->model->field_count);
    k->fields[field] = k->requests[field] = value;
}

/* Copies the requests in [first, end) into effect. Returns whether any differed. */
static int sn_latch_fields(sn_kernel *k, int32_t first, int32_t end) {
    int changed = 0;
    for (int32_t f = first; f < end; f++) {
        changed |= k->fields[f] != k->requests[f];
        k->fields[f] = k->requests[f];
    }
    return changed;
}

static void sn_latch_requests(sn_kernel *k) {
    const sn_model *model = k->model;
    const sn_element *end = model->elements + model->element_count;
    const int32_t parameters = sn_language(k)->first_field;
    if (sn_latch_fields(k, parameters, parameters + model->parameter_count))
        sn_sampler_of(k)->has_new_parameters = 1;
    for (const sn_element *e = model->elements; e < end && e->first_field < k->whole->requested;
         e++)
        if (sn_latch_fields(k, e->first_field, e[1].first_field))
            sn_update_element(k, e, e->refresh);
    /* The curves' points follow the last element's fields. */
    sn_latch_fields(k, end->first_field, (int32_t)k->whole->requested);
    k->whole->requested = 0;
    k->prepared = 0;
}
