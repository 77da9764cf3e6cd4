#include "recipes.h"

#include <errno.h>
#include <string.h>

#define CG "-ksp_type cg "
#define GMRES "-ksp_type gmres "
#define BICGSTAB "-ksp_type bcgs "

#define IC0 "-pc_type bjacobi -sub_pc_type icc -format sbaij"
#define ILU0 "-pc_type bjacobi -sub_pc_type ilu "

/* Generated patterns are symmetric. For a nonsymmetric file, peer.c has the graph made so. */
#define GAMG "-pc_type gamg -pc_gamg_graph_symmetrize 0 -pc_gamg_coarse_eq_limit 500 "
#define UNSMOOTHED "-pc_gamg_agg_nsmooths 0 "
#define W_CYCLE "-pc_mg_cycle_type w "
#define SOR "-mg_levels_ksp_type richardson -mg_levels_ksp_max_it 1 -mg_levels_pc_type sor "
#define FOR_NODES                                                                                                      \
    "-product_format sbaij -mg_fine_pc_type pbjacobi -pc_gamg_aggressive_square_graph 0 "                              \
    "-pc_gamg_low_memory_threshold_filter -pc_gamg_mis_k_minimum_degree_ordering 0 "

#define BOOMER(option) "-pc_hypre_boomeramg_" option " "
#define HYPRE(coarsening, aggressive_levels, threshold, interpolation, entries)                                        \
    "-pc_type hypre -format hypre " BOOMER("no_CF") BOOMER("keeptranspose") BOOMER("coarsen_type " coarsening)         \
        BOOMER("agg_nl " #aggressive_levels) BOOMER("strong_threshold " #threshold)                                    \
            BOOMER("interp_type " interpolation) BOOMER("P_max " #entries)
#define ONE_WAY BOOMER("relax_type_down SOR/Jacobi") BOOMER("relax_type_up backward-SOR/Jacobi")
#define BOTH_WAYS BOOMER("relax_type_down symmetric-SOR/Jacobi") BOOMER("relax_type_up symmetric-SOR/Jacobi")

#define AMS(cycle, aggressive_levels)                                                                                  \
    "-pc_type hypre -pc_hypre_type ams -format hypre -pc_hypre_ams_cycle_type " #cycle                                 \
    " -pc_hypre_ams_amg_alpha_options 10," #aggressive_levels ",8,6,4"                                                 \
    " -pc_hypre_ams_amg_beta_options 10," #aggressive_levels ",8,6,4"

static const struct {
    system_kind kind;
    recipe how;
} tuned[] = {
    {KIND_SYMMETRIC, {"boomeramg-hmis", CG HYPRE("HMIS", 1, 0.25, "ext+i-mm", 4) ONE_WAY}},
    {KIND_SYMMETRIC, {"boomeramg-hmis-aggressive2", CG HYPRE("HMIS", 2, 0.25, "ext+i-mm", 4) ONE_WAY}},
    {KIND_SYMMETRIC, {"boomeramg-pmis", CG HYPRE("PMIS", 1, 0.25, "ext+i-mm", 3) ONE_WAY}},
    {KIND_SYMMETRIC, {"boomeramg-hmis-plain", CG HYPRE("HMIS", 0, 0.5, "ext+i-mm", 4) ONE_WAY}},
    {KIND_SYMMETRIC, {"gamg", CG GAMG "-mg_fine_ksp_max_it 1"}},
    {KIND_SYMMETRIC, {"gamg-unsmoothed-w", CG GAMG UNSMOOTHED W_CYCLE "-mg_fine_ksp_max_it 1"}},
    {KIND_SYMMETRIC, {"gamg-unsmoothed-w-threshold", CG GAMG UNSMOOTHED W_CYCLE SOR "-pc_gamg_threshold 0.05"}},
    {KIND_SYMMETRIC, {"ic0", CG IC0}},
    {KIND_SYMMETRIC, {"ilu0", CG ILU0}},

    {KIND_NONSYMMETRIC, {"boomeramg-gmres", GMRES HYPRE("HMIS", 1, 0.5, "ext+i", 2) BOTH_WAYS}},
    {KIND_NONSYMMETRIC, {"boomeramg-bicgstab", BICGSTAB HYPRE("HMIS", 1, 0.5, "ext+i", 2) ONE_WAY}},
    {KIND_NONSYMMETRIC, {"boomeramg-aggressive2", GMRES HYPRE("HMIS", 2, 0.5, "ext+i-mm", 2) BOTH_WAYS}},
    {KIND_NONSYMMETRIC, {"boomeramg-plain", GMRES HYPRE("HMIS", 0, 0.5, "ext+i", 4) ONE_WAY}},
    {KIND_NONSYMMETRIC, {"gamg", BICGSTAB GAMG SOR}},
    {KIND_NONSYMMETRIC, {"gamg-unsmoothed", BICGSTAB GAMG UNSMOOTHED SOR}},
    {KIND_NONSYMMETRIC, {"ilu0", BICGSTAB ILU0}},

    {KIND_STRUCTURE, {"gamg-unsmoothed-w", CG GAMG FOR_NODES UNSMOOTHED W_CYCLE "-mg_fine_ksp_max_it 1"}},
    {KIND_STRUCTURE, {"gamg", CG GAMG FOR_NODES "-pc_gamg_aggressive_mis_k 3"}},
    {KIND_STRUCTURE, {"gamg-defaults", CG "-pc_type gamg"}},
    {KIND_STRUCTURE, {"boomeramg", CG HYPRE("HMIS", 1, 0.8, "ext+i", 4) ONE_WAY}},
    {KIND_STRUCTURE, {"ic0", CG IC0}},
    {KIND_STRUCTURE, {"ilu0", CG ILU0 "-format baij -product_format sbaij"}},

    {KIND_EDGES, {"ams-by-axis", CG AMS(13, 1)}},
    {KIND_EDGES, {"ams-axes-added", CG AMS(14, 1)}},
    {KIND_EDGES, {"ams-vector", CG AMS(1, 1)}},
    {KIND_EDGES, {"ams-plain", CG AMS(13, 0)}},
    {KIND_EDGES, {"ic0", CG IC0}},
};

recipe_list tuned_recipes(system_kind kind) {
    recipe_list list = {0};
    for (size_t i = 0; i < COUNT(tuned); i++)
        if (tuned[i].kind == kind) list.each[list.count++] = tuned[i].how;
    return list;
}

recipe_list read_recipes(const char *path) {
    recipe_list list = {0};
    size_t room = 0;
    FILE *file = fopen(path, "r");
    if (!file) bench_die("cannot read %s: %s", path, strerror(errno));
    if (getdelim(&list.text, &room, '\0', file) < 0) bench_die("%s holds no recipes", path);
    fclose(file);
    for (char *rest = NULL, *line = strtok_r(list.text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *space = strchr(line, ' ');
        if (!space || line[0] == '-') bench_die("%s: '%s' is not a name followed by options", path, line);
        if (list.count == MOST_RECIPES) bench_die("%s has more than %d recipes", path, MOST_RECIPES);
        *space = '\0';
        list.each[list.count++] = (recipe){line, space + 1};
    }
    return list;
}
