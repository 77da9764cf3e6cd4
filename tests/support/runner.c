#include "runner.h"

#include <fnmatch.h>
#include <getopt.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { EXIT_USAGE = 2, EXIT_SKIPPED = 77, SEVERAL_THREADS = 3 };

static const char usage[] =
    "usage: %s [OPTIONS] [CASE...]\n"
    "  CASE            a case's name, or a pattern such as 'spmv*' (SHARD_TEST_CASES; all by default)\n"
    "  --backend NAME  cpu, gpu, or an environment such as cpu-avx2-t3 (SHARD_TEST_BACKEND; all present by default)\n"
    "  --small         small sizes, for slow tools (SHARD_TEST_SMALL=1)\n"
    "  --list          print the cases\n"
    "Asking for an absent GPU is a failure, or a skip with SHARD_TEST_GPU_OPTIONAL=1.\n";

static struct {
    test_case *cases;
    test_ranks ranks;
    const char *backend;
    char **patterns;
    int pattern_count;
    bool small;
    int passed, failed, skipped;
    const char *skip_reason;
    jmp_buf leave_case;
} run;

/* In order of name, whatever order the linker runs the constructors in. */
void test_register(test_case *entry) {
    test_case **link = &run.cases;
    while (*link && strcmp((*link)->name, entry->name) < 0) link = &(*link)->next;
    entry->next = *link;
    *link = entry;
}

void test_abandon(void) {
    if (test_failure_count() == 0) FAIL("the case was abandoned");
    if (run.ranks.abort) run.ranks.abort();
    longjmp(run.leave_case, 1);
}

void test_skip(const char *reason) {
    run.skip_reason = reason;
    longjmp(run.leave_case, 1);
}

static char *setting(const char *variable) {
    char *value = getenv(variable);
    return value && *value && strcmp(value, "0") != 0 ? value : NULL;
}

const char *test_matrix_folder(void) {
    const char *folder = setting("SHARD_TEST_MATRICES");
    if (!folder) test_skip("SHARD_TEST_MATRICES names no folder of public matrices");
    return folder;
}

static double seconds(void) {
    struct timespec now;
    (void)timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void run_to_its_end(void (*step)(const test_env *), const test_env *env) {
    if (setjmp(run.leave_case) == 0) step(env);
}

static void clean_up(const test_env *env) {
    (void)test_allocation_failed();
    test_describe("at its end");
    EXPECT_OK(shard_context_wait(env->context));
    test_release(0);
    shard_context_info info;
    MUST(shard_context_describe(env->context, &info));
    if (test_failure_count() == 0) EXPECT_EQ("bytes still in use", info.bytes_in_use, 0);
}

/* A sanitizer cannot do this in an MPI program, where it would report MPI's own leaks. */
static void expect_no_leaks(void) {
    const int blocks = test_take_leaked_blocks(), handles = run.ranks.sum ? run.ranks.take_leaked_handles() : 0;
    if (test_failure_count() > 0) return;
    EXPECT_EQ("host blocks never freed", blocks, 0);
    EXPECT_EQ("MPI handles never freed", handles, 0);
}

static void run_case(const test_case *entry, test_env env) {
    char label[200];
    (void)snprintf(label, sizeof label, run.ranks.sum ? "%s [%s, rank %d]" : "%s [%s]", entry->name, env.name,
                   run.ranks.rank);
    test_begin_case(label);
    run.skip_reason = NULL;
    const double start = seconds();
    if (EXPECT_OK(shard_context_create(&env.options, &env.context))) {
        env.storage = env.context;
        run_to_its_end(entry->run, &env);
        run_to_its_end(clean_up, &env);
        shard_context_destroy(env.context);
    }
    expect_no_leaks();
    const int failures = run.ranks.sum ? run.ranks.sum(test_failure_count()) : test_failure_count();
    if (failures) run.failed++;
    else if (run.skip_reason) run.skipped++;
    else run.passed++;
    if (run.ranks.rank != 0) return;
    if (failures) printf("FAIL  %s [%s]: %d expectations\n", entry->name, env.name, failures);
    else if (run.skip_reason) printf("skip  %s [%s]: %s\n", entry->name, env.name, run.skip_reason);
    else printf("ok    %s [%s] %.2f s\n", entry->name, env.name, seconds() - start);
}

static bool is_selected(const test_case *entry) {
    const bool on_request = entry->scope == TEST_ON_REQUEST;
    for (int i = 0; i < run.pattern_count; i++)
        if ((on_request ? strcmp(run.patterns[i], entry->name) : fnmatch(run.patterns[i], entry->name, 0)) == 0)
            return true;
    return run.pattern_count == 0 && !on_request;
}

static bool is_wanted(const char *name) { return !run.backend || strncmp(name, run.backend, strlen(run.backend)) == 0; }

/* `main` marks the environment that stands for its whole back end. */
static void run_in(const test_env *env, bool main) {
    if (!is_wanted(env->name)) return;
    for (const test_case *entry = run.cases; entry; entry = entry->next) {
        const bool fits =
            entry->scope == TEST_IN_ALL || (main && entry->scope != (env->gpu ? TEST_IN_CPU : TEST_IN_GPU));
        if (fits && is_selected(entry)) run_case(entry, *env);
    }
}

static bool cpu_lacks(const shard_context_options *options) {
    shard_context *context = NULL;
    const shard_status status = shard_context_create(options, &context);
    shard_context_destroy(context);
    return status == SHARD_ERR_UNSUPPORTED;
}

static void run_on_cpu(void) {
    static const char *const isa_names[] = {"auto", "portable", "avx2", "avx512"};
    test_env env = {.name = "cpu", .options = shard_context_defaults(), .small = run.small};
    env.options.backend = SHARD_BACKEND_CPU;
    env.options.threads = 1;
    if (run.ranks.sum) {
        run_in(&env, true);
        return;
    }
    bool best = true;
    for (int isa = SHARD_ISA_AVX512; isa >= SHARD_ISA_PORTABLE; isa--) {
        env.options.isa = (shard_isa)isa;
        if (cpu_lacks(&env.options)) continue;
        for (int threads = 1; threads <= SEVERAL_THREADS; threads += SEVERAL_THREADS - 1) {
            env.options.threads = threads;
            (void)snprintf(env.name, sizeof env.name, "cpu-%s-t%d", isa_names[isa], threads);
            run_in(&env, best);
            best = false;
        }
    }
}

static void run_on_gpu(void) {
    test_env env = {.name = "gpu", .options = shard_context_defaults(), .gpu = true};
    env.options.backend = SHARD_BACKEND_GPU;
    env.small = run.small || SHARD_TEST_EMULATOR;
    if (!is_wanted(env.name)) return;
    if (shard_gpu_count() > 0) {
        run_in(&env, true);
    } else if (run.backend) {
        if (run.ranks.rank == 0) puts("The GPU back end was asked for, but this build or this machine has no GPU.");
        if (setting("SHARD_TEST_GPU_OPTIONAL")) run.skipped++;
        else run.failed++;
    }
}

/* Returns the exit status if the program is to end here, or else -1. */
static int parse_arguments(int argc, char **argv) {
    static const struct option options[] = {{"backend", required_argument, NULL, 'b'},
                                            {"small", no_argument, NULL, 's'},
                                            {"list", no_argument, NULL, 'l'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    static char *pattern_from_environment;
    run.backend = setting("SHARD_TEST_BACKEND");
    run.small = setting("SHARD_TEST_SMALL");
    for (int option = 0; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        switch (option) {
        case 'b': run.backend = optarg; break;
        case 's': run.small = true; break;
        case 'l':
            for (const test_case *entry = run.cases; entry; entry = entry->next) puts(entry->name);
            return EXIT_SUCCESS;
        default: printf(usage, argv[0]); return option == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
        }
    }
    pattern_from_environment = setting("SHARD_TEST_CASES");
    run.patterns = optind < argc ? argv + optind : &pattern_from_environment;
    run.pattern_count = optind < argc ? argc - optind : pattern_from_environment != NULL;
    return -1;
}

int test_run(int argc, char **argv, test_ranks ranks) {
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    run.ranks = ranks;
    const int early_status = parse_arguments(argc, argv);
    if (early_status >= 0) return early_status;
    run_on_cpu();
    run_on_gpu();
    if (ranks.rank == 0) printf("%d passed, %d failed, %d skipped\n", run.passed, run.failed, run.skipped);
    if (run.failed) return EXIT_FAILURE;
    if (run.passed) return EXIT_SUCCESS;
    return run.skipped ? EXIT_SKIPPED : EXIT_USAGE; /* a selection that matches nothing is a mistake */
}
