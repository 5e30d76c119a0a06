/* Getting and setting variables. Outputs are those of the last step, whatever was set since. */

static fmi2Status sn_check_references(const sn_instance *instance, sn_type type,
                                      const fmi2ValueReference references[], size_t count,
                                      const void *values) {
    static const char *const type_names[] = {"Real", "Boolean", "Integer", "String"};
    if (!instance) return fmi2Error;
    if (count && (!references || !values))
        return SN_REFUSE(instance, "%s",
                         "an array of value references or values is NULL; pass both");
    for (size_t i = 0; i < count; i++) {
        if (references[i] >= SN_EXPORTED->variable_count)
            return SN_REFUSE(instance,
                             "no %s has the value reference %u; take it from this FMU's "
                             "modelDescription.xml",
                             type_names[type], (unsigned)references[i]);
        const sn_variable *variable = &SN_EXPORTED->variables[references[i]];
        if (variable->type != (int32_t)type)
            return SN_REFUSE(instance, "%s is no %s; use the calls for a %s",
                             sn_name_of(SN_EXPORTED, variable), type_names[type],
                             type_names[variable->type]);
    }
    return fmi2OK;
}

static fmi2Status sn_get(sn_instance *instance, sn_type type, const fmi2ValueReference references[],
                         size_t count, void *values) {
    if (sn_check_references(instance, type, references, count, values) != fmi2OK) return fmi2Error;
    for (size_t i = 0; i < count; i++) {
        const sn_variable *variable = &SN_EXPORTED->variables[references[i]];
        const int is_output = variable->role == SN_OUTPUT;
        if (is_output && sn_ensure_started(instance) != fmi2OK) return fmi2Error;
        const double value = is_output ? sn_read(instance->kernel, variable->index)
                                       : sn_requested(instance->kernel, variable->index);
        if (type == SN_BOOLEAN)
            ((fmi2Boolean *)values)[i] = value != 0;
        else if (type == SN_INTEGER)
            ((fmi2Integer *)values)[i] = (fmi2Integer)value;
        else
            ((fmi2Real *)values)[i] = value;
    }
    return fmi2OK;
}

static double sn_value_at(sn_type type, const void *values, size_t i) {
    if (type == SN_INTEGER) return ((const fmi2Integer *)values)[i];
    return type == SN_BOOLEAN ? ((const fmi2Boolean *)values)[i] != 0
                              : ((const fmi2Real *)values)[i];
}

static const char *sn_set_fault(const sn_instance *instance, const sn_variable *variable,
                                double value) {
    if (variable->role == SN_OUTPUT) return "this is an output; set only inputs and parameters";
    if (variable->role == SN_FIXED && !(instance->progress.mode & SN_BEFORE_STEPPING))
        return "this is read only at the start; set it before fmi2ExitInitializationMode";
    if (instance->progress.mode == SN_TERMINATED) return "the run has ended; call fmi2Reset first";
    return sn_value_fault(SN_EXPORTED, variable, value);
}

/* Sets all of the values or none. */
static fmi2Status sn_set(sn_instance *instance, sn_type type, const fmi2ValueReference references[],
                         size_t count, const void *values) {
    fmi2Status status = sn_check_references(instance, type, references, count, values);
    if (status != fmi2OK) return status;
    for (size_t i = 0; i < count; i++) {
        const sn_variable *variable = &SN_EXPORTED->variables[references[i]];
        const double value = sn_value_at(type, values, i);
        const char *fault = sn_set_fault(instance, variable, value);
        if (fault)
            status = SN_REFUSE(instance, "%s = %.12g: %s", sn_name_of(SN_EXPORTED, variable), value,
                               fault);
    }
    for (size_t i = 0; i < count && status == fmi2OK; i++) {
        const sn_variable *variable = &SN_EXPORTED->variables[references[i]];
        /* Parameters shape the initial state. Inputs never do, so hosts see no loop in it; they
         * reach only what shaft ports foresee of the first step. */
        const int is_early = (instance->progress.mode & SN_BEFORE_STEPPING) != 0;
        if (variable->role != SN_INPUT && is_early)
            sn_author(instance->kernel, variable->index, sn_value_at(type, values, i));
        else
            sn_request(instance->kernel, variable->index, sn_value_at(type, values, i));
        if (is_early) instance->progress.started = 0;
    }
    return status;
}

fmi2Status fmi2GetReal(fmi2Component c, const fmi2ValueReference vr[], size_t nvr,
                       fmi2Real value[]) {
    return sn_get(c, SN_REAL, vr, nvr, value);
}

fmi2Status fmi2GetBoolean(fmi2Component c, const fmi2ValueReference vr[], size_t nvr,
                          fmi2Boolean value[]) {
    return sn_get(c, SN_BOOLEAN, vr, nvr, value);
}

fmi2Status fmi2SetReal(fmi2Component c, const fmi2ValueReference vr[], size_t nvr,
                       const fmi2Real value[]) {
    return sn_set(c, SN_REAL, vr, nvr, value);
}

fmi2Status fmi2SetBoolean(fmi2Component c, const fmi2ValueReference vr[], size_t nvr,
                          const fmi2Boolean value[]) {
    return sn_set(c, SN_BOOLEAN, vr, nvr, value);
}

fmi2Status fmi2GetInteger(fmi2Component c, const fmi2ValueReference vr[], size_t nvr,
                          fmi2Integer value[]) {
    return sn_get(c, SN_INTEGER, vr, nvr, value);
}

fmi2Status fmi2SetInteger(fmi2Component c, const fmi2ValueReference vr[], size_t nvr,
                          const fmi2Integer value[]) {
    return sn_set(c, SN_INTEGER, vr, nvr, value);
}

/* A network has no String variables, so only empty lists pass. */

fmi2Status fmi2GetString(fmi2Component c, const fmi2ValueReference vr[], size_t nvr,
                         fmi2String value[]) {
    return sn_check_references(c, SN_STRING, vr, nvr, value);
}

fmi2Status fmi2SetString(fmi2Component c, const fmi2ValueReference vr[], size_t nvr,
                         const fmi2String value[]) {
    return sn_check_references(c, SN_STRING, vr, nvr, value);
}
