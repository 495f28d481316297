#include "runtime/copy_box.h"

void cg_copy_box_on(cg_device *device, cg_stream stream, const cg_box *region, void *to, const cg_box *to_frame,
                    const void *from, const cg_box *from_frame, int64_t size) {
    const cg_runs runs = cg_runs_of(region, to_frame, from_frame);
    for (int64_t group = 0; group < runs.groups; group++) {
        int64_t at[2];
        cg_runs_group(&runs, group, at);
        cg_run_copy(device, stream,
                    &(cg_copy_args){(char *)to + at[0] * size, (const char *)from + at[1] * size, runs.length * size,
                                    runs.lines, runs.stride[0] * size, runs.stride[1] * size});
    }
}
