/* libtiff on a file that is already open, with its complaints kept and not printed. A handle serves one thread, and any
 * number of them may share a file. */
#ifndef CG_TIFF_HANDLE_H
#define CG_TIFF_HANDLE_H

#include "io/read/own_file.h"

#include <tiffio.h>

typedef struct {
    TIFF *tiff;
    const cg_own_file *file;
    int64_t position;
    bool decoding; /* set while warnings count as complaints, since codecs only warn of some damage */
    bool cut_short;
    char complaint[300]; /* the first, or empty */
} cg_tiff_handle;

/* Gives a handle on the first directory, or NULL. Closing takes NULL. */
cg_tiff_handle *cg_tiff_open(const cg_own_file *file, const char *name, cg_error *error);
void cg_tiff_close(cg_tiff_handle *handle);

/* Gives whether a call `succeeded` and nothing has been amiss so far; else records the cause. */
bool cg_tiff_check(const cg_tiff_handle *handle, bool succeeded, const char *name, cg_error *error);

/* A tag of the current directory as it is in the file, for those that libtiff drops. All zeros if there is none. */
typedef struct {
    uint64_t count;
    uint16_t short_value;
} cg_raw_tag;

cg_raw_tag cg_tiff_raw_tag(cg_tiff_handle *handle, uint16_t tag);

#endif
