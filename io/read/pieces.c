#include "io/read/pieces.h"
#include "io/read/spill.h"

#include <omp.h>
#include <stdlib.h>

#define CHUNK_MEMORY (256 * CG_MIB) /* for the chunks that threads work on, unless one is larger */

cg_tiling cg_pieces_of(const cg_dataset *d, const cg_box *box, int64_t elements) {
    int64_t tile[CGDIST_MAX_AXES];
    cg_tile_shape(box, d->chunk, elements, tile);
    for (int a = 0; a < box->axes; a++) /* the lattice starts at 0, and would cut a box that does not */
        tile[a] = tile[a] == box->count[a] ? d->whole.count[a] : tile[a];
    return cg_tiling_of(box, tile);
}

static bool add_workspaces(cg_dataset *d, int count, cg_error *error) {
    cg_workspace *more = realloc(d->workspaces, (size_t)count * sizeof *more);
    if (!more)
        return cg_fail(error, "out of host memory");
    for (d->workspaces = more; d->workspace_count < count; d->workspace_count++)
        more[d->workspace_count] = (cg_workspace){0};
    return true;
}

void cg_empty_workspaces(cg_dataset *d) {
    for (int w = 0; w < d->workspace_count; w++) {
        free(d->workspaces[w].buffer[0]);
        free(d->workspaces[w].buffer[1]);
        d->workspaces[w] = (cg_workspace){.decoder = d->workspaces[w].decoder};
    }
    cg_spill_free(d->spill);
    d->spill = NULL;
}

bool cg_read_pieces(cg_dataset *d, const cg_tiling *pieces, cg_piece_reader *read_piece, cgdist_dtype type, void *out,
                    int threads, cg_error *error) {
    const cg_box *box = &pieces->region, chunk = cg_box_of(box->axes, d->chunk);
    const int64_t chunk_bytes = cg_max(1, cg_box_size(&chunk) * cg_kind_size(d->decoding.kind));
    threads = (int)cg_clamp(CHUNK_MEMORY / (2 * chunk_bytes), 1, cg_min(threads, pieces->count));
    if (threads > d->workspace_count && !add_workspaces(d, threads, error))
        return false;
    if (!d->spill)
        d->spill = cg_spill_new(d);
    cg_misfit misfit = CG_NO_MISFIT;
#pragma omp parallel num_threads(threads)
    {
        cg_reading r = {d, box, type, out, &d->workspaces[omp_get_thread_num()], CG_NO_MISFIT, {0}};
#pragma omp for schedule(dynamic)
        for (int64_t i = 0; i < pieces->count; i++) {
            const cg_box piece = cg_tile_at(pieces, i);
            if (cg_ok(&r.error) && d->spill)
                cg_spill_read(d->spill, &r, &piece, read_piece);
            else if (cg_ok(&r.error))
                read_piece(&r, &piece);
        }
#pragma omp critical(cg_read_result)
        {
            cg_keep_first_misfit(&misfit, r.misfit);
            if (!cg_ok(&r.error))
                cg_fail(error, "%s", r.error.text);
        }
    }
    return cg_ok(error) && cg_no_misfit(misfit, d->name, box, type, error);
}
