/* Holding a reduction against the serial path. The buffers are the job's scratch.
 *
 * A sample must not read the input again, since one result may lie across all of its chunks. So *probes* follow a few
 * results of a rank's first and last block through the pieces as they pass. Where a result is long, they follow its
 * first part, and are compared with the records at that point. In the end those results are read back. */
#ifndef CG_REDUCE_CHECK_H
#define CG_REDUCE_CHECK_H

#include "ops/reduce/plan.h"
#include "ops/reduce/records.h"

/* A result, and what each dataset should hold there, in its own type. */
typedef struct {
    int64_t offset;
    union {
        double real;
        float narrow;
        int64_t integer;
        int32_t narrow_integer;
    } value[CGDIST_MOST_STATISTICS];
} cg_expectation;

typedef struct {
    const cg_reduction *of;
    const cg_reduce_plan *plan;
    cg_tallies tallies; /* one for each probe, and one for the records' side */
    cg_mirror column;   /* a probe's part of a piece that lies on the device */
    cg_box block;
    int64_t probes, followed; /* in this block; and through how many cells of each */
    bool following;
    int64_t count; /* of the expectations. The first two are of this rank's first and last result */
    cg_expectation expectation[2 + 2 * CG_MOST_PROBES];
} cg_sample;

/* Unless the check is a sample, the calls that take one do nothing. Only those that say so are collective. */
void cg_sample_open(cg_sample *sample, const cg_reduction *of, const cg_reduce_plan *plan);
void cg_sample_begin(cg_sample *sample, const cg_box *block, int64_t step);
void cg_sample_follow(cg_sample *sample, const cg_piece *piece);

/* Whether the probes have had enough, and should be compared before another piece is added. */
static inline bool cg_sample_is_due(const cg_sample *sample) {
    return sample->following && sample->followed >= CG_SAMPLE_CELLS;
}

/* With records that are downloaded. `whole` is whether they have had all of this rank's pieces. */
void cg_sample_compare(cg_sample *sample, const cg_records *records, const cg_quantiles *quantiles, bool whole);

/* Collective. Notes what to expect of this rank's part of the block, whose values are in `out`. */
void cg_sample_expect(cg_sample *sample, const cg_quantiles *quantiles, const cg_box *part, void *const *out);

/* Collective. Each takes the datasets as they were read back. */
void cg_sample_read_back(const cg_sample *sample, const cgdist_array *const *written);
void cg_check_in_full(const cg_reduction *of, const cgdist_array *const *written);

#endif
