#include "runner.h"

int main(int argc, char **argv) { return test_run(argc, argv, (test_ranks){0}); }
