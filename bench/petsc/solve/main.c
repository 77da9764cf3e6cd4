/* Times Shard's default solve beside tuned recipes of PETSc and hypre, from the assembled matrix to the solution. */
#include "results.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_ROUNDS = 15 };

/* As multiples of the best peer's time: when a recipe is stopped, and up to which it runs in the later rounds. */
static const double patience = 2.5, contention = 1.25;

static const char *const usual_problems[] = {"poisson7:100", "diffusion7:100", "convection7:100", "elasticity:69",
                                             NULL};

typedef struct {
    const char *const *problems; /* ends with NULL */
    const char *recipes, *json;
    int rounds;
    bool use_peer;
} request;

static _Noreturn void print_help(const char *program) {
    printf("Usage: %s [OPTION]... [PROBLEM]...\n"
           "Times Shard's default solve beside PETSc and hypre, and recomputes every residual.\n"
           "A problem is a folder with A.petsc and b.petsc, and perhaps xyz.petsc and G.petsc, or is named as for\n"
           "`solve --problem`. Without any, four of about a million rows are run.\n\n"
           "  -r, --rounds N      the median of this many counts (3)\n"
           "  -f, --recipes FILE  a name and PETSc options on each line, in place of the tuned recipes\n"
           "  -n, --no-peer       times Shard alone\n"
           "  -j, --json FILE     also writes the results there\n\n"
           "Exit status: 0; 1 if Shard did not converge; 2 if the run could not go on.\n",
           program);
    exit(0);
}

static int parse_rounds(const char *text) {
    char *end = NULL;
    const long rounds = strtol(text, &end, 10);
    if (*end || rounds < 1 || rounds > MOST_ROUNDS) bench_die("--rounds must be 1 to %d, not '%s'", MOST_ROUNDS, text);
    return (int)rounds;
}

static request parse_request(int argc, char **argv) {
    static const struct option known[] = {
        {"rounds", required_argument, NULL, 'r'}, {"recipes", required_argument, NULL, 'f'},
        {"no-peer", no_argument, NULL, 'n'},      {"json", required_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},         {NULL, 0, NULL, 0}};
    request asked = {.rounds = 3, .use_peer = true};
    for (int letter; (letter = getopt_long(argc, argv, "r:f:nj:h", known, NULL)) != -1;) {
        switch (letter) {
        case 'r': asked.rounds = parse_rounds(optarg); break;
        case 'f': asked.recipes = optarg; break;
        case 'n': asked.use_peer = false; break;
        case 'j': asked.json = optarg; break;
        case 'h': print_help(argv[0]);
        default: bench_die("see --help");
        }
    }
    asked.problems = optind < argc ? (const char *const *)argv + optind : usual_problems;
    shard_problem_info size;
    for (const char *const *name = asked.problems; *name; name++)
        if (!bench_is_folder(*name)) bench_must(shard_problem_describe(*name, &size));
    return asked;
}

typedef struct {
    int count;
    attempt each[MOST_ROUNDS];
} samples;

static double cost_of(const attempt *each) { return each->failure ? INFINITY : total_of(each); }

static int by_cost(const void *left, const void *right) {
    const double a = cost_of(left), b = cost_of(right);
    return (a > b) - (a < b);
}

static int by_first_cost(const void *left, const void *right) {
    return by_cost(&((const shard_attempts *)left)->first, &((const shard_attempts *)right)->first);
}

/* Shard and the recipes take turns, so that a busy spell slows them alike. Of two middle attempts, Shard's slower
 * counts and a peer's quicker. */
static contest compete(const linear_system *system, const recipe_list *recipes, int rounds) {
    contest outcome = {.best = -1};
    shard_attempts ours[MOST_ROUNDS];
    samples *theirs = bench_alloc(recipes->count, sizeof *theirs);
    double quickest = INFINITY;
    for (int round = 0; round < rounds; round++) {
        ours[round] = solve_with_shard(system);
        for (int i = 0; i < recipes->count; i++) {
            samples *taken = &theirs[i];
            if (round > 0 && (taken->each[0].failure || total_of(&taken->each[0]) > contention * quickest)) continue;
            taken->each[taken->count++] = solve_with_petsc(system, recipes->each[i].options, patience * quickest);
            qsort(taken->each, (size_t)taken->count, sizeof *taken->each, by_cost);
            quickest = fmin(quickest, cost_of(&taken->each[0]));
        }
    }
    qsort(ours, (size_t)rounds, sizeof *ours, by_first_cost);
    outcome.shard = ours[ours[rounds - 1].first.failure ? rounds - 1 : rounds / 2];
    for (int i = 0; i < recipes->count; i++) {
        outcome.peers[i] = theirs[i].each[(theirs[i].count - 1) / 2];
        if (cost_of(&outcome.peers[i]) < (outcome.best < 0 ? INFINITY : cost_of(&outcome.peers[outcome.best])))
            outcome.best = i;
    }
    free(theirs);
    return outcome;
}

static recipe_list choose_recipes(const request *asked, system_kind kind) {
    if (!asked->use_peer) return (recipe_list){0};
    return asked->recipes ? read_recipes(asked->recipes) : tuned_recipes(kind);
}

int main(int argc, char **argv) {
    int provided = 0, rank = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const request asked = parse_request(argc, argv);
    const char *device = bench_shard_start(), *peer = bench_petsc_start();
    results all = rank == 0 ? results_begin(asked.json, device, peer) : (results){0};
    for (const char *const *name = asked.problems; *name; name++) {
        linear_system system = system_create(*name);
        if (bench_is_folder(*name)) refine_with_petsc(&system, tuned_recipes(system.kind).each[0].options);
        const recipe_list recipes = choose_recipes(&asked, system.kind);
        const contest outcome = compete(&system, &recipes, asked.rounds);
        if (rank == 0) results_add(&all, &system, &recipes, &outcome);
        free(recipes.text);
        system_free(&system);
    }
    const int status = rank == 0 ? results_end(&all) : 0;
    bench_petsc_stop();
    bench_shard_stop();
    MPI_Finalize();
    return status;
}
