/* What an exported network shows its host: named variables over the kernel's fields and outputs. */
#ifndef SN_INTERFACE_H
#define SN_INTERFACE_H

#include "kernel.h"

typedef enum { SN_INPUT, SN_TUNABLE, SN_FIXED, SN_OUTPUT } sn_role;

typedef enum { SN_REAL, SN_BOOLEAN, SN_INTEGER, SN_STRING } sn_type;

/* The values that a variable takes. Each fault is the mend for a value that it does not take. */
typedef struct {
    double minimum;
    const char *low_fault;
    double maximum;
    const char *high_fault;
    const char *zero_fault; /* NULL if it takes 0 */
} sn_rule;

typedef struct {
    int32_t role;  /* an sn_role */
    int32_t type;  /* an sn_type */
    int32_t index; /* in the kernel's outputs if it is one, else in its fields */
    int32_t rule;
} sn_variable;

/* To be logged after a step that leaves `code` in one of the kernel's outputs. */
typedef struct {
    int32_t output;
    int32_t code;
    const char *text; /* NULL ends a list */
} sn_alarm;

enum { SN_GUID_SIZE = 40, SN_NAMES_PER_GROUP = 16 };

/* A variable's value reference is its position. */
typedef struct {
    char guid[SN_GUID_SIZE];
    const sn_model *model;
    const sn_rule *rules;
    uint32_t variable_count;
    const sn_variable *variables;
    /* In groups, parted by NULs: a pointer to each name would make large networks slow to build. */
    const char *const *names;
    const sn_alarm *alarms;
} sn_interface;

static inline int sn_is_finite(double value) { return value - value == 0; }

static inline const char *sn_name_of(const sn_interface *exported, const sn_variable *variable) {
    const ptrdiff_t position = variable - exported->variables;
    const char *name = exported->names[position / SN_NAMES_PER_GROUP];
    for (ptrdiff_t before = position % SN_NAMES_PER_GROUP; before > 0; name++) before -= *name == 0;
    return name;
}

/* NULL if the variable takes the value. */
static inline const char *sn_value_fault(const sn_interface *exported, const sn_variable *variable,
                                         double value) {
    const sn_rule *rule = &exported->rules[variable->rule];
    if (!sn_is_finite(value)) return "give a finite number";
    if (value < rule->minimum) return rule->low_fault;
    if (value > rule->maximum) return rule->high_fault;
    return value == 0 ? rule->zero_fault : NULL;
}

/* The variable that sets a field of the kernel. */
static inline const sn_variable *sn_variable_of_field(const sn_interface *exported, int32_t field) {
    const sn_variable *variable = exported->variables;
    while (variable->role == SN_OUTPUT || variable->index != field) variable++;
    return variable;
}

#endif
