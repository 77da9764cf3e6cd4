/* Starts MPI for MUMPS, as a job of one process that leaves no trace on the program around it. */
#include "python.h"

#include "one_rank.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pid_t starter;     /* the process in which this module started MPI, or 0 */
static bool is_inherited; /* the program started it in a parent, whose connections a child must leave alone */

static bool has_started(void) {
    int started = 0;
    PMPI_Initialized(&started);
    return started;
}

void notice_fork(void) { is_inherited = has_started() && !starter; }

/* The processes that a launcher has started with this one; 0 without a launcher. */
static long launched_ranks(void) {
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        const char *size = getenv(sizes[i]);
        if (size) return strtol(size, NULL, 10);
    }
    return getenv("PMIX_RANK") || getenv("PMI_RANK") ? LONG_MAX : 0;
}

const char *mpi_obstacle(void) {
    if (mpi_has_ended()) return "MPI has been finalised";
    if (is_inherited) return "this process was forked from one that uses MPI";
    if (!has_started()) return launched_ranks() > 1 ? "a parallel job must import mpi4py.MPI first" : NULL;
    int level = MPI_THREAD_SINGLE, is_main = 0;
    PMPI_Query_thread(&level);
    PMPI_Is_thread_main(&is_main);
    return level == MPI_THREAD_MULTIPLE || is_main ? NULL : "MPI was started for the main thread alone";
}

static bool is_from_launcher(const char *variable) {
    static const char *const prefixes[] = {"OMPI_", "PMI_", "PMIX_", "SLURM_"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(variable, prefixes[i], strlen(prefixes[i])) == 0) return !strstr(variable, "PREFIX=");
    return false;
}

/* The copy is never freed, since the C library may go on pointing into it. */
static char **copy_environment(bool without_launcher) {
    size_t count = 0, kept = 0;
    while (environ[count]) count++;
    char **copy = (char **)calloc(count + 1, sizeof *copy);
    for (size_t i = 0; copy && i < count; i++)
        if (!without_launcher || !is_from_launcher(environ[i])) copy[kept++] = environ[i];
    return copy;
}

/* MPI_Init() adds variables that would make a later mpirun take itself for part of this job, so it gets a copy. */
static int start(void) {
    /* For Open MPI: no daemon, no network, no files and no signal handlers. Other MPIs ignore these. */
    static const char *const settings[][2] = {{"OMPI_MCA_ess_singleton_isolated", "1"},
                                              {"OMPI_MCA_pml", "ob1"},
                                              {"OMPI_MCA_btl", "self"},
                                              {"OMPI_MCA_osc", "sm"},
                                              {"OMPI_MCA_orte_create_session_dirs", "0"},
                                              {"OMPI_MCA_opal_signal", ""}};
    char **programs = copy_environment(false);
    if (!programs) return MPI_ERR_NO_MEM;
    char **own = copy_environment(launched_ranks() > 0);
    int code = MPI_ERR_NO_MEM, level = 0;
    if (own) {
        environ = own;
        for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) (void)setenv(settings[i][0], settings[i][1], 1);
        code = PMPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    }
    environ = programs;
    starter = getpid();
    return code;
}

/* The GIL keeps other threads from the environment, from forking and from MPI_COMM_SELF meanwhile. */
int split_real_self(int colour, MPI_Comm *out) {
    const PyGILState_STATE state = PyGILState_Ensure();
    int code = has_started() ? MPI_SUCCESS : start();
    if (code == MPI_SUCCESS) code = PMPI_Comm_split(MPI_COMM_SELF, colour, 0, out);
    PyGILState_Release(state);
    return code;
}
