#include "runner.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { PRINTED_PER_CASE = 20 };

static char case_label[256], description[512];
static int failures;

void test_begin_case(const char *label) {
    (void)snprintf(case_label, sizeof case_label, "%s", label);
    description[0] = '\0';
    failures = 0;
}

int test_failure_count(void) { return failures; }

void test_describe(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(description, sizeof description, format, arguments);
    va_end(arguments);
}

void test_fail(const char *file, int line, const char *format, ...) {
    if (++failures > PRINTED_PER_CASE) return;
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    printf("%s:%d: %s%s%s\n    %s\n", file, line, case_label, *description ? ": " : "", description, message);
}

bool test_expect(const char *file, int line, const char *name, bool held, const char *text) {
    if (!held) test_fail(file, line, "%s: expected %s", name, text);
    return held;
}

bool test_expect_equal(const char *file, int line, const char *name, int64_t got, int64_t want) {
    if (got != want) test_fail(file, line, "%s: got %" PRId64 ", expected %" PRId64, name, got, want);
    return got == want;
}

bool test_expect_near(const char *file, int line, const char *name, double got, double want, double tolerance) {
    const bool held = isnan(want) ? isnan(got) : got == want || (isfinite(want) && fabs(got - want) <= tolerance);
    if (!held) test_fail(file, line, "%s: got %.17g, expected %.17g within %g", name, got, want, tolerance);
    return held;
}

bool test_expect_status(const char *file, int line, const char *name, shard_status got, shard_status want,
                        const char *mention) {
    const char *message = got == SHARD_OK ? "" : shard_last_error();
    if (got != want)
        test_fail(file, line, "%s: got '%s', expected '%s'. %s", name, shard_status_name(got), shard_status_name(want),
                  message);
    else if (!strstr(message, mention)) test_fail(file, line, "%s: '%s' is not in \"%s\"", name, mention, message);
    else return true;
    return false;
}

bool test_expect_bytes(const char *file, int line, const char *name, const void *got, const void *want, size_t bytes) {
    if (bytes == 0 || memcmp(got, want, bytes) == 0) return true;
    const unsigned char *a = got, *b = want;
    size_t at = 0;
    while (a[at] == b[at]) at++;
    test_fail(file, line, "%s: byte %zu of %zu is 0x%02x, expected 0x%02x", name, at, bytes, a[at], b[at]);
    return false;
}
