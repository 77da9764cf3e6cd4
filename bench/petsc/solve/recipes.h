/* The ways in which PETSc is asked to solve a system. */
#ifndef BENCH_SOLVE_RECIPES_H
#define BENCH_SOLVE_RECIPES_H

#include "system.h"

enum { MOST_RECIPES = 200 };

typedef struct {
    const char *name;
    const char *options; /* PETSc's, and -format, -product_format and -rotations_only, which peer.c reads */
} recipe;

typedef struct {
    int count;
    recipe each[MOST_RECIPES];
    char *text; /* of a file, which the strings point into; release it with free() */
} recipe_list;

/* The tuned ones for this kind of system, with the likely winner first. */
recipe_list tuned_recipes(system_kind kind);

/* From a file with a name and then options on each line. */
recipe_list read_recipes(const char *path);

#endif
