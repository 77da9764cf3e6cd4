/* The command's flags: its own, and one for each of the library's solver options. */
#ifndef SOLVE_FLAGS_H
#define SOLVE_FLAGS_H

#include "options.h"

typedef struct flag flag;
struct flag {
    const char *name;     /* NULL for a heading, which is then in `help` */
    const char *argument; /* NULL if it takes none */
    const char *help;
    shard_status (*take)(const flag *self, const char *value, options *out);
    size_t field;                 /* the offset in `options` that it sets */
    int most;                     /* of a count */
    const char *choices;          /* words with spaces between them */
    const shard_option_info *row; /* of the library's table, if it stands for one */
};

enum { MOST_FLAGS = 64 + sizeof(shard_solver_options) / 8, FLAG_TEXT_BYTES = 1024 };

/* Fills `all` in the order of the help, and returns their number. */
int list_flags(flag all[MOST_FLAGS]);

/* The options before any flag. */
options default_options(void);

/* help.c */

/* "a b c" becomes "a, b or c", with `quote` around each word. */
void join_choices(const char *choices, const char *quote, char text[FLAG_TEXT_BYTES]);
/* A solver option's value, rounded for people. */
void show_value(const shard_solver_options *values, const shard_option_info *row, char text[FLAG_TEXT_BYTES]);
/* Its help, with its choices and a solver option's default. */
void explain_flag(const flag *each, char text[FLAG_TEXT_BYTES]);

#endif
