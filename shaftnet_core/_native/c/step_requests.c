/* New values of fields, which wait for the next step. */

SN_API void sn_request(sn_kernel *k, int32_t field, double value) {
    SN_ASSERT(field >= 0 && field < k->model->field_count);
    if (k->requests[field] == value) return;
    k->requests[field] = value;
    sn_whole *whole = k->whole;
    if (whole->requested == 0 || field < whole->first_request) whole->first_request = field;
    whole->requested = sn_max(whole->requested, field + 1);
}

SN_API double sn_requested(const sn_kernel *k, int32_t field) { return k->requests[field]; }

SN_API void sn_author(sn_kernel *k, int32_t field, double value) {
    SN_ASSERT(field >= 0 && field < k->model->field_count);
    k->fields[field] = k->requests[field] = value;
}

/* The first field from `f` on that has a request, or `end`. Most have none, so it tries four at once. */
static inline int32_t sn_next_request(const sn_kernel *k, int32_t f, int32_t end) {
    const double *a = k->fields + f, *b = k->requests + f;
    for (; f + 4 <= end; f += 4, a += 4, b += 4)
        if ((a[0] != b[0]) | (a[1] != b[1]) | (a[2] != b[2]) | (a[3] != b[3])) break;
    while (f < end && *a++ == *b++) f++;
    return f;
}

/* Puts the requests into effect, and refreshes each element that has a new value. */
static void sn_latch_requests(sn_kernel *k) {
    const sn_model *model = k->model;
    const sn_element *element = model->elements;
    const int32_t first = (int32_t)k->whole->first_request, count = (int32_t)k->whole->requested;
    k->whole->first_request = k->whole->requested = 0;
    for (int32_t f = first; (f = sn_next_request(k, f, count)) < count; f++) {
        if (!sn_change_field(k, f, k->requests[f])) continue;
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
