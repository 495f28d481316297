#!/bin/bash
#SBATCH --job-name=cgdist --nodes=1 --ntasks-per-node=4 --gpus-per-node=4 --cpus-per-task=2 --time=30
# A rank for each GPU of one node:  sbatch one-node.sbatch solve in.h5
# For a node of eight, add --ntasks-per-node=8 --gpus-per-node=8.
# Site settings, such as --account, --partition and --time, go on the sbatch line before the script.
# CGDIST names the program (default: cgdist on the PATH).
export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1}
exec srun --mpi="${SLURM_MPI_TYPE:-pmix}" "${CGDIST:-cgdist}" "$@"
