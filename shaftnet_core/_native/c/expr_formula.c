/* Evaluates the formulas by which each kind of element turns fields into coefficients, and the
 * state into outputs. Python compiles them (code.py) and bounds their depth. */

static double sn_kinetic(const sn_dof *dof) {
    return dof->is_port != 0 ? 0 : dof->inertia * dof->speed * dof->speed / 2;
}

static double sn_elastic(const sn_row *row) {
    const double depth = row->windup.value - row->play;
    return sn_clamp(row->stiffness * depth, row->low, row->high) * depth / 2;
}

static double sn_total_kinetic(const sn_kernel *k) {
    double total = 0;
    for (int32_t j = 0; j < k->model->dof_count; j++) total += sn_kinetic(&k->dofs[j]);
    return total;
}

static double sn_total_elastic(const sn_kernel *k, int32_t first_row, int32_t end_row) {
    double total = 0;
    for (int32_t i = first_row; i < end_row; i++) total += sn_elastic(&k->rows[i]);
    return total;
}

/* -J' T over the rows of links and wheels. */
static double sn_link_torque(const sn_kernel *k, int32_t dof) {
    const sn_column *column = &k->model->columns[dof];
    double total = 0;
    for (int32_t t = column->first_incidence; t < column[1].first_incidence; t++) {
        const sn_incidence *incidence = &k->model->incidences[t];
        total -= k->entries[incidence->entry] * k->rows[incidence->row].torque;
    }
    return total;
}

/* The reaction on the housing: minus each housed dof's source and drag torque, plus (sum of J) T
 * for each row whose dofs are all housed. That is the torque which such a row does not pass on. */
static double sn_housing_torque(const sn_kernel *k) {
    const sn_model *model = k->model;
    double total = 0;
    for (const sn_dof *dof = k->dofs; dof < k->dofs + model->dof_count; dof++)
        total -= dof->housed * (dof->source_torque + dof->drag_torque);
    for (int32_t i = 0; i < model->row_count; i++) {
        double arm = 0, housed = 1;
        for (int32_t e = model->shapes[i].first_entry; e < model->shapes[i + 1].first_entry; e++) {
            arm += k->entries[e];
            housed *= k->dofs[model->entry_dofs[e]].housed;
        }
        total += housed * arm * k->rows[i].torque;
    }
    return total;
}

/* The longer operations stand apart, so that they do not slow the loop over the short ones. */
static SN_NOT_INLINED double sn_function(sn_operation operation, double x, double y) {
    switch (operation) {
    case SN_OP_SIGN: return x != x ? x : sn_sign(x);
    case SN_OP_FLOOR: return sn_round_down(x);
    case SN_OP_ROUND: return sn_round(x);
    case SN_OP_EXP: return sn_exp(x);
    case SN_OP_LOG: return sn_log(x);
    case SN_OP_SIN: return sn_sin(x);
    case SN_OP_COS: return sn_cos(x);
    case SN_OP_TAN: return sn_tan(x);
    case SN_OP_TANH: return sn_tanh(x);
    case SN_OP_POWER: return sn_power(x, y);
    case SN_OP_MODULO: return sn_modulo(x, y);
    case SN_OP_ATAN2: return sn_atan2(x, y);
    case SN_OP_UNIFORM: return sn_uniform(x, y, 0);
    default: SN_ASSERT(operation == SN_OP_NORMAL); return sn_normal(x, y);
    }
}

/* A choice between a and b, or NaN if either is, which a choice would otherwise hide. */
static inline double sn_unless_nan(double a, double b, double choice) {
    return SN_RARELY(a != a || b != b) ? a + b : choice;
}

/* Returns whether the value changed. */
static inline int sn_store(sn_kernel *k, double *coefficient, double value) {
    if (*coefficient == value) return 0;
    *coefficient = value + 0.0; /* never -0 */
    k->prepared = 0;
    if (value != value) k->no_nan = 0;
    return k->changed = 1;
}

/* The solver would take a row with NaN among its coefficients for one that is switched off. */
static int sn_rows_are_numbers(sn_kernel *k) {
    if (k->no_nan) return 1;
    for (const sn_row *row = k->rows; row < k->rows + k->model->row_count; row++) {
        const double sum = sn_abs(row->low) + sn_abs(row->high) + row->stiffness + row->damping;
        if (sum != sum || row->gain != row->gain) return 0;
    }
    for (int32_t e = 0; e < k->model->shapes[k->model->row_count].first_entry; e++)
        if (k->entries[e] != k->entries[e]) return 0;
    return k->no_nan = 1;
}

static SN_NOT_INLINED void sn_note_event(sn_kernel *k, sn_event event) {
    sn_observer *observer = k->observer;
    k->whole->event_count++;
    k->whole->event_time = event.time;
    if (observer && observer->event_count++ < observer->event_capacity)
        observer->events[observer->event_count - 1] = event;
}

static SN_NOT_INLINED void sn_note_own_event(sn_kernel *k, const sn_element *element, double code,
                                             double value) {
    const int32_t number = (int32_t)(element - k->model->elements);
    const double time = k->whole->time.value + k->elapsed;
    sn_note_event(k, (sn_event){time, value, number, SN_OWN_EVENT + (int32_t)code - 1});
}

static double *sn_member(void *record, const sn_instruction *at) {
    return (double *)record + at->member;
}

/* Returns what the formula leaves on the stack, or 0 if it only stores. */
static double sn_evaluate(sn_kernel *k, const sn_element *element, int32_t formula) {
    const sn_model *model = k->model;
    const double *fields = k->fields + element->first_field;
    const int32_t *ends = model->ends + element->first_end;
    const int32_t *relatives = model->relatives + element->first_relative;
    sn_row *rows = k->rows + element->first_row;
    double *entries = k->entries + model->shapes[element->first_row].first_entry;
    double *memories = k->memories + element->first_memory;
    double stack[SN_STACK_DEPTH], kept[SN_KEPT_COUNT];
    double *below = stack;
    double top = 0;

#define SN_INDEX(first) (SN_ASSERT(at->index < element[1].first - element->first), at->index)
#define SN_PUSH(value) (SN_ASSERT(below < stack + SN_STACK_DEPTH), *below++ = top, top = (value))
#define SN_CHOOSE(choice) (below--, top = sn_unless_nan(*below, top, choice))
#define SN_STORE(place) (sn_store(k, place, top), top = *--below)
    for (const sn_instruction *at = model->code + formula;; at++) {
        switch ((sn_operation)at->operation) {
        case SN_OP_END: SN_ASSERT(below == stack || below == stack + 1); return top;
        case SN_OP_CONSTANT: SN_PUSH(model->constants[at->index]); break;
        case SN_OP_FIELD: SN_PUSH(fields[SN_INDEX(first_field)]); break;
        case SN_OP_RELATIVE:
            SN_PUSH(k->fields[relatives[SN_INDEX(first_relative)] + at->member]);
            break;
        case SN_OP_WHOLE: SN_PUSH(*sn_member(k->whole, at)); break;
        case SN_OP_DOF: SN_PUSH(*sn_member(&k->dofs[ends[SN_INDEX(first_end)]], at)); break;
        case SN_OP_ROW: SN_PUSH(*sn_member(&rows[SN_INDEX(first_row)], at)); break;
        case SN_OP_MEMORY: SN_PUSH(memories[SN_INDEX(first_memory)]); break;
        case SN_OP_SHARED: SN_PUSH(k->memories[relatives[0] + at->index]); break;
        case SN_OP_END_SPEED: SN_PUSH(k->masses[ends[SN_INDEX(first_end)]].end_speed); break;
        case SN_OP_HOUSING_TORQUE: SN_PUSH(sn_housing_torque(k)); break;
        case SN_OP_LINK_TORQUE: SN_PUSH(sn_link_torque(k, ends[SN_INDEX(first_end)])); break;
        case SN_OP_KINETIC: SN_PUSH(sn_total_kinetic(k)); break;
        case SN_OP_ELASTIC: SN_PUSH(sn_total_elastic(k, 0, model->row_count)); break;
        case SN_OP_KEEP: kept[at->index] = top; break;
        case SN_OP_RECALL: SN_PUSH(kept[at->index]); break;
        case SN_OP_NEGATE: top = -top; break;
        case SN_OP_ABS: top = sn_abs(top); break;
        case SN_OP_SQRT: top = sn_sqrt(top); break;
        case SN_OP_LOOKUP:
            top = sn_look_up(fields + (int32_t)fields[SN_INDEX(first_field)], top, 0);
            break;
        case SN_OP_TABLE_1D: top = sn_look_up(model->constants + at->index, top, at->member); break;
        case SN_OP_TABLE_2D:
            top = sn_look_up_2d(model->constants + at->index, *--below, top, at->member);
            break;
        case SN_OP_SIGN:
        case SN_OP_FLOOR:
        case SN_OP_ROUND:
        case SN_OP_EXP:
        case SN_OP_LOG:
        case SN_OP_SIN:
        case SN_OP_COS:
        case SN_OP_TAN:
        case SN_OP_TANH: top = sn_function((sn_operation)at->operation, top, 0); break;
        case SN_OP_POWER:
        case SN_OP_MODULO:
        case SN_OP_ATAN2:
        case SN_OP_UNIFORM:
        case SN_OP_NORMAL: top = sn_function((sn_operation)at->operation, *--below, top); break;
        case SN_OP_ADD: top = *--below + top; break;
        case SN_OP_SUBTRACT: top = *--below - top; break;
        case SN_OP_MULTIPLY: top = *--below * top; break;
        case SN_OP_DIVIDE: top = *--below / top; break;
        case SN_OP_MIN: SN_CHOOSE(sn_min(top, *below)); break;
        case SN_OP_MAX: SN_CHOOSE(sn_max(top, *below)); break;
        case SN_OP_LESS: SN_CHOOSE(*below < top); break;
        case SN_OP_AT_MOST: SN_CHOOSE(*below <= top); break;
        case SN_OP_EQUAL: SN_CHOOSE(*below == top); break;
        case SN_OP_WHERE:
            below -= 2;
            if (below[0] != 0) top = below[0] == below[0] ? below[1] : below[0];
            break;
        case SN_OP_STORE_WHOLE: SN_STORE(sn_member(k->whole, at)); break;
        case SN_OP_STORE_DOF: SN_STORE(sn_member(&k->dofs[ends[SN_INDEX(first_end)]], at)); break;
        case SN_OP_STORE_ROW: SN_STORE(sn_member(&rows[SN_INDEX(first_row)], at)); break;
        case SN_OP_STORE_ENTRY:
            k->factor.stale |= sn_store(k, &entries[at->index], top);
            top = *--below;
            break;
        case SN_OP_STORE_MEMORY:
            memories[SN_INDEX(first_memory)] = top;
            top = *--below;
            break;
        case SN_OP_STORE_SHARED:
            k->memories[relatives[0] + at->index] = top;
            top = *--below;
            break;
        case SN_OP_ADD_TO_WHOLE:
            sn_add((sn_sum *)sn_member(k->whole, at), top);
            top = *--below;
            break;
        case SN_OP_EVENT:
            if (*--below > 0) sn_note_own_event(k, element, *below, top);
            top = *--below;
            break;
        }
    }
#undef SN_INDEX
#undef SN_PUSH
#undef SN_CHOOSE
#undef SN_STORE
}

/* ---- Outputs. Most are one number of the state, which is read without its formula. ---- */

/* What an instruction pushes, if that is a number of the state. */
static const double *sn_address_of(sn_kernel *k, const sn_element *element,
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
        const double *value = sn_address_of(k, &model->elements[model->outputs[n].element], at);
        if (at[1].operation == SN_OP_END)
            k->shortcuts[n] = (sn_shortcut){value, 1};
        else if (at[1].operation == SN_OP_CONSTANT && at[2].operation == SN_OP_MULTIPLY &&
                 at[3].operation == SN_OP_END)
            k->shortcuts[n] = (sn_shortcut){value, model->constants[at[1].index]};
    }
}

SN_API double sn_read(sn_kernel *k, int32_t output) {
    SN_ASSERT(output >= 0 && output < k->model->output_count);
    const sn_shortcut *shortcut = &k->shortcuts[output];
    const sn_output *entry = &k->model->outputs[output];
    /* Adding 0 turns -0 into 0. */
    if (shortcut->value) return *shortcut->value * shortcut->factor + 0.0;
    return sn_evaluate(k, &k->model->elements[entry->element], entry->formula) + 0.0;
}

SN_API void sn_read_many(sn_kernel *k, int32_t count, const int32_t *outputs, double *values) {
    for (int32_t i = 0; i < count; i++) values[i] = sn_read(k, outputs[i]);
}
