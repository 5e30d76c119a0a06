/* What an exported model shows its host: named variables over its fields and outputs. */
#ifndef SN_INTERFACE_H
#define SN_INTERFACE_H

#include "steppable.h"

typedef enum { SN_INPUT, SN_TUNABLE, SN_FIXED, SN_OUTPUT } sn_role;

typedef enum { SN_REAL, SN_BOOLEAN, SN_INTEGER, SN_STRING } sn_type;

/* The values that a variable takes. Each hint tells the user how to correct a value. */
typedef struct {
    double minimum;
    const char *low_hint;
    double maximum;
    const char *high_hint;
    const char *zero_hint; /* NULL if it takes 0 */
} sn_rule;

typedef struct {
    int32_t role;  /* an sn_role */
    int32_t type;  /* an sn_type */
    int32_t index; /* in the model's outputs if it is one, else in its fields */
    int32_t rule;
} sn_variable;

/* To be logged after a step that leaves `code` in one of the model's outputs. */
typedef struct {
    int32_t output;
    int32_t code;
    const char *text; /* NULL ends a list */
} sn_alarm;

enum { SN_GUID_SIZE = 40, SN_NAMES_PER_GROUP = 16 };

/* A variable's value reference is its position. */
typedef struct {
    char guid[SN_GUID_SIZE];
    const sn_steppable *kind;
    const void *model; /* the kind's tables */
    const sn_rule *rules;
    uint32_t variable_count;
    const sn_variable *variables;
    /* NUL-separated, in groups: a pointer to each name would make large networks slow to build. */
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

/* Why the variable does not take the value, or NULL if it does. */
static inline const char *sn_value_hint(const sn_interface *exported, const sn_variable *variable,
                                        double value) {
    const sn_rule *rule = &exported->rules[variable->rule];
    if (!sn_is_finite(value)) return "give a finite number";
    if (value < rule->minimum) return rule->low_hint;
    if (value > rule->maximum) return rule->high_hint;
    return value == 0 ? rule->zero_hint : NULL;
}

/* The name of the variable that sets a field of the model. */
static inline const char *sn_name_of_field(const sn_interface *exported, int32_t field) {
    const sn_variable *variable = exported->variables;
    while (variable->role == SN_OUTPUT || variable->index != field) variable++;
    return sn_name_of(exported, variable);
}

#endif
