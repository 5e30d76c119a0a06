/* fmi2DoStep, the status queries, and the optional calls that this FMU does not offer. */

/* Hosts round their clocks, some to nanoseconds, so times this close are the same time. */
static double sn_time_tolerance(double time, double step) {
    return 1e-3 * step + 1e-9 + 1e-12 * sn_abs(time);
}

/* Whether or not logging is on: each comes once, and means that the results are wrong. */
static void sn_log_alarms(const sn_instance *instance) {
    for (const sn_alarm *alarm = SN_EXPORTED->alarms; alarm->text; alarm++)
        if (sn_read(instance->kernel, alarm->output) == alarm->code)
            SN_LOG(instance, fmi2Warning, "logStatusWarning", "at t = %.12g s, %s",
                   instance->progress.time, alarm->text);
}

fmi2Status fmi2DoStep(fmi2Component c, fmi2Real currentCommunicationPoint,
                      fmi2Real communicationStepSize,
                      fmi2Boolean noSetFMUStatePriorToCurrentPoint) {
    sn_instance *instance = c;
    const double time = currentCommunicationPoint, step = communicationStepSize;
    (void)noSetFMUStatePriorToCurrentPoint;
    if (!sn_allows(instance, "fmi2DoStep", SN_STEPPING)) return fmi2Error;
    if (step == 0) return fmi2OK;
    if (!(step > 0 && sn_is_finite(step)))
        return SN_REFUSE(instance, "communicationStepSize = %.12g: %s", step,
                         sn_explain(SN_BAD_STEP));

    sn_progress *progress = &instance->progress;
    const double tolerance = sn_time_tolerance(progress->time, step);
    if (!(sn_abs(time - progress->time) <= tolerance))
        return SN_REFUSE(
            instance,
            "a step starts at t = %.12g s but the FMU stands at %.12g; start where the "
            "last step ended, or go back with fmi2SetFMUstate",
            time, progress->time);
    if (time + step > progress->stop_time + tolerance)
        return SN_REFUSE(instance,
                         "a step ends at t = %.12g s, past stopTime = %.12g; shorten it or raise "
                         "stopTime",
                         time + step, progress->stop_time);

    const sn_whole *whole = (const sn_whole *)sn_state(instance->kernel);
    const int was_settled = whole->settled != 0;
    const sn_status status = sn_step(instance->kernel, step);
    if (status != SN_OK) return sn_report(instance, status);
    progress->time = time + step;
    /* Some hosts end the run on fmi2Warning, so that status stays in the log. */
    if (was_settled && whole->settled == 0 && instance->logs_warnings)
        SN_LOG(instance, fmi2Warning, "logStatusWarning",
               "not settled at t = %.12g s: the links ask for speeds that the parts cannot take",
               progress->time);
    sn_log_alarms(instance);
    return fmi2OK;
}

fmi2Status fmi2GetRealStatus(fmi2Component c, const fmi2StatusKind s, fmi2Real *value) {
    if (sn_check_pointer(c, value) != fmi2OK) return fmi2Error;
    if (s != fmi2LastSuccessfulTime) return fmi2Discard;
    *value = ((sn_instance *)c)->progress.time;
    return fmi2OK;
}

fmi2Status fmi2GetBooleanStatus(fmi2Component c, const fmi2StatusKind s, fmi2Boolean *value) {
    if (sn_check_pointer(c, value) != fmi2OK) return fmi2Error;
    if (s != fmi2Terminated) return fmi2Discard;
    *value = fmi2False;
    return fmi2OK;
}

fmi2Status fmi2GetStatus(fmi2Component c, const fmi2StatusKind s, fmi2Status *value) {
    (void)s, (void)value;
    return c ? fmi2Discard : fmi2Error;
}

fmi2Status fmi2GetIntegerStatus(fmi2Component c, const fmi2StatusKind s, fmi2Integer *value) {
    (void)s, (void)value;
    return c ? fmi2Discard : fmi2Error;
}

fmi2Status fmi2GetStringStatus(fmi2Component c, const fmi2StatusKind s, fmi2String *value) {
    (void)s, (void)value;
    return c ? fmi2Discard : fmi2Error;
}

static fmi2Status sn_not_offered(const sn_instance *instance, const char *call) {
    if (!instance) return fmi2Error;
    return SN_REFUSE(instance,
                     "%s is not offered; see the capability flags in modelDescription.xml", call);
}

fmi2Status fmi2CancelStep(fmi2Component c) { return sn_not_offered(c, "fmi2CancelStep"); }

fmi2Status fmi2GetDirectionalDerivative(fmi2Component c, const fmi2ValueReference unknowns[],
                                        size_t nUnknown, const fmi2ValueReference knowns[],
                                        size_t nKnown, const fmi2Real dvKnown[],
                                        fmi2Real dvUnknown[]) {
    (void)unknowns, (void)nUnknown, (void)knowns, (void)nKnown, (void)dvKnown, (void)dvUnknown;
    return sn_not_offered(c, "fmi2GetDirectionalDerivative");
}

fmi2Status fmi2SetRealInputDerivatives(fmi2Component c, const fmi2ValueReference vr[], size_t nvr,
                                       const fmi2Integer order[], const fmi2Real value[]) {
    (void)vr, (void)nvr, (void)order, (void)value;
    return sn_not_offered(c, "fmi2SetRealInputDerivatives");
}

fmi2Status fmi2GetRealOutputDerivatives(fmi2Component c, const fmi2ValueReference vr[], size_t nvr,
                                        const fmi2Integer order[], fmi2Real value[]) {
    (void)vr, (void)nvr, (void)order, (void)value;
    return sn_not_offered(c, "fmi2GetRealOutputDerivatives");
}
