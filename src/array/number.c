#include "array/number.h"
#include "array/source.h"

static void fill(const cgdist_array *a, const cg_box *box, void *out) {
    const cg_number *number = &((const cg_number_array *)a)->number;
    for (int64_t i = 0, count = cg_box_size(box); i < count; i++)
        if (number->is_integer)
            cg_set_integer(out, a->type, i, number->integer);
        else
            cg_set_real(out, a->type, i, number->real);
}

static void read_box(const cgdist_array *a, const cg_box *box, cgdist_dtype type, void *out) {
    cg_read_converted(a, fill, a->type, box, type, out);
}

static const cg_source number_source = {.read = read_box, .visit_files = cg_no_files};

const cg_number *cg_array_number(const cgdist_array *a) {
    return a && a->source == &number_source ? &((const cg_number_array *)a)->number : NULL;
}

cg_number_array cg_number_like(const cgdist_array *number, const cgdist_array *model) {
    return (cg_number_array){cg_array_shaped_like(&number_source, model, number->type), *cg_array_number(number)};
}

cgdist_status cgdist_number(cgdist_context *c, const char *text, cgdist_array **array) {
    cg_number_array prototype = {
        {.source = &number_source, .context = c, .name = "the number", .whole = cg_box_of(0, NULL), .scalar = true}};
    if (cg_enter(c) && (!text || !cg_parse_number(text, &prototype.number)))
        cg_fail(&c->error, "'%s' is not a decimal number within the range of f64", text ? text : "");
    prototype.array.type = prototype.number.is_integer ? CGDIST_I64 : CGDIST_F64;
    return cg_array_deliver(c, cg_array_new(&prototype.array, sizeof prototype), array);
}
