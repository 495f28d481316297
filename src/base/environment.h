/* Putting the environment back as it was. */
#ifndef CG_ENVIRONMENT_H
#define CG_ENVIRONMENT_H

#include "base/base.h"

/* A copy for free(), or NULL without memory. Restoring gives false for NULL or on failure. */
char **cg_save_environment(void);
bool cg_restore_environment(char **saved);

#endif
