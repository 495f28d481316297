/* Arrays that are a dataset in a file, of any format that io/read knows. */
#ifndef CG_FILE_ARRAY_H
#define CG_FILE_ARRAY_H

#include "array/array.h"
#include "io/numbers.h"

/* Not collective, and neither is reading what it gives. Takes over a dataset, even on failure; NULL gives NULL. */
cgdist_array *cg_array_of_dataset(cgdist_context *context, cg_dataset *dataset);

/* What the files of one name have shown, so that a thousand of them say a thing once. */
typedef struct {
    unsigned doubts; /* see cg_dataset */
    bool said[CGDIST_NOTE + 1];
    cg_text range; /* the first valid range */
} cg_findings;

/* How the files of one name are opened. */
typedef struct {
    cgdist_context *context;
    unsigned flags; /* of cgdist_open */
    cg_numbers fill;
    bool masked;           /* integers that may have missing cells lose them, and so become f64 */
    cg_findings *findings; /* or NULL, to say nothing */
} cg_opening;

/* Not collective. The array of FILE or FILE:DATASET, or NULL. */
cgdist_array *cg_array_in_file(const cg_opening *opening, const char *name);

enum { CG_MOST_ABREAST = 32 };

typedef struct {
    const cgdist_array *array; /* NULL is passed over */
    cg_box box;
    void *out;
} cg_box_read;

/* cg_array_read for different arrays. Of several, those that are compressed datasets are decoded at the same time, with
 * a thread each. */
void cg_read_abreast(const cg_box_read *reads, int count, cgdist_dtype type);

/* Whether the array is a TIFF file of one page. */
bool cg_array_is_image(const cgdist_array *array);

#endif
