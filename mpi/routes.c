#include "mpi/routes.h"

/* Moves a box to one of its images: `image` has a digit to base 3 for each periodic axis, which says whether it stays,
 * or goes a period down or up. A `sign` of -1 moves it back. */
static cg_box image_of(const cg_distribution *d, cg_box box, int image, int sign) {
    for (int a = 0; a < box.axes && image > 0; a++)
        if (d->periodic >> a & 1) {
            box.start[a] += (image % 3 == 2 ? -sign : sign * (image % 3)) * d->whole.count[a];
            image /= 3;
        }
    return box;
}

/* Adds this rank's end of what goes from `holder` to `taker`. */
static int add_routes(const cg_distribution *d, int holder, int taker, cg_route *routes, int count) {
    const cg_box held = d->held(d->user, holder);
    const cg_way way = holder == taker ? CG_WRAP : holder == d->rank ? CG_SEND : CG_RECEIVE;
    int images = 1;
    for (int a = 0; a < d->whole.axes; a++)
        images *= d->periodic >> a & 1 ? 3 : 1;
    for (int which = 0; which < d->wants; which++) {
        const cg_box wanted = d->wanted(d->user, taker, which);
        for (int image = way == CG_WRAP; image < images; image++) {
            const cg_box moved = image_of(d, held, image, 1), part = cg_box_intersect(&moved, &wanted);
            if (cg_box_size(&part) == 0)
                continue;
            const cg_box source = image_of(d, part, image, -1);
            if (routes)
                routes[count] =
                    (cg_route){way, way == CG_SEND ? taker : holder, way == CG_SEND ? source : part, source};
            count++;
        }
    }
    return count;
}

int cg_find_routes(const cg_distribution *d, cg_route *routes) {
    int count = 0;
    for (int peer = 0; peer < d->ranks; peer++) {
        count = add_routes(d, peer, d->rank, routes, count);
        if (peer != d->rank)
            count = add_routes(d, d->rank, peer, routes, count);
    }
    return count;
}

bool cg_is_run(const cg_box *box, const cg_box *frame) {
    const cg_runs runs = cg_runs_of(box, frame, frame);
    return runs.groups * runs.lines <= 1;
}

/* Whether send `a` can be served from the pack of send `b`. Of two equal ones, the earlier is packed. */
static bool lies_in(const cg_route *a, const cg_route *b) {
    if (a->way != CG_SEND || b->way != CG_SEND)
        return false;
    const cg_box both = cg_box_intersect(&a->box, &b->box);
    const int64_t size = cg_box_size(&a->box);
    return cg_box_size(&both) == size && cg_is_run(&a->box, &b->box) && (size < cg_box_size(&b->box) || b < a);
}

int64_t cg_pack_routes(cg_route *routes, int count) {
    cg_route *const end = routes + count;
    int64_t used = 0;
    for (cg_route *r = routes; r < end; r++) {
        r->shares_pack = false;
        for (const cg_route *other = routes; other < end && !r->shares_pack; other++)
            r->shares_pack = lies_in(r, other);
        r->packed = used;
        used += r->way == CG_WRAP || r->shares_pack ? 0 : cg_box_size(&r->box);
    }
    for (cg_route *r = routes; r < end; r++)
        for (const cg_route *other = routes; other < end && r->shares_pack; other++)
            if (!other->shares_pack && lies_in(r, other)) {
                r->packed = other->packed + cg_box_offset(&other->box, r->box.start);
                break;
            }
    return used;
}

bool cg_all_want_all(const cg_distribution *d) {
    const int64_t size = cg_box_size(&d->whole);
    int64_t covered = 0;
    for (int rank = 0; rank < d->ranks && d->wants == 1; rank++) {
        const cg_box held = d->held(d->user, rank), wanted = d->wanted(d->user, rank, 0);
        const cg_box inside = cg_box_intersect(&wanted, &d->whole);
        if (cg_box_size(&wanted) != size || cg_box_size(&inside) != size ||
            (cg_box_size(&held) > 0 &&
             (!cg_is_run(&held, &d->whole) || cg_box_offset(&d->whole, held.start) != covered)))
            return false;
        covered += cg_box_size(&held);
    }
    return covered == size;
}

static cg_box box_of(int64_t begin, int64_t end) {
    return (cg_box){1, {begin}, {cg_max(end - begin, 0)}};
}

static cg_box own_rows(const void *user, int rank) {
    const cg_partition *partition = &((const cg_halos *)user)->partition;
    return box_of(cg_first_row(partition, rank), cg_first_row(partition, rank + 1));
}

static cg_box halo_rows(const void *user, int rank, int side) {
    const cg_halos *halos = user;
    const int64_t rows = cg_row_count(&halos->partition, rank);
    const int64_t first = cg_first_row(&halos->partition, rank) + (side ? rows : -halos->depth);
    return box_of(first, rows == 0 || rows == halos->partition.rows ? first : first + halos->depth);
}

cg_distribution cg_halo_distribution(const cg_halos *halos, int rank) {
    return (cg_distribution){box_of(0, halos->partition.rows),
                             halos->periodic,
                             halos->partition.ranks,
                             rank,
                             2,
                             own_rows,
                             halo_rows,
                             halos,
                             own_rows(halos, rank)};
}

static cg_box held_range(const void *user, int rank) {
    const cg_range range = ((const cg_ranges *)user)->held[rank];
    return box_of(range.begin, range.end);
}

static cg_box wanted_range(const void *user, int rank, int which) {
    const cg_ranges *ranges = user;
    const cg_range range =
        ranges->wanted ? ranges->wanted[rank * ranges->wants + which] : (cg_range){0, ranges->length};
    return box_of(range.begin, range.end);
}

cg_distribution cg_range_distribution(const cg_ranges *ranges, int rank, int64_t window) {
    return (cg_distribution){box_of(0, ranges->length),          ranges->periodic, ranges->ranks, rank,
                             ranges->wanted ? ranges->wants : 1, held_range,       wanted_range,  ranges,
                             box_of(window, ranges->length)};
}
