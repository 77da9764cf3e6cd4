/* The table of options, and its text. */
#include "problem.h"

#include <stdio.h>
#include <string.h>

static bool are_equal(const shard_solver_options *a, const shard_solver_options *b) {
    for (int i = 0; shard_solver_option_at(i); i++) {
        char left[32], right[32];
        MUST(shard_solver_options_get(a, shard_solver_option_at(i)->name, left, sizeof left));
        MUST(shard_solver_options_get(b, shard_solver_option_at(i)->name, right, sizeof right));
        if (strcmp(left, right) != 0) return false;
    }
    return true;
}

TEST_CPU(options_come_back_from_their_text) {
    const shard_solver_options defaults = shard_solver_defaults();
    EXPECT("before the first row", shard_solver_option_at(-1) == NULL);
    for (int i = 0; shard_solver_option_at(i); i++) {
        const shard_option_info *row = shard_solver_option_at(i);
        const char *dot = strchr(row->name, '.');
        shard_solver_options options = defaults;
        char usual[32], other[32];
        test_describe("%s", row->name);
        MUST(shard_solver_options_get(&options, row->name, usual, sizeof usual));
        if (!row->choices) snprintf(other, sizeof other, "%.17g", row->most);
        else if (strncmp(row->choices, usual, strlen(usual)) == 0)
            snprintf(other, sizeof other, "%s", strrchr(row->choices, ' ') + 1);
        else snprintf(other, sizeof other, "%.*s", (int)strcspn(row->choices, " "), row->choices);
        MUST(shard_solver_options_set(&options, dot ? dot + 1 : row->name, other));
        EXPECT("another value", !are_equal(&options, &defaults));
        MUST(shard_solver_options_set(&options, row->name, usual));
        EXPECT("the default again", are_equal(&options, &defaults) && options.rtol == SHARD_DEFAULT_RTOL);
        EXPECT_ERROR(shard_solver_options_set(&options, row->name, "-1"), SHARD_ERR_ARGUMENT, row->name);
        EXPECT_ERROR(shard_solver_options_get(&options, row->name, usual, strlen(usual)), SHARD_ERR_SIZE, "bytes");
    }
}

TEST_CPU(options_are_read_from_lists) {
    static const struct {
        const char *prefix, *list;
        int sweeps, restart;
    } cases[] = {{NULL, "", 0, 0},
                 {NULL, " ,amg.sweeps=2,\n\trestart=1e1, ", 2, 10},
                 {"", "sweeps=2 sweeps=3", 3, 0},
                 {"u", "u.amg.sweeps=2 p.restart=5 restart=6 uv.restart=7 u=1 p.unknown=x", 2, 0},
                 {"outer.u", "outer.u.restart=4 outer.restart=5", 0, 4}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        shard_solver_options options = shard_solver_defaults();
        EXPECT_OK(shard_solver_options_parse(&options, cases[i].prefix, cases[i].list));
        EXPECT(cases[i].list, options.sweeps == cases[i].sweeps && options.restart == cases[i].restart);
    }
}

TEST_CPU(options_of_fields_nest_and_replace_each_other) {
    shard_solver_options options = shard_solver_defaults();
    char text[32];
    for (int i = 0; i < SHARD_NESTED_BYTES; i++)
        MUST(shard_solver_options_parse(&options, NULL, "field1.sweeps=2 field1.field0.sweeps=3 field10.sweeps=4"));
    static const char *const expected[][2] = {
        {"sweeps", "0"}, {"field0.sweeps", "0"}, {"field1.amg.sweeps", "2"}, {"field1.field0.sweeps", "3"}};
    for (size_t i = 0; i < COUNT(expected); i++) {
        MUST(shard_solver_options_get(&options, expected[i][0], text, sizeof text));
        EXPECT(expected[i][0], strcmp(text, expected[i][1]) == 0);
    }
    EXPECT_ERROR(shard_solver_options_set(&options, "field0.sweeps", "9"), SHARD_ERR_ARGUMENT,
                 "'field0.sweeps' must be");
    EXPECT_ERROR(shard_solver_options_set(&options, "field.sweeps", "1"), SHARD_ERR_ARGUMENT, "no solver option");
}

TEST_CPU(options_stay_as_they_were_after_a_bad_list) {
    static const struct {
        const char *prefix, *item, *mention;
    } cases[] = {{NULL, "rtol", "name=value"},        {NULL, "rtol=", "name=value"},
                 {NULL, "=1", "name=value"},          {NULL, "rtol = 1", "name=value"},
                 {NULL, "rtol=2", "from 0 to 1"},     {NULL, "rtol=nan", "got 'nan'"},
                 {NULL, "rtol=1e-3x", "got '1e-3x'"}, {NULL, "atol=inf", "finite"},
                 {NULL, "restart=1.5", "whole"},      {NULL, "solver=c", "cg-single or cg-pipelined"},
                 {NULL, "direct=1", "no or yes"},     {NULL, "ilut.sweeps=1", "amg.sweeps"},
                 {"u", "u.=1", "no solver option"},   {"u", "u.rtoll=1", "'rtoll'"}};
    const shard_solver_options defaults = shard_solver_defaults();
    for (size_t i = 0; i < COUNT(cases); i++) {
        shard_solver_options options = defaults;
        char list[64];
        snprintf(list, sizeof list, "%sfill=3 %s", cases[i].prefix ? "u." : "", cases[i].item);
        test_describe("%s", list);
        EXPECT_ERROR(shard_solver_options_parse(&options, cases[i].prefix, list), SHARD_ERR_ARGUMENT, cases[i].mention);
        EXPECT("no change", are_equal(&options, &defaults));
    }
}
