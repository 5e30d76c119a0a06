/* FMI 2.0 co-simulation round the kernel, as one translation unit. It uses no C library: memory
 * and the formatting of messages come from the host's callbacks.
 *
 * A call that returns fmi2Error has changed nothing, so the instance stays usable.
 * No fmi2 function calls another: the loader could bind that call to a different FMU.
 */

#include "fmi2Functions.h"

#include "interface.h"
#include "kernel.c"

/* A source FMU names its tables here. The prebuilt shell is linked against them. */
#ifndef SN_EXPORTED
extern const sn_interface *const sn_exported;
#define SN_EXPORTED sn_exported
#endif

#include "fmi2_instance.c"
#include "fmi2_variables.c"
#include "fmi2_step.c"
#include "fmi2_state.c"
