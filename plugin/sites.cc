// Describes the slots of each data or compute directive, for the runtime's messages and the region's parameters.

#include "heddle.h"

namespace heddle {

static bool is_wrapper(tree expr) {
  tree_code code = TREE_CODE(expr);
  return handled_component_p(expr) || code == MEM_REF || code == INDIRECT_REF || code == ADDR_EXPR ||
         code == POINTER_PLUS_EXPR || CONVERT_EXPR_CODE_P(code);
}

tree root_of(tree expr) {
  while (is_wrapper(expr)) expr = TREE_OPERAND(expr, 0);
  return expr;
}

// For each temporary pointer of the current function, what it was computed from.
static std::map<tree, tree> sources;

void note_source(gassign *assign) {
  tree target = gimple_assign_lhs(assign);
  if (POINTER_TYPE_P(TREE_TYPE(target))) sources.emplace(target, gimple_assign_rhs1(assign));
}

void forget_sources() { sources.clear(); }

// Empty if it has none. GCC's own copies of `a` are called `a.1` and so on.
static std::string spelling(tree expr) {
  if (DECL_P(expr) || TREE_CODE(expr) == SSA_NAME) {
    tree identifier = DECL_P(expr) ? DECL_NAME(expr) : SSA_NAME_IDENTIFIER(expr);
    if (!identifier && sources.count(expr)) {
      // It is taken out meanwhile, since it may be its own source.
      auto source = sources.extract(expr);
      std::string name = spelling(source.mapped());
      sources.insert(std::move(source));
      return name;
    }
    std::string name = identifier ? IDENTIFIER_POINTER(identifier) : "";
    return name.substr(0, name.find('.'));
  }
  if (!is_wrapper(expr)) return "";
  tree inner = TREE_OPERAND(expr, 0);
  std::string name = spelling(inner);
  if (TREE_CODE(expr) != COMPONENT_REF || name.empty()) return name;
  std::string member = spelling(TREE_OPERAND(expr, 1));
  // The flag is gfortran's GFC_DESCRIPTOR_TYPE_P.
  if (member.empty() || (lang_GNU_Fortran() && TYPE_LANG_FLAG_1(TREE_TYPE(inner)))) return name;
  bool indirect = TREE_CODE(inner) == MEM_REF || TREE_CODE(inner) == INDIRECT_REF;
  return name + (lang_GNU_Fortran() ? "%" : indirect ? "->" : ".") + member;
}

static bool is_map(tree clause, gomp_map_kind one, gomp_map_kind other) {
  return clause && (has_kind(clause, one) || has_kind(clause, other));
}

static bool is_section_base(tree clause) {
  return is_map(clause, GOMP_MAP_FIRSTPRIVATE_POINTER, GOMP_MAP_FIRSTPRIVATE_REFERENCE);
}

// Whether `omplower` gives the clause a field that does not say which variable it is for.
static bool has_anonymous_field(tree clause, gomp_target *statement) {
  omp_clause_code code = OMP_CLAUSE_CODE(clause);
  if ((code != OMP_CLAUSE_MAP && code != OMP_CLAUSE_TO && code != OMP_CLAUSE_FROM) || is_section_base(clause))
    return false;
  if (!DECL_P(OMP_CLAUSE_DECL(clause)))
    return code != OMP_CLAUSE_MAP || !OMP_CLAUSE_MAP_ZERO_BIAS_ARRAY_SECTION(clause);
  return !is_gimple_omp_oacc(statement) && is_map(clause, GOMP_MAP_ATTACH, GOMP_MAP_DETACH);
}

static void describe_section(Slot &slot, tree clause) {
  tree next = OMP_CLAUSE_CHAIN(clause);
  slot.name = spelling(OMP_CLAUSE_DECL(clause));
  // Where the address is in a temporary, the next clause names the pointer or the descriptor.
  bool next_is_base = is_section_base(next) || is_map(next, GOMP_MAP_POINTER, GOMP_MAP_TO_PSET) ||
                      is_map(next, GOMP_MAP_ATTACH, GOMP_MAP_ALWAYS_POINTER);
  if (slot.name.empty() && next_is_base) slot.name = spelling(OMP_CLAUSE_DECL(next));
  if (is_section_base(next) && DECL_P(OMP_CLAUSE_DECL(next)))
    slot.variable = OMP_CLAUSE_DECL(next), slot.is_section = true;
}

// The elements of the sizes or kinds, 0 where not constant. A kind that depends on a length is given for a length above
// 0.
static std::map<size_t, unsigned HOST_WIDE_INT> constants_of(tree array, gbind *around, bool through_temporaries) {
  std::map<size_t, unsigned HOST_WIDE_INT> elements;
  if (TREE_STATIC(array)) {
    for (size_t n = 0; n < CONSTRUCTOR_NELTS(DECL_INITIAL(array)); n++)
      elements[n] = TREE_INT_CST_LOW(CONSTRUCTOR_ELT(DECL_INITIAL(array), n)->value);
    return elements;
  }
  std::map<tree, unsigned HOST_WIDE_INT> temporaries;
  for (gimple *it = gimple_bind_body(around); it; it = it->next) {
    bool is_choice = is_gimple_assign(it) && gimple_assign_rhs_code(it) == COND_EXPR;
    if (!is_choice && !gimple_assign_single_p(it)) continue;
    tree target = gimple_assign_lhs(it), source = is_choice ? gimple_assign_rhs3(it) : gimple_assign_rhs1(it);
    auto value = TREE_CODE(source) == INTEGER_CST ? TREE_INT_CST_LOW(source) : temporaries[source];
    if (TREE_CODE(target) == ARRAY_REF && TREE_OPERAND(target, 0) == array)
      elements[TREE_INT_CST_LOW(TREE_OPERAND(target, 1))] = value;
    else if (through_temporaries)
      temporaries[target] = value;
  }
  return elements;
}

// A field has the name of the variable that it was made for. Null unless exactly one has that name.
static tree variable_named(tree name, gomp_target *statement) {
  std::set<tree> variables;
  for (tree it = gimple_omp_target_clauses(statement); it && name; it = OMP_CLAUSE_CHAIN(it))
    if (tree variable = variable_of(it, true); variable && DECL_NAME(variable) == name) variables.insert(variable);
  return variables.size() == 1 ? *variables.begin() : NULL_TREE;
}

std::vector<Slot> slots_of(gomp_target *statement, gbind *around) {
  std::vector<Slot> slots;
  tree arrays = gimple_omp_target_data_arg(statement);
  if (!arrays) return slots;
  auto sizes = constants_of(TREE_VEC_ELT(arrays, 1), around, false);
  auto kinds = constants_of(TREE_VEC_ELT(arrays, 2), around, true);
  std::vector<tree> clauses;
  std::vector<size_t> anonymous;
  for (tree it = gimple_omp_target_clauses(statement); it; it = OMP_CLAUSE_CHAIN(it))
    if (has_anonymous_field(it, statement)) clauses.push_back(it);
  for (tree field = TYPE_FIELDS(TREE_TYPE(TREE_VEC_ELT(arrays, 0))); field; field = DECL_CHAIN(field)) {
    size_t n = slots.size();
    if (!DECL_NAME(field) && TREE_TYPE(field) == ptr_type_node) anonymous.push_back(n);
    tree variable = variable_named(DECL_NAME(field), statement);
    // The runtime knows gfortran's bounds and strides by their lack of a name.
    bool is_bound = variable && DECL_ARTIFICIAL(variable) && INTEGRAL_TYPE_P(TREE_TYPE(variable));
    slots.push_back({is_bound ? "" : spelling(field), variable, false, (unsigned)kinds[n], sizes[n]});
    explain_slot(slots.back());
  }
  if (clauses.size() == anonymous.size())
    for (size_t n = 0; n < clauses.size(); n++) describe_section(slots[anonymous[n]], clauses[n]);
  return slots;
}

void pass_firstprivate(gomp_target *statement, gbind *around, std::vector<Slot> &slots) {
  if (slots.empty()) return;
  tree kinds = TREE_VEC_ELT(gimple_omp_target_data_arg(statement), 2);
  // Programs for GCC rely on getting the device's value of a variable that the clause names.
  std::set<tree> named;
  for (tree it = gimple_omp_target_clauses(statement); it; it = OMP_CLAUSE_CHAIN(it))
    if (OMP_CLAUSE_CODE(it) == OMP_CLAUSE_FIRSTPRIVATE && !OMP_CLAUSE_FIRSTPRIVATE_IMPLICIT(it))
      named.insert(variable_of(it, true));
  for (Slot &slot : slots) {
    unsigned kind = slot.kind & 0xff;
    if (kind == GOMP_MAP_TO || kind == GOMP_MAP_FORCE_TO) slot.equivalent = GOMP_MAP_TO;
    if (kind == GOMP_MAP_TO && !named.count(slot.variable)) slot.kind += GOMP_MAP_FIRSTPRIVATE - GOMP_MAP_TO;
  }
  auto kind_of = [&](size_t n) { return build_int_cst(TREE_TYPE(TREE_TYPE(kinds)), slots[n].kind); };
  for (size_t n = 0; TREE_STATIC(kinds) && n < slots.size(); n++)
    CONSTRUCTOR_ELT(DECL_INITIAL(kinds), n)->value = kind_of(n);
  for (gimple *it = gimple_bind_body(around); it; it = it->next) {
    tree target = gimple_assign_single_p(it) ? gimple_assign_lhs(it) : NULL_TREE;
    if (target && TREE_CODE(target) == ARRAY_REF && TREE_OPERAND(target, 0) == kinds &&
        TREE_CODE(gimple_assign_rhs1(it)) == INTEGER_CST)
      gimple_assign_set_rhs1(it, kind_of(TREE_INT_CST_LOW(TREE_OPERAND(target, 1))));
  }
}

// The runtime knows a directive by the address of its kinds, but they are on the stack if a section may be empty.
// Makes the directive pass a static array whenever that has the same contents.
static tree make_kinds_static(gomp_target *statement, gbind *around, const std::vector<Slot> &slots) {
  tree &kinds = TREE_VEC_ELT(gimple_omp_target_data_arg(statement), 2), type = TREE_TYPE(kinds);
  vec<constructor_elt, va_gc> *elements = nullptr;
  for (size_t n = 0; n < slots.size(); n++)
    CONSTRUCTOR_APPEND_ELT(elements, size_int(n), build_int_cst(TREE_TYPE(type), slots[n].kind));
  tree usual = define_static("heddle_kinds", type, build_constructor(type, elements));

  tree differs = boolean_false_node;
  for (size_t n = 0; n < slots.size(); n++) {
    tree kind = build4(ARRAY_REF, TREE_TYPE(type), kinds, size_int(n), NULL_TREE, NULL_TREE);
    tree test = build2(NE_EXPR, boolean_type_node, kind, build_int_cst(TREE_TYPE(type), slots[n].kind));
    differs = fold_build2(TRUTH_OR_EXPR, boolean_type_node, differs, test);
  }
  gimple_seq choice = nullptr;
  push_gimplify_context();
  tree chosen = create_tmp_var(build_pointer_type(type));
  gimplify_assign(
      chosen, build3(COND_EXPR, TREE_TYPE(chosen), differs, build_fold_addr_expr(kinds), build_fold_addr_expr(usual)),
      &choice);
  pop_gimplify_context(around);
  gimple_stmt_iterator at = gsi_for_stmt(statement, gimple_bind_body_ptr(around));
  gsi_insert_seq_before_without_update(&at, choice, GSI_SAME_STMT);
  kinds = build_simple_mem_ref(chosen);
  return usual;
}

static const char *directive_name(gomp_target *statement) {
  switch (gimple_omp_target_kind(statement)) {
  case GF_OMP_TARGET_KIND_REGION: return "omp target";
  case GF_OMP_TARGET_KIND_DATA: return "omp target data";
  case GF_OMP_TARGET_KIND_UPDATE: return "omp target update";
  case GF_OMP_TARGET_KIND_ENTER_DATA: return "omp target enter data";
  case GF_OMP_TARGET_KIND_EXIT_DATA: return "omp target exit data";
  case GF_OMP_TARGET_KIND_OACC_PARALLEL: return "acc parallel";
  case GF_OMP_TARGET_KIND_OACC_SERIAL: return "acc serial";
  case GF_OMP_TARGET_KIND_OACC_DATA: return "acc data";
  case GF_OMP_TARGET_KIND_OACC_UPDATE: return "acc update";
  case GF_OMP_TARGET_KIND_OACC_ENTER_DATA: return "acc enter data";
  case GF_OMP_TARGET_KIND_OACC_EXIT_DATA: return "acc exit data";
  case GF_OMP_TARGET_KIND_OACC_DECLARE: return "acc declare";
  case GF_OMP_TARGET_KIND_OACC_HOST_DATA: return "acc host_data";
  default: return "acc kernels";
  }
}

// Whether `decode`, of item.rs in the runtime, knows it.
static bool is_known_kind(unsigned kind) {
  const std::pair<unsigned, unsigned> ranges[] = {{0x00, 0x09}, {0x0b, 0x13}, {0x17, 0x17}, {0x1c, 0x1f}, {0x50, 0x52},
                                                  {0x5c, 0x5c}, {0x60, 0x63}, {0x80, 0x83}, {0x95, 0x97}, {0xd1, 0xd1}};
  return std::any_of(std::begin(ranges), std::end(ranges),
                     [&](auto it) { return it.first <= kind && kind <= it.second; });
}

void record_site(gomp_target *statement, gbind *around, const std::vector<Slot> &slots) {
  if (slots.empty()) return;
  for (const Slot &slot : slots)
    if (!is_known_kind(slot.kind & 0xff))
      sorry_at(gimple_location(statement), "Heddle does not know how GCC maps %qs here (kind %d)", slot.name.c_str(),
               slot.kind & 0xff);
  tree kinds = TREE_VEC_ELT(gimple_omp_target_data_arg(statement), 2);
  if (!TREE_STATIC(kinds)) kinds = make_kinds_static(statement, around, slots);
  std::vector<Json> names;
  for (const Slot &slot : slots) names.push_back(quote(slot.name));
  for (const std::string &name : take_item_names(statement)) names.push_back(quote(name));
  expanded_location place = expand_location(gimple_location(statement));
  Object text;
  text.add("file", quote(place.file ? place.file : "")).add("line", number(place.line));
  unit.sites.push_back(
      {keep(kinds), text.add("directive", quote(directive_name(statement))).add("names", list(names))});
}

} // namespace heddle
