/* -shard_NAME, for every name in the library's table. An underscore may stand for each dot and hyphen. */
#include "plugin.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { NAME_BYTES = 256, VALUE_BYTES = 64 };

#define SHARD_CHOICE(...) 0,
#define SHARD_NUMBER(...) 0,
#define SHARD_SWITCH(...) 0,
static const char one_for_each_row[] = {
#include <shard/solver_options.def>
};
_Static_assert(sizeof one_for_each_row <= 64, "shard_petsc_options has a bit for each row");

static const char *const backends[] = {"auto", "cpu", "gpu", "shard_backend", "SHARD_BACKEND_", NULL};

static char in_petsc_style(char letter) { return (char)(letter == '.' || letter == '-' ? '_' : tolower(letter)); }

static bool spells(const char *given, const char *name) {
    while (*name && in_petsc_style(*given) == in_petsc_style(*name)) given++, name++;
    return !*given && !*name;
}

/* The row of the table, or -1. As in the library, the part up to a dot may be left out. */
static int find_row(const char *given) {
    const shard_option_info *info = NULL;
    for (int row = 0; (info = shard_solver_option_at(row)); row++) {
        const char *dot = strchr(info->name, '.');
        if (spells(given, info->name) || (dot && spells(given, dot + 1))) return row;
    }
    return -1;
}

/* Ends each "field12" that the name starts with by a dot, and returns what follows them. */
static char *skip_fields(char *name) {
    for (int end = 0; sscanf(name, "field%*[0-9]%*1[._]%n", &end) == 0 && end > 0; name += end, end = 0)
        name[end - 1] = '.';
    return name;
}

static PetscErrorCode set_option(MPI_Comm mpi, const char *given, const char *value, shard_petsc_options *options) {
    char name[NAME_BYTES], before[VALUE_BYTES] = "", after[VALUE_BYTES] = "";
    PetscFunctionBegin;
    PetscCall(PetscStrncpy(name, given, sizeof name));
    char *own = skip_fields(name);
    const int row = find_row(own);
    const shard_option_info *info = shard_solver_option_at(row);
    if (info) PetscCall(PetscStrncpy(own, info->name, sizeof name - (size_t)(own - name)));
    if (info && info->choices && strcmp(info->choices, "no yes") == 0) {
        PetscBool on = PETSC_TRUE;
        if (value) PetscCall(PetscOptionsStringToBool(value, &on));
        value = on ? "yes" : "no";
    }
    ShardCall(mpi, shard_solver_options_get(&options->values, name, before, sizeof before));
    ShardCall(mpi, shard_solver_options_set(&options->values, name, value ? value : ""));
    ShardCall(mpi, shard_solver_options_get(&options->values, name, after, sizeof after));
    const uint64_t named = options->named | (info && own == name ? (uint64_t)1 << row : 0);
    options->version += named != options->named || strcmp(before, after) != 0;
    options->named = named;
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* The options of fields cannot be listed, so the names come from the database. A misspelt one is an error. */
static PetscErrorCode set_each(PetscObject object, char *words, shard_petsc_options *options) {
    char start[NAME_BYTES], *rest = NULL;
    PetscFunctionBegin;
    PetscCall(PetscSNPrintf(start, sizeof start, "-%sshard_", object->prefix ? object->prefix : ""));
    for (const char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        if (strncasecmp(word, start, strlen(start)) != 0) continue;
        const char *name = word + strlen(start), *value = NULL;
        PetscBool found = PETSC_FALSE;
        if (spells(name, "backend") || spells(name, "replace")) continue;
        PetscCall(PetscOptionsFindPair(object->options, NULL, word, &value, &found));
        if (found) PetscCall(set_option(object->comm, name, value, options));
    }
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode shard_petsc_read_options(PetscObject object, shard_petsc_options *options) {
    char *words = NULL;
    PetscEnum backend = (PetscEnum)options->backend;
    PetscFunctionBegin;
    if (options->version == 0) *options = (shard_petsc_options){.values = shard_solver_defaults(), .version = 1};
    PetscCall(PetscOptionsGetEnum(object->options, object->prefix, "-shard_backend", backends, &backend, NULL));
    options->backend = (shard_backend)backend;
    PetscCall(PetscOptionsGetAll(object->options, &words));
    const PetscErrorCode error = set_each(object, words, options);
    PetscCall(PetscFree(words));
    PetscCall(error);
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode shard_petsc_list_options(shard_petsc_option_items PetscOptionsObject) {
    const shard_solver_options defaults = shard_solver_defaults();
    const shard_option_info *info = NULL;
    char name[NAME_BYTES], usual[VALUE_BYTES], unused[VALUE_BYTES];
    PetscFunctionBegin;
    PetscOptionsHeadBegin(PetscOptionsObject, "Shard options");
    PetscCall(
        PetscOptionsString("-shard_backend", "where to compute", "auto cpu gpu", "auto", unused, sizeof unused, NULL));
    for (int row = 0; (info = shard_solver_option_at(row)); row++) {
        PetscCall(PetscSNPrintf(name, sizeof name, "-shard_%s", info->name));
        for (char *letter = name + 1; *letter; letter++) *letter = in_petsc_style(*letter);
        ShardCall(PETSC_COMM_SELF, shard_solver_options_get(&defaults, info->name, usual, sizeof usual));
        PetscCall(PetscOptionsString(name, info->help, info->choices ? info->choices : "a number", usual, unused,
                                     sizeof unused, NULL));
    }
    PetscOptionsHeadEnd();
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode shard_petsc_apply_options(const shard_petsc_options *given, shard_solver_options *options) {
    const shard_option_info *info = NULL;
    char value[VALUE_BYTES];
    PetscFunctionBegin;
    for (int row = 0; (info = shard_solver_option_at(row)); row++) {
        if (!(given->named >> row & 1)) continue;
        ShardCall(PETSC_COMM_SELF, shard_solver_options_get(&given->values, info->name, value, sizeof value));
        ShardCall(PETSC_COMM_SELF, shard_solver_options_set(options, info->name, value));
    }
    ShardCall(PETSC_COMM_SELF, shard_solver_options_parse(options, NULL, given->values.nested));
    PetscFunctionReturn(PETSC_SUCCESS);
}
