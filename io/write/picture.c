#include "io/write/picture.h"
#include "io/files.h"
#include "io/write/temporary.h"

#include <png.h>
#include <stdlib.h>

bool cg_write_png(const char *path, bool overwrite, const cg_picture *picture, cg_error *error) {
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)picture->width,
                       .height = (png_uint_32)picture->height,
                       .format = PNG_FORMAT_RGB};
    png_alloc_size_t size = 2 * sizeof(cg_colour) * image.width * image.height + 4096; /* deflate never doubles */
    void *encoded = cg_calloc(error, (int64_t)size, 1);
    cg_temporary file = {0};
    if (encoded && !png_image_write_to_memory(&image, encoded, &size, 0, picture->pixels, 0, NULL))
        cg_fail(error, "cannot encode %s: %s", path, image.message);
    if (cg_ok(error) && cg_temporary_create(&file, path, (int64_t)size, error) &&
        cg_temporary_wrote(&file, cg_write_at(file.descriptor, encoded, (int64_t)size, 0), error) &&
        cg_temporary_sync(&file, error))
        cg_temporary_commit(&file, &(cg_target){.path = path, .overwrite = overwrite}, error);
    cg_temporary_discard(&file);
    free(encoded);
    return cg_ok(error);
}
