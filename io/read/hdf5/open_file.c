#include "io/read/hdf5/open_file.h"
#include "io/files.h"
#include "io/hdf/library.h"

#include <ctype.h>

static bool looks_like_text(const char *head, int64_t bytes) {
    bool utf16 = bytes >= 2 && (memcmp(head, "\xff\xfe", 2) == 0 || memcmp(head, "\xfe\xff", 2) == 0);
    for (int64_t i = 0; !utf16 && i < bytes; i++)
        if (iscntrl((unsigned char)head[i]) && !isspace((unsigned char)head[i]))
            return false;
    return true;
}

static const char *other_format(const char *head, int64_t bytes) {
    static const struct {
        const char *magic, *advice;
    } formats[] = {
        {"MATLAB 5.0", "a MATLAB v5 file (-v6 or -v7); save it again in MATLAB with save(FILE, '-v7.3')"},
        {"PK\3\4", "a zip archive, such as a NumPy .npz file; unzip it, or take one array out in Python with "
                   "numpy.save('out.npy', numpy.load(FILE)[NAME])"},
        {"\x0e\3\x13\1", "an HDF4 file; convert it with h4toh5"},
        {"\x1f\x8b", "compressed with gzip; unpack it with gunzip"},
        {"GRIB", "a GRIB file; convert it with: cdo -f nc4 copy IN OUT.nc"},
        {"version https://git-lfs", "a Git LFS pointer; fetch the real file with git lfs pull"},
    };
    if (bytes == 0)
        return "empty";
    for (int i = 0; i < CG_COUNT(formats); i++)
        if (strncmp(head, formats[i].magic, strlen(formats[i].magic)) == 0)
            return formats[i].advice;
    if (strncmp(head, "\x89HDF", 4) == 0 || strncmp(head, "MATLAB 7.3", 10) == 0)
        return "truncated or damaged; copy it again";
    if (head[0] == '\x80' && head[1] >= 2 && head[1] <= 5)
        return "a Python pickle, which cgdist never opens; save the array with numpy.save";
    if (looks_like_text(head, bytes))
        return "a text file, such as CSV, not HDF5; convert it in Python with "
               "h5py.File('out.h5', 'w')['a'] = numpy.loadtxt(FILE, delimiter=',')";
    return "not an HDF5 file; cgdist reads HDF5, netCDF, MATLAB v7.3, JLD2, TIFF and .npy";
}

static void explain(const char *path, const char *why, cg_error *error) {
    char head[512];
    int64_t bytes = cg_read_head(path, head, sizeof head);
    if (bytes < 0)
        cg_fail(error, "cannot open %s: %s", path, strerror((int)-bytes));
    else if (strstr(why, "errno = 11,"))
        cg_fail(error, "%s is locked by a program that has it open for writing; close it there first", path);
    else if (strstr(why, "already open for write"))
        cg_fail(error,
                "%s is locked: it is marked as open for writing; if its writer has died, mend it with h5clear -s",
                path);
    else if (strstr(why, "truncated"))
        cg_fail(error, "%s is truncated; copy it again (%s)", path, why);
    else if (strstr(why, "signature"))
        cg_fail(error, "%s is %s", path, other_format(head, bytes));
    else
        cg_cannot_open(path, why, error);
}

hid_t cg_open_file(const char *path, cg_error *error) {
    cg_hdf_scope s = {0};
    hid_t file = cg_hdf_open_to_read(&s, path);
    if (cg_hdf_release(&s))
        return file;
    cg_hdf_hold(&s, file);
    cg_hdf_release(&s);
    explain(path, s.why, error);
    return -1;
}
