#include "mpi/halo.h"

int cg_halo_parts(const cg_partition *partition, int rank, int depth, bool periodic,
                  cg_halo_part parts[CG_MOST_HALO_PARTS]) {
    int count = 0;
    if (partition->ranks == 1 || cg_row_count(partition, rank) == partition->rows)
        return 0; /* a slab that is the whole grid wraps around by itself */
    for (int peer = 0; peer < partition->ranks; peer++)
        for (int way = 0; way < 4; way++) {
            const bool send = way / 2;
            const int side = way % 2, receiver = send ? peer : rank, owner = send ? rank : peer;
            const int64_t wanted =
                side ? cg_first_row(partition, receiver + 1) : cg_first_row(partition, receiver) - depth;
            for (int turn = 0; turn <= periodic && cg_row_count(partition, receiver) > 0; turn++) {
                const int64_t shift = turn * (side ? partition->rows : -partition->rows);
                const int64_t begin = cg_max(wanted, cg_first_row(partition, owner) + shift);
                const int64_t end = cg_min(wanted + depth, cg_first_row(partition, owner + 1) + shift);
                if (begin < end)
                    parts[count++] = (cg_halo_part){
                        peer, side, send, begin - (send ? shift : 0) - cg_first_row(partition, rank), end - begin};
            }
        }
    return count;
}
