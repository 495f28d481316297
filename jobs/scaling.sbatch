#!/bin/bash
#SBATCH --job-name=cgdist-scaling --nodes=1 --ntasks-per-node=4 --gpus-per-node=4 --cpus-per-task=2 --time=60
# Strong and weak scaling of a solver on 1, 2, 4... ranks, up to the job's size, with a table at the end:
#   sbatch --nodes=4 scaling.sbatch jacobi --iters 1000
# The grid is random and SHAPE in size (default 16384,16384); for weak scaling, its rows grow with the ranks.
# Site settings, such as --account, --partition and --time, go on the sbatch line before the script.
# CGDIST names the program (default: cgdist on the PATH).
set -euo pipefail
export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1}
[ $# -gt 0 ] || set -- jacobi --iters 1000
shape=${SHAPE:-16384,16384}
[[ $shape =~ ^[1-9][0-9]*(,[1-9][0-9]*)+$ ]] || { echo "SHAPE must be like 16384,16384" >&2; exit 2; }
most=${SLURM_NTASKS:-$((SLURM_JOB_NUM_NODES * SLURM_NTASKS_PER_NODE))}
per_node=$(((most + SLURM_JOB_NUM_NODES - 1) / SLURM_JOB_NUM_NODES))
work=$(mktemp -d "cgdist-scaling-$SLURM_JOB_ID-XXXXXX")
trap 'rm -rf "$work"' EXIT

on_ranks() {
    srun --mpi="${SLURM_MPI_TYPE:-pmix}" --ntasks="$1" --nodes="$((($1 + per_node - 1) / per_node))" \
        --ntasks-per-node="$(($1 < per_node ? $1 : per_node))" "${CGDIST:-cgdist}" "${@:2}"
}

for kind in strong weak; do
    for ((ranks = 1; ; ranks = 2 * ranks < most ? 2 * ranks : most)); do
        rows=${shape%%,*}
        [ $kind = strong ] || rows=$((rows * ranks))
        on_ranks "$ranks" gen random --shape "$rows,${shape#*,}" -o "$work/in.h5" -O -q
        report=$(on_ranks "$ranks" "$1" "$work/in.h5" "${@:2}" -o "$work/out.h5" -O --json)
        seconds=${report##*\"compute\": }
        echo "$kind $ranks $rows,${shape#*,} ${seconds%%,*}" >>"$work/times"
        [ "$ranks" -lt "$most" ] || break
    done
done
awk 'BEGIN { printf "%-7s %6s %20s %12s %11s\n", "scaling", "ranks", "shape", "compute (s)", "efficiency" }
     $2 == 1 { alone = $4 }
     { printf "%-7s %6d %20s %12.4f %10.0f%%\n", $1, $2, $3, $4, 100 * alone / $4 / ($1 == "strong" ? $2 : 1) }' "$work/times"
