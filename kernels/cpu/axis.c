/* Reductions along an axis. A thread takes a band of neighbouring results and walks down the reduced axis. */
#include "kernels/shared/axis.h"
#include "kernels/cpu/cpu.h"

enum { BAND = 256 };

CG_INLINE void add_band(const cg_axis_args *a, cg_axis_kind kind, int64_t outer, int64_t begin, int64_t end) {
    const cgdist_dtype type = a->type;
    const int words = cg_record_words(kind);
    double *records = a->records + outer * a->inner * words;
    for (int64_t l = 0; l < a->length; l++)
        for (int64_t i = begin, at = (outer * a->length + l) * a->inner + begin; i < end; i++, at++)
            cg_record_add(records + i * words, kind, type, cg_get_real(a->data, type, at),
                          cg_is_float(type) ? 0 : cg_get_integer(a->data, type, at));
}

void cg_cpu_axis(cg_device *device, cg_stream stream, const cg_axis_args *a) {
    (void)stream;
    int64_t bands = cg_ceil_div(a->inner, BAND);
    int threads = cg_threads_for(device, a->outer * a->length * a->inner);
    cg_note_launch(device, "axis reduction", "%d threads, bands of %d", threads, BAND);
#pragma omp parallel for num_threads(threads)
    for (int64_t task = 0; task < a->outer * bands; task++) {
        int64_t outer = task / bands, begin = task % bands * BAND, end = cg_min(begin + BAND, a->inner);
        if (a->kind == CG_AXIS_SUM)
            add_band(a, CG_AXIS_SUM, outer, begin, end);
        else
            add_band(a, a->kind, outer, begin, end);
    }
}
