/* What a build without libtiff says of a TIFF file. */
#include "io/read/tiff/reader.h"

static cg_dataset *refuse(cg_name *name, bool raw, cg_error *error) {
    (void)raw;
    cg_fail(error,
            "%s is a TIFF file, and this cgdist was built without libtiff; install libtiff 4.5 or later (libtiff-dev) "
            "and build it again, or convert the file in Python with numpy.save('out.npy', tifffile.imread(FILE))",
            name->path);
    return NULL;
}

const cg_file_format cg_tiff_format = {.open = refuse};
