#include "kernels/device.h"
#include "base/text.h"

void cg_note_launch(cg_device *device, const char *kernel, const char *format, ...) {
    for (int i = 0; device->verbose && i < CG_LAUNCH_NOTES; i++) {
        if (device->launches[i].kernel && strcmp(device->launches[i].kernel, kernel) != 0)
            continue;
        if (!device->launches[i].kernel) {
            device->launches[i].kernel = kernel;
            va_list args;
            va_start(args, format);
            cg_vformat(device->launches[i].shape, sizeof device->launches[i].shape, format, args);
            va_end(args);
        }
        return;
    }
}

void cg_run_cells(cg_device *device, cg_stream stream, cg_cell_kernel kernel, const cg_cells *cells) {
    const int64_t *begin = cells->begin, *end = cells->end;
    if (cg_ok(device->error) && begin[0] < end[0] && begin[1] < end[1] && begin[2] < end[2])
        device->backend->cells(device, stream, kernel, cells);
}

void cg_run_items(cg_device *device, cg_stream stream, cg_item_kernel kernel, const cg_items *items) {
    if (cg_ok(device->error) && items->begin < items->end)
        device->backend->items(device, stream, kernel, items);
}

void cg_unbind(cg_device *device) {
    if (device->bound)
        device->backend->unbind(device);
    device->bound = false;
}

void cg_record(cg_device *device, cg_stream stream, int event) {
    if (cg_ok(device->error))
        device->backend->record(device, stream, event);
}

void cg_wait(cg_device *device, cg_stream stream, int event) {
    if (cg_ok(device->error))
        device->backend->wait(device, stream, event);
}

void cg_sync(cg_device *device, int event) {
    if (cg_ok(device->error))
        device->backend->sync(device, event);
}

void cg_sync_stream(cg_device *device, cg_stream stream) {
    cg_record(device, stream, CG_EVENT_SYNC);
    cg_sync(device, CG_EVENT_SYNC);
}

double cg_elapsed(cg_device *device, int from, int to) {
    return cg_ok(device->error) ? device->backend->elapsed(device, from, to) : 0;
}

void cg_copy(cg_device *device, cg_stream stream, void *to, const void *from, int64_t bytes) {
    if (to != from && bytes > 0)
        cg_run_copy(device, stream, &(cg_copy_args){to, from, bytes, 1, bytes, bytes});
}

void cg_zero(cg_device *device, cg_stream stream, void *memory, int64_t bytes) {
    if (bytes > 0)
        cg_run_zero(device, stream, &(cg_zero_args){memory, bytes});
}
