/* The host routines of OpenMP 4.5 for a team of one thread, which is what is left when the
   directives are ignored. */
#ifndef LLVMR_OMP_H
#define LLVMR_OMP_H

#pragma clang system_header
#include <sys/time.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct { int depth; } omp_lock_t;
typedef struct { int depth; } omp_nest_lock_t;

typedef enum omp_sched_t {
  omp_sched_static = 1, omp_sched_dynamic, omp_sched_guided, omp_sched_auto
} omp_sched_t;

typedef enum omp_proc_bind_t {
  omp_proc_bind_false, omp_proc_bind_true, omp_proc_bind_master, omp_proc_bind_close,
  omp_proc_bind_spread
} omp_proc_bind_t;

typedef enum omp_lock_hint_t {
  omp_lock_hint_none = 0, omp_lock_hint_uncontended = 1, omp_lock_hint_contended = 2,
  omp_lock_hint_nonspeculative = 4, omp_lock_hint_speculative = 8
} omp_lock_hint_t;

#define LLVMR_OMP static __inline__

/* The installed package may have more threads, so no analysis may rely on these answers. */
LLVMR_OMP int llvmr_omp_opaque(int value) { __asm__("" : "+r"(value)); return value; }
#define LLVMR_OMP_QUERY(name, value) LLVMR_OMP int name(void) { return llvmr_omp_opaque(value); }

LLVMR_OMP_QUERY(omp_get_num_threads, 1)
LLVMR_OMP_QUERY(omp_get_max_threads, 1)
LLVMR_OMP_QUERY(omp_get_thread_limit, 1)
LLVMR_OMP_QUERY(omp_get_thread_num, 0)
LLVMR_OMP_QUERY(omp_get_num_procs, 1)
LLVMR_OMP_QUERY(omp_in_parallel, 0)
LLVMR_OMP_QUERY(omp_in_final, 0)
LLVMR_OMP_QUERY(omp_get_dynamic, 0)
LLVMR_OMP_QUERY(omp_get_nested, 0)
LLVMR_OMP_QUERY(omp_get_cancellation, 0)
LLVMR_OMP_QUERY(omp_get_level, 0)
LLVMR_OMP_QUERY(omp_get_active_level, 0)
LLVMR_OMP_QUERY(omp_get_max_active_levels, 0)
LLVMR_OMP_QUERY(omp_get_max_task_priority, 0)
LLVMR_OMP_QUERY(omp_get_num_places, 0)
LLVMR_OMP_QUERY(omp_get_place_num, -1)
LLVMR_OMP_QUERY(omp_get_partition_num_places, 0)
LLVMR_OMP_QUERY(omp_get_num_devices, 0)
LLVMR_OMP_QUERY(omp_get_default_device, 0)
LLVMR_OMP_QUERY(omp_get_initial_device, 0)
LLVMR_OMP_QUERY(omp_is_initial_device, 1)
LLVMR_OMP_QUERY(omp_get_num_teams, 1)
LLVMR_OMP_QUERY(omp_get_team_num, 0)

LLVMR_OMP int omp_get_ancestor_thread_num(int level) { return llvmr_omp_opaque(level ? -1 : 0); }
LLVMR_OMP int omp_get_team_size(int level) { return llvmr_omp_opaque(level ? -1 : 1); }
LLVMR_OMP int omp_get_place_num_procs(int place) { return llvmr_omp_opaque(0); }
LLVMR_OMP void omp_get_place_proc_ids(int place, int *ids) {}
LLVMR_OMP void omp_get_partition_place_nums(int *places) {}
LLVMR_OMP omp_proc_bind_t omp_get_proc_bind(void) { return (omp_proc_bind_t) llvmr_omp_opaque(0); }
LLVMR_OMP void omp_get_schedule(omp_sched_t *kind, int *chunk) {
  *kind = (omp_sched_t) llvmr_omp_opaque(omp_sched_static);
  *chunk = llvmr_omp_opaque(0);
}

LLVMR_OMP void omp_set_num_threads(int threads) {}
LLVMR_OMP void omp_set_dynamic(int dynamic) {}
LLVMR_OMP void omp_set_nested(int nested) {}
LLVMR_OMP void omp_set_max_active_levels(int levels) {}
LLVMR_OMP void omp_set_default_device(int device) {}
LLVMR_OMP void omp_set_schedule(omp_sched_t kind, int chunk) {}

LLVMR_OMP void omp_init_lock(omp_lock_t *lock) { lock->depth = 0; }
LLVMR_OMP void omp_init_lock_with_hint(omp_lock_t *lock, omp_lock_hint_t hint) { lock->depth = 0; }
LLVMR_OMP void omp_destroy_lock(omp_lock_t *lock) {}
LLVMR_OMP void omp_set_lock(omp_lock_t *lock) { lock->depth = 1; }
LLVMR_OMP void omp_unset_lock(omp_lock_t *lock) { lock->depth = 0; }
LLVMR_OMP int omp_test_lock(omp_lock_t *lock) {
  return llvmr_omp_opaque(lock->depth ? 0 : ++lock->depth);
}

LLVMR_OMP void omp_init_nest_lock(omp_nest_lock_t *lock) { lock->depth = 0; }
LLVMR_OMP void omp_init_nest_lock_with_hint(omp_nest_lock_t *lock, omp_lock_hint_t hint) {
  lock->depth = 0;
}
LLVMR_OMP void omp_destroy_nest_lock(omp_nest_lock_t *lock) {}
LLVMR_OMP void omp_set_nest_lock(omp_nest_lock_t *lock) { lock->depth++; }
LLVMR_OMP void omp_unset_nest_lock(omp_nest_lock_t *lock) { lock->depth--; }
LLVMR_OMP int omp_test_nest_lock(omp_nest_lock_t *lock) { return llvmr_omp_opaque(++lock->depth); }

LLVMR_OMP double omp_get_wtick(void) { return 1e-6 * llvmr_omp_opaque(1); }
LLVMR_OMP double omp_get_wtime(void) {
  struct timeval now;
  gettimeofday(&now, 0);
  return now.tv_sec + 1e-6 * now.tv_usec;
}

#undef LLVMR_OMP_QUERY
#undef LLVMR_OMP

#ifdef __cplusplus
}
#endif

#endif
