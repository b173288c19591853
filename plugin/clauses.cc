// Exports clauses, each private item with the front end's code for making, copying and destroying it.

#include "heddle.h"

namespace heddle {

// Builds and exports code that the host never gets. Empty if there is nothing to do but copy the bytes.
static Json export_hook(tree code, tree target) {
  if (!code || (TREE_CODE(code) == MODIFY_EXPR && TREE_OPERAND(code, 0) == target)) return "";
  gimple_seq statements = nullptr;
  push_gimplify_context();
  gimplify_and_add(unshare_expr(code), &statements);
  pop_gimplify_context(gimple_build_bind(NULL_TREE, nullptr, NULL_TREE));
  return statements ? export_block(statements) : "";
}

static Json export_hooks(tree clause, tree type, gimple *construct) {
  auto &hooks = lang_hooks.decls;
  omp_clause_code code = OMP_CLAUSE_CODE(clause);
  tree to = create_tmp_var_raw(build_pointer_type(type)), from = create_tmp_var_raw(TREE_TYPE(to));
  DECL_CONTEXT(to) = DECL_CONTEXT(from) = current_function_decl;
  DECL_SEEN_IN_BIND_EXPR_P(to) = DECL_SEEN_IN_BIND_EXPR_P(from) = 1;
  tree target = build_simple_mem_ref(to), source = build_simple_mem_ref(from);
  Object json;
  json.add("to", export_decl(to)).add("from", export_decl(from));
  bool copies = code == OMP_CLAUSE_FIRSTPRIVATE || (code == OMP_CLAUSE_LINEAR && !OMP_CLAUSE_LINEAR_NO_COPYIN(clause));
  if (code == OMP_CLAUSE_LASTPRIVATE || code == OMP_CLAUSE_LINEAR || code == OMP_CLAUSE_COPYPRIVATE)
    json.add("assign", export_hook(hooks.omp_clause_assign_op(clause, target, source), target));
  if (code == OMP_CLAUSE_COPYPRIVATE || (code == OMP_CLAUSE_LASTPRIVATE && OMP_CLAUSE_LASTPRIVATE_FIRSTPRIVATE(clause)))
    return json;
  // The class iterator of a `simd` has no default constructor on record.
  bool in_simd = gimple_code(construct) == GIMPLE_OMP_FOR && gimple_omp_for_kind(construct) == GF_OMP_FOR_KIND_SIMD;
  copies |= code == OMP_CLAUSE_LASTPRIVATE && OMP_CLAUSE_LASTPRIVATE_LOOP_IV(clause) && in_simd;
  tree make = (copies ? hooks.omp_clause_copy_ctor : hooks.omp_clause_default_ctor)(clause, target, source);
  json.flag("copies", copies).add("construct", export_hook(make, copies ? target : NULL_TREE));
  return json.add("destroy", export_hook(hooks.omp_clause_dtor(clause, target), NULL_TREE));
}

static Json export_reduction(tree clause) {
  Object json;
  json.add("operator", quote(get_tree_code_name(OMP_CLAUSE_REDUCTION_CODE(clause))));
  if (!OMP_CLAUSE_REDUCTION_PLACEHOLDER(clause)) return json;
  Object code;
  code.add("original", export_decl(OMP_CLAUSE_REDUCTION_PLACEHOLDER(clause)));
  if (tree element = OMP_CLAUSE_REDUCTION_DECL_PLACEHOLDER(clause)) code.add("element", export_decl(element));
  code.add("init", export_block(OMP_CLAUSE_REDUCTION_GIMPLE_INIT(clause)));
  return json.add("code", code.add("merge", export_block(OMP_CLAUSE_REDUCTION_GIMPLE_MERGE(clause))));
}

// An array section is `*(base + offset)`, where the base is a pointer, `&array` or `*reference`.
static tree export_section(Object &json, tree section) {
  tree base = TREE_OPERAND(section, 0);
  if (TREE_CODE(base) == POINTER_PLUS_EXPR) base = TREE_OPERAND(base, 0);
  tree last = TYPE_MAX_VALUE(TYPE_DOMAIN(TREE_TYPE(section)));
  json.add("section",
           Object().add("base", export_expr(base)).add("start", export_expr(section)).add("last", export_expr(last)));
  return DECL_P(base) ? base : TREE_OPERAND(base, 0);
}

static Json export_item(tree clause, gimple *construct) {
  Object json;
  omp_clause_code code = OMP_CLAUSE_CODE(clause);
  tree decl = OMP_CLAUSE_DECL(clause), type = TREE_TYPE(decl);
  if (TREE_CODE(decl) == MEM_REF) {
    decl = export_section(json, decl);
    type = TREE_TYPE(type);
  } else if (omp_privatize_by_reference(decl) &&
             !(code == OMP_CLAUSE_FIRSTPRIVATE && OMP_CLAUSE_FIRSTPRIVATE_NO_REFERENCE(clause))) {
    json.flag("by_reference", true).flag("optional", omp_check_optional_argument(decl, false));
    type = TREE_TYPE(type);
  }
  json.add("var", export_decl(decl)).add("type", export_type(type)).add("bytes", export_expr(TYPE_SIZE_UNIT(type)));
  if (tree pointer = pointer_of_variable_sized(decl)) json.add("pointer", export_decl(pointer));
  bool reduces = code == OMP_CLAUSE_REDUCTION || code == OMP_CLAUSE_IN_REDUCTION;
  if (reduces) json.add("reduction", export_reduction(clause));
  // gfortran's hooks take only variables. The sections that Heddle makes hold nothing but numbers.
  bool is_fortran_section = lang_GNU_Fortran() && TREE_CODE(OMP_CLAUSE_DECL(clause)) == MEM_REF;
  bool may_have_hooks = (AGGREGATE_TYPE_P(type) || POINTER_TYPE_P(type)) && !is_fortran_section;
  if (may_have_hooks && (!reduces || OMP_CLAUSE_REDUCTION_PLACEHOLDER(clause)))
    json.add("hooks", export_hooks(clause, type, construct));
  if (code == OMP_CLAUSE_LASTPRIVATE) json.add("finish", export_block(OMP_CLAUSE_LASTPRIVATE_GIMPLE_SEQ(clause)));
  if (code == OMP_CLAUSE_LINEAR) json.add("finish", export_block(OMP_CLAUSE_LINEAR_GIMPLE_SEQ(clause)));
  return json;
}

static Json export_modifiers(tree it) {
  std::vector<Json> names;
  auto add = [&](const char *name, bool holds) {
    if (holds) names.push_back(quote(name));
  };
  switch (OMP_CLAUSE_CODE(it)) {
  case OMP_CLAUSE_PRIVATE:
    add("outer", OMP_CLAUSE_PRIVATE_OUTER_REF(it));
    add("debug", OMP_CLAUSE_PRIVATE_DEBUG(it));
    break;
  case OMP_CLAUSE_LASTPRIVATE:
    add("firstprivate", OMP_CLAUSE_LASTPRIVATE_FIRSTPRIVATE(it));
    add("conditional", OMP_CLAUSE_LASTPRIVATE_CONDITIONAL(it));
    break;
  case OMP_CLAUSE_LINEAR:
    add("no_copy_in", OMP_CLAUSE_LINEAR_NO_COPYIN(it));
    add("no_copy_out", OMP_CLAUSE_LINEAR_NO_COPYOUT(it));
    break;
  case OMP_CLAUSE_REDUCTION: add("inscan", OMP_CLAUSE_REDUCTION_INSCAN(it)); break;
  case OMP_CLAUSE_SCHEDULE:
    add("static", (OMP_CLAUSE_SCHEDULE_KIND(it) & OMP_CLAUSE_SCHEDULE_MASK) == OMP_CLAUSE_SCHEDULE_STATIC);
    break;
  default: break;
  }
  return names.empty() ? "" : list(names);
}

static Json export_clause(tree it, gimple *construct) {
  Object json;
  json.add("name", quote(omp_clause_code_name[OMP_CLAUSE_CODE(it)])).add("modifiers", export_modifiers(it));
  switch (OMP_CLAUSE_CODE(it)) {
  case OMP_CLAUSE_LINEAR: json.add("value", export_expr(OMP_CLAUSE_LINEAR_STEP(it))); [[fallthrough]];
  case OMP_CLAUSE_PRIVATE:
  case OMP_CLAUSE_FIRSTPRIVATE:
  case OMP_CLAUSE_LASTPRIVATE:
  case OMP_CLAUSE_COPYPRIVATE:
  case OMP_CLAUSE_REDUCTION:
  case OMP_CLAUSE_IN_REDUCTION: return json.add("item", export_item(it, construct));
  case OMP_CLAUSE_ALLOCATE:
    json.add("allocator", export_expr(OMP_CLAUSE_ALLOCATE_ALLOCATOR(it)));
    json.add("second", export_expr(OMP_CLAUSE_ALLOCATE_ALIGN(it)));
    return json.add("value", export_expr(OMP_CLAUSE_DECL(it)));
  case OMP_CLAUSE_NUM_TEAMS: json.add("second", export_expr(OMP_CLAUSE_NUM_TEAMS_LOWER_EXPR(it))); [[fallthrough]];
  case OMP_CLAUSE_SHARED:
  case OMP_CLAUSE_COLLAPSE:
  case OMP_CLAUSE_IF:
  case OMP_CLAUSE_FINAL:
  case OMP_CLAUSE_NUM_THREADS:
  case OMP_CLAUSE_THREAD_LIMIT:
  case OMP_CLAUSE_SCHEDULE:
  case OMP_CLAUSE_DIST_SCHEDULE:
  case OMP_CLAUSE_SAFELEN:
  case OMP_CLAUSE_SIMDLEN:
  case OMP_CLAUSE_FILTER:
  case OMP_CLAUSE_DETACH: return json.add("value", export_expr(OMP_CLAUSE_OPERAND(it, 0)));
  default: return json;
  }
}

bool has_kind(tree clause, gomp_map_kind kind) {
  return OMP_CLAUSE_CODE(clause) == OMP_CLAUSE_MAP && OMP_CLAUSE_MAP_KIND(clause) == kind;
}

Json export_clauses(tree clauses, gimple *construct) {
  std::vector<Json> exported;
  for (tree it = clauses; it; it = OMP_CLAUSE_CHAIN(it)) {
    // The region's prologue deals with the others.
    bool is_wanted = OMP_CLAUSE_CODE(it) == OMP_CLAUSE_PRIVATE || OMP_CLAUSE_CODE(it) == OMP_CLAUSE_REDUCTION;
    if (gimple_code(construct) != GIMPLE_OMP_TARGET || is_wanted) exported.push_back(export_clause(it, construct));
  }
  return list(exported);
}

} // namespace heddle
