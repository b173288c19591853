// The host's version of a `loop` construct.

#include "data.h"

namespace heddle {

// The accessors and lambdas of C++ are left out, or hardly any such loop would keep its threads.
static bool may_call_worksharing(gimple *it) {
  if (!is_gimple_call(it) || gimple_call_internal_p(it) || gimple_call_flags(it) & (ECF_CONST | ECF_PURE)) return false;
  tree callee = gimple_call_fndecl(it);
  if (!callee) return true;
  bool is_library = fndecl_built_in_p(callee) || DECL_IN_SYSTEM_HEADER(callee) || DECL_ARTIFICIAL(callee) ||
                    startswith(name_of(callee).c_str(), "_gfortran_");
  return !is_library && !(lang_GNU_CXX() && DECL_DECLARED_INLINE_P(callee));
}

// GCC shares a `loop` over the teams among threads. A `loop bind(parallel)` in a routine that it calls would share its
// iterations among the same threads again, and lose most of them. The link mends that for the device; the host gets
// one thread.
void limit_host_threads(function *fun) {
  any_statement(fun->gimple_body, [](gimple *it) {
    gomp_for *loop = dyn_cast<gomp_for *>(it);
    if (!loop || gimple_omp_for_kind(loop) != GF_OMP_FOR_KIND_DISTRIBUTE || !gimple_omp_for_combined_p(loop) ||
        !omp_find_clause(gimple_omp_for_clauses(loop), OMP_CLAUSE_ORDER) ||
        !any_statement(gimple_omp_body(loop), may_call_worksharing))
      return false;
    any_statement(gimple_omp_body(loop), [](gimple *inner) {
      gomp_parallel *parallel = dyn_cast<gomp_parallel *>(inner);
      if (!parallel || omp_find_clause(gimple_omp_parallel_clauses(parallel), OMP_CLAUSE_NUM_THREADS))
        return !!parallel;
      tree clause = build_omp_clause(gimple_location(parallel), OMP_CLAUSE_NUM_THREADS);
      OMP_CLAUSE_NUM_THREADS_EXPR(clause) = integer_one_node;
      OMP_CLAUSE_CHAIN(clause) = std::exchange(*gimple_omp_parallel_clauses_ptr(parallel), clause);
      return true;
    });
    return false;
  });
}

static bool is_atomic_or_query(gimple *it) {
  tree callee = is_gimple_call(it) ? gimple_call_fndecl(it) : NULL_TREE;
  return is_a<gomp_atomic_load *>(it) || (callee && startswith(name_of(callee).c_str(), "omp_"));
}

// NVIDIA's compilers allow `atomic` and OpenMP's routines in a `loop`. GCC refuses them under `order(concurrent)`, so
// that goes.
void order_loops_for_host(function *fun) {
  any_statement(fun->gimple_body, [&](gimple *it) {
    gomp_for *loop = dyn_cast<gomp_for *>(it);
    for (tree *link = loop ? gimple_omp_for_clauses_ptr(loop) : nullptr; link && *link;)
      if (OMP_CLAUSE_CODE(*link) == OMP_CLAUSE_ORDER && any_statement(gimple_omp_body(loop), is_atomic_or_query))
        *link = OMP_CLAUSE_CHAIN(*link);
      else
        link = &OMP_CLAUSE_CHAIN(*link);
    return false;
  });
}

} // namespace heddle
