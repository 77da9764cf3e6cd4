/* Prints the generated part of the man page, or of docs/options.md. It starts no MPI, so a build may run it anywhere.
 */
#include "flags.h"

#include <float.h>
#include <stdio.h>
#include <string.h>

static void print_escaped(const char *text, char special) {
    for (; *text; text++) printf("%s%c", *text == special ? "\\" : "", *text);
}

static void print_heading(const char *heading) {
    const int length = (int)strcspn(heading, "(");
    printf(".SS %.*s\n", heading[length] ? length - 1 : length, heading);
    if (heading[length]) printf("%s\n", heading + length);
}

static void print_man_options(void) {
    flag all[MOST_FLAGS];
    char text[FLAG_TEXT_BYTES];
    for (int i = 0, count = list_flags(all); i < count; i++) {
        if (!all[i].name) {
            print_heading(all[i].help);
            continue;
        }
        printf(".TP\n.B \\-\\-");
        print_escaped(all[i].name, '-');
        printf("%s%s\n\\&", all[i].argument ? " " : "", all[i].argument ? all[i].argument : "");
        explain_flag(&all[i], text);
        print_escaped(text, '-');
        printf("\n");
    }
}

static void print_values(const shard_option_info *row) {
    char text[FLAG_TEXT_BYTES];
    if (row->choices) join_choices(row->choices, "`", text);
    else if (row->most >= 0x1p63) snprintf(text, sizeof text, "0 or more");
    else snprintf(text, sizeof text, "0 to %.12g", row->most);
    printf("%s%s", text, !row->choices && row->whole ? ", whole" : "");
}

static void print_table(void) {
#define SHARD_CHOICE(name, type, field, ...) #field,
#define SHARD_NUMBER(name, type, field, ...) #field,
#define SHARD_SWITCH(name, field, ...) #field,
    static const char *const fields[] = {
#include <shard/solver_options.def>
    };
    const shard_solver_options usual = shard_solver_defaults();
    char text[FLAG_TEXT_BYTES];
    printf("| option | field | values | default | meaning |\n| --- | --- | --- | --- | --- |\n");
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        const shard_option_info *row = shard_solver_option_at((int)i);
        printf("| `%s` | `%s` | ", row->name, fields[i]);
        print_values(row);
        show_value(&usual, row, text);
        printf(row->choices ? " | `%s` | " : " | %s | ", text);
        print_escaped(row->help, '|');
        printf(" |\n");
    }
}

int main(int count, char **arguments) {
    if (count == 2 && strcmp(arguments[1], "man") == 0) print_man_options();
    else if (count == 2 && strcmp(arguments[1], "table") == 0) print_table();
    else return fprintf(stderr, "Usage: %s man|table\n", arguments[0]), EXIT_BAD_INPUT;
    return fflush(stdout) == 0 ? EXIT_DONE : EXIT_NO_RESOURCES;
}
