#include "io/read/hdf5/mappings.h"

/* The axis along which a selection is unlimited, or -1. */
static int growing_axis(cg_hdf_scope *s, hid_t selection, cg_hyperslab *h) {
    if (selection < 0 || cg_hdf_check(s, H5Sget_select_type(selection)) != H5S_SEL_HYPERSLABS ||
        cg_hdf_check(s, H5Sis_regular_hyperslab(selection)) <= 0 ||
        cg_hdf_check(s, H5Sget_regular_hyperslab(selection, h->start, h->stride, h->count, h->block)) < 0)
        return -1;
    int axis = H5Sget_simple_extent_ndims(selection) - 1;
    while (axis >= 0 && h->count[axis] != H5S_UNLIMITED && h->block[axis] != H5S_UNLIMITED)
        axis--;
    return axis;
}

/* How many indices the selection takes of an axis along which it is unlimited. */
static hsize_t selected_within(const cg_hyperslab *h, int axis, hsize_t length) {
    const hsize_t rest = length > h->start[axis] ? length - h->start[axis] : 0;
    const hsize_t stride = h->stride[axis], block = h->block[axis];
    if (block == H5S_UNLIMITED || stride == 0)
        return rest;
    return rest / stride * block + (rest % stride < block ? rest % stride : block);
}

void cg_read_mapping(cg_hdf_scope *s, hid_t dataset, hid_t space, hid_t creation, size_t index,
                     cg_mapping_of_sources *m) {
    cg_hyperslab taken;
    m->holder = dataset;
    m->file[0] = m->name[0] = '\0';
    cg_hdf_check(s, H5Pget_virtual_filename(creation, index, m->file, sizeof m->file));
    cg_hdf_check(s, H5Pget_virtual_dsetname(creation, index, m->name, sizeof m->name));
    m->axes = (int)cg_hdf_check(s, H5Sget_simple_extent_dims(space, m->extent, NULL));
    m->place = cg_hdf_hold(s, H5Pget_virtual_vspace(creation, index));
    m->taken = H5Pget_virtual_srcspace(creation, index);
    if (m->taken >= 0 && cg_hdf_check(s, H5Sget_select_type(cg_hdf_hold(s, m->taken))) == H5S_SEL_ALL)
        m->taken = -1;
    m->grows = growing_axis(s, m->place, &m->pattern);
    m->in_blocks = m->grows >= 0 && growing_axis(s, m->taken, &taken) < 0;
}

/* The elements that one source gives; or if that grows, those of one index along the axis where it does. */
static hssize_t mapped_elements(const cg_mapping_of_sources *m) {
    if (m->grows < 0)
        return H5Sget_select_npoints(m->place);
    hsize_t count = 1;
    for (int a = 0; a < m->axes; a++)
        count *= a != m->grows ? m->pattern.block[a] * m->pattern.count[a] : m->in_blocks ? m->pattern.block[a] : 1;
    return (hssize_t)count;
}

hid_t cg_source_space(cg_hdf_scope *s, hid_t source) {
    hid_t creation = cg_hdf_hold(s, H5Dget_create_plist(source));
    size_t mappings = 0;
    if (cg_hdf_check(s, H5Pget_layout(creation)) == H5D_VIRTUAL)
        cg_hdf_check(s, H5Pget_virtual_count(creation, &mappings));
    return cg_hdf_hold(s, mappings ? H5Pget_virtual_vspace(creation, 0) : H5Dget_space(source));
}

bool cg_source_covers(cg_hdf_scope *s, const cg_mapping_of_sources *m, hid_t space) {
    hsize_t low[CGDIST_MAX_AXES], high[CGDIST_MAX_AXES], lengths[CGDIST_MAX_AXES];
    const hssize_t count = mapped_elements(m);
    if (count <= 0 || m->taken < 0)
        return count <= 0 || count == H5Sget_simple_extent_npoints(space);
    cg_hyperslab taken;
    const int grows = growing_axis(s, m->taken, &taken);
    const int axes = (int)cg_hdf_check(s, H5Sget_simple_extent_dims(space, lengths, NULL));
    bool inside =
        axes == H5Sget_simple_extent_ndims(m->taken) && cg_hdf_check(s, H5Sget_select_bounds(m->taken, low, high)) >= 0;
    for (int a = 0; inside && a < axes; a++)
        inside = a != grows || m->grows < 0 ? high[a] < lengths[a]
                                            : selected_within(&taken, a, lengths[a]) >=
                                                  selected_within(&m->pattern, m->grows, m->extent[m->grows]);
    return inside;
}

static hsize_t start_of_block(const cg_mapping_of_sources *m, int block) {
    return m->pattern.start[m->grows] + (hsize_t)block * m->pattern.stride[m->grows];
}

bool cg_block_is_within(const cg_mapping_of_sources *m, int block) {
    return m->in_blocks && start_of_block(m, block) < m->extent[m->grows];
}

void cg_rows_of_block(const cg_mapping_of_sources *m, int block, int axis, int64_t *first, int64_t *end) {
    hsize_t low[CGDIST_MAX_AXES], high[CGDIST_MAX_AXES];
    *first = 0;
    *end = INT64_MAX;
    if (m->in_blocks && axis == m->grows) {
        *first = (int64_t)start_of_block(m, block);
        *end = *first + (int64_t)m->pattern.block[axis];
    } else if (axis < m->axes && axis != m->grows && H5Sget_select_bounds(m->place, low, high) >= 0) {
        *first = (int64_t)low[axis];
        *end = (int64_t)high[axis] + 1;
    }
}
