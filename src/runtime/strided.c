#include "runtime/strided.h"

#include <stdlib.h>

enum { LONG_LINE = 128 }; /* elements from which a plain copy of lines beats the kernel */

cgdist_element cg_element_of(cgdist_dtype type) {
    static const cgdist_element elements[] = {[CGDIST_F32] = CGDIST_FLOAT32,
                                              [CGDIST_F64] = CGDIST_FLOAT64,
                                              [CGDIST_I32] = CGDIST_INT32,
                                              [CGDIST_I64] = CGDIST_INT64};
    return elements[type];
}

int64_t cg_element_size(cgdist_element element) {
    static const int64_t sizes[] = {1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8, 2, 1, sizeof(const char *)};
    return sizes[element];
}

cg_strided cg_strided_in(const void *buffer, const cg_box *frame, const cg_box *box, cgdist_element element) {
    const int64_t offset = cg_box_size(box) > 0 ? cg_box_offset(frame, box->start) * cg_element_size(element) : 0;
    cg_strided values = {buffer ? (char *)buffer + offset : NULL, element};
    int64_t stride = 1;
    for (int a = frame->axes - 1; a >= 0; stride *= frame->count[a--])
        values.stride[a] = stride;
    return values;
}

bool cg_is_dense(const cg_strided *values, const cg_box *box) {
    int64_t stride = 1;
    for (int a = box->axes - 1; a >= 0; stride *= box->count[a--])
        if (box->count[a] > 1 && values->stride[a] != stride)
            return false;
    return true;
}

/* Leaves out the axes of length 1, and joins those that run on in both layouts. */
static void take_axes(cg_copy_strided_args *k, const cg_box *box, const cg_strided *to, const cg_strided *from) {
    for (int a = 0; a < box->axes; a++) {
        const int64_t count = box->count[a];
        const int last = k->axes - 1;
        if (count == 1)
            continue;
        const bool joins =
            last >= 0 && k->from_stride[last] == from->stride[a] * count && k->to_stride[last] == to->stride[a] * count;
        const int at = joins ? last : k->axes++;
        k->count[at] = joins ? k->count[at] * count : count;
        k->from_stride[at] = from->stride[a];
        k->to_stride[at] = to->stride[a];
    }
    if (k->axes == 0)
        k->count[0] = k->from_stride[0] = k->to_stride[0] = k->axes = 1;
}

static bool copy_lines(cg_device *device, cg_stream stream, const cg_copy_strided_args *k) {
    const int last = k->axes - 1;
    const int64_t size = cg_size_of(k->type), length = k->count[last];
    if (k->element != cg_element_of(k->type) || last > 1 || k->from_stride[last] != 1 || k->to_stride[last] != 1 ||
        (last == 1 && (length < LONG_LINE || k->from_stride[0] < length)))
        return false;
    if (last == 0)
        cg_copy(device, stream, k->to, k->from, length * size);
    else
        cg_run_copy(device, stream,
                    &(cg_copy_args){k->to, k->from, length * size, k->count[0], k->to_stride[0] * size,
                                    k->from_stride[0] * size});
    return true;
}

void cg_copy_strided(cg_device *device, cg_stream stream, const cg_box *box, const cg_strided *to, cgdist_dtype type,
                     const cg_strided *from) {
    cg_copy_strided_args k = {.from = from->data, .to = to->data, .element = from->element, .type = type};
    if (cg_box_size(box) == 0)
        return;
    take_axes(&k, box, to, from);
    if (copy_lines(device, stream, &k))
        return;
    for (int a = 1; a < k.axes - 1; a++)
        k.run_axis = llabs(k.from_stride[a]) <= llabs(k.from_stride[k.run_axis]) ? a : k.run_axis;
    k.items.end = cg_box_size(box) / k.count[k.run_axis] * cg_ceil_div(k.count[k.run_axis], CG_STRIDED_RUN);
    cg_run_copy_strided(device, stream, &k);
}
