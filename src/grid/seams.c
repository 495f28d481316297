#include "grid/seams.h"

enum { MOST_MERGES = 34, NO_PEER = -1, NO_TURN = -1 };

/* A place in a set: how many periods along each axis it lies from the set's root, if the medium is unrolled. */
typedef struct {
    int32_t set, turns[3];
} place;

/* What a stretch of slabs shows to the others: the contacts at its two ends, and the sets that those belong to. */
typedef struct {
    int64_t sets, count[2];
    place *end[2];
} front;

/* One merge takes this rank's sets and then a peer's to new ones, of which the first `open` are in the new front. */
typedef struct {
    int peer;
    int64_t own, taken, sets, open;
    int32_t *set_of;
    uint8_t *winds; /* of each new set: a bit for each axis that a loop closed here goes around */
} merge;

struct cg_seams {
    cg_job *job;
    int parent, count;
    merge merges[MOST_MERGES];
};

/* Union-find, where each set also has a place in its parent. */
typedef struct {
    place *up;
    uint8_t *winds;
} forest;

static place moved(place p, const place *by) {
    for (int axis = 0; axis < 3; axis++)
        p.turns[axis] += by->turns[axis];
    p.set = by->set;
    return p;
}

static place in_root(const forest *f, place p) {
    while (f->up[p.set].set != p.set) {
        place *up = &f->up[p.set];
        *up = moved(*up, &f->up[up->set]);
        p = moved(p, up);
    }
    return p;
}

/* `to` lies just beyond `from`, and one period on if the contact is around `axis`. */
static void join(const forest *f, place from, place to, int axis) {
    from = in_root(f, from);
    to = in_root(f, to);
    const int32_t low = (int32_t)cg_min(from.set, to.set), high = (int32_t)cg_max(from.set, to.set);
    for (int a = 0; a < 3; a++) {
        const int32_t gap = from.turns[a] + (a == axis) - to.turns[a];
        if (low == high)
            f->winds[low] |= (uint8_t)((gap != 0) << a);
        else
            f->up[high].turns[a] = high == to.set ? gap : -gap;
    }
    f->up[high].set = low;
    f->winds[low] |= f->winds[high];
}

/* Not collective. Gives false after a failure. */
static bool begin_merge(cg_seams *s, int peer, int64_t own, int64_t taken, forest *f) {
    const int64_t count = own + taken;
    merge *m = &s->merges[s->count++];
    *m = (merge){peer, own, taken, .set_of = cg_job_host(s->job, count * (int64_t)sizeof *m->set_of),
                 .winds = cg_job_host(s->job, count)};
    *f = (forest){cg_job_host(s->job, count * (int64_t)sizeof *f->up), cg_job_host(s->job, count)};
    if (!cg_ok(s->job->error))
        return false;
    for (int32_t set = 0; set < count; set++) {
        f->up[set].set = set;
        m->set_of[set] = -1;
    }
    return true;
}

static int32_t number_root(merge *m, const forest *f, int32_t root) {
    if (m->set_of[root] < 0) {
        m->winds[m->sets] = f->winds[root];
        m->set_of[root] = (int32_t)m->sets++;
    }
    return m->set_of[root];
}

static void end_merge(cg_seams *s, const forest *f, front *outer) {
    merge *m = &s->merges[s->count - 1];
    for (int side = 0; side < 2; side++)
        for (int64_t i = 0; i < outer->count[side]; i++) {
            place *p = &outer->end[side][i];
            *p = in_root(f, *p);
            p->set = number_root(m, f, p->set);
        }
    outer->sets = m->open = m->sets;
    for (int32_t set = 0; set < m->own + m->taken; set++)
        m->set_of[set] = number_root(m, f, in_root(f, (place){.set = set}).set);
    cg_owner_release(&s->job->scratch, f->up);
}

static front merge_own_slab(cg_seams *s, int64_t ports, const cg_contacts contacts[6]) {
    front mine = {.count = {contacts[0].count, contacts[1].count}};
    for (int side = 0; side < 2; side++)
        mine.end[side] = cg_job_host(s->job, mine.count[side] * (int64_t)sizeof(place));
    forest f;
    if (!begin_merge(s, NO_PEER, ports, 0, &f))
        return mine;
    for (int side = 0; side < 2; side++)
        for (int64_t i = 0; i < mine.count[side]; i++)
            mine.end[side][i].set = (int32_t)contacts[side].ports[i];
    for (int face = 2; face < 6; face += 2)
        for (int64_t i = 0; i < contacts[face].count; i++)
            join(&f, (place){.set = (int32_t)contacts[face + 1].ports[i]},
                 (place){.set = (int32_t)contacts[face].ports[i]}, face / 2);
    end_merge(s, &f, &mine);
    return mine;
}

static void pass(const cg_seams *s, int peer, bool send, void *data, int64_t bytes) {
    if (peer != NO_PEER)
        cg_transfer(s->job->team, &(cg_message){peer, 0, send, data, bytes}, 1);
}

/* One level of the tree, in which this rank gives its front to `peer`, takes that one's, or has no peer. */
static bool merge_stretches(cg_seams *s, front *mine, int peer, bool gives) {
    const bool takes = peer != NO_PEER && !gives;
    front other = {0}, *passed = gives ? mine : &other;
    int64_t sizes[3] = {mine->sets, mine->count[0], mine->count[1]};
    pass(s, peer, gives, sizes, sizeof sizes);
    forest f = {0};
    if (takes && cg_ok(s->job->error)) {
        other = (front){sizes[0], .count = {sizes[1], sizes[2]}};
        assert(other.count[0] == mine->count[1]);
        for (int side = 0; side < 2; side++)
            other.end[side] = cg_job_host(s->job, other.count[side] * (int64_t)sizeof(place));
        begin_merge(s, peer, mine->sets, other.sets, &f);
    }
    if (!cg_agree(s->job->team))
        return false;
    for (int side = 0; side < 2; side++)
        pass(s, peer, gives, passed->end[side], passed->count[side] * (int64_t)sizeof(place));
    if (f.up && cg_ok(s->job->error)) {
        for (int side = 0; side < 2; side++)
            for (int64_t i = 0; i < other.count[side]; i++)
                other.end[side][i].set += (int32_t)mine->sets;
        for (int64_t i = 0; i < other.count[0]; i++)
            join(&f, mine->end[1][i], other.end[0][i], NO_TURN);
        cg_owner_release(&s->job->scratch, mine->end[1]);
        cg_owner_release(&s->job->scratch, other.end[0]);
        mine->end[1] = other.end[1];
        mine->count[1] = other.count[1];
        end_merge(s, &f, mine);
    }
    return cg_agree(s->job->team);
}

/* The ends of the whole grid have contacts only if the split axis is periodic. */
static void close_ring(cg_seams *s, const front *whole) {
    forest f;
    if (!begin_merge(s, NO_PEER, whole->sets, 0, &f))
        return;
    assert(whole->count[0] == whole->count[1]);
    for (int64_t i = 0; i < whole->count[0]; i++)
        join(&f, whole->end[1][i], whole->end[0][i], 0);
    end_merge(s, &f, &(front){0});
}

cg_seams *cg_join_seams(cg_job *job, int slabs, int64_t ports, const cg_contacts contacts[6]) {
    const int rank = job->team->rank;
    cg_seams *s = cg_job_host(job, sizeof *s);
    if (!cg_agree(job->team))
        return NULL;
    *s = (cg_seams){job, .parent = NO_PEER};
    front mine = merge_own_slab(s, ports, contacts);
    for (int step = 1; step < slabs; step *= 2) {
        const bool gives = rank < slabs && rank % (2 * step) == step,
                   takes = rank % (2 * step) == 0 && rank + step < slabs;
        s->parent = gives ? rank - step : s->parent;
        if (!merge_stretches(s, &mine, gives ? rank - step : takes ? rank + step : NO_PEER, gives))
            return NULL;
    }
    if (rank == 0)
        close_ring(s, &mine);
    return cg_agree(job->team) ? s : NULL;
}

/* Words go up the tree, and come down again as those of whole regions. With `winds`, the first three of each set also
 * take in the merges' own. */
static bool combine(const cg_seams *s, cg_combine how, uint64_t *words, int width, bool winds) {
    cg_job *job = s->job;
    const int64_t bytes = width * (int64_t)sizeof *words;
    const cg_mark mark = cg_job_mark(job);
    const int count = s->count;
    assert(count > 0 && count <= MOST_MERGES);
    uint64_t *level[MOST_MERGES + 1] = {words}, *taken[MOST_MERGES];
    for (int i = 0; i < count; i++) {
        taken[i] = cg_job_host(job, s->merges[i].taken * bytes);
        level[i + 1] = cg_job_host(job, s->merges[i].sets * bytes);
    }
    if (!cg_agree(job->team) || !words)
        return false;
    for (int i = 0; i < count; i++) {
        const merge *m = &s->merges[i];
        pass(s, m->peer, false, taken[i], m->taken * bytes);
        for (int64_t set = 0; set < m->own + m->taken; set++) {
            const uint64_t *from = set < m->own ? level[i] + set * width : taken[i] + (set - m->own) * width;
            uint64_t *to = level[i + 1] + (int64_t)m->set_of[set] * width;
            for (int w = 0; w < width; w++)
                to[w] = how == CG_SUM ? to[w] + from[w] : to[w] > from[w] ? to[w] : from[w];
            for (int axis = 0; winds && axis < 3; axis++)
                to[axis] |= (uint64_t)m->winds[m->set_of[set]] >> axis & 1U;
        }
    }
    for (int send = 1; send >= 0; send--)
        pass(s, s->parent, send, level[count], s->merges[count - 1].open * bytes);
    for (int i = count - 1; i >= 0; i--) {
        const merge *m = &s->merges[i];
        for (int64_t set = 0; set < m->own + m->taken; set++)
            memcpy(set < m->own ? level[i] + set * width : taken[i] + (set - m->own) * width,
                   level[i + 1] + (int64_t)m->set_of[set] * width, (size_t)bytes);
        pass(s, m->peer, true, taken[i], m->taken * bytes);
    }
    cg_job_release_to(job, mark);
    return cg_agree(job->team);
}

bool cg_combine_ports(const cg_seams *seams, cg_combine how, uint64_t *words, int width) {
    assert(how != CG_LEAST);
    return combine(seams, how, words, width, false);
}

/* The port with the greatest name stands for its region. */
bool cg_mark_ports(const cg_seams *seams, uint8_t *marks) {
    cg_job *job = seams->job;
    const int64_t ports = seams->merges[0].own;
    const uint64_t first_name = (uint64_t)job->team->rank << 32;
    uint64_t(*words)[4] = cg_job_host(job, ports * (int64_t)sizeof *words);
    for (int64_t port = 0; words && port < ports; port++)
        words[port][3] = first_name + (uint64_t)port;
    const bool combined = combine(seams, CG_MOST, (uint64_t *)words, 4, true);
    for (int64_t port = 0; combined && words && port < ports; port++)
        marks[port] = (uint8_t)(words[port][0] | words[port][1] << 1 | words[port][2] << 2 |
                                (words[port][3] == first_name + (uint64_t)port ? 0 : CG_REPEAT));
    cg_owner_release(&job->scratch, words);
    return combined;
}
