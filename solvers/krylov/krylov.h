/* An inner solve: a Krylov method, from a true residual r to a correction x with A x near r.
 *
 * A method only queues work. Its scalars stay in back-end memory, and a stop flag there freezes its vectors, so the
 * host may look as seldom as it likes without changing the result. */
#ifndef SHARD_KRYLOV_KRYLOV_H
#define SHARD_KRYLOV_KRYLOV_H

#include "solvers/operator/system.h"

/* The usual `period` of an inner solve. */
enum { SHARD_CHECK_PERIOD = 50 };

/* Why an inner solve ended. Methods put the first four in the stop flag. */
typedef enum {
    SHARD_KRYLOV_RUNNING,
    SHARD_KRYLOV_REACHED,    /* the method's own estimate meets the target */
    SHARD_KRYLOV_RESTART,    /* the method can go on only from a new residual */
    SHARD_KRYLOV_BREAKDOWN,  /* the last step came to nothing */
    SHARD_KRYLOV_INDEFINITE, /* CG met curvature of both signs */
    SHARD_KRYLOV_STEP_LIMIT,
    SHARD_KRYLOV_INTERRUPTED /* by the observer */
} shard_krylov_ending;

/* The scalars that all methods have; their own follow, and start at zero. */
enum {
    SHARD_SLOT_STEPS = SHARD_STOP_SCALAR + 1,
    SHARD_SLOT_ESTIMATE, /* of the residual's norm over the first one's */
    SHARD_SLOT_ENERGY,   /* CG: by how much the error's squared A-norm has fallen... */
    SHARD_SLOT_GAIN,     /* ...and by how much in the last step */
    SHARD_SLOT_ZERO,
    SHARD_SLOT_ONE,
    SHARD_SLOT_TARGET,
    SHARD_SLOT_FIRST_NORM,
    SHARD_SLOT_TOLERANCE, /* what the method's `tolerance` gives */
    SHARD_SLOT_OWN
};

typedef struct shard_krylov shard_krylov;
typedef struct shard_arnoldi shard_arnoldi;

typedef struct {
    const char *name;
    bool is_cg;  /* in any form */
    bool weighs; /* its estimate is of the residual's 2-norm, and takes the inner solve's weights */
    int vectors; /* that it needs besides r and x, and besides any basis */
    /* Optional. The threshold of the method's test for breakdown. */
    double (*tolerance)(const shard_krylov *krylov);
    /* `pass` holds the steps that scale r and clear x. */
    void (*start)(shard_krylov *krylov, shard_pass *pass);
    /* Queues step number krylov->queued. */
    void (*step)(shard_krylov *krylov);
    /* Optional. Steps of one form, 0 or 1, queue the same work; -1 is for a step unlike any other. Without it, all are
     * of form 0. */
    int (*form)(const shard_krylov *krylov);
    /* Optional. Sets `steps`, `estimate` and `ending` for a method that does not keep them in its scalars. */
    void (*check)(shard_krylov *krylov);
    /* Optional. Where the preconditioned residual lies, times `scale`, after an inner solve that reached its target. */
    const void *(*preconditioned_residual)(const shard_krylov *krylov);
    /* Optional. Completes x, with the stop flag out of the way. */
    void (*finish)(shard_krylov *krylov);
} shard_krylov_method;

struct shard_krylov {
    shard_system *system;
    const shard_krylov_method *method;
    const shard_vectors *work;
    shard_arnoldi *arnoldi;           /* GMRES only */
    shard_scalar *slots, *host_slots; /* SHARD_METHOD_SCALARS, the second pinned; NULL for the system's */
    void *r;                          /* is overwritten */
    void *x;                          /* gets the correction times `scale` */
    const void *weights;              /* unless it is NULL, the residual is measured with its rows times these */
    double norm;                      /* of r, measured in that way; finite and not zero */
    double target;                    /* the factor by which that norm should fall */
    int64_t step_limit;
    int period;         /* the host looks at every multiple of this many steps, and judges progress only there */
    int graph_after;    /* the steps of a form before a GPU replays it; 0 for never */
    bool cautious;      /* an earlier inner solve disappointed: pay for safety */
    bool need_definite; /* CG ends on an indefinite system, since a better method is waiting */
    bool every_step;    /* callbacks are about, and must see no step that is queued in vain */
    bool blind;         /* the host looks only after the last step */
    bool sums_within;   /* the operator or the preconditioner may sum or agree, so no other sum may be under way */
    /* Optional. Is called after each look, with the same values on every rank, and returns true to end the inner solve.
     */
    bool (*observe)(void *observer, const shard_krylov *krylov);
    void *observer;

    double scale; /* a power of two that brings the norm near 1, so that no square overflows */
    int64_t queued, steps;
    double estimate, energy, gain;
    shard_krylov_ending ending;
};

extern const shard_krylov_method shard_cg, shard_cg_single, shard_cg_pipelined, shard_bicgstab, shard_minres,
    shard_gmres;
/* x is the preconditioned r, for a preconditioner that is exact. */
extern const shard_krylov_method shard_substitution;

/* NULL for SHARD_METHOD_AUTO and past the last; the classic form for SHARD_METHOD_CG. */
const shard_krylov_method *shard_method_of(shard_method method);

/* Collective. Sets `scale` and the fields after it, which start at zero. */
void shard_krylov_run(shard_krylov *krylov);

/* Collective. The same for up to SHARD_MOST_LANES inner solves, with one system and one method, and each with its own
 * vectors and scalars. They take their steps together, as script.h has it, until the last has ended, unobserved. */
void shard_krylov_run_together(shard_krylov *krylovs, int count, shard_script *scripts, shard_scalar *sums);

/* Collective. Queues `step_limit` steps with no look at them, for a method without `check` and `finish`. The host's
 * scalars must not have been used for anything else, since the copy from the last call may still be reading them. */
void shard_krylov_queue(shard_krylov *krylov);

static inline shard_scalar *shard_slot(const shard_krylov *krylov, int slot) { return krylov->slots + slot; }

static inline shard_weight shard_plus(const shard_krylov *krylov, int slot) {
    return (shard_weight){1, shard_slot(krylov, slot)};
}

static inline shard_weight shard_minus(const shard_krylov *krylov, int slot) {
    return (shard_weight){-1, shard_slot(krylov, slot)};
}

/* A method for any matrix takes the weights as a change of the system: W A x = W r, preconditioned by M^-1 W^-1. These
 * are shard_system_multiply() and shard_system_precondition() for that system. `scratch` is apart from x and y. */
void shard_krylov_multiply(shard_krylov *krylov, const void *x, void *y, const void *dot_with, shard_scalar *dot);
const void *shard_krylov_precondition(shard_krylov *krylov, shard_pass *pass, const void *x, void *y, void *scratch);

/* Sums `count` scalars from `first` over the ranks, and then runs a program. */
void shard_krylov_calculate(shard_krylov *krylov, int first, int count, const shard_instruction *program, size_t bytes);

/* GMRES's basis and Hessenberg matrix. A flexible one keeps the preconditioned vectors too, and so suits a
 * preconditioner that varies or is ill-conditioned. Local. */
shard_status shard_arnoldi_create(const shard_system *system, int restart, bool flexible, shard_arnoldi **out);
/* 0 and false for NULL. */
int shard_arnoldi_restart(const shard_arnoldi *arnoldi);
bool shard_arnoldi_is_flexible(const shard_arnoldi *arnoldi);
/* NULL is harmless. */
void shard_arnoldi_destroy(shard_arnoldi *arnoldi);

#endif
