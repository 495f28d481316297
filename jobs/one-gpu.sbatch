#!/bin/bash
#SBATCH --job-name=cgdist --nodes=1 --ntasks=1 --gpus-per-node=1 --cpus-per-task=2 --time=30
# One rank on one GPU:  sbatch one-gpu.sbatch jacobi in.h5 --iters 1000
# Site settings, such as --account, --partition and --time, go on the sbatch line before the script.
# CGDIST names the program (default: cgdist on the PATH).
export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1}
exec srun --mpi="${SLURM_MPI_TYPE:-pmix}" "${CGDIST:-cgdist}" "$@"
