#include "io/read/netcdf3/structure.h"
#include "io/netcdf/library.h"
#include "io/read/netcdf3/offsets.h"

#include <stdlib.h>

#define BEYOND_ANY_FILE 0x1p62

typedef struct {
    const char *path;
    cg_store *store;
    cg_netcdf3_structure *structure;
    int id, unlimited, dimension_count;
    cg_stored_dimension *dimensions;
    int64_t *lengths;
} survey;

static bool check(const survey *s, int status) {
    if (status != NC_NOERR)
        cg_fail(s->store->error, "cannot read %s, a netCDF-3 file that may be damaged: %s", s->path,
                cg_nc.strerror(status));
    return cg_ok(s->store->error);
}

static void widen(cg_store *store, cg_attribute *a, const void *values) {
    const cg_kind kind = a->stored.kind, wide = kind == CG_U64 ? kind : cg_kind_is_integer(kind) ? CG_I64 : CG_F64;
    void *numbers = cg_store_calloc(store, a->count, sizeof(int64_t));
    for (int i = 0; numbers && i < a->count; i++)
        cg_set_value(wide, numbers, i, cg_value_at(kind, values, i));
    a->reals = wide == CG_F64 ? numbers : NULL;
    a->integers = wide == CG_F64 ? NULL : numbers;
}

static void add_attribute(const survey *s, int variable, const char *name, cg_attributes *list) {
    nc_type type = NC_NAT;
    size_t count = 0;
    cg_attribute a = {cg_store_print(s->store, "%s", name)};
    if (!check(s, cg_nc.inq_att(s->id, variable, name, &type, &count)) || !cg_value_type_of_netcdf(type, &a.stored) ||
        (count == 0 && type != NC_CHAR))
        return;
    char *values = cg_store_calloc(s->store, (int64_t)count + 1, (size_t)cg_value_size(a.stored));
    if (!values || !check(s, cg_nc.get_att(s->id, variable, name, values)))
        return;
    a.count = type == NC_CHAR ? 1 : (int)count;
    a.listed = type != NC_CHAR;
    if (type == NC_CHAR) {
        a.text = values;
        a.stored.width = cg_max((int64_t)strlen(values), 1);
    } else {
        widen(s->store, &a, values);
    }
    cg_append_attribute(s->store, list, &a);
}

static cg_attributes attributes_of(const survey *s, int variable, int count) {
    cg_attributes list = {0};
    char name[NC_MAX_NAME + 1];
    for (int i = 0; i < count && check(s, cg_nc.inq_attname(s->id, variable, i, name)); i++)
        add_attribute(s, variable, name, &list);
    return list;
}

static void read_dimensions(survey *s) {
    s->dimensions = cg_store_calloc(s->store, s->dimension_count + 1, sizeof *s->dimensions);
    s->lengths = cg_store_calloc(s->store, s->dimension_count + 1, sizeof *s->lengths);
    char name[NC_MAX_NAME + 1];
    size_t length = 0;
    for (int i = 0, id = 0; i < s->dimension_count && check(s, cg_nc.inq_dim(s->id, i, name, &length)); i++) {
        const char *path = cg_store_print(s->store, "/%s", name);
        int axes = 0, first[NC_MAX_VAR_DIMS];
        const bool has_variable = cg_nc.inq_varid(s->id, name, &id) == NC_NOERR &&
                                  check(s, cg_nc.inq_var(s->id, id, NULL, NULL, &axes, first, NULL)) && axes > 0 &&
                                  first[0] == i;
        s->dimensions[i] = (cg_stored_dimension){path ? path + 1 : NULL, path, has_variable, i == s->unlimited};
        s->lengths[i] = length > INT64_MAX ? INT64_MAX : (int64_t)length;
    }
}

static void read_variable(const survey *s, int id, cg_netcdf3_variable *found) {
    cg_variable *v = &found->stored.variable;
    char name[NC_MAX_NAME + 1];
    nc_type type = NC_NAT;
    int axes = 0, attributes = 0, dimensions[NC_MAX_VAR_DIMS];
    int64_t lengths[CGDIST_MAX_AXES] = {0};
    if (!check(s, cg_nc.inq_var(s->id, id, name, &type, &axes, dimensions, &attributes)) ||
        !(found->stored.path = cg_store_print(s->store, "/%s", name)))
        return;
    found->stored.file = s->path;
    found->stored.plain = cg_value_type_of_netcdf(type, &v->type) && axes <= CGDIST_MAX_AXES;
    found->is_record = axes > 0 && dimensions[0] == s->unlimited;
    double bytes = (double)cg_value_size(v->type);
    for (int a = found->is_record; a < axes; a++)
        bytes *= (double)s->lengths[dimensions[a]];
    found->bytes = (int64_t)fmin(bytes, BEYOND_ANY_FILE);
    v->name = found->stored.path + 1;
    v->axes = found->stored.plain ? axes : 0;
    for (int a = 0; a < v->axes; a++) {
        lengths[a] = s->lengths[dimensions[a]];
        found->stored.dimension[a] = s->dimensions[dimensions[a]];
    }
    v->whole = cg_box_of(v->axes, lengths);
    v->attributes = attributes_of(s, id, attributes);
    found->is_coordinate = v->axes == 1 && strcmp(found->stored.dimension[0].name, name) == 0;
}

cg_netcdf3_variable *cg_netcdf3_find(const cg_netcdf3_structure *structure, const char *path) {
    for (int i = 0; i < structure->count; i++)
        if (strcmp(structure->variables[i].stored.path, path) == 0)
            return &structure->variables[i];
    return NULL;
}

static void mark_companions(const survey *s, const cg_attributes *attributes, const cg_netcdf3_variable *own) {
    static const char *const naming[] = {CG_NAMING_COORDINATES};
    for (int i = 0; i < CG_COUNT(naming); i++) {
        const char *text = cg_attribute_text(attributes, naming[i]);
        char *rest = text ? cg_store_print(s->store, "%s", text) : NULL, path[NC_MAX_NAME + 2];
        for (const char *name; rest && (name = strtok_r(rest, " \t\n,:", &rest));) {
            cg_format(path, sizeof path, "/%s", name);
            cg_netcdf3_variable *named = cg_netcdf3_find(s->structure, path);
            if (named && named != own)
                named->is_coordinate = true;
        }
    }
}

/* A record has a part of each record variable, padded to four bytes unless there is only one. */
static int64_t record_stride(const cg_netcdf3_structure *structure) {
    int64_t stride = 0, last = 0, count = 0;
    for (const cg_netcdf3_variable *v = structure->variables; v < structure->variables + structure->count; v++)
        if (v->is_record) {
            stride = cg_min(stride + cg_round_up(v->bytes, 4), (int64_t)BEYOND_ANY_FILE - 4);
            last = v->bytes;
            count++;
        }
    return count == 1 ? last : stride;
}

/* netCDF-C would give zeros for what lies past the end. */
static void check_size(const survey *s, bool streamed, int64_t size) {
    const cg_netcdf3_structure *all = s->structure;
    int64_t records = s->unlimited < 0 ? 0 : s->lengths[s->unlimited];
    double needed = 0;
    for (cg_netcdf3_variable *v = all->variables; v < all->variables + all->count; v++) {
        if (v->is_record && streamed) {
            records = cg_ceil_div(cg_max(size - v->begin, 0), cg_max(all->record_stride, 1));
            streamed = false;
        }
        if (v->is_record)
            v->stored.variable.whole.count[0] = records;
        const double before = v->is_record ? (double)(records - 1) * (double)all->record_stride : 0;
        if (!v->is_record || records > 0)
            needed = fmax(needed, (double)v->begin + before + (double)v->bytes);
    }
    if (needed > (double)size)
        cg_fail(s->store->error,
                "%s is truncated: it has %lld of the %.0f bytes that its variables need; copy it again", s->path,
                (long long)size, needed);
}

static void read_structure(survey *s, const cg_netcdf3_offsets *offsets) {
    cg_netcdf3_structure *all = s->structure;
    int count = 0, globals = 0;
    if (!check(s, cg_nc.inq(s->id, &s->dimension_count, &count, &globals, &s->unlimited)) ||
        !check(s, count == offsets->count ? NC_NOERR : NC_ENOTNC))
        return;
    read_dimensions(s);
    all->globals = attributes_of(s, NC_GLOBAL, globals);
    all->variables = cg_store_calloc(s->store, count + 1, sizeof *all->variables);
    for (int i = 0; i < count && cg_ok(s->store->error); i++) {
        all->variables[i].begin = offsets->begin[i];
        read_variable(s, i, &all->variables[i]);
    }
    if (!cg_ok(s->store->error))
        return;
    all->count = count;
    all->record_stride = record_stride(all);
    mark_companions(s, &all->globals, NULL);
    for (int i = 0; i < count; i++)
        mark_companions(s, &all->variables[i].stored.variable.attributes, &all->variables[i]);
}

bool cg_netcdf3_survey(const cg_own_file *file, const char *path, cg_store *store, cg_netcdf3_structure *structure) {
    cg_netcdf3_offsets offsets;
    survey s = {cg_store_print(store, "%s", path), store, structure};
    if (!cg_netcdf3_skim(file, path, store, &offsets))
        return false;
    const char *problem = cg_netcdf_problem();
    if (problem)
        return cg_fail(store->error, "%s is a netCDF-3 file, and %s", path, problem);
    if (!check(&s, cg_nc.open(cg_netcdf_name(file->descriptor).text, NC_NOWRITE, &s.id)))
        return false;
    structure->version = offsets.version;
    read_structure(&s, &offsets);
    if (check(&s, cg_nc.close(s.id)))
        check_size(&s, offsets.streamed, file->size);
    return cg_ok(store->error);
}
