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

/* Puts the requests into effect, and refreshes each element that has a new value. */
static void sn_latch_requests(sn_kernel *k) {
    const sn_model *model = k->model;
    const sn_element *element = model->elements;
    const int32_t count = (int32_t)k->whole->requested;
    k->whole->requested = 0;
    for (int32_t f = 0; f < count; f++) {
        if (k->fields[f] == k->requests[f] || !sn_change_field(k, f, k->requests[f])) continue;
        while (element[1].first_field <= f) element++;
        if (element == sn_language(k) && f - element->first_field < model->parameter_count)
            sn_sampler_of(k)->has_new_parameters = 1;
        k->kept_fields = ~sn_field_bit(element, f);
        for (int32_t other = f + 1; other < element[1].first_field && other < count; f = other++) {
            if (k->fields[other] == k->requests[other]) continue;
            k->fields[other] = k->requests[other];
            k->kept_fields &= ~sn_field_bit(element, other);
        }
        sn_update_element(k, element, element->refresh);
        k->kept_fields = 0;
    }
}
