// Finds the marks in a function, and gives its loops and calls the form that the device is to have.

#include "code_marks.h"

namespace heddle {

// What the host's version of the current function needs back, in the reverse order.
static std::vector<std::function<void()>> undoings;
// From `routine bind`: for a procedure's name, that of the device's version. A name in quotes is a symbol's.
static std::map<std::string, std::string> routine_bindings;

void read_binding(const std::string &pair) {
  size_t colon = pair.find(':');
  routine_bindings[pair.substr(0, colon)] = pair.substr(colon + 1);
}

static std::string plain_name(tree decl) { return decl && DECL_NAME(decl) ? IDENTIFIER_POINTER(DECL_NAME(decl)) : ""; }

// The function that the device calls in place of this one, if there is one.
static tree bound_to(tree function_decl) {
  auto binding = routine_bindings.find(plain_name(function_decl));
  if (binding == routine_bindings.end()) return NULL_TREE;
  bool is_symbol = binding->second[0] == '"';
  std::string name = is_symbol ? binding->second.substr(1, binding->second.size() - 2) : binding->second;
  cgraph_node *found = nullptr, *node;
  FOR_EACH_FUNCTION(node) {
    bool is_named =
        is_symbol ? IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(node->decl)) == name : plain_name(node->decl) == name;
    if (is_named && (!found || types_compatible_p(TREE_TYPE(node->decl), TREE_TYPE(function_decl)))) found = node;
  }
  if (found && found->decl == function_decl) return NULL_TREE;
  if (found) {
    // GCC compiles only what is referred to.
    if (found->definition) cgraph_node::get(current_function_decl)->create_reference(found, IPA_REF_ADDR);
    return found->decl;
  }
  tree declared = keep(build_fn_decl(name.c_str(), TREE_TYPE(function_decl)));
  DECL_ARTIFICIAL(declared) = false;
  if (is_symbol || lang_GNU_Fortran())
    SET_DECL_ASSEMBLER_NAME(declared, get_identifier((is_symbol ? name : name + "_").c_str()));
  return declared;
}

// Callers in other files may know nothing of the binding, so the function's own body becomes a call too.
static void forward_to(tree callee, function *fun) {
  auto_vec<tree> arguments;
  for (tree it = DECL_ARGUMENTS(fun->decl); it; it = DECL_CHAIN(it)) arguments.safe_push(it);
  gcall *call = gimple_build_call_vec(callee, arguments);
  tree result = DECL_RESULT(fun->decl), value = VOID_TYPE_P(TREE_TYPE(result)) ? NULL_TREE : result;
  gimple_call_set_lhs(call, value && DECL_BY_REFERENCE(result) ? build_simple_mem_ref(value) : value);
  gimple_set_location(call, DECL_SOURCE_LOCATION(fun->decl));
  gimple_seq body = nullptr;
  gimple_seq_add_stmt(&body, call);
  gimple_seq_add_stmt(&body, gimple_build_return(value));
  undoings.push_back([fun, own = std::exchange(fun->gimple_body, body)] { fun->gimple_body = own; });
}

static const omp_clause_code level_clauses[] = {OMP_CLAUSE_GANG, OMP_CLAUSE_WORKER, OMP_CLAUSE_VECTOR, OMP_CLAUSE_SEQ};

static void make_routine(tree decl, int level) {
  tree clause = build_omp_clause(DECL_SOURCE_LOCATION(decl), level_clauses[level]);
  if (!has_attribute(decl, "omp declare target"))
    DECL_ATTRIBUTES(decl) = tree_cons(get_identifier("omp declare target"), clause, DECL_ATTRIBUTES(decl));
  oacc_replace_fn_attrib(decl, oacc_build_routine_dims(clause));
}

// gfortran allows only `omp simd` in a pure procedure, so that stands in for `acc loop`. `levels` has a bit for each.
static void make_openacc_loop(gomp_for *loop, unsigned levels) {
  tree clauses = NULL_TREE;
  auto add = [&](tree clause) { OMP_CLAUSE_CHAIN(clause) = std::exchange(clauses, clause); };
  for (tree it = gimple_omp_for_clauses(loop); it; it = OMP_CLAUSE_CHAIN(it)) {
    omp_clause_code code = OMP_CLAUSE_CODE(it);
    if (code == OMP_CLAUSE_REDUCTION) add(copy_node(it));
    if (code != OMP_CLAUSE_PRIVATE && code != OMP_CLAUSE_LINEAR && code != OMP_CLAUSE_LASTPRIVATE) continue;
    add(build_omp_clause(OMP_CLAUSE_LOCATION(it), OMP_CLAUSE_PRIVATE));
    OMP_CLAUSE_DECL(clauses) = OMP_CLAUSE_DECL(it);
  }
  add(build_omp_clause(gimple_location(loop), OMP_CLAUSE_INDEPENDENT));
  for (int level = 0; level < GOMP_DIM_MAX; level++)
    if (levels >> level & 1) add(build_omp_clause(gimple_location(loop), level_clauses[level]));
  gimple_omp_for_set_kind(loop, GF_OMP_FOR_KIND_OACC_LOOP);
  gimple_omp_for_set_clauses(loop, clauses);
}

// A procedure that has a `loop` outside any region and no `routine` gets the outermost level that it names.
static void make_implicit_routine(gomp_for *loop) {
  pedwarn(gimple_location(loop), 0, "this %<acc loop%> is in neither a region nor a %<routine%>; %qD is taken for one",
          current_function_decl);
  int level = 0;
  while (level < GOMP_DIM_VECTOR && !omp_find_clause(gimple_omp_for_clauses(loop), level_clauses[level])) level++;
  make_routine(current_function_decl, level);
}

class MarkReader {
  // The outermost scope of the region or the function.
  gbind *scope = nullptr;
  bool is_in_region = false;
  // Whether a mark's arguments are being computed.
  bool is_collecting = false;
  Definitions definitions;
  // What the next loop gets.
  std::vector<Reduction> reductions;
  int levels = -1;

  static tree visit(gimple_stmt_iterator *at, bool *is_handled, walk_stmt_info *walk) {
    *is_handled = static_cast<MarkReader *>(walk->info)->read(at);
    return NULL_TREE;
  }

  // Returns whether it has read the statements inside, too.
  bool read(gimple_stmt_iterator *at) {
    gimple *it = gsi_stmt(*at);
    if (!scope) scope = dyn_cast<gbind *>(it);
    if (is_collecting && is_gimple_assign(it)) definitions.emplace_back(gimple_assign_lhs(it), as_a<gassign *>(it));
    if (gcall *call = dyn_cast<gcall *>(it)) return read_call(call, at), true;
    if (gomp_for *loop = dyn_cast<gomp_for *>(it)) return read_loop(loop), true;
    if (gimple_code(it) != GIMPLE_OMP_TARGET || !is_gimple_omp_offloaded(it)) return false;
    MarkReader region;
    region.is_in_region = true;
    return region.read_all(gimple_omp_body_ptr(it)), true;
  }

  void read_call(gcall *call, gimple_stmt_iterator *at) {
    tree callee = gimple_call_fndecl(call);
    std::string name = plain_name(callee);
    name.erase(0, name.find_first_not_of('_'));
    gimple_seq code = gimple_build_nop();
    if (name == "heddle_reduction_begins") {
      is_collecting = true;
    } else if (name == "heddle_reduction") {
      reductions.push_back(read_reduction(call, definitions, &code, scope));
      is_collecting = false, definitions.clear();
    } else if (name == "heddle_loop") {
      levels = tree_to_uhwi(gimple_call_arg(call, 0));
      make_routine(current_function_decl, tree_to_uhwi(gimple_call_arg(call, 1)));
    } else if (name == "heddle_routine") {
      make_routine(current_function_decl, tree_to_uhwi(gimple_call_arg(call, 0)));
    } else if (name != "heddle_region" && name != "heddle_atomic") {
      if (tree bound = callee ? bound_to(callee) : NULL_TREE) {
        gimple_call_set_fndecl(call, bound);
        undoings.push_back([call, callee] { gimple_call_set_fndecl(call, callee); });
      }
      return;
    }
    gsi_replace_with_seq(at, code, false);
  }

  void read_loop(gomp_for *loop) {
    if (int named = std::exchange(levels, -1); named >= 0) make_openacc_loop(loop, named);
    bool is_orphan = gimple_omp_for_kind(loop) == GF_OMP_FOR_KIND_OACC_LOOP && !is_in_region;
    if (is_orphan && !oacc_get_fn_attrib(current_function_decl)) make_implicit_routine(loop);
    std::vector<Reduction> own = std::exchange(reductions, {});
    for (const Reduction &reduction : own) {
      tree clause = reduction_clause(reduction, loop), others = gimple_omp_for_clauses(loop);
      if (!clause) continue;
      OMP_CLAUSE_CHAIN(clause) = others;
      gimple_omp_for_set_clauses(loop, clause);
      undoings.push_back([loop, others] { gimple_omp_for_set_clauses(loop, others); });
    }
    read_all(gimple_omp_body_ptr(loop));
  }

public:
  void read_all(gimple_seq *statements) {
    walk_stmt_info walk = {};
    walk.info = this;
    walk_gimple_seq_mod(statements, visit, nullptr, &walk);
  }
};

void apply_marks(function *fun) {
  MarkReader().read_all(&fun->gimple_body);
  if (tree bound = bound_to(fun->decl)) {
    export_unused(fun->gimple_body);
    forward_to(bound, fun);
  }
}

void undo_marks(function *) {
  for (; !undoings.empty(); undoings.pop_back()) undoings.back()();
}

// The host runs a `kernels` region on one thread, so GCC's search for its parallel loops would only be a way to crash.
void skip_host_parallelization(void *gate, void *) {
  if (!strcmp(current_pass->name, "ipa_oacc")) *static_cast<bool *>(gate) = false;
}

} // namespace heddle
