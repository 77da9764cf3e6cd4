/* The flags in words. */
#include "flags.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HELP_COLUMN = 24, LINE_COLUMNS = 110 };

static void append(char text[FLAG_TEXT_BYTES], const char *before, int length, const char *words, const char *after) {
    const size_t used = strlen(text);
    snprintf(text + used, FLAG_TEXT_BYTES - used, "%s%.*s%s", before, length, words, after);
}

void join_choices(const char *choices, const char *quote, char text[FLAG_TEXT_BYTES]) {
    *text = '\0';
    for (const char *word = choices; *word; word += *word == ' ') {
        const int length = (int)strcspn(word, " ");
        if (word != choices) append(text, word[length] ? ", " : " or ", 0, "", "");
        append(text, quote, length, word, quote);
        word += length;
    }
}

void show_value(const shard_solver_options *values, const shard_option_info *row, char text[FLAG_TEXT_BYTES]) {
    *text = '\0';
    shard_solver_options_get(values, row->name, text, FLAG_TEXT_BYTES);
    if (!row->choices) snprintf(text, FLAG_TEXT_BYTES, "%.12g", strtod(text, NULL));
}

void explain_flag(const flag *each, char text[FLAG_TEXT_BYTES]) {
    const char *dot = each->row ? strchr(each->row->name, '.') : NULL;
    const options usual = default_options();
    char part[FLAG_TEXT_BYTES];
    *text = '\0';
    if (dot) append(text, "for ", (int)(dot - each->row->name), each->row->name, ", ");
    append(text, each->help, 0, "", "");
    if (each->choices) {
        join_choices(each->choices, "", part);
        append(text, ". One of ", FLAG_TEXT_BYTES, part, "");
    }
    if (!each->row) return;
    show_value(&usual.solver, each->row, part);
    append(text, " (", FLAG_TEXT_BYTES, part, ")");
}

static void print_flag(const flag *each) {
    char text[FLAG_TEXT_BYTES];
    explain_flag(each, text);
    int column = printf("  --%s%s%s", each->name, each->argument ? " " : "", each->argument ? each->argument : "");
    if (column >= HELP_COLUMN - 1) column = LINE_COLUMNS;
    for (const char *word = text; *word; word += *word == ' ') {
        const int length = (int)strcspn(word, " ");
        if (column + 1 + length > LINE_COLUMNS) column = printf("\n") - 1;
        column += printf("%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", length, word);
        word += length;
    }
    printf("\n");
}

void print_help(const char *command) {
    printf("Usage: [mpirun -n RANKS] %s [OPTIONS] MATRIX\n"
           "       [mpirun -n RANKS] %s [OPTIONS] --problem NAME:N\n\n"
           "Solves A x = b. MATRIX is a Matrix Market file, plain or gzipped, a PETSc binary file, or - for standard "
           "input.\n",
           command, command);
    flag all[MOST_FLAGS];
    for (int i = 0, count = list_flags(all); i < count; i++) {
        if (all[i].name) print_flag(&all[i]);
        else printf("\n%s:\n", all[i].help);
    }
    printf("\nExit status: 0 converged; 1 not converged; 2 bad usage or input; 3 out of memory, device or output "
           "failure.\n");
}
