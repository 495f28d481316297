#include "io/files.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static int move_at(int descriptor, char *data, int64_t bytes, int64_t offset, bool writing) {
    for (int64_t done = 0; done < bytes;) {
        size_t count = (size_t)cg_min(bytes - done, CG_GIB);
        ssize_t moved = writing ? pwrite(descriptor, data + done, count, offset + done)
                                : pread(descriptor, data + done, count, offset + done);
        if (moved == 0)
            return writing ? ENOSPC : ENODATA;
        if (moved < 0 && errno != EINTR)
            return errno;
        done += cg_max(moved, 0);
    }
    return 0;
}

int cg_read_at(int descriptor, void *data, int64_t bytes, int64_t offset) {
    return move_at(descriptor, data, bytes, offset, false);
}

int cg_read_file_at(const char *path, void *data, int64_t bytes, int64_t offset) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    int problem = cg_read_at(descriptor, data, bytes, offset);
    return close(descriptor) == 0 || problem ? problem : errno;
}

int cg_write_at(int descriptor, const void *data, int64_t bytes, int64_t offset) {
    return move_at(descriptor, (char *)data, bytes, offset, true);
}

int64_t cg_read_head(const char *path, char *head, int64_t size) {
    memset(head, 0, (size_t)size);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return -errno;
    int64_t bytes = read(descriptor, head, (size_t)size - 1);
    if (bytes < 0)
        bytes = -errno;
    return close(descriptor) == 0 ? bytes : -errno;
}
