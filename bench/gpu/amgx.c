/* AMGX. The settings are those of its configuration, and name a solver whose scope is "outer". */
#include "side.h"

#include <amgx_c.h>
#include <string.h>

static const bench_folder *given;
static AMGX_config_handle config;
static AMGX_resources_handle resources;
static AMGX_matrix_handle a;
static AMGX_vector_handle b, x;
static AMGX_solver_handle solver;

static void must(AMGX_RC code) {
    char message[256] = "";
    if (code == AMGX_RC_OK) return;
    AMGX_get_error_string(code, message, sizeof message);
    bench_die("AMGX: %s", message);
}

static void print_aside(const char *text, int length) { fprintf(stderr, "%.*s", length, text); }

void side_start(const task *asked) {
    char text[4096] = "config_version=2, ";
    given = &asked->system;
    for (char **setting = asked->settings; *setting; setting++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s, ", *setting);
    snprintf(text + strlen(text), sizeof text - strlen(text),
             "outer:monitor_residual=1, outer:convergence=RELATIVE_INI, outer:norm=L2, outer:tolerance=%g, "
             "outer:max_iters=%d",
             asked->rtol, MOST_PEER_STEPS);
    must(AMGX_register_print_callback(print_aside));
    must(AMGX_initialize());
    must(AMGX_config_create(&config, text));
    must(AMGX_resources_create_simple(&resources, config));
}

void side_stop(void) {
    must(AMGX_resources_destroy(resources));
    must(AMGX_config_destroy(config));
    must(AMGX_finalize());
}

void side_load(void) {
    const bench_csr *host = &given->a;
    must(AMGX_matrix_create(&a, resources, AMGX_mode_dDDI));
    must(AMGX_vector_create(&b, resources, AMGX_mode_dDDI));
    must(AMGX_vector_create(&x, resources, AMGX_mode_dDDI));
    must(AMGX_solver_create(&solver, resources, AMGX_mode_dDDI, config));
    must(AMGX_matrix_upload_all(a, host->rows, bench_entries(host), 1, 1, host->offsets, host->columns, host->values,
                                NULL));
    must(AMGX_vector_upload(b, host->rows, 1, given->b.values));
}

void side_set_up(void) { must(AMGX_solver_setup(solver, a)); }

int64_t side_solve(void) {
    int steps = 0;
    must(AMGX_vector_set_zero(x, given->a.rows, 1));
    must(AMGX_solver_solve_with_0_initial_guess(solver, b, x));
    must(AMGX_solver_get_iterations_number(solver, &steps));
    return steps;
}

void side_unload(double *solution) {
    must(AMGX_vector_download(x, solution));
    must(AMGX_solver_destroy(solver));
    must(AMGX_vector_destroy(x));
    must(AMGX_vector_destroy(b));
    must(AMGX_matrix_destroy(a));
}
