#include "solver/heat/spool.h"
#include "io/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

void cg_spool_open(cg_spool *s, const cg_system *sys) {
    const char *checkpoint = sys->description->options.checkpoint;
    char path[PATH_MAX];
    *s = (cg_spool){sys, -1, ENAMETOOLONG};
    if (!cg_format(path, sizeof path, "%.*s.cgdist-XXXXXX", (int)(cg_base_name(checkpoint) - checkpoint), checkpoint))
        return;
    s->descriptor = mkostemp(path, O_CLOEXEC);
    s->problem = s->descriptor < 0 || unlink(path) != 0 ? errno : 0;
}

static void move(cg_spool *s, char *field, int64_t index, bool keeping) {
    cg_job *job = s->sys->job;
    const cg_grid *grid = &s->sys->domain.op.grid;
    const int64_t bytes = grid->rows * grid->plane * (int64_t)sizeof(double);
    const int64_t most = cg_min(s->sys->transfer_bytes / 4, bytes);
    const cg_mark mark = cg_job_mark(job);
    void *buffer = cg_job_pinned(job, most);
    for (int64_t done = 0; done < bytes && !s->problem && cg_ok(job->error); done += most) {
        const int64_t length = cg_min(most, bytes - done), offset = index * bytes + done;
        if (!keeping)
            s->problem = cg_read_at(s->descriptor, buffer, length, offset);
        cg_copy(job->device, CG_MAIN, keeping ? buffer : field + done, keeping ? field + done : buffer, length);
        cg_sync_stream(job->device, CG_MAIN);
        if (keeping)
            s->problem = cg_write_at(s->descriptor, buffer, length, offset);
    }
    cg_job_release_to(job, mark);
}

void cg_spool_keep(cg_spool *s, const void *field, int64_t index) {
    move(s, (char *)field, index, true);
}

void cg_spool_fetch(cg_spool *s, void *field, int64_t index) {
    move(s, field, index, false);
    if (s->problem)
        cg_fail(s->sys->job->error, "cannot read back the snapshots for the checkpoint: %s", strerror(s->problem));
}

void cg_spool_close(cg_spool *s) {
    if (s->sys && s->descriptor >= 0)
        (void)close(s->descriptor); /* nothing in it is wanted any more */
    s->sys = NULL;
}
