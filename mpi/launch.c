/* Starting and stopping MPI, and what the launcher and the library say of themselves. */
#include "base/environment.h"
#include "base/machine.h"
#include "base/text.h"
#include "mpi/team.h"

#include <fcntl.h>
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

/* How launchers tell a task how many there are. A batch script's SLURM_NTASKS is not one: a lone run there is fine. */
static const char *const task_counts[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMIX_SIZE", "MV2_COMM_WORLD_SIZE",
                                          "SLURM_STEP_NUM_TASKS"};

static bool started_here, forgot_tasks;

/* `srun --pty bash` gives its terminal to task 0, and the other tasks' shells end at once. So what is started from that
 * shell is alone, whatever the step's variables say. */
static bool under_slurm_shell(void) {
    const char *task = getenv("SLURM_PROCID");
    return getenv("SLURM_PTY_PORT") && task && strcmp(task, "0") == 0 &&
           cg_env_integer("SLURM_TASK_PID", 0) != getpid();
}

/* The shell also has the step's PMI variables, with which MPI would wait for the tasks that have ended. Those of a
 * launcher that was started from the shell must stay: mpirun adds its own, and srun's tasks have no terminal. */
static bool forget_ended_tasks(void) {
    static const char *const names[] = {"PMIX_RANK", "PMIX_NAMESPACE", "PMI_FD", "PMI_RANK", "PMI_SIZE"};
    if (!under_slurm_shell() || getenv("OMPI_COMM_WORLD_SIZE") || getenv("MPI_LOCALNRANKS") || getpgrp() == getsid(0))
        return true;
    const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    forgot_tasks = terminal >= 0;
    for (int i = 0; terminal >= 0 && i < CG_COUNT(names); i++)
        (void)unsetenv(names[i]); /* fails only for a name that is not valid */
    return terminal < 0 || close(terminal) == 0;
}

/* A process that no launcher has told of its peers needs no daemon, network or list of devices, and starts ten times as
 * fast without them. That includes a task of an srun without PMI, where Open MPI 4 would abort before we could say what
 * is wrong. It makes no session folder: Open MPI 4 gives all lone runs the same one, and a run that ends would remove
 * it from under one that starts. */
static bool prepare_lone_start(void) {
    if (getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") || getenv("PMI_RANK"))
        return true;
#ifdef OPEN_MPI
    static const struct {
        const char *name, *value;
        bool overrides;
    } settings[] = {{"OMPI_MCA_ess_singleton_isolated", "1", false},
                    {"OMPI_MCA_orte_create_session_dirs", "0", false},
                    {"OMPI_MCA_pml", "ob1", true},
                    {"OMPI_MCA_btl", "self", true},
                    {"HWLOC_COMPONENTS", "-opencl,-gl,-pci,-linuxio", false}};
    for (int i = 0; i < CG_COUNT(settings); i++)
        if (setenv(settings[i].name, settings[i].value, settings[i].overrides) != 0)
            return false;
    return unsetenv("SLURM_STEP_ID") == 0 && unsetenv("SLURM_NODELIST") == 0;
#else
    /* MPICH's UCX would fill files of shared memory, and abort under ulimit -f. Other launchers use other variables. */
    const bool maybe_launched =
        getenv("PMI_ID") || getenv("PMI_PORT") || getenv("SLURM_STEP_ID") || getenv("MPIRUN_RANK");
    return maybe_launched || setenv("UCX_TLS", "self", false) == 0;
#endif
}

int cg_mpi_start(void) {
    int running = 0, ended = 0, level = 0, rank = -1, ranks = 1;
    if (MPI_Initialized(&running) != MPI_SUCCESS || MPI_Finalized(&ended) != MPI_SUCCESS || ended)
        return -1;
    if (!running) {
        /* What we set for a lone start, and what MPI then sets itself, would mislead an mpirun that is our child. */
        char **before = cg_save_environment();
        started_here = before && forget_ended_tasks() && prepare_lone_start() &&
                       MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level) == MPI_SUCCESS;
        started_here = started_here && MPI_Comm_size(MPI_COMM_WORLD, &ranks) == MPI_SUCCESS;
        const bool restored = ranks > 1 || cg_restore_environment(before);
        free((void *)before);
        if (!started_here || !restored)
            return -1;
    }
    return MPI_Comm_rank(MPI_COMM_WORLD, &rank) == MPI_SUCCESS ? rank : -1;
}

bool cg_mpi_stop(void) {
    return !started_here || !cg_mpi_running() || MPI_Finalize() == MPI_SUCCESS;
}

bool cg_mpi_supports_cuda(void) {
#if defined(MPIX_GPU_SUPPORT_CUDA) /* MPICH, whose MPIX_Query_cuda_support can abort before version 4 */
    int supported = 0;
    return MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &supported) == MPI_SUCCESS && supported;
#elif defined(MPIX_CUDA_AWARE_SUPPORT)
    return MPIX_Query_cuda_support() == 1;
#else
    return false;
#endif
}

bool cg_launcher_matches(cg_team *team) {
    for (int i = 0; team->size == 1 && !forgot_tasks && i < CG_COUNT(task_counts); i++) {
        const char *text = getenv(task_counts[i]);
        int64_t tasks = 0;
        if (!text || !cg_parse_integer(text, &tasks))
            continue;
        if (tasks == 1 || (strncmp(task_counts[i], "SLURM", 5) == 0 && under_slurm_shell()))
            break; /* the nearest launcher comes first, and it agrees */
        return cg_fail(team->error,
                       "the launcher started %s tasks (%s), but MPI sees one rank, so each would do the whole job; use "
                       "the mpirun of the MPI that cgdist was built with, or srun --mpi=pmix",
                       text, task_counts[i]);
    }
    return true;
}
