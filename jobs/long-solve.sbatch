#!/bin/bash
#SBATCH --job-name=cgdist --nodes=1 --ntasks-per-node=4 --gpus-per-node=4 --cpus-per-task=2 --time=240
#SBATCH --signal=USR1@180 --requeue --open-mode=append
# A solve that checkpoints before its time limit and requeues itself until it is done:
#   sbatch long-solve.sbatch jacobi in.h5 --rtol 1e-8
# The checkpoint is cgdist-JOBID.checkpoint.h5 unless you give --checkpoint. If saving takes over two minutes, ask for
# the signal sooner, as with --signal=USR1@600.
# Site settings, such as --account, --partition and --time, go on the sbatch line before the script.
# CGDIST names the program (default: cgdist on the PATH).
export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1}
trap : USR1 # the ranks take the signal; it must not end this script
# The last --checkpoint wins, so one among your arguments does.
srun --mpi="${SLURM_MPI_TYPE:-pmix}" "${CGDIST:-cgdist}" "${@:1:1}" --checkpoint "cgdist-$SLURM_JOB_ID.checkpoint.h5" "${@:2}"
status=$?
if [ "$status" -eq 4 ]; then
    scontrol requeue "$SLURM_JOB_ID" || exit
fi
exit "$status"
