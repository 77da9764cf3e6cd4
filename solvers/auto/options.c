/* What follows from the table of options: their defaults, their checks, and their text. */
#include "options.h"

#include "solvers/precond/preconditioner.h"
#include "src/io/number.h"
#include "src/matrix/checks.h"

#include <stdio.h>
#include <string.h>

typedef enum { FLAG, SMALL_WHOLE, WHOLE, REAL } storage;

typedef struct {
    shard_option_info info;
    storage stored;
    size_t offset;
    double usual;
    unsigned stales;
} option;

#define SHARD_WORD(constant, name) " " #name
#define STORAGE(type) _Generic((type)0, bool: FLAG, int64_t: WHOLE, double: REAL, default: SMALL_WHOLE)
#define ROW(name, type, field, usual, most, choices, stales, help)                                                     \
    {{name, choices, help, most, STORAGE(type) != REAL},                                                               \
     STORAGE(type),                                                                                                    \
     offsetof(shard_solver_options, field),                                                                            \
     usual,                                                                                                            \
     SHARD_STALES_##stales},
#define SHARD_CHOICE(name, type, field, usual, choices, ...) ROW(name, type, field, usual, 0, choices, __VA_ARGS__)
#define SHARD_NUMBER(name, type, field, usual, most, ...) ROW(name, type, field, usual, most, NULL, __VA_ARGS__)
#define SHARD_SWITCH(name, field, usual, ...) ROW(name, bool, field, usual, 0, "no yes", __VA_ARGS__)

static const option table[] = {
#include <shard/solver_options.def>
};

enum { OPTIONS = sizeof table / sizeof *table };

/* Text that need not end where it does. */
typedef struct {
    const char *start;
    int length;
} span;

static span span_of(const char *text) { return (span){text, (int)strlen(text)}; }

static bool equal(span a, span b) { return a.length == b.length && memcmp(a.start, b.start, (size_t)a.length) == 0; }

/* Of length 0 past the last. */
static span choice_at(const option *entry, double index) {
    const char *word = index >= 0 ? entry->info.choices : "";
    for (int i = 0; i < index && *word; i++) {
        word += strcspn(word, " ");
        word += *word == ' ';
    }
    return (span){word, (int)strcspn(word, " ")};
}

static const char *short_name(const option *entry) {
    const char *dot = strchr(entry->info.name, '.');
    return dot ? dot + 1 : entry->info.name;
}

static double get(const shard_solver_options *options, const option *entry) {
    const void *field = (const char *)options + entry->offset;
    switch (entry->stored) {
    case FLAG: return *(const bool *)field;
    case WHOLE: return (double)*(const int64_t *)field;
    case REAL: return *(const double *)field;
    default: return *(const int *)field;
    }
}

static void put(shard_solver_options *options, const option *entry, double value) {
    void *field = (char *)options + entry->offset;
    switch (entry->stored) {
    case FLAG: *(bool *)field = value != 0; break;
    case WHOLE: *(int64_t *)field = value < 0x1p63 ? (int64_t)value : INT64_MAX; break;
    case REAL: *(double *)field = value; break;
    default: *(int *)field = (int)value;
    }
}

static bool accepts(const option *entry, double value) {
    if (entry->info.choices) return choice_at(entry, value).length > 0;
    return value >= 0 && value <= entry->info.most && (!entry->info.whole || value == floor(value));
}

/* Sets the message to what the option takes. */
static void describe(const option *entry) {
    const shard_option_info *info = &entry->info;
    if (info->most == DBL_MAX) shard_set_error("a finite number, 0 or more");
    else if (!info->choices) shard_set_error("a %snumber from 0 to %.10g", info->whole ? "whole " : "", info->most);
    for (int i = 0; info->choices && accepts(entry, i); i++) {
        const span word = choice_at(entry, i);
        const char *joint = accepts(entry, i + 1) ? ", " : " or ";
        shard_set_error("%s%s%.*s", i ? shard_last_error() : "", i ? joint : "", word.length, word.start);
    }
}

/* NaN for text that is no value of the option's kind. */
static double read_value(const option *entry, span text) {
    const char *end = text.start + text.length;
    double number = 0;
    if (!entry->info.choices) return shard_parse_real(text.start, end, &number) == end ? number : NAN;
    for (int i = 0; accepts(entry, i); i++)
        if (equal(text, choice_at(entry, i))) return i;
    return NAN;
}

static shard_status find(const char *caller, const shard_solver_options *options, span name, const option **out) {
    for (const option *entry = table; entry < table + OPTIONS; entry++) {
        if (!equal(name, span_of(entry->info.name)) && !equal(name, span_of(short_name(entry)))) continue;
        *out = entry;
        if (entry->offset < options->size) return SHARD_OK;
        return SHARD_BAD_ARGUMENT(caller, "options", SHARD_ERR_ARGUMENT,
                                  "is too short for '%s': start from the defaults", entry->info.name);
    }
    shard_set_error("there is no solver option '%.*s'; there are %s", name.length, name.start, table[0].info.name);
    for (int i = 1; i < OPTIONS; i++) shard_set_error("%s, %s", shard_last_error(), table[i].info.name);
    return SHARD_ERR_ARGUMENT;
}

/* The length of the "field12." that a name starts with, or 0. */
static int field_prefix(span name) {
    const int word = sizeof "field" - 1;
    if (name.length <= word || memcmp(name.start, "field", word) != 0) return 0;
    const int end = word + (int)strspn(name.start + word, "0123456789");
    const bool is_number = end > word && (name.start[word] != '0' || end == word + 1);
    return is_number && end < name.length && name.start[end] == '.' ? end + 1 : 0;
}

/* Puts name=value last in the list of fields' options, in place of any item of that name. */
static shard_status list_nested(char *nested, span name, span value) {
    for (char *item = nested; *item;) {
        char *next = item + strcspn(item, " ");
        next += *next == ' ';
        if (equal(name, (span){item, (int)strcspn(item, "=")})) memmove(item, next, strlen(next) + 1);
        else item = next;
    }
    const size_t used = strlen(nested), room = SHARD_NESTED_BYTES - used;
    if ((size_t)snprintf(nested + used, room, "%.*s=%.*s ", name.length, name.start, value.length, value.start) < room)
        return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_ARGUMENT, "the options of fields take more than %d characters", SHARD_NESTED_BYTES - 1);
}

static shard_status set(const char *caller, shard_solver_options *options, span name, span value) {
    const option *entry = table;
    span own = name;
    for (int skipped = 0; (skipped = field_prefix(own)) > 0;) own = (span){own.start + skipped, own.length - skipped};
    SHARD_CHECK(find(caller, options, own, &entry));
    const double number = read_value(entry, value);
    if (!accepts(entry, number)) {
        describe(entry);
        return SHARD_FAIL(SHARD_ERR_ARGUMENT, "option '%.*s' must be %s, got '%.*s'", name.length, name.start,
                          shard_last_error(), value.length, value.start);
    }
    if (own.length == name.length) {
        put(options, entry, number);
        return SHARD_OK;
    }
    char nested[SHARD_NESTED_BYTES];
    memcpy(nested, options->nested, sizeof nested);
    SHARD_CHECK(list_nested(nested, name, value));
    memcpy(options->nested, nested, sizeof nested);
    return SHARD_OK;
}

static shard_status set_each(const char *caller, shard_solver_options *options, span prefix, const char *list) {
    static const char separators[] = " \t\r\n,";
    for (list += strspn(list, separators); *list; list += strspn(list, separators)) {
        const int length = (int)strcspn(list, separators), equals = (int)strcspn(list, "=");
        if (equals == 0 || equals + 1 >= length)
            return SHARD_FAIL(SHARD_ERR_ARGUMENT, "options must be a list of name=value, got '%.*s'", length, list);
        const int skipped = prefix.length > 0 ? prefix.length + 1 : 0;
        const bool is_ours = skipped == 0 || (skipped <= equals && equal(prefix, (span){list, prefix.length}) &&
                                              list[prefix.length] == '.');
        if (is_ours)
            SHARD_CHECK(set(caller, options, (span){list + skipped, equals - skipped},
                            (span){list + equals + 1, length - equals - 1}));
        list += length;
    }
    return SHARD_OK;
}

void shard_solver_options_init(shard_solver_options *options, size_t size) {
    shard_solver_options defaults = {0};
    for (const option *entry = table; entry < table + OPTIONS; entry++) put(&defaults, entry, entry->usual);
    shard_give_options(options, size, &defaults, sizeof defaults);
}

shard_status shard_solver_options_set(shard_solver_options *options, const char *name, const char *value) {
    SHARD_REQUIRE_POINTER(options);
    SHARD_REQUIRE_POINTER(name);
    SHARD_REQUIRE_POINTER(value);
    return set(__func__, options, span_of(name), span_of(value));
}

shard_status shard_solver_options_parse(shard_solver_options *options, const char *prefix, const char *list) {
    SHARD_REQUIRE_POINTER(options);
    SHARD_REQUIRE_POINTER(list);
    const span part = span_of(prefix ? prefix : "");
    shard_solver_options trial = {0};
    memcpy(&trial, options, options->size < sizeof trial ? options->size : sizeof trial);
    trial.size = options->size;
    SHARD_CHECK(set_each(__func__, &trial, part, list));
    return set_each(__func__, options, part, list);
}

shard_status shard_solver_options_get(const shard_solver_options *options, const char *name, char *text, size_t bytes) {
    SHARD_REQUIRE_POINTER(options);
    SHARD_REQUIRE_POINTER(name);
    SHARD_REQUIRE_POINTER(text);
    const option *entry = table;
    shard_solver_options fields[2];
    for (int depth = 0, skipped = 0; (skipped = field_prefix(span_of(name))) > 0; depth++, name += skipped) {
        shard_solver_options *own = &fields[depth % 2];
        *own = shard_solver_defaults();
        SHARD_CHECK(set_each(__func__, own, (span){name, skipped - 1}, options->nested));
        options = own;
    }
    SHARD_CHECK(find(__func__, options, span_of(name), &entry));
    const double value = get(options, entry);
    char digits[SHARD_NUMBER_BYTES];
    const span found =
        entry->info.choices ? choice_at(entry, value) : (span){digits, (int)(shard_print_real(digits, value) - digits)};
    SHARD_REQUIRE_SIZE(bytes, (size_t)found.length < bytes, "must be %d or more", found.length + 1);
    (void)snprintf(text, bytes, "%.*s", found.length, found.start);
    return SHARD_OK;
}

const shard_option_info *shard_solver_option_at(int index) {
    return index >= 0 && index < OPTIONS ? &table[index].info : NULL;
}

static shard_status check(const char *caller, const shard_solver_options *options) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, options, memchr(options->nested, 0, sizeof options->nested),
                     "has no end to the options of its fields");
    for (const option *entry = table; entry < table + OPTIONS; entry++) {
        const double value = get(options, entry);
        if (accepts(entry, value)) continue;
        describe(entry);
        return SHARD_FAIL(SHARD_ERR_ARGUMENT, "%s: option '%s' must be %s, got %g", caller, short_name(entry),
                          shard_last_error(), value);
    }
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, options,
                     !options->user_precond.apply || options->precond == SHARD_PRECOND_AUTO,
                     "asks for the preconditioner %s and also gives one", shard_kind_of(options->precond)->name);
    if (options->precond == SHARD_PRECOND_DIRECT && !shard_has_direct)
        return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "a direct solve needs MUMPS, and this build of Shard has none");
    return SHARD_OK;
}

/* A number that differs for different options, callbacks counting only as present or absent. */
static double digest_of(const shard_solver_options *options) {
    uint64_t digest = 2U * !options->user_precond.apply + !options->monitor.watch;
    for (const option *entry = table; entry < table + OPTIONS; entry++) {
        const double value = get(options, entry);
        uint64_t bits = 0;
        memcpy(&bits, &value, sizeof bits);
        digest = (digest ^ bits) * 0xd6e8feb86659fd93U;
        digest ^= digest >> 29;
    }
    for (const char *letter = options->nested; letter < options->nested + SHARD_NESTED_BYTES && *letter; letter++)
        digest = (digest ^ (unsigned char)*letter) * 0xd6e8feb86659fd93U;
    return (double)(digest >> 11);
}

shard_status shard_take_solver_options(const char *caller, shard_comm *comm, shard_status status,
                                       const shard_solver_options *options, shard_solver_options *taken) {
    *taken = shard_solver_defaults();
    if (status == SHARD_OK) status = shard_take_options(caller, options, taken);
    if (status == SHARD_OK) status = check(caller, taken);
    const double digest = digest_of(taken);
    double highest[] = {digest, -digest};
    SHARD_CHECK(shard_allreduce(comm, status, highest, 2, MPI_DOUBLE, MPI_MAX));
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, options, highest[0] == -highest[1], "differs between ranks");
    return SHARD_OK;
}

unsigned shard_staled_by(const shard_solver_options *old, const shard_solver_options *changed, const char *precond) {
    unsigned stale = !old->user_precond.apply != !changed->user_precond.apply ? SHARD_STALES_METHOD : 0;
    const bool has_fields = strcmp(precond, shard_block_kind.name) == 0; /* which start from its options */
    if (has_fields && (strcmp(old->nested, changed->nested) != 0 || old->method != changed->method))
        stale |= SHARD_STALES_PRECONDITIONER;
    if (strcmp(precond, shard_maxwell_kind.name) == 0) precond = shard_amg_kind.name; /* whose options it takes */
    for (const option *entry = table; entry < table + OPTIONS; entry++) {
        const span owner = {entry->info.name, (int)(short_name(entry) - entry->info.name) - 1};
        const bool applies = owner.length < 0 || has_fields || equal(owner, span_of(precond));
        if (applies && get(old, entry) != get(changed, entry)) stale |= entry->stales;
    }
    return stale;
}
