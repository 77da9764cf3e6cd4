#include "results.h"

#include <errno.h>
#include <math.h>
#include <string.h>

results results_begin(const char *json_path, const char *device, const char *peer) {
    results all = {.json = {.stream = json_path ? fopen(json_path, "w") : NULL, .digits = 6}, .least_ratio = INFINITY};
    if (json_path && !all.json.stream) bench_die("cannot write %s: %s", json_path, strerror(errno));
    printf("Shard %s on %s; peer: %s; rtol %g\n", shard_version(), device, peer, BENCH_RTOL);
    if (!all.json.stream) return all;
    json_open_object(&all.json, NULL);
    json_string(&all.json, "device", device);
    json_string(&all.json, "peer", peer);
    json_open_array(&all.json, "systems");
    return all;
}

static void print_attempt(const char *name, const attempt *each) {
    printf("  %-32s %8.3f %8.3f %8.3f %10lld %9.1e", name, each->setup, each->solve, total_of(each),
           (long long)each->iterations, each->residual);
    if (!isnan(each->error)) printf(" %9.1e", each->error);
    printf("%s%s\n", each->failure ? "  " : "", each->failure ? each->failure : "");
}

static void print_contest(const linear_system *system, const recipe_list *recipes, const contest *outcome,
                          double ratio) {
    const shard_attempts *ours = &outcome->shard;
    char name[64];
    printf("\n%-34s %8s %8s %8s %10s %9s %9s\n", system->name, "set-up", "solve", "seconds", "iterations", "residual",
           "error");
    snprintf(name, sizeof name, "Shard (%s)", ours->method);
    print_attempt(name, &ours->first);
    print_attempt("Shard, with new values", &ours->again);
    for (int i = 0; i < recipes->count; i++) print_attempt(recipes->each[i].name, &outcome->peers[i]);
    printf("  new values take %.2f of the first set-up\n", ours->again.setup / ours->solver_setup);
    if (ratio > 0)
        printf("  the best peer, %s, takes %.2f times Shard's time\n", recipes->each[outcome->best].name, ratio);
    fflush(stdout);
}

/* Closes the object too. */
static void write_attempt(json_writer *json, const attempt *each) {
    json_positive(json, "setup_seconds", each->setup);
    json_positive(json, "solve_seconds", each->solve);
    json_positive(json, "iterations", (double)each->iterations);
    json_positive(json, "residual", each->residual);
    json_positive(json, "error", each->error);
    json_string(json, "failure", each->failure);
    json_close_object(json);
}

static void write_contest(json_writer *json, const recipe_list *recipes, const contest *outcome, double ratio) {
    const shard_attempts *ours = &outcome->shard;
    json_string(json, "best_peer", outcome->best < 0 ? NULL : recipes->each[outcome->best].name);
    json_positive(json, "ratio", ratio);
    json_positive(json, "new_values_share", ours->again.setup / ours->solver_setup);
    json_open_object(json, "shard");
    json_string(json, "method", ours->method);
    write_attempt(json, &ours->first);
    json_open_object(json, "new_values");
    json_string(json, "method", ours->method);
    write_attempt(json, &ours->again);
    json_open_array(json, "peers");
    for (int i = 0; i < recipes->count; i++) {
        json_open_object(json, NULL);
        json_string(json, "name", recipes->each[i].name);
        json_string(json, "options", recipes->each[i].options);
        write_attempt(json, &outcome->peers[i]);
    }
    json_close_array(json);
    json_close_object(json);
}

void results_add(results *all, const linear_system *system, const recipe_list *recipes, const contest *outcome) {
    const attempt *ours = &outcome->shard.first;
    const double ratio =
        ours->failure || outcome->best < 0 ? 0 : total_of(&outcome->peers[outcome->best]) / total_of(ours);
    print_contest(system, recipes, outcome, ratio);
    if (all->json.stream) {
        json_open_object(&all->json, NULL);
        json_string(&all->json, "problem", system->name);
        write_contest(&all->json, recipes, outcome, ratio);
    }
    all->systems++;
    all->failures += ours->failure || outcome->shard.again.failure;
    if (ratio == 0) return;
    all->compared++;
    all->log_ratios += log(ratio);
    all->least_ratio = fmin(all->least_ratio, ratio);
}

int results_end(results *all) {
    const double mean = all->compared ? exp(all->log_ratios / all->compared) : 0;
    if (all->compared)
        printf("\nThe best peer's time over Shard's, on %d problem(s): geometric mean %.2f, least %.2f\n",
               all->compared, mean, all->least_ratio);
    if (all->failures) printf("\nShard FAILED on %d problem(s)\n", all->failures);
    if (all->json.stream) {
        json_close_array(&all->json);
        json_positive(&all->json, "geometric_mean", mean);
        json_positive(&all->json, "least_ratio", all->compared ? all->least_ratio : 0);
        json_close_object(&all->json);
        if (fclose(all->json.stream) != 0) bench_die("cannot write the JSON: %s", strerror(errno));
    }
    return all->failures > 0;
}
