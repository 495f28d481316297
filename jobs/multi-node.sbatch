#!/bin/bash
#SBATCH --job-name=cgdist --nodes=2 --ntasks-per-node=4 --gpus-per-node=4 --cpus-per-task=2 --time=30
# A rank for each GPU of several nodes:  sbatch --nodes=8 multi-node.sbatch solve in.h5
# Site settings, such as --account, --partition and --time, go on the sbatch line before the script.
# CGDIST names the program (default: cgdist on the PATH).
export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1}
# In blocks, so that most neighbouring slabs are on one node.
exec srun --mpi="${SLURM_MPI_TYPE:-pmix}" --distribution=block "${CGDIST:-cgdist}" "$@"
