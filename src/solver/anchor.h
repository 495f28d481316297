/* The rules for connected regions of free cells. Collective; each call uses sys->spare, and keeps no memory.
 *
 * A region that touches no fixed value has no one solution: beside anchored regions it is left as it is, and where
 * there are none, its sources must balance and its mean is made zero. In a run to a tolerance, a region that nothing
 * drives takes its exact value at once. Regions that need no iteration become inert. */
#ifndef CG_ANCHOR_H
#define CG_ANCHOR_H

#include "solver/system.h"

/* Not collective. The most device memory that the rules take for a while, in a system that is laid out. */
int64_t cg_anchoring_bytes(const cg_system *sys);

/* Applies the rules to a loaded system. */
bool cg_system_anchor(cg_system *sys);

/* Gives u a mean of zero, and rounds it to the result's type, where those are due. Gives whether either was. */
bool cg_system_settle(cg_system *sys);

/* Not collective. Whether all regions are known to be anchored without finding them. */
bool cg_all_anchored(const cg_system *sys);

/* Learns what each region touches, in the job's memory, and counts those of each kind. */
bool cg_survey_regions(const cg_system *sys, const cg_regions *regions, bool exact, cg_region_rules *rules,
                       int64_t counts[CG_REGION_COUNTS]);

/* Finds the regions of the cells that are still free, with their labels in sys->spare. */
bool cg_system_regions(const cg_system *sys, cg_regions *regions);

#endif
