/* Saved states. One holds no pointers, so its bytes are its serialised form. */

typedef struct {
    char guid[SN_GUID_SIZE]; /* covers the model and the kernel's version */
    uint64_t checksum;       /* of all that follows; filled when serialising */
    sn_progress progress;
    double kernel[];
} sn_saved;

static size_t sn_saved_size(void) {
    return sizeof(sn_saved) + sn_state_length(SN_EXPORTED->model) * sizeof(double);
}

/* FNV-1a */
static uint64_t sn_checksum(const sn_saved *saved) {
    const unsigned char *bytes = (const unsigned char *)saved;
    const size_t size = sn_saved_size();
    uint64_t hash = 14695981039346656037u;
    for (size_t i = offsetof(sn_saved, progress); i < size; i++)
        hash = (hash ^ bytes[i]) * 1099511628211u;
    return hash;
}

/* `saved` holds at least a GUID's bytes, at any alignment. */
static fmi2Status sn_check_saved(const sn_instance *instance, const void *saved) {
    if (!instance) return fmi2Error;
    if (!saved) return SN_REFUSE(instance, "%s", "the state is NULL; pass one that was saved");
    for (size_t i = 0; i < SN_GUID_SIZE; i++)
        if (((const char *)saved)[i] != SN_EXPORTED->guid[i])
            return SN_REFUSE(
                instance, "%s",
                "the state is not from this FMU; restore it into the FMU that saved it");
    return fmi2OK;
}

static sn_saved *sn_allocate_saved(const sn_instance *instance) {
    sn_saved *saved = instance->allocate(1, sn_saved_size());
    if (!saved) (void)SN_REFUSE(instance, "%s", "out of memory");
    return saved;
}

fmi2Status fmi2GetFMUstate(fmi2Component c, fmi2FMUstate *FMUstate) {
    sn_instance *instance = c;
    if (sn_check_pointer(instance, FMUstate) != fmi2OK) return fmi2Error;
    if (*FMUstate && sn_check_saved(instance, *FMUstate) != fmi2OK) return fmi2Error;
    sn_saved *saved = *FMUstate ? *FMUstate : sn_allocate_saved(instance);
    if (!saved) return fmi2Error;
    sn_copy_bytes(saved->guid, SN_EXPORTED->guid, SN_GUID_SIZE);
    saved->progress = instance->progress;
    sn_copy(saved->kernel, sn_state(instance->kernel), sn_state_length(SN_EXPORTED->model));
    *FMUstate = saved;
    return fmi2OK;
}

fmi2Status fmi2SetFMUstate(fmi2Component c, fmi2FMUstate FMUstate) {
    sn_instance *instance = c;
    const sn_saved *saved = FMUstate;
    if (sn_check_saved(instance, saved) != fmi2OK) return fmi2Error;
    instance->progress = saved->progress;
    sn_copy(sn_state(instance->kernel), saved->kernel, sn_state_length(SN_EXPORTED->model));
    sn_state_replaced(instance->kernel);
    return fmi2OK;
}

fmi2Status fmi2FreeFMUstate(fmi2Component c, fmi2FMUstate *FMUstate) {
    if (!c) return fmi2Error;
    if (!FMUstate || !*FMUstate) return fmi2OK;
    ((sn_instance *)c)->release(*FMUstate);
    *FMUstate = NULL;
    return fmi2OK;
}

fmi2Status fmi2SerializedFMUstateSize(fmi2Component c, fmi2FMUstate FMUstate, size_t *size) {
    if (sn_check_saved(c, FMUstate) != fmi2OK || sn_check_pointer(c, size) != fmi2OK)
        return fmi2Error;
    *size = sn_saved_size();
    return fmi2OK;
}

fmi2Status fmi2SerializeFMUstate(fmi2Component c, fmi2FMUstate FMUstate, fmi2Byte serializedState[],
                                 size_t size) {
    const sn_instance *instance = c;
    sn_saved *saved = FMUstate;
    if (sn_check_saved(c, saved) != fmi2OK || sn_check_pointer(c, serializedState) != fmi2OK)
        return fmi2Error;
    if (size < sn_saved_size())
        return SN_REFUSE(instance, "the buffer holds %.0f bytes; give one of %.0f", (double)size,
                         (double)sn_saved_size());
    saved->checksum = sn_checksum(saved);
    sn_copy_bytes(serializedState, saved, sn_saved_size());
    return fmi2OK;
}

fmi2Status fmi2DeSerializeFMUstate(fmi2Component c, const fmi2Byte serializedState[], size_t size,
                                   fmi2FMUstate *FMUstate) {
    const sn_instance *instance = c;
    if (sn_check_pointer(instance, FMUstate) != fmi2OK) return fmi2Error;
    if ((size >= SN_GUID_SIZE || !serializedState) && sn_check_saved(c, serializedState) != fmi2OK)
        return fmi2Error;
    if (size != sn_saved_size())
        return SN_REFUSE(instance,
                         "the state has %.0f bytes where this FMU's have %.0f; pass all of it",
                         (double)size, (double)sn_saved_size());
    sn_saved *saved = sn_allocate_saved(instance);
    if (!saved) return fmi2Error;
    sn_copy_bytes(saved, serializedState, size);
    if (saved->checksum != sn_checksum(saved)) {
        instance->release(saved);
        return SN_REFUSE(instance, "%s", "the state is damaged; store and read it as binary data");
    }
    *FMUstate = saved;
    return fmi2OK;
}
