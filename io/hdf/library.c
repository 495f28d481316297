#include "io/hdf/library.h"
#include "base/text.h"
#include "io/codec.h"

#include <hdf5.h>

/* h5py stores the size of a chunk as the third parameter; a filter before this one may add a little to it. */
static size_t lzf_filter(unsigned flags, size_t count, const unsigned values[], size_t bytes, size_t *capacity,
                         void **buffer) {
    const int64_t most_growth = 88; /* a three-byte reference stands for at most 264 bytes */
    int64_t room = (int64_t)bytes * most_growth;
    if (count > 2 && values[2] > 0)
        room = cg_min(room, (int64_t)values[2] + CG_KIB);
    void *out = flags & H5Z_FLAG_REVERSE && room > 0 ? H5allocate_memory((size_t)room, true) : NULL;
    int64_t size = out ? cg_lzf_decode(*buffer, (int64_t)bytes, out, room) : -1;
    if (H5free_memory(size > 0 ? *buffer : out) < 0 || size <= 0)
        return 0;
    *buffer = out;
    *capacity = (size_t)room;
    return (size_t)size;
}

bool cg_hdf_prepare(void) {
    static const H5Z_class2_t lzf = {H5Z_CLASS_T_VERS, CG_FILTER_LZF, 0, 1, "lzf", NULL, NULL, lzf_filter};
    static bool registered;
    if (H5Eset_auto2(H5E_DEFAULT, NULL, NULL) < 0)
        return false;
    registered = registered || H5Zregister(&lzf) >= 0;
    return registered;
}

void cg_io_start(void) {
    (void)H5dont_atexit(); /* fails only if it was called before */
}

void cg_append_filter(char *text, size_t size, int filter) {
    static const struct {
        H5Z_filter_t id;
        const char *name;
    } names[] = {{1, "gzip"},           {2, "shuffle"}, {3, "fletcher32"}, {4, "szip"},      {5, "n-bit"},
                 {6, "scale-offset"},   {307, "bzip2"}, {32000, "lzf"},    {32001, "blosc"}, {32004, "lz4"},
                 {32008, "bitshuffle"}, {32013, "zfp"}, {32015, "zstd"},   {32017, "sz"},    {32026, "blosc2"}};
    const char *name = "filter";
    for (int i = 0; i < CG_COUNT(names); i++)
        name = names[i].id == filter ? names[i].name : name;
    cg_append(text, size, "%s%s", *text ? ", " : "", name);
    if (filter > H5Z_FILTER_SCALEOFFSET && filter != CG_FILTER_LZF)
        cg_append(text, size, " (%d)", filter);
}
