/* Evaluates the formulas by which each kind of element turns fields into coefficients, and the
 * state into outputs. Python compiles them (code.py) and bounds their depth. */

static double sn_kinetic(const sn_dof *dof) {
    return dof->is_port != 0 ? 0 : dof->inertia * dof->speed * dof->speed / 2;
}

static double sn_elastic(const sn_row *row) {
    const double depth = row->windup.value - row->play;
    const double unbounded = row->stiffness * depth;
    const double torque = sn_clamp(unbounded, row->low, row->high);
    /* Past a bound, it has been wound on at a constant torque. */
    if (torque != unbounded && torque != 0 && row->stiffness > 0)
        return torque * (depth - torque / row->stiffness / 2);
    return torque * depth / 2;
}

static double sn_total_kinetic(const sn_kernel *k) {
    double total = 0;
    for (int32_t j = 0; j < k->model->dof_count; j++) total += sn_kinetic(&k->dofs[j]);
    return total;
}

static double sn_total_elastic(const sn_kernel *k, int32_t first_row, int32_t end_row) {
    double total = 0;
    SN_SHORT_LOOP
    for (int32_t i = first_row; i < end_row; i++)
        if (k->model->shapes[i].law == SN_LAW_SPRING) total += sn_elastic(&k->rows[i]);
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
static inline int sn_store(sn_kernel *k, double *coefficient, double value, int place) {
    if (*coefficient == value) return 0;
    *coefficient = value + 0.0; /* never -0 */
    k->prepared = 0;
    k->stored |= place;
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

static double sn_stage_angle(const sn_kernel *k, int32_t dof);

static double *sn_member(void *record, const sn_instruction *at) {
    return (double *)record + at->member;
}

/* Where the compiler allows it, each operation jumps straight to the next. A processor predicts
 * those jumps far better than the one jump of a switch. */
#if defined(__GNUC__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"
#define SN_CASE(name) case SN_OP_##name: sn_do_##name
#define SN_LABEL(name) [SN_OP_##name] = &&sn_do_##name
#define SN_ENTER goto *labels[at->operation]
#define SN_NEXT goto *labels[(++at)->operation]
#define SN_THEN(name) at++; goto sn_do_##name
#else
#define SN_CASE(name) case SN_OP_##name
#define SN_ENTER (void)0
#define SN_NEXT break
#define SN_THEN(name) break
#endif

/* Returns what the formula leaves on the stack, or 0 if it only stores. */
static double sn_evaluate(sn_kernel *k, const sn_element *element, int32_t formula) {
    const sn_model *model = k->model;
    const double *fields = k->fields + element->first_field;
    double *memories = k->memories + element->first_memory;
    double stack[SN_STACK_DEPTH], kept[SN_KEPT_COUNT];
    const double *const banks[] = {model->constants, fields, memories, kept, (double *)k->whole};
    double *below = stack;
    double top = 0;
#if defined(__GNUC__)
    static const void *const labels[] = {
        SN_LABEL(END), SN_LABEL(CONSTANT), SN_LABEL(FIELD), SN_LABEL(RELATIVE), SN_LABEL(WHOLE),
        SN_LABEL(DOF), SN_LABEL(ROW), SN_LABEL(MEMORY), SN_LABEL(SHARED), SN_LABEL(END_SPEED),
        SN_LABEL(HOUSING_TORQUE), SN_LABEL(LINK_TORQUE), SN_LABEL(KINETIC), SN_LABEL(ELASTIC),
        SN_LABEL(KEEP), SN_LABEL(RECALL), SN_LABEL(NEGATE), SN_LABEL(ABS), SN_LABEL(SQRT),
        SN_LABEL(LOOKUP), SN_LABEL(TABLE_1D), SN_LABEL(TABLE_2D), SN_LABEL(SIGN), SN_LABEL(FLOOR),
        SN_LABEL(ROUND), SN_LABEL(EXP), SN_LABEL(LOG), SN_LABEL(SIN), SN_LABEL(COS), SN_LABEL(TAN),
        SN_LABEL(TANH), SN_LABEL(POWER), SN_LABEL(MODULO), SN_LABEL(ATAN2), SN_LABEL(UNIFORM),
        SN_LABEL(NORMAL), SN_LABEL(ADD), SN_LABEL(SUBTRACT), SN_LABEL(MULTIPLY), SN_LABEL(DIVIDE),
        SN_LABEL(MIN), SN_LABEL(MAX), SN_LABEL(LESS), SN_LABEL(AT_MOST), SN_LABEL(EQUAL),
        SN_LABEL(SKIP_FIRST), SN_LABEL(SKIP_SECOND), SN_LABEL(WHERE), SN_LABEL(STORE_WHOLE),
        SN_LABEL(STORE_DOF), SN_LABEL(STORE_ROW), SN_LABEL(STORE_ENTRY), SN_LABEL(STORE_MEMORY),
        SN_LABEL(STORE_SHARED), SN_LABEL(ADD_TO_WHOLE), SN_LABEL(EVENT), SN_LABEL(PUSH_THEN_ADD),
        SN_LABEL(ADD_READ), SN_LABEL(PUSH_THEN_SUBTRACT), SN_LABEL(SUBTRACT_READ),
        SN_LABEL(PUSH_THEN_MULTIPLY), SN_LABEL(MULTIPLY_READ), SN_LABEL(PUSH_THEN_DIVIDE),
        SN_LABEL(DIVIDE_READ), SN_LABEL(MIN_READ), SN_LABEL(PUSH_THEN_MAX), SN_LABEL(MAX_READ),
        SN_LABEL(PUSH_THEN_LESS), SN_LABEL(LESS_READ), SN_LABEL(AT_MOST_READ), SN_LABEL(EQUAL_READ),
        SN_LABEL(PUSH_THEN_WHERE), SN_LABEL(WHERE_READ), SN_LABEL(STAGE_ANGLE), SN_LABEL(RESOLVE),
        SN_LABEL(AFFINE), SN_LABEL(SKIP_UNLESS_NEW),
    };
#endif

#define SN_INDEX(first) (SN_ASSERT(at->index < element[1].first - element->first), at->index)
#define SN_END model->ends[element->first_end + SN_INDEX(first_end)]
#define SN_ROW k->rows[element->first_row + SN_INDEX(first_row)]
#define SN_ENTRY k->entries[model->shapes[element->first_row].first_entry + at->index]
#define SN_RELATIVE(number) model->relatives[element->first_relative + (number)]
#define SN_READ banks[at->member][at->index]
#define SN_CHOOSE_READ(choice) (top = sn_unless_nan(top, SN_READ, choice))
#define SN_PUSH(value) (SN_ASSERT(below < stack + SN_STACK_DEPTH), *below++ = top, top = (value))
#define SN_CHOOSE(choice) (below--, top = sn_unless_nan(*below, top, choice))
#define SN_STORE(record, place) (sn_store(k, sn_member(record, at), top, place), top = *--below)
    for (const sn_instruction *at = model->code + formula;; at++) {
        SN_ENTER;
        switch ((sn_operation)at->operation) {
        SN_CASE(END): SN_ASSERT(below == stack || below == stack + 1); return top;
        SN_CASE(CONSTANT): SN_PUSH(model->constants[at->index]); SN_NEXT;
        SN_CASE(FIELD): SN_PUSH(fields[SN_INDEX(first_field)]); SN_NEXT;
        SN_CASE(RELATIVE):
            SN_PUSH(k->fields[SN_RELATIVE(SN_INDEX(first_relative)) + at->member]);
            SN_NEXT;
        SN_CASE(WHOLE): SN_PUSH(*sn_member(k->whole, at)); SN_NEXT;
        SN_CASE(DOF): SN_PUSH(*sn_member(&k->dofs[SN_END], at)); SN_NEXT;
        SN_CASE(ROW): SN_PUSH(*sn_member(&SN_ROW, at)); SN_NEXT;
        SN_CASE(MEMORY): SN_PUSH(memories[SN_INDEX(first_memory)]); SN_NEXT;
        SN_CASE(SHARED): SN_PUSH(k->memories[SN_RELATIVE(0) + at->index]); SN_NEXT;
        SN_CASE(END_SPEED): SN_PUSH(k->masses[SN_END].end_speed); SN_NEXT;
        SN_CASE(STAGE_ANGLE): SN_PUSH(sn_stage_angle(k, SN_END)); SN_NEXT;
        SN_CASE(HOUSING_TORQUE): SN_PUSH(sn_housing_torque(k)); SN_NEXT;
        SN_CASE(LINK_TORQUE): SN_PUSH(sn_link_torque(k, SN_END)); SN_NEXT;
        SN_CASE(KINETIC): SN_PUSH(sn_total_kinetic(k)); SN_NEXT;
        SN_CASE(ELASTIC): SN_PUSH(sn_total_elastic(k, 0, model->row_count)); SN_NEXT;
        SN_CASE(KEEP): kept[at->index] = top; SN_NEXT;
        SN_CASE(RECALL): SN_PUSH(kept[at->index]); SN_NEXT;
        SN_CASE(NEGATE): top = -top; SN_NEXT;
        SN_CASE(ABS): top = sn_abs(top); SN_NEXT;
        SN_CASE(SQRT): top = sn_sqrt(top); SN_NEXT;
        SN_CASE(LOOKUP):
            top = sn_look_up(fields + (int32_t)fields[SN_INDEX(first_field)], top, 0);
            SN_NEXT;
        SN_CASE(TABLE_1D): top = sn_look_up(model->constants + at->index, top, at->member); SN_NEXT;
        SN_CASE(TABLE_2D):
            top = sn_look_up_2d(model->constants + at->index, *--below, top, at->member);
            SN_NEXT;
        SN_CASE(SIGN):
        SN_CASE(FLOOR):
        SN_CASE(ROUND):
        SN_CASE(EXP):
        SN_CASE(LOG):
        SN_CASE(SIN):
        SN_CASE(COS):
        SN_CASE(TAN):
        SN_CASE(TANH): top = sn_function((sn_operation)at->operation, top, 0); SN_NEXT;
        SN_CASE(POWER):
        SN_CASE(MODULO):
        SN_CASE(ATAN2):
        SN_CASE(UNIFORM):
        SN_CASE(NORMAL): top = sn_function((sn_operation)at->operation, *--below, top); SN_NEXT;
        SN_CASE(ADD): top = *--below + top; SN_NEXT;
        SN_CASE(SUBTRACT): top = *--below - top; SN_NEXT;
        SN_CASE(MULTIPLY): top = *--below * top; SN_NEXT;
        SN_CASE(DIVIDE): top = *--below / top; SN_NEXT;
        SN_CASE(MIN): SN_CHOOSE(sn_min(top, *below)); SN_NEXT;
        SN_CASE(MAX): SN_CHOOSE(sn_max(top, *below)); SN_NEXT;
        SN_CASE(LESS): SN_CHOOSE(*below < top); SN_NEXT;
        SN_CASE(AT_MOST): SN_CHOOSE(*below <= top); SN_NEXT;
        SN_CASE(EQUAL): SN_CHOOSE(*below == top); SN_NEXT;
        SN_CASE(SKIP_FIRST):
            if (top == 0) SN_PUSH(0), at += at->index;
            SN_NEXT;
        SN_CASE(SKIP_SECOND):
            if (below[-1] != 0) SN_PUSH(0), at += at->index;
            SN_NEXT;
        SN_CASE(SKIP_UNLESS_NEW):
            if (!(at->member & ~k->kept_fields)) at += at->index;
            SN_NEXT;
        SN_CASE(WHERE):
            below -= 2;
            if (below[0] != 0) top = below[0] == below[0] ? below[1] : below[0];
            SN_NEXT;
        SN_CASE(AFFINE): below -= 3, top += (below[0] - below[1]) * below[2]; SN_NEXT;
        SN_CASE(STORE_WHOLE): SN_STORE(k->whole, SN_IN_WHOLE); SN_NEXT;
        SN_CASE(STORE_DOF): SN_STORE(&k->dofs[SN_END], SN_IN_DOF); SN_NEXT;
        SN_CASE(STORE_ROW): SN_STORE(&SN_ROW, SN_IN_ROW); SN_NEXT;
        SN_CASE(STORE_ENTRY):
            k->factor.stale |= sn_store(k, &SN_ENTRY, top, SN_IN_ROW);
            top = *--below;
            SN_NEXT;
        SN_CASE(STORE_MEMORY):
            memories[SN_INDEX(first_memory)] = top;
            top = *--below;
            SN_NEXT;
        SN_CASE(STORE_SHARED):
            k->memories[SN_RELATIVE(0) + at->index] = top;
            top = *--below;
            SN_NEXT;
        SN_CASE(ADD_TO_WHOLE):
            sn_add((sn_sum *)sn_member(k->whole, at), top);
            top = *--below;
            SN_NEXT;
        SN_CASE(EVENT):
            if (*--below > 0) sn_note_own_event(k, element, *below, top);
            top = *--below;
            SN_NEXT;
        SN_CASE(RESOLVE):
            k->least_rate = sn_max(k->least_rate, top);
            top = *--below;
            SN_NEXT;
        SN_CASE(PUSH_THEN_ADD): SN_PUSH(SN_READ); SN_THEN(ADD_READ);
        SN_CASE(ADD_READ): top += SN_READ; SN_NEXT;
        SN_CASE(PUSH_THEN_SUBTRACT): SN_PUSH(SN_READ); SN_THEN(SUBTRACT_READ);
        SN_CASE(SUBTRACT_READ): top -= SN_READ; SN_NEXT;
        SN_CASE(PUSH_THEN_MULTIPLY): SN_PUSH(SN_READ); SN_THEN(MULTIPLY_READ);
        SN_CASE(MULTIPLY_READ): top *= SN_READ; SN_NEXT;
        SN_CASE(PUSH_THEN_DIVIDE): SN_PUSH(SN_READ); SN_THEN(DIVIDE_READ);
        SN_CASE(DIVIDE_READ): top /= SN_READ; SN_NEXT;
        SN_CASE(MIN_READ): SN_CHOOSE_READ(sn_min(SN_READ, top)); SN_NEXT;
        SN_CASE(PUSH_THEN_MAX): SN_PUSH(SN_READ); SN_THEN(MAX_READ);
        SN_CASE(MAX_READ): SN_CHOOSE_READ(sn_max(SN_READ, top)); SN_NEXT;
        SN_CASE(PUSH_THEN_LESS): SN_PUSH(SN_READ); SN_THEN(LESS_READ);
        SN_CASE(LESS_READ): SN_CHOOSE_READ(top < SN_READ); SN_NEXT;
        SN_CASE(AT_MOST_READ): SN_CHOOSE_READ(top <= SN_READ); SN_NEXT;
        SN_CASE(EQUAL_READ): SN_CHOOSE_READ(top == SN_READ); SN_NEXT;
        SN_CASE(PUSH_THEN_WHERE): SN_PUSH(SN_READ); SN_THEN(WHERE_READ);
        SN_CASE(WHERE_READ):
            below--;
            top = *below == 0 ? SN_READ : *below == *below ? top : *below;
            SN_NEXT;
        }
    }
#undef SN_INDEX
#undef SN_END
#undef SN_ROW
#undef SN_ENTRY
#undef SN_RELATIVE
#undef SN_READ
#undef SN_CHOOSE_READ
#undef SN_PUSH
#undef SN_CHOOSE
#undef SN_STORE
}

#if defined(__GNUC__)
#pragma GCC diagnostic pop
#endif

/* Whether a formula is sure to give what it gave with `before` as the memories and fields, if the
 * speeds are the same. */
static int sn_reads_the_same(const sn_kernel *k, const sn_element *element, int32_t formula,
                             const double *before) {
    for (const sn_instruction *at = k->model->code + formula; at->operation != SN_OP_END; at++) {
        const int32_t op = at->operation;
        const int32_t bank = op >= SN_OP_ADD_READ ? at->member
                             : op == SN_OP_FIELD  ? SN_BANK_FIELD
                             : op == SN_OP_MEMORY ? SN_BANK_MEMORY
                                                  : -1;
        if (bank == SN_BANK_FIELD || bank == SN_BANK_MEMORY) {
            const int32_t first = bank == SN_BANK_MEMORY
                                      ? element->first_memory
                                      : k->model->memory_count + element->first_field;
            if (k->memories[first + at->index] != before[first + at->index]) return 0;
        } else if (bank == SN_BANK_WHOLE || op == SN_OP_LOOKUP ||
                   (op < SN_OP_KEEP && op != SN_OP_CONSTANT && op != SN_OP_END_SPEED)) {
            return 0;
        }
    }
    return 1;
}

/* For the stages that run in every tick, many of which are empty. */
static inline void sn_run_stage(sn_kernel *k, const sn_element *element, int32_t formula) {
    if (k->model->code[formula].operation != SN_OP_END) sn_evaluate(k, element, formula);
}

/* ---- Outputs. Most are read from the state without their formulas. ---- */

/* Where the number that an instruction pushes is stored, or NULL. */
static const double *sn_address_of(sn_kernel *k, const sn_element *element,
                                   const sn_instruction *at) {
    const sn_model *model = k->model;
    switch (at->operation) {
    case SN_OP_CONSTANT: return model->constants + at->index;
    case SN_OP_FIELD: return k->fields + element->first_field + at->index;
    case SN_OP_MEMORY: return k->memories + element->first_memory + at->index;
    case SN_OP_WHOLE: return sn_member(k->whole, at);
    case SN_OP_ROW: return sn_member(&k->rows[element->first_row + at->index], at);
    case SN_OP_DOF: return sn_member(&k->dofs[model->ends[element->first_end + at->index]], at);
    default: return NULL;
    }
}

static void sn_find_shortcuts(sn_kernel *k) {
    static const double zero = 0, one = 1;
    const sn_model *model = k->model;
    for (int32_t n = 0; n < model->output_count; n++) {
        const sn_element *element = &model->elements[model->outputs[n].element];
        const sn_instruction *at = model->code + model->outputs[n].formula;
        const double *terms[] = {NULL, &zero, &one, &zero};
        int32_t count = 0;
        for (const double *term; count < 4 && (term = sn_address_of(k, element, at)); at++)
            terms[count++] = term;
        if (at->operation == (count == 4 ? SN_OP_AFFINE : SN_OP_END))
            k->shortcuts[n] = (sn_shortcut){terms[0], terms[1], terms[2], terms[3]};
    }
}

static SN_NOT_INLINED double sn_evaluate_output(sn_kernel *k, int32_t output) {
    const sn_output *entry = &k->model->outputs[output];
    return sn_evaluate(k, &k->model->elements[entry->element], entry->formula);
}

SN_API double sn_read(sn_kernel *k, int32_t output) {
    SN_ASSERT(output >= 0 && output < k->model->output_count);
    const sn_shortcut *s = &k->shortcuts[output];
    /* Adding 0 turns -0 into 0. */
    return (s->a ? (*s->a - *s->b) * *s->c + *s->d : sn_evaluate_output(k, output)) + 0.0;
}

SN_API void sn_read_many(sn_kernel *k, int32_t count, const int32_t *outputs, double *values) {
    for (int32_t i = 0; i < count; i++) values[i] = sn_read(k, outputs[i]);
}
