/* What the program settles for its whole process, and a library must not. */
#ifndef CG_PROCESS_H
#define CG_PROCESS_H

#include "cli/table.h"

/* Both must come before MPI starts. */
bool fill_standard_streams(void);
void ask_for_few_queues(command_id command);

#endif
