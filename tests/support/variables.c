#include "test.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    char *value;
} variable;

static void put_variable(const char *name, const char *value) {
    if (value) setenv(name, value, 1);
    else unsetenv(name);
}

static void restore_variable(void *object) {
    const variable *old = object;
    put_variable(old->name, old->value);
}

void test_set_variable(const char *name, const char *value) {
    variable *old = test_alloc(1, sizeof *old);
    const char *now = getenv(name);
    old->name = name;
    if (now) old->value = memcpy(test_alloc((int64_t)strlen(now) + 1, 1), now, strlen(now) + 1);
    test_defer(restore_variable, old);
    put_variable(name, value);
}
