#include "io/write/coordinates.h"
#include "io/hdf/objects.h"
#include "io/hdf/types.h"
#include "io/names.h"

typedef struct {
    cg_hdf_scope *scope;
    hid_t dataset, type;
    int axes;
} destination;

static hid_t space_of(cg_hdf_scope *s, int axes, const int64_t *lengths) {
    hsize_t stored[CGDIST_MAX_AXES];
    for (int a = 0; a < axes; a++)
        stored[a] = (hsize_t)lengths[a];
    return cg_hdf_hold(s, H5Screate_simple(axes, stored, NULL));
}

static hid_t create(cg_hdf_scope *s, hid_t file, const char *path, hid_t type, hid_t space) {
    hid_t creation = cg_hdf_hold(s, H5Pcreate(H5P_DATASET_CREATE));
    cg_hdf_check(s, H5Pset_obj_track_times(creation, false));
    return cg_hdf_hold(s, H5Dcreate2(file, path, type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
}

static void put(void *user, const cg_box *part, const void *values) {
    const destination *to = user;
    cg_hdf_scope s = {0};
    hsize_t start[CGDIST_MAX_AXES], count[CGDIST_MAX_AXES];
    for (int a = 0; a < to->axes; a++) {
        start[a] = (hsize_t)part->start[a];
        count[a] = (hsize_t)part->count[a];
    }
    hid_t in_file = cg_hdf_hold(&s, H5Dget_space(to->dataset));
    if (to->axes)
        cg_hdf_check(&s, H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, count, NULL));
    cg_hdf_check(&s,
                 H5Dwrite(to->dataset, to->type, space_of(&s, to->axes, part->count), in_file, H5P_DEFAULT, values));
    cg_hdf_pass_on(&s, to->scope);
}

static void write_companion(cg_hdf_scope *s, hid_t file, const cg_output_variable *output, cg_error *error) {
    const cg_variable *v = output->variable;
    hid_t type = cg_hdf_type(s, v->type),
          dataset = create(s, file, output->path, type, space_of(s, v->axes, v->whole.count));
    cg_write_in_parts(v, put, &(destination){s, dataset, type, v->axes}, error);
    cg_write_attributes(s, dataset, output->attributes.items, output->attributes.count);
    if (output->is_coordinate)
        cg_hdf_check(s, H5DSset_scale(dataset, v->label ? v->label : cg_base_name(output->path)));
}

/* Text is written as strings whatever it was, as cgdist's own always is. */
static void write_descriptions(cg_hdf_scope *s, hid_t object, const cg_attributes *list) {
    for (int i = 0; i < list->count; i++) {
        cg_attribute a = list->items[i];
        if (a.text || a.texts) {
            a.stored = (cg_value_type){CG_STRINGS};
            a.listed = false;
        }
        cg_write_attributes(s, object, &a, 1);
    }
}

/* A dimension with no coordinate gets the stand-in that netCDF gives it. */
static void attach_scale(cg_hdf_scope *scope, hid_t dataset, int axis, const cg_output_dimension *dimension) {
    cg_hdf_scope s = {0};
    char label[128];
    if (cg_hdf_check(&s, H5Lexists(dataset, dimension->path, H5P_DEFAULT)) == 0) {
        cg_format(label, sizeof label, "%s.%10lld", CG_BARE_DIMENSION, (long long)dimension->length);
        hid_t line = space_of(&s, 1, &dimension->length);
        cg_hdf_check(&s, H5DSset_scale(create(&s, dataset, dimension->path, H5T_IEEE_F32BE, line), label));
    }
    hid_t scale = cg_hdf_hold(&s, H5Dopen2(dataset, dimension->path, H5P_DEFAULT));
    cg_hdf_check(&s, H5DSattach_scale(dataset, scale, (unsigned)axis));
    cg_hdf_pass_on(&s, scope);
}

/* netCDF readers want a scale on every axis or on none. */
static void attach_scales(cg_hdf_scope *s, hid_t dataset, const cg_contents *c, const cg_output_variable *v) {
    bool named = false;
    for (int a = 0; a < v->axes; a++)
        named |= c->dimensions[v->dimension[a]].given != NULL;
    for (int a = 0; named && !v->is_coordinate && a < v->axes; a++)
        attach_scale(s, dataset, a, &c->dimensions[v->dimension[a]]);
}

void cg_write_metadata(cg_hdf_scope *scope, hid_t file, const cg_contents *c, cg_error *error) {
    for (const cg_output_variable *v = c->variables; v < c->variables + c->variable_count && !scope->failed; v++) {
        cg_hdf_scope s = {0};
        if (v->variable)
            write_companion(&s, file, v, error);
        cg_hdf_pass_on(&s, scope);
    }
    for (const cg_output_variable *v = c->variables; v < c->variables + c->variable_count && !scope->failed; v++) {
        cg_hdf_scope s = {0};
        hid_t dataset = cg_hdf_hold(&s, H5Dopen2(file, v->path, H5P_DEFAULT));
        if (v->dataset)
            write_descriptions(&s, dataset, &v->attributes);
        attach_scales(&s, dataset, c, v);
        cg_hdf_pass_on(&s, scope);
    }
    write_descriptions(scope, file, &c->globals);
}

/* netCDF has single characters and strings, but no text of a fixed width. */
static void fill_companion(cg_hdf_scope *s, hid_t dataset, const cg_variable *original, cg_error *error) {
    cg_store store = {error};
    cg_variable v = *original;
    if (v.type.form == CG_CHARACTERS && v.type.width > 1) {
        const int64_t count = cg_box_size(&v.whole), width = v.type.width;
        const char **strings = (const char **)cg_store_calloc(&store, count, sizeof *strings);
        char *text = cg_store_calloc(&store, count, (size_t)width + 1);
        for (int64_t i = 0; strings && text && i < count; i++)
            strings[i] = memcpy(text + i * (width + 1), (const char *)v.values + i * width, (size_t)width);
        v.values = (const void *)strings;
    }
    hid_t type = v.type.form == CG_NUMBERS ? cg_hdf_type(s, v.type) : cg_hdf_hold(s, H5Dget_type(dataset));
    if (cg_ok(error))
        cg_write_in_parts(&v, put, &(destination){s, dataset, type, v.axes}, error);
    cg_store_release(&store);
}

void cg_fill_netcdf(cg_hdf_scope *scope, hid_t file, const cg_contents *c, cg_error *error) {
    for (const cg_output_variable *v = c->variables; v < c->variables + c->variable_count && !scope->failed; v++) {
        cg_hdf_scope s = {0};
        hid_t dataset = cg_hdf_hold(&s, H5Dopen2(file, v->path, H5P_DEFAULT));
        hsize_t lengths[CGDIST_MAX_AXES];
        for (int a = 0; a < v->axes; a++)
            lengths[a] = (hsize_t)c->dimensions[v->dimension[a]].length;
        if (cg_has_records(c, v))
            cg_hdf_check(&s, H5Dset_extent(dataset, lengths));
        if (v->variable)
            fill_companion(&s, dataset, v->variable, error);
        else
            cg_write_attributes(&s, dataset, v->dataset->attributes, v->dataset->attribute_count);
        cg_hdf_pass_on(&s, scope);
    }
}
