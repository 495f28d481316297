#include "runtime/exchange.h"
#include "runtime/copy_box.h"

int64_t cg_staging_cost(const cg_transport *transport, cg_space space, int64_t bytes) {
    return transport->from_host || (space == CG_ON_DEVICE && !transport->from_device) ? 0 : bytes;
}

/* An MPI maps the whole allocation that a device address lies in, which takes tens of milliseconds a gigabyte, so the
 * CUDA-aware transport does not send from the arrays, but from a small allocation of its own. */
cg_staging cg_staging_new(cg_job *job, const cg_transport *transport, int64_t bytes, bool packs) {
    cg_staging staging = {job, transport, .bytes = transport->from_host && !packs ? 0 : bytes};
    if (staging.bytes > 0) {
        const bool pinned = !transport->from_host && !transport->from_device;
        staging.buffer.host = pinned ? cg_job_pinned(job, bytes) : cg_job_host(job, bytes);
        staging.buffer.device = transport->from_device ? cg_job_device(job, bytes) : NULL;
    }
    return staging;
}

/* The side of a mirror that MPI is given. After a failure the device's cannot be trusted, so the messages that peers
 * still expect are finished from the host's. */
static char *mpi_side(const cg_job *job, const cg_transport *transport, cg_mirror mirror) {
    return transport->from_device && cg_ok(job->error) ? mirror.device : mirror.host;
}

/* Messages count as exchange in the report and the profiler, while the job's phase runs on. */
static double start_clock(cg_job *job) {
    if (job->device->backend->range)
        job->device->backend->range(job->device, "exchange");
    return cg_now();
}

static void stop_clock(cg_job *job, double start) {
    job->team->exchange_seconds += cg_now() - start;
    cg_job_phase(job, job->timers.phase);
}

/* Where every rank wants all, a rank has two routes: its own box out, and the whole back in. */
static void plan_sharing(cg_job *job, const cg_distribution *d, cg_exchange *e) {
    e->routes = cg_job_host(job, 2 * sizeof *e->routes);
    e->starts = cg_job_host(job, (d->ranks + 1) * (int64_t)sizeof *e->starts);
    if (!e->routes || !e->starts)
        return;
    for (int rank = 0; rank < d->ranks; rank++) {
        const cg_box held = d->held(d->user, rank);
        e->starts[rank + 1] = e->starts[rank] + cg_box_size(&held);
    }
    e->routes[0] = (cg_route){CG_SEND, .box = d->held(d->user, d->rank), .packed = e->starts[d->rank]};
    e->routes[1] = (cg_route){CG_RECEIVE, .box = d->whole};
    e->count = 2;
    e->staged = e->starts[d->ranks];
}

static void plan_messages(cg_job *job, const cg_distribution *d, cg_exchange *e) {
    const int count = cg_find_routes(d, NULL);
    if (count == 0)
        return;
    e->routes = cg_job_host(job, count * (int64_t)sizeof *e->routes);
    e->messages = cg_job_host(job, count * (int64_t)sizeof *e->messages);
    if (!e->routes || !e->messages)
        return;
    e->count = cg_find_routes(d, e->routes);
    e->staged = cg_pack_routes(e->routes, count);
}

cg_exchange cg_exchange_new(cg_job *job, const cg_distribution *d) {
    assert(d->ranks == 1 || (d->ranks == job->team->size && d->rank == job->team->rank));
    cg_exchange e = {.frame = d->frame};
    (d->ranks > 1 && cg_all_want_all(d) ? plan_sharing : plan_messages)(job, d, &e);
    for (int i = 0; i < e.count; i++)
        e.packs |= e.routes[i].way != CG_WRAP && !cg_is_run(&e.routes[i].box, &e.frame);
    return e;
}

static bool in_place(const cg_transit *t) {
    return t->staging->transport->from_host && !t->exchange->packs;
}

/* Where MPI finds a route's elements. */
static char *message_of(const cg_transit *t, const cg_route *route) {
    if (in_place(t))
        return t->buffer + cg_box_offset(&t->exchange->frame, route->box.start) * t->element_size;
    return mpi_side(t->staging->job, t->staging->transport, t->staging->buffer) + route->packed * t->element_size;
}

static void copy(const cg_transit *t, const cg_box *box, void *to, const cg_box *to_frame, const void *from,
                 const cg_box *from_frame) {
    if (t->staging->transport->from_host)
        cg_box_copy(box, to, to_frame, from, from_frame, t->element_size);
    else
        cg_copy_box_on(t->staging->job->device, t->stream, box, to, to_frame, from, from_frame, t->element_size);
}

static void wrap(const cg_transit *t, const cg_route *route) {
    const cg_box *frame = &t->exchange->frame;
    cg_box moved = *frame;
    for (int a = 0; a < frame->axes; a++)
        moved.start[a] += route->box.start[a] - route->source.start[a];
    copy(t, &route->box, t->buffer, frame, t->buffer, &moved);
}

cg_transit cg_exchange_begin(const cg_exchange *e, const cg_staging *staging, cg_stream stream, void *buffer,
                             int64_t element_size) {
    const cg_transit t = {e, staging, stream, buffer, element_size};
    assert(e->staged == 0 || in_place(&t) || e->staged * element_size <= staging->bytes);
    for (int i = 0; i < e->count; i++) {
        const cg_route *route = &e->routes[i];
        if (route->way == CG_WRAP)
            wrap(&t, route);
        else if (route->way == CG_SEND && !route->shares_pack && !in_place(&t))
            copy(&t, &route->box, message_of(&t, route), &route->box, buffer, &e->frame);
    }
    return t;
}

static void send_and_receive(const cg_transit *t, cg_team *team) {
    const cg_exchange *e = t->exchange;
    if (e->starts) {
        cg_share_parts(team, e->starts, message_of(t, &e->routes[1]), t->element_size);
        return;
    }
    int count = 0;
    for (const cg_route *route = e->routes; route < e->routes + e->count; route++)
        if (route->way != CG_WRAP)
            e->messages[count++] = (cg_message){route->peer, 0, route->way == CG_SEND, message_of(t, route),
                                                cg_box_size(&route->box) * t->element_size};
    cg_transfer(team, e->messages, count);
}

void cg_exchange_end(const cg_transit *t) {
    const cg_exchange *e = t->exchange;
    if (e->staged == 0)
        return;
    cg_job *job = t->staging->job;
    if (!t->staging->transport->from_host)
        cg_sync_stream(job->device, t->stream);
    const double start = start_clock(job);
    send_and_receive(t, job->team);
    stop_clock(job, start);
    for (const cg_route *route = e->routes; route < e->routes + e->count && !in_place(t); route++)
        if (route->way == CG_RECEIVE)
            copy(t, &route->box, t->buffer, &e->frame, message_of(t, route), &route->box);
}

void cg_exchange_run(const cg_exchange *exchange, const cg_staging *staging, void *buffer, int64_t element_size) {
    const cg_transit transit = cg_exchange_begin(exchange, staging, CG_MAIN, buffer, element_size);
    cg_exchange_end(&transit);
}

void cg_broadcast_to_devices(cg_job *job, cg_stream stream, cg_mirror mirror, int root, int64_t bytes, bool wanted) {
    const cg_transport *transport = job->team->size > 1 ? job->context->transport : &cg_staged_transport;
    if (transport->from_device) {
        cg_copy(job->device, stream, mirror.device, mirror.host, job->team->rank == root ? bytes : 0);
        cg_sync_stream(job->device, stream);
    }
    const double start = start_clock(job);
    cg_broadcast(job->team, root, mpi_side(job, transport, mirror), bytes);
    stop_clock(job, start);
    if (!transport->from_device && wanted)
        cg_copy(job->device, stream, mirror.device, mirror.host, bytes);
}
