/* Looks for the mock GTL as Cray MPICH looks for the real one. */
#include <dlfcn.h>
#include <stddef.h>

int main(void) { return dlsym(dlopen(NULL, RTLD_NOW), "gtl_is_loaded") == NULL; }
