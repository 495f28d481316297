#include "io/hdf/library.h"
#include "base/text.h"
#include "io/codec.h"
#include "io/hdf/integers.h"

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
    unsigned abilities = 0;
    /* The program around us may have registered its own, as h5py does, and that one can write too. */
    return H5Eset_auto2(H5E_DEFAULT, NULL, NULL) >= 0 &&
           (H5Zget_filter_info(CG_FILTER_LZF, &abilities) >= 0 || H5Zregister(&lzf) >= 0);
}

/* Before 1.14.4, links and virtual sources take their locking from the library's default list, not from their parent.
 */
static bool do_without_locks(hid_t access) {
#if !H5_VERSION_GE(1, 14, 4)
    if (H5Pset_file_locking(H5P_FILE_ACCESS_DEFAULT, false, true) < 0)
        return false;
#endif
    return H5Pset_file_locking(access, false, true) >= 0;
}

hid_t cg_hdf_open_to_read(cg_hdf_scope *s, const char *path) {
    cg_hdf_check(s, cg_hdf_prepare() && cg_mend_integer_conversions() ? 0 : -1);
    hid_t access = cg_hdf_hold(s, H5Pcreate(H5P_FILE_ACCESS));
    cg_hdf_check(s, H5Pset_fapl_sec2(access));
#if H5_VERSION_GE(1, 14, 4)
    /* Or it takes a type that leaves most of its bits unused, as n-bit data does, for a sign of damage. */
    cg_hdf_check(s, H5Pset_relax_file_integrity_checks(access, H5F_RFIC_UNUSUAL_NUM_UNUSED_NUMERIC_BITS));
#endif
    hid_t file = cg_hdf_check(s, H5Fopen(path, H5F_ACC_RDONLY, access));
    if (file >= 0 || !strstr(s->why, "lock") || strstr(s->why, "errno = 11,") || !do_without_locks(access))
        return file;
    s->failed = false;
    return cg_hdf_check(s, H5Fopen(path, H5F_ACC_RDONLY, access));
}

void cg_io_start(void) {
    (void)H5dont_atexit(); /* fails only if it was called before */
#ifdef H5_HAVE_PARALLEL
    (void)H5open(); /* or it would have MPI_Finalize close them; a failure shows again at the first use */
#endif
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
