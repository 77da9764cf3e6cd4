/* The plug-in is tested as a program meets it: through PETSc's own calls and options. */
#ifndef SHARD_TEST_PETSC_FIXTURE_H
#define SHARD_TEST_PETSC_FIXTURE_H

#include "test.h"

#include <petscksp.h>

/* A grid of this side is large enough for `auto` to take multigrid. */
enum { SMALL = 8, LARGE = 33 };

/* fixture.c */

#define PETSC(call)                                                                                                    \
    (EXPECT_EQ(#call, call, 0) ? (void)0 : (test_fail(__FILE__, __LINE__, "%s", last_petsc_error()), test_abandon()))
/* The call fails, and its message contains `mention`. */
#define EXPECT_PETSC_ERROR(call, mention) EXPECT(mention, (call) != 0 && strstr(last_petsc_error(), mention))

const char *last_petsc_error(void);
/* Starts PETSc with the plug-in, unless it runs already. */
void start_petsc(const test_env *env);
/* Destroys an object when the case ends. */
void *kept(void *object);
/* Replaces all options but the back end. */
void set_options(const char *options);
/* A KSP that has read these options. Its rtol is 1e-9 unless they give one. */
KSP solver_for(Mat a, const char *options);

/* A system with a known solution, and x = 0. */
typedef struct {
    Mat a;
    Vec b, x, exact;
} known_system;

known_system system_of(Mat a);
/* Makes b again, for the matrix as it now is. */
void renew_rhs(const known_system *system);
double error_of(const known_system *system);
double residual_of(const known_system *system); /* not relative */
double norm_of(Vec v);
KSPConvergedReason reason_of(KSP ksp);
PetscInt steps_of(KSP ksp);
/* Solves for the matrix as it now is, and expects convergence to the right x. */
void expect_solved(const char *name, KSP ksp, const known_system *system);
/* Whether KSPView() prints `text`. */
bool view_has(KSP ksp, const char *text);

/* problems.c. These are AIJ matrices on a square grid. */

/* Diffusion, with fixed boundary values. `wind` makes it nonsymmetric, and where scalars are complex, complex. */
Mat diffusion(PetscInt side, double wind);
/* The same with no fixed value, so that the constant is a null vector. */
Mat floating_diffusion(PetscInt side);
/* Springs along the edges and diagonals, with two unknowns a node and one side held. */
Mat truss(PetscInt side);
/* Each node has an edge to the east and one to the north; nodes past the grid are removed. */
Mat gradient(PetscInt side);
/* curl curl + a small mass, on those edges. */
Mat curl_curl(PetscInt side);
/* The nest [I G; G^T 0]. */
Mat mixed_diffusion(PetscInt side);
/* x and y of `count` nodes from `first` on. */
PetscReal *coordinates_of(PetscInt side, PetscInt first, PetscInt count);

#endif
