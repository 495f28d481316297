#include "io/read/hdf5/conventions.h"
#include "io/files.h"
#include "io/read/conventions.h"

typedef struct {
    cg_dataset *dataset;
    cg_hdf_scope *scope;
    hid_t what[2]; /* ODIM's groups of attributes for the dataset, the nearest first; or negative */
} reader;

static cg_numbers odim_numbers(const reader *r, const char *name) {
    cg_numbers found = {0};
    for (int i = 0; i < CG_COUNT(r->what) && found.count == 0; i++)
        if (r->what[i] >= 0)
            found = cg_read_numbers(r->scope, r->what[i], name);
    return found;
}

/* ODIM's attributes stand in for those of CF that the dataset lacks. */
static cg_numbers numbers_of(void *from, const char *name) {
    static const char *const odim[][2] = {
        {"scale_factor", "gain"}, {"add_offset", "offset"}, {"_FillValue", "nodata"}, {"missing_value", "undetect"}};
    const reader *r = from;
    const cg_numbers own = cg_read_numbers(r->scope, cg_handles_of(r->dataset)->dataset, name);
    for (int i = 0; own.count == 0 && i < CG_COUNT(odim); i++)
        if (strcmp(name, odim[i][0]) == 0)
            return odim_numbers(r, odim[i][1]);
    return own;
}

static bool text_of(void *from, const char *name, char *text, size_t size) {
    const reader *r = from;
    return cg_read_text(r->scope, cg_handles_of(r->dataset)->dataset, name, text, size);
}

static hid_t what_beside(const reader *r, const char *member) {
    const cg_handles *h = cg_handles_of(r->dataset);
    char path[PATH_MAX];
    cg_format(path, sizeof path, "%.*swhat", (int)(cg_base_name(member) - member), member);
    const hid_t group = H5Gopen2(h->file, path, H5P_DEFAULT);
    return group < 0 ? group : cg_hdf_hold(r->scope, group);
}

/* A radar's /dataset1/data1/data is described by /dataset1/data1/what, and then by /dataset1/what. A field of quality
 * has only its own. */
static void find_odim(reader *r) {
    const cg_handles *h = cg_handles_of(r->dataset);
    char text[PATH_MAX];
    if (strcmp(cg_base_name(h->path), "data") != 0 ||
        !cg_read_text(r->scope, h->file, "Conventions", text, sizeof text) || strncmp(text, "ODIM", 4) != 0)
        return;
    cg_folder_of(h->path, text);
    r->what[0] = what_beside(r, h->path);
    r->what[1] = strncmp(cg_base_name(text), "data", 4) == 0 ? what_beside(r, text) : -1;
}

static bool is_column_major(const reader *r, cg_error *error) {
    hid_t dataset = cg_handles_of(r->dataset)->dataset;
    char text[PATH_MAX], head[64];
    if (cg_read_text(r->scope, dataset, "cgdist_order", text, sizeof text))
        return strcmp(text, "column") == 0;
    cg_path_of(r->scope, dataset, text);
    int64_t bytes = cg_read_head(text, head, sizeof head);
    if (bytes < 0)
        cg_fail(error, "cannot read %s: %s", text, strerror((int)-bytes));
    return cg_has_attribute(r->scope, dataset, "MATLAB_class") || strncmp(head, "MATLAB 7.3", 10) == 0 ||
           (strncmp(head, "\x89HDF", 4) != 0 && strstr(head, "Julia"));
}

bool cg_hdf5_conventions(cg_dataset *d, bool raw, cg_error *error) {
    const cg_handles *h = cg_handles_of(d);
    cg_hdf_scope s = {0};
    reader r = {d, &s, {-1, -1}};
    find_odim(&r);
    cg_apply_conventions(d, &(cg_attribute_source){&r, numbers_of, text_of, h->netcdf, h->padded}, raw, error);
    if (!raw && (odim_numbers(&r, "gain").count || odim_numbers(&r, "nodata").count))
        cg_remark(d, CGDIST_NOTE,
                  "ODIM's gain, offset, nodata and undetect are applied; --raw gives the stored counts");
    d->column_major = is_column_major(&r, error);
    return cg_hdf_conclude(&s, d->name, "read its attributes", error);
}
