/* MUMPS runs out of memory although its estimate fitted. The linker's --wrap makes it say so. */
#include "runner.h"
#include "solvers/precond/preconditioner.h"

#include <dmumps_c.h>
#include <shard/dist.h>

static int failing_job, failing_code;

WRAPPED(void, dmumps_c, (DMUMPS_STRUC_C * mumps)) {
    if (mumps->job == failing_job) mumps->infog[0] = failing_code;
    else real_dmumps_c(mumps);
}

TEST_CPU(an_optional_direct_solve_that_runs_out_of_memory_is_unsupported) {
    static const struct {
        const char *name;
        int job, code;
        bool refreshing;
    } cases[] = {{"the start", -1, -13, false},
                 {"the analysis, for reals", 1, -5, false},
                 {"the analysis, for integers", 1, -7, false},
                 {"the factorisation", 2, -13, false},
                 {"a later factorisation", 2, -13, true}};
    shard_solver_options options = shard_solver_defaults();
    shard_comm *comm = NULL;
    shard_precond_request request = {.options = &options};
    MUST(shard_comm_create(env->context, MPI_COMM_WORLD, NULL, &comm));
    MUST(shard_problem_create(comm, "poisson7:4", SHARD_F64, &request.matrix));
    for (size_t round = 0; round < 4 * COUNT(cases); round++) {
        const size_t i = round / 4;
        shard_preconditioner *direct = NULL;
        request.optional = round % 2;
        options.serial_direct_limit = round % 4 < 2 ? INT32_MAX : 0;
        if (cases[i].refreshing) MUST(shard_precond_build(&shard_direct_kind, &request, true, &direct));
        failing_job = cases[i].job;
        failing_code = cases[i].code;
        expect_same_error(cases[i].name, shard_precond_build(&shard_direct_kind, &request, false, &direct),
                          request.optional ? SHARD_ERR_UNSUPPORTED : SHARD_ERR_MEMORY, "out of host memory");
        failing_job = 0;
        shard_preconditioner_destroy(direct);
    }
    shard_dist_matrix_destroy(request.matrix);
    shard_comm_destroy(comm);
}
