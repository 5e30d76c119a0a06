/* Reads outputs. Most are one number of the state, which needs no run of its formula. */

/* What an instruction pushes, if that is a number of the state. */
static const double *sn_place_of(sn_kernel *k, const sn_element *element,
                                 const sn_instruction *at) {
    const sn_model *model = k->model;
    if (at->operation == SN_OP_FIELD) return k->fields + element->first_field + at->index;
    if (at->operation == SN_OP_MEMORY) return k->memories + element->first_memory + at->index;
    if (at->operation == SN_OP_WHOLE) return sn_member(k->whole, at);
    if (at->operation == SN_OP_ROW) return sn_member(&k->rows[element->first_row + at->index], at);
    if (at->operation != SN_OP_DOF) return NULL;
    return sn_member(&k->dofs[model->ends[element->first_end + at->index]], at);
}

static void sn_find_shortcuts(sn_kernel *k) {
    const sn_model *model = k->model;
    for (int32_t n = 0; n < model->output_count; n++) {
        const sn_instruction *at = model->code + model->outputs[n].formula;
        const double *value = sn_place_of(k, &model->elements[model->outputs[n].element], at);
        if (at[1].operation == SN_OP_END)
            k->shortcuts[n] = (sn_shortcut){value, 1};
        else if (at[1].operation == SN_OP_CONSTANT && at[2].operation == SN_OP_MULTIPLY &&
                 at[3].operation == SN_OP_END)
            k->shortcuts[n] = (sn_shortcut){value, model->constants[at[1].index]};
    }
}

SN_API double sn_read(sn_kernel *k, int32_t output) {
    const sn_shortcut *shortcut = &k->shortcuts[output];
    const sn_output *entry = &k->model->outputs[output];
    /* Adding 0 turns -0 into 0. */
    if (shortcut->value) return *shortcut->value * shortcut->factor + 0.0;
    return sn_evaluate(k, &k->model->elements[entry->element], entry->formula) + 0.0;
}

SN_API void sn_read_many(sn_kernel *k, int32_t count, const int32_t *outputs, double *values) {
    for (int32_t i = 0; i < count; i++) values[i] = sn_read(k, outputs[i]);
}
