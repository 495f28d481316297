/* netCDF-C describes the file, and the values, which are big-endian and in C order, are read with pread. */
#include "io/read/netcdf3/reader.h"
#include "io/read/choice.h"
#include "io/read/conventions.h"
#include "io/read/netcdf3/structure.h"
#include "io/read/pieces.h"
#include "io/read/plain.h"

#include <stdlib.h>

typedef struct {
    cg_own_file file;
    cg_store store;
    cg_netcdf3_structure structure;
    const cg_netcdf3_variable *variable;
} netcdf3_file;

static netcdf3_file *file_of(const cg_dataset *d) {
    return d->state;
}

static cg_numbers numbers_of(void *from, const char *name) {
    const cg_attribute *a = cg_find_attribute(from, name);
    if (!a)
        return (cg_numbers){0};
    if (a->text)
        return cg_numbers_in_text(a->text);
    cg_numbers numbers = {a->count > CG_MOST_NUMBERS ? -1 : a->count, {0}, !a->reals, cg_kind_size(a->stored.kind)};
    for (int i = 0; i < numbers.count; i++)
        numbers.value[i] = cg_attribute_number(a, i);
    return numbers;
}

static bool text_of(void *from, const char *name, char *text, size_t size) {
    const char *found = cg_attribute_text(from, name);
    cg_format(text, size, "%s", found ? found : "");
    return found;
}

/* Makes a new dataset that of one variable. It can be listed even after a failure. */
static bool describe(cg_dataset *d, const cg_netcdf3_structure *all, const cg_netcdf3_variable *found, bool raw,
                     cg_error *error) {
    const cg_variable *v = &found->stored.variable;
    cg_format(d->layout, sizeof d->layout, "netCDF-3 %s%s",
              all->version == 1   ? "classic"
              : all->version == 2 ? "64-bit offset"
                                  : "CDF-5",
              found->is_record ? " in records" : "");
    if (!found->stored.plain)
        return cg_fail(error, "%s has more than the limit of %d axes", d->name, CGDIST_MAX_AXES);
    d->whole = v->whole;
    d->scalar = v->axes == 0;
    if (v->type.form != CG_NUMBERS) {
        cg_format(d->type, sizeof d->type, "text");
        return cg_fail(error, "%s holds text, not numbers", d->name);
    }
    d->decoding.kind = v->type.kind;
    cg_name_type(d, 8 * (int)cg_kind_size(v->type.kind), false);
    cg_attributes attributes = v->attributes;
    return cg_check_shape(d, error) &&
           cg_apply_conventions(d, &(cg_attribute_source){&attributes, numbers_of, text_of, true}, raw, error);
}

static cg_dataset *open_file(const char *path, cg_error *error) {
    cg_dataset *d = cg_dataset_new(&cg_netcdf3_format, path, "", sizeof(netcdf3_file), error);
    netcdf3_file *f = d ? file_of(d) : NULL;
    if (f && cg_own_file_open(&f->file, d, error)) {
        f->store.error = error;
        cg_netcdf3_survey(&f->file, path, &f->store, &f->structure);
        f->store.error = NULL;
    }
    return d;
}

static bool choose(const cg_netcdf3_structure *all, cg_name *name, cg_error *error) {
    cg_choice choice = {name};
    for (const cg_netcdf3_variable *found = all->variables; found < all->variables + all->count; found++) {
        const cg_variable *v = &found->stored.variable;
        if (!found->is_coordinate && v->type.form == CG_NUMBERS && v->axes > 0 && cg_box_size(&v->whole) > 0)
            cg_offer(&choice, found->stored.path, &v->whole);
    }
    return cg_choose(&choice, error);
}

static const cg_netcdf3_variable *find_named(const cg_netcdf3_structure *all, const cg_name *name, cg_error *error) {
    const cg_netcdf3_variable *found = cg_netcdf3_find(all, name->dataset);
    if (!found)
        cg_fail(error, "%s:%s: there is no such variable; cgdist info lists the file's datasets", name->path,
                name->dataset);
    return found;
}

static cg_dataset *open_named(cg_name *name, bool raw, cg_error *error) {
    cg_dataset *d = open_file(name->path, error);
    if (!d || !cg_ok(error))
        return d;
    netcdf3_file *f = file_of(d);
    if ((*name->dataset || choose(&f->structure, name, error)) &&
        (f->variable = find_named(&f->structure, name, error)) && cg_dataset_name(d, name->dataset, error))
        describe(d, &f->structure, f->variable, raw, error);
    return d;
}

static void list_one(const cg_dataset *file, const cg_netcdf3_variable *v, bool raw, cg_dataset_visitor *visit,
                     void *user, cg_error *error) {
    cg_error problem = {0};
    cg_dataset *d = cg_dataset_new(&cg_netcdf3_format, file->path, v->stored.path, sizeof(netcdf3_file), error);
    if (!d)
        return;
    describe(d, &file_of(file)->structure, v, raw, &problem);
    cg_listed listed = cg_dataset_listed(d, v->stored.path, &problem);
    listed.info.coordinate = v->is_coordinate;
    for (int a = 0; a < v->stored.variable.axes; a++)
        listed.dimension[a] = v->stored.dimension[a].name;
    visit(user, &listed.info);
    cg_dataset_close(d, error);
}

static bool list(cg_name *name, bool raw, cg_dataset_visitor *visit, void *user, cg_error *error) {
    cg_dataset *file = open_file(name->path, error);
    if (file && cg_ok(error)) {
        const cg_netcdf3_structure *all = &file_of(file)->structure;
        const cg_netcdf3_variable *named = *name->dataset ? find_named(all, name, error) : NULL;
        for (int i = 0; i < all->count && cg_ok(error); i++)
            if (!named || named == &all->variables[i])
                list_one(file, &all->variables[i], raw, visit, user, error);
    }
    cg_dataset_close(file, error);
    return cg_ok(error);
}

static cg_plain_values values_of(const netcdf3_file *f, const cg_netcdf3_variable *v) {
    const bool apart = v->is_record && f->structure.record_stride != v->bytes;
    return (cg_plain_values){.frame = &v->stored.variable.whole,
                             .swapped = cg_value_size(v->stored.variable.type) > 1 && !CG_BIG_ENDIAN,
                             .descriptor = f->file.descriptor,
                             .offset = v->begin,
                             .record_bytes = apart ? v->bytes : 0,
                             .record_stride = f->structure.record_stride};
}

static void read_piece(cg_reading *r, const cg_box *piece) {
    const cg_plain_values values = values_of(file_of(r->dataset), file_of(r->dataset)->variable);
    cg_read_plain(r, &values, piece);
}

static bool read_box(cg_dataset *d, const cg_box *box, cgdist_dtype type, void *out, int threads, cg_error *error) {
    const cg_tiling pieces = cg_pieces_of(d, box, CG_PIECE_BYTES / cg_kind_size(d->decoding.kind));
    return cg_read_pieces(d, &pieces, read_piece, type, out, threads, error);
}

static void close_file(cg_dataset *d, cg_error *error) {
    cg_store_release(&file_of(d)->store);
    cg_own_file_close(&file_of(d)->file, d, error);
}

static cg_attributes copy_of(cg_store *store, const cg_attributes *list) {
    cg_attributes copy = {0};
    for (int i = 0; i < list->count; i++)
        cg_set_attribute(store, &copy, list->items[i]);
    return copy;
}

/* Metadata outlasts the dataset, so all is copied to its store. */
static bool variable(const cg_dataset *d, const char *path, cg_store *store, cg_stored *found) {
    const cg_netcdf3_variable *v = path ? cg_netcdf3_find(&file_of(d)->structure, path) : file_of(d)->variable;
    if (!v)
        return false;
    *found = v->stored;
    found->plain &= cg_shape_valid(found->variable.axes, found->variable.whole.count);
    found->file = cg_store_print(store, "%s", d->path);
    found->path = cg_store_print(store, "%s", found->path);
    found->variable.name = cg_store_print(store, "%s", found->variable.name);
    found->variable.attributes = copy_of(store, &found->variable.attributes);
    for (cg_stored_dimension *each = found->dimension; each < found->dimension + found->variable.axes; each++) {
        each->name = cg_store_print(store, "%s", each->name);
        each->path = cg_store_print(store, "%s", each->path);
    }
    return cg_ok(store->error);
}

static void values(const cg_dataset *d, const cg_stored *stored, cg_store *store, void *out) {
    const cg_plain_values plain = values_of(file_of(d), cg_netcdf3_find(&file_of(d)->structure, stored->path));
    const int64_t size = cg_value_size(stored->variable.type), count = cg_box_size(plain.frame);
    const int problem = cg_read_plain_bytes(&plain, out, count * size, 0);
    if (problem)
        cg_fail(store->error, "%s: cannot read its coordinate %s: %s", d->name, stored->path, strerror(problem));
    if (plain.swapped)
        cg_reverse_bytes(out, count, size, size);
}

static cg_attributes globals(const cg_dataset *d, cg_store *store) {
    return copy_of(store, &file_of(d)->structure.globals);
}

const cg_file_format cg_netcdf3_format = {.open = open_named,
                                          .list = list,
                                          .read = read_box,
                                          .close = close_file,
                                          .variable = variable,
                                          .values = values,
                                          .globals = globals};
