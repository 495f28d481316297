/* The records of a block of results: up to three kinds, which the kernels fill from the same pieces. Only trading is
 * collective. The buffers are the job's scratch. */
#ifndef CG_REDUCE_RECORDS_H
#define CG_REDUCE_RECORDS_H

#include "ops/reduce/rounding.h"

typedef struct {
    const cg_reduction *of;
    int kinds;
    cg_record_kind kind[3];
    cg_mirror memory[3];
    double *incoming;
    int64_t parts, count; /* records for each result, and results in the block */
} cg_records;

/* For blocks of at most so many results. `traded` is whether other ranks' records are to be merged in. */
int64_t cg_records_bytes(const cg_reduction *of, int64_t results, int64_t parts, bool traded);
cg_records cg_records_new(const cg_reduction *of, int64_t results, int64_t parts, bool traded);

void cg_records_clear(cg_records *records, int64_t count);
void cg_records_add(const cg_records *records, const cg_binned *on_device);

/* Merges each result's parts and brings that to the host, where all that follows works. The adding may go on. */
void cg_records_download(const cg_records *records);

/* Clears a tally and gives it what the records of result `i` hold after so many cells. False if one is spoilt. */
bool cg_records_tally(const cg_records *records, int64_t i, int64_t cells, cg_tally tally);

/* Collective. After the last download: merges all ranks' records of the block on the ranks whose slabs they lie in. */
void cg_records_trade(const cg_records *records, const cg_box *block, const cg_partition *partition);

/* Rounds a part of the block, which starts at its result `first`, to the statistics' buffers but for the quantiles'.
 * Marks the results that are spoilt instead, and gives whether there are any. */
bool cg_records_round(const cg_records *records, const cg_box *part, int64_t first, void *const *out, bool *spoilt);

#endif
