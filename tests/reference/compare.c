#include "reference.h"

#include <inttypes.h>

/* Sums of terms with mixed signs stay well within this many epsilons of the sum of their sizes, in any order. */
enum { ROUNDINGS = 16 };

bool ref_expect_ints(const char *file, int line, const char *name, int64_t count, const int64_t *got,
                     const int64_t *want) {
    for (int64_t i = 0; i < count; i++) {
        if (got[i] == want[i]) continue;
        test_fail(file, line, "%s: integer %" PRId64 " of %" PRId64 " is %" PRId64 ", expected %" PRId64, name, i,
                  count, got[i], want[i]);
        return false;
    }
    return true;
}

static bool differ(const char *file, int line, const char *name, int64_t i, int64_t count, ref_value got,
                   ref_value want) {
    test_fail(file, line, "%s: value %" PRId64 " of %" PRId64 " is %.17g%+.17gi, expected %.17g%+.17gi", name, i, count,
              creal(got), cimag(got), creal(want), cimag(want));
    return false;
}

static bool identical(double a, double b) { return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b); }

bool ref_expect_values(const char *file, int line, const char *name, int64_t count, const ref_value *got,
                       const ref_value *want) {
    for (int64_t i = 0; i < count; i++)
        if (!identical(creal(got[i]), creal(want[i])) || !identical(cimag(got[i]), cimag(want[i])))
            return differ(file, line, name, i, count, got[i], want[i]);
    return true;
}

bool ref_expect_matrix(const char *file, int line, const char *name, const ref_matrix *got, const ref_matrix *want) {
    const int64_t got_sizes[] = {got->rows, got->cols, got->entries}, sizes[] = {want->rows, want->cols, want->entries};
    const char *part = NULL;
    if (!ref_expect_ints(file, line, name, COUNT(sizes), got_sizes, sizes)) part = "rows, columns and entries";
    else if (!ref_expect_ints(file, line, name, want->rows + 1, got->offsets, want->offsets)) part = "offsets";
    else if (!ref_expect_ints(file, line, name, want->entries, got->columns, want->columns)) part = "indices";
    if (part) test_fail(file, line, "%s: those were its %s", name, part);
    return !part && ref_expect_values(file, line, name, want->entries, got->values, want->values);
}

static bool is_finite(ref_value value) { return isfinite(creal(value)) && isfinite(cimag(value)); }

static bool is_close(shard_type type, ref_value got, ref_value want, double scale) {
    /* Which parts of a complex product are NaN and which infinite depends on how it is formed. */
    if (!is_finite(want)) return ref_is_complex(type) ? !is_finite(got) : identical(creal(got), creal(want));
    if (ref_size(type) == 2) {
        const double slack = ROUNDINGS * ref_epsilon(SHARD_F32) * scale;
        return creal(got) >= creal(ref_round(type, want - slack)) && creal(got) <= creal(ref_round(type, want + slack));
    }
    const double slack = ROUNDINGS * ref_epsilon(type) * scale;
    return got == want || (fabs(creal(got - want)) <= slack && fabs(cimag(got - want)) <= slack);
}

bool ref_expect_result(const char *file, int line, const char *name, shard_type type, const ref_value *got,
                       const ref_result *want) {
    for (int64_t i = 0; i < want->length; i++)
        if (!is_close(type, got[i], want->values[i], want->scale[i]))
            return differ(file, line, name, i, want->length, got[i], want->values[i]);
    return true;
}
