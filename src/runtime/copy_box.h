/* Copying a box to, from or within the device. Not collective. */
#ifndef CG_COPY_BOX_H
#define CG_COPY_BOX_H

#include "base/box.h"
#include "kernels/device.h"

/* Queues the copy of a region between two buffers, each laid out as its frame; either may be the device's. */
void cg_copy_box_on(cg_device *device, cg_stream stream, const cg_box *region, void *to, const cg_box *to_frame,
                    const void *from, const cg_box *from_frame, int64_t element_size);

static inline void cg_copy_box(cg_device *device, const cg_box *region, void *to, const cg_box *to_frame,
                               const void *from, const cg_box *from_frame, int64_t element_size) {
    cg_copy_box_on(device, CG_MAIN, region, to, to_frame, from, from_frame, element_size);
}

#endif
