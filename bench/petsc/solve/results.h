/* The results, as a table and as JSON. Only the first rank calls these. */
#ifndef BENCH_SOLVE_RESULTS_H
#define BENCH_SOLVE_RESULTS_H

#include "json_writer.h"
#include "recipes.h"

/* What one system gave: for each side, the attempt whose total is the median. */
typedef struct {
    shard_attempts shard;
    attempt peers[MOST_RECIPES];
    int best; /* the quickest peer that converged, or -1 */
} contest;

typedef struct {
    json_writer json; /* its stream may be NULL */
    int systems, compared, failures;
    double log_ratios, least_ratio;
} results;

results results_begin(const char *json_path, const char *device, const char *peer);
void results_add(results *all, const linear_system *system, const recipe_list *recipes, const contest *outcome);

/* Returns the program's exit status. */
int results_end(results *all);

#endif
