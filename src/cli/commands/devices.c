#include "cli/session.h"

static void gpu_integer(json *j, const cgdist_rank_info *r, const char *key, int64_t value) {
    if (r->gpu < 0)
        json_null(j, key);
    else
        json_integer(j, key, value);
}

static void show_json(json *j, int rank, const cgdist_rank_info *r) {
    json_open(j, NULL, '{');
    json_integer(j, "rank", rank);
    json_text(j, "host", r->host);
    json_integer(j, "node_rank", r->node_rank);
    json_text(j, "device", r->gpu < 0 ? "cpu" : "gpu");
    json_text(j, "name", r->name);
    gpu_integer(j, r, "gpu", r->gpu);
    json_integer(j, "visible_gpus", r->visible_gpus);
    json_text(j, "bus_id", r->gpu < 0 ? NULL : r->bus_id);
    gpu_integer(j, r, "ranks_on_gpu", r->sharing);
    json_integer(j, "threads", r->threads);
    json_integer(j, "memory", r->total_memory);
    json_integer(j, "memory_limit", r->memory_limit);
    gpu_integer(j, r, "multiprocessors", r->multiprocessors);
    gpu_integer(j, r, "max_block_threads", r->max_block_threads);
    gpu_integer(j, r, "max_shared_memory", r->max_shared_memory);
    json_text(j, "transport", *r->transport ? r->transport : NULL);
    json_close(j, '}');
}

static void show_text(FILE *out, int rank, const cgdist_rank_info *r) {
    char device[400];
    cg_format(device, sizeof device, "%s", r->name);
    if (r->gpu >= 0)
        cg_append(device, sizeof device, ": GPU %d of %d at %s, %d rank%s on it; %d SMs, %d threads and %s a block",
                  r->gpu, r->visible_gpus, r->bus_id, r->sharing, r->sharing == 1 ? "" : "s", r->multiprocessors,
                  r->max_block_threads, cg_bytes_text((double)r->max_shared_memory).text);
    if (rank == 0)
        print_line(out, "%4s  %-16s %5s %7s %10s %10s  %-10s  %s", "rank", "host", "local", "threads", "memory",
                   "limit", "transport", "device");
    print_line(out, "%4d  %-16s %5d %7d %10s %10s  %-10s  %s", rank, r->host, r->node_rank, r->threads,
               cg_bytes_text((double)r->total_memory).text, cg_bytes_text((double)r->memory_limit).text,
               *r->transport ? r->transport : "-", device);
}

void run_devices(session *s) {
    if (!session_connect(s) || !s->root)
        return;
    const int ranks = cgdist_ranks(s->context);
    for (int rank = 0; !s->json && rank < ranks; rank++)
        show_text(s->out, rank, cgdist_rank_binding(s->context, rank));
    if (!s->json)
        return;
    json_open(&s->j, NULL, '{');
    json_text(&s->j, "command", "devices");
    json_integer(&s->j, "ranks", ranks);
    json_open(&s->j, "devices", '[');
    for (int rank = 0; rank < ranks; rank++)
        show_json(&s->j, rank, cgdist_rank_binding(s->context, rank));
    json_close(&s->j, ']');
    json_close(&s->j, '}');
}
