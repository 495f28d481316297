#include "io/hdf/integers.h"
#include "base/decode.h"
#include "io/hdf/scope.h"

static bool is_affected(hid_t from, hid_t to) {
    return H5Tget_size(from) == H5Tget_size(to) && H5Tget_order(from) != H5Tget_order(to) &&
           (H5Tget_sign(from) != H5Tget_sign(to) || H5Tget_precision(from) != H5Tget_precision(to));
}

/* Swaps the bytes, and leaves the rest to the conversion within one byte order, which heeds the caller's callback. */
static herr_t convert(hid_t from, hid_t to, H5T_cdata_t *call, size_t count, size_t stride, size_t background_stride,
                      void *values, void *background, hid_t transfer) {
    (void)background_stride, (void)background;
    if (call->command != H5T_CONV_CONV)
        return call->command == H5T_CONV_INIT && !is_affected(from, to) ? -1 : 0;
    cg_hdf_scope s = {0};
    const size_t size = H5Tget_size(from), step = stride ? stride : size, together = step == size ? count : 1;
    hid_t swapped = cg_hdf_hold(&s, H5Tcopy(from));
    cg_hdf_check(&s, H5Tset_order(swapped, H5Tget_order(to)));
    cg_reverse_bytes(values, (int64_t)count, (int64_t)size, (int64_t)step);
    for (size_t i = 0; i < count && !s.failed; i += together)
        cg_hdf_check(&s, H5Tconvert(swapped, to, together, (char *)values + i * step, NULL, transfer));
    return cg_hdf_release(&s) ? 0 : -1;
}

bool cg_mend_integer_conversions(void) {
    static bool mended;
    mended = mended || H5Tregister(H5T_PERS_SOFT, "cgdist_integers", H5T_STD_I16BE, H5T_STD_U16LE, convert) >= 0;
    return mended;
}
