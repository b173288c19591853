// OpenACC's reductions of arrays and structures. Each becomes the clause that C's `reduction(+: p[0:n])` is in OpenMP.

#include "code_marks.h"
#include "fortran.h"

namespace heddle {

// In the order of OPERATORS in crates/directives/src/openacc/reductions.rs.
static const tree_code reduction_codes[] = {PLUS_EXPR,       MULT_EXPR,    MAX_EXPR,     MIN_EXPR,
                                            BIT_AND_EXPR,    BIT_IOR_EXPR, BIT_XOR_EXPR, TRUTH_ANDIF_EXPR,
                                            TRUTH_ORIF_EXPR, EQ_EXPR,      NE_EXPR};
// A structure of several types is merged by code without loops.
static const size_t most_members = 256;

static gassign *definition_of(tree expr, const Definitions &definitions) {
  for (auto it = definitions.rbegin(); it != definitions.rend(); it++)
    if (operand_equal_p(it->first, expr)) return it->second;
  return nullptr;
}

static bool is_descriptor_part(tree expr) {
  return TREE_CODE(expr) == COMPONENT_REF && lang_GNU_Fortran() && TYPE_LANG_FLAG_1(TREE_TYPE(TREE_OPERAND(expr, 0)));
}

// What an address was computed from. Null if that is a pointer which is no variable, or holds more than a whole item.
static tree holder_of(tree address, bool is_whole, const Definitions &definitions) {
  if (gassign *assign = definition_of(address, definitions))
    return holder_of(gimple_assign_rhs1(assign), is_whole, definitions);
  if (DECL_P(address) || is_descriptor_part(address)) return address;
  if (TREE_CODE(address) != ADDR_EXPR) return NULL_TREE;
  tree object = TREE_OPERAND(address, 0);
  for (; handled_component_p(object); object = TREE_OPERAND(object, 0))
    if (is_whole && TREE_CODE(object) == COMPONENT_REF) return NULL_TREE;
  return DECL_P(object) ? build_fold_addr_expr(object) : holder_of(TREE_OPERAND(object, 0), is_whole, definitions);
}

// The constant, if the mark's own code has stored one there.
static tree known_value(tree expr, const Definitions &definitions) {
  tree value = expr;
  for (gassign *assign; (assign = definition_of(value, definitions)) && gimple_assign_single_p(assign);)
    value = gimple_assign_rhs1(assign);
  return TREE_CODE(value) == INTEGER_CST ? value : expr;
}

// The elements from the lowest address to the highest. Those in gaps are combined with the identity.
static void read_descriptor(Reduction &reduction, tree descriptor, const Definitions &definitions) {
  tree data = member(descriptor, "data"), dimensions = member(descriptor, "dim");
  tree first = ssize_int(0), last = first, is_empty = boolean_false_node;
  for (int n = 0;
       dimensions && n < int_size_in_bytes(TREE_TYPE(dimensions)) / int_size_in_bytes(TREE_TYPE(TREE_TYPE(dimensions)));
       n++) {
    tree dimension =
        build4(ARRAY_REF, TREE_TYPE(TREE_TYPE(dimensions)), dimensions, ssize_int(n), NULL_TREE, NULL_TREE);
    auto read = [&](const char *name) {
      return fold_convert(ssizetype, known_value(member(unshare_expr(dimension), name), definitions));
    };
    tree steps = size_binop(MINUS_EXPR, read("ubound"), read("lbound"));
    tree reach = size_binop(MULT_EXPR, steps, read("stride"));
    tree descends = fold_build2(LT_EXPR, boolean_type_node, read("stride"), ssize_int(0));
    first = size_binop(PLUS_EXPR, first, fold_build3(COND_EXPR, ssizetype, descends, reach, ssize_int(0)));
    last = size_binop(PLUS_EXPR, last, fold_build1(ABS_EXPR, ssizetype, reach));
    is_empty = fold_build2(TRUTH_OR_EXPR, boolean_type_node, is_empty,
                           fold_build2(LT_EXPR, boolean_type_node, steps, ssize_int(0)));
  }
  tree element = TREE_TYPE(lang_hooks.decls.omp_array_data(descriptor, true));
  if (TREE_CODE(element) == ARRAY_TYPE && !TYPE_STRING_FLAG(element)) element = TREE_TYPE(element);
  reduction.holder = holder_of(data, reduction.is_whole, definitions);
  reduction.is_at_base = reduction.is_whole && integer_zerop(first);
  reduction.last = fold_build3(COND_EXPR, ssizetype, is_empty, ssize_int(-1), last);
  tree offset = size_binop(MULT_EXPR, fold_convert(sizetype, first), TYPE_SIZE_UNIT(element));
  reduction.start = fold_build_pointer_plus(fold_convert(build_pointer_type(element), data), offset);
}

static tree evaluate(tree expr, gimple_seq *code, gbind *scope) {
  if (TREE_CODE(expr) == INTEGER_CST) return expr;
  // The region's code names a host procedure's variable itself, and so must this: its value leads to the frame.
  std::vector<tree> stand_ins;
  find_in(expr, [&](tree it) { return VAR_P(it) && DECL_HAS_VALUE_EXPR_P(it) && (stand_ins.push_back(it), false); });
  for (tree it : stand_ins) DECL_HAS_VALUE_EXPR_P(it) = false;
  push_gimplify_context();
  tree variable = create_tmp_var(TREE_TYPE(expr));
  gimplify_assign(variable, unshare_expr(expr), code);
  pop_gimplify_context(scope);
  for (tree it : stand_ins) DECL_HAS_VALUE_EXPR_P(it) = true;
  return variable;
}

Reduction read_reduction(gcall *mark, const Definitions &definitions, gimple_seq *code, gbind *scope) {
  Reduction reduction = {};
  reduction.location = gimple_location(mark);
  reduction.code = reduction_codes[tree_to_uhwi(gimple_call_arg(mark, 0))];
  reduction.is_whole = reduction.is_at_base = integer_onep(gimple_call_arg(mark, 2));
  tree item = gimple_call_arg(mark, 1);
  if (!lang_GNU_Fortran()) {
    reduction.holder = holder_of(item, reduction.is_whole, definitions);
    reduction.start = item;
    reduction.last = size_binop(MINUS_EXPR, fold_convert(ssizetype, gimple_call_arg(mark, 3)), ssize_int(1));
  } else {
    while (gassign *assign = definition_of(item, definitions)) item = gimple_assign_rhs1(assign);
    read_descriptor(reduction, TREE_CODE(item) == ADDR_EXPR ? TREE_OPERAND(item, 0) : build_simple_mem_ref(item),
                    definitions);
  }
  if (!reduction.holder) return reduction;
  reduction.start = evaluate(reduction.start, code, scope);
  reduction.last = evaluate(reduction.last, code, scope);
  if (is_descriptor_part(reduction.holder)) {
    tree address = build_fold_addr_expr(TREE_OPERAND(reduction.holder, 0));
    reduction.base = evaluate(reduction.holder, code, scope);
    reduction.descriptor = evaluate(address, code, scope);
    STRIP_NOPS(address);
    reduction.holder = holder_of(address, true, definitions);
  }
  return reduction;
}

// Makes the loop use a copy of the descriptor that points to `base`, which the reduction then moves to its own array.
static void redirect_descriptor(gomp_for *loop, const Reduction &reduction) {
  tree original = build_simple_mem_ref(reduction.descriptor), copy = create_tmp_var_raw(TREE_TYPE(original));
  DECL_CONTEXT(copy) = current_function_decl;
  DECL_SEEN_IN_BIND_EXPR_P(copy) = TREE_ADDRESSABLE(copy) = 1;
  auto replace = [](tree *at, int *goes_deeper, void *walk) {
    auto [holder, copy] = *static_cast<std::pair<tree, tree> *>(static_cast<walk_stmt_info *>(walk)->info);
    if (operand_equal_p(*at, holder)) *at = build_fold_addr_expr(copy);
    if (TREE_CODE(holder) == ADDR_EXPR && *at == TREE_OPERAND(holder, 0)) *at = copy;
    *goes_deeper = !TYPE_P(*at);
    return NULL_TREE;
  };
  std::pair<tree, tree> replacement = {reduction.holder, copy};
  walk_stmt_info walk = {};
  walk.info = &replacement;
  walk_gimple_seq(gimple_omp_body(loop), nullptr, replace, &walk);
  gimple_seq body = nullptr;
  gimple_seq_add_stmt(&body, gimple_build_assign(copy, original));
  gimple_seq_add_stmt(&body, gimple_build_assign(member(copy, "data"), reduction.base));
  gimple_seq_add_seq(&body, gimple_omp_body(loop));
  gimple_omp_set_body(loop, gimple_build_bind(copy, body, NULL_TREE));
}

static bool is_number(tree type) {
  return INTEGRAL_TYPE_P(type) || SCALAR_FLOAT_TYPE_P(type) || TREE_CODE(type) == COMPLEX_TYPE;
}

// The one type of all the numbers in a type, if they fill it.
static tree common_type(tree type) {
  if (is_number(type)) return TYPE_MAIN_VARIANT(type);
  if (TREE_CODE(type) == ARRAY_TYPE) return TYPE_STRING_FLAG(type) ? NULL_TREE : common_type(TREE_TYPE(type));
  if (TREE_CODE(type) != RECORD_TYPE) return NULL_TREE;
  tree common = NULL_TREE;
  HOST_WIDE_INT bytes = 0;
  for (tree field = TYPE_FIELDS(type); field; field = DECL_CHAIN(field)) {
    if (TREE_CODE(field) != FIELD_DECL) continue;
    tree own = DECL_BIT_FIELD(field) ? NULL_TREE : common_type(TREE_TYPE(field));
    if (!own || (common && own != common)) return NULL_TREE;
    common = own, bytes += int_size_in_bytes(TREE_TYPE(field));
  }
  return bytes == int_size_in_bytes(type) ? common : NULL_TREE;
}

// Pairs the numbers of two objects. Fails on anything else, and on too many.
static bool pair_members(tree one, tree other, std::vector<std::pair<tree, tree>> &pairs) {
  tree type = TREE_TYPE(one);
  if (is_number(type)) return pairs.emplace_back(one, other), pairs.size() <= most_members;
  if (TREE_CODE(type) == ARRAY_TYPE && int_size_in_bytes(type) > 0 && !TYPE_STRING_FLAG(type)) {
    for (long n = 0; n < int_size_in_bytes(type) / int_size_in_bytes(TREE_TYPE(type)); n++) {
      tree index = size_int(n + tree_to_shwi(TYPE_MIN_VALUE(TYPE_DOMAIN(type))));
      auto element = [&](tree array) { return build4(ARRAY_REF, TREE_TYPE(type), array, index, NULL_TREE, NULL_TREE); };
      if (!pair_members(element(one), element(other), pairs)) return false;
    }
    return true;
  }
  if (TREE_CODE(type) != RECORD_TYPE) return false;
  for (tree field = TYPE_FIELDS(type); field; field = DECL_CHAIN(field)) {
    auto part = [&](tree whole) { return build3(COMPONENT_REF, TREE_TYPE(field), whole, field, NULL_TREE); };
    if (TREE_CODE(field) == FIELD_DECL && !pair_members(part(one), part(other), pairs)) return false;
  }
  return true;
}

static bool applies_to(tree_code code, tree type) {
  if (code == BIT_AND_EXPR || code == BIT_IOR_EXPR || code == BIT_XOR_EXPR) return INTEGRAL_TYPE_P(type);
  bool is_logical = truth_value_p(code);
  if (lang_GNU_Fortran() && is_logical != (TREE_CODE(type) == BOOLEAN_TYPE)) return false;
  return TREE_CODE(type) != COMPLEX_TYPE || code == PLUS_EXPR || code == MULT_EXPR;
}

static tree combination(tree_code code, tree one, tree other) {
  tree type = TREE_TYPE(one);
  if (!truth_value_p(code)) return build2(code, type, one, other);
  auto holds = [&](tree value) { return build2(NE_EXPR, boolean_type_node, value, build_zero_cst(type)); };
  return fold_convert(type, fold_convert(integer_type_node, build2(code, boolean_type_node, holds(one), holds(other))));
}

// Gives the clause the code of a user-defined reduction, member by member.
static bool add_member_code(tree clause, tree type, tree_code code) {
  tree original = create_tmp_var_raw(type), copy = create_tmp_var_raw(type);
  for (tree it : {original, copy}) DECL_CONTEXT(it) = current_function_decl, DECL_SEEN_IN_BIND_EXPR_P(it) = 1;
  std::vector<std::pair<tree, tree>> pairs;
  if (!pair_members(original, copy, pairs)) return false;
  for (auto [target, part] : pairs)
    if (!applies_to(code, TREE_TYPE(part))) return false;
  OMP_CLAUSE_REDUCTION_PLACEHOLDER(clause) = original;
  OMP_CLAUSE_REDUCTION_DECL_PLACEHOLDER(clause) = copy;
  push_gimplify_context();
  for (auto [target, part] : pairs) {
    tree identity = omp_reduction_init_op(OMP_CLAUSE_LOCATION(clause), code, TREE_TYPE(part));
    gimplify_assign(unshare_expr(part), identity, &OMP_CLAUSE_REDUCTION_GIMPLE_INIT(clause));
    gimplify_assign(unshare_expr(target), combination(code, unshare_expr(target), unshare_expr(part)),
                    &OMP_CLAUSE_REDUCTION_GIMPLE_MERGE(clause));
  }
  pop_gimplify_context(gimple_build_bind(NULL_TREE, nullptr, NULL_TREE));
  return true;
}

tree reduction_clause(const Reduction &reduction, gomp_for *loop) {
  if (!reduction.holder) {
    error_at(reduction.location, "a reduction must name a variable, or a part of one that no pointer leads to");
    return NULL_TREE;
  }
  tree clause = build_omp_clause(reduction.location, OMP_CLAUSE_REDUCTION);
  OMP_CLAUSE_REDUCTION_CODE(clause) = reduction.code;
  tree type = TYPE_MAIN_VARIANT(TREE_TYPE(TREE_TYPE(reduction.start))), last = reduction.last;
  tree element = common_type(type);
  if (element ? !applies_to(reduction.code, element) : !add_member_code(clause, element = type, reduction.code)) {
    error_at(reduction.location, "the operator of this reduction does not apply to all of its variable");
    inform(reduction.location, "a structure may hold only numbers; of several types, at most %d", (int)most_members);
    return NULL_TREE;
  }
  bool is_direct = TREE_CODE(reduction.holder) == ADDR_EXPR;
  tree variable = is_direct ? TREE_OPERAND(reduction.holder, 0) : reduction.holder;
  tree declared = is_direct ? TREE_TYPE(variable) : TREE_TYPE(TREE_TYPE(variable));
  if (reduction.is_whole && !reduction.base && is_number(declared) &&
      (is_direct || TREE_CODE(TREE_TYPE(variable)) == REFERENCE_TYPE))
    return OMP_CLAUSE_DECL(clause) = variable, clause;
  tree ratio = fold_convert(ssizetype, size_binop(EXACT_DIV_EXPR, TYPE_SIZE_UNIT(type), TYPE_SIZE_UNIT(element)));
  last = size_binop(MINUS_EXPR, size_binop(MULT_EXPR, size_binop(PLUS_EXPR, last, ssize_int(1)), ratio), ssize_int(1));
  tree base = reduction.base ? reduction.base : reduction.holder;
  if (reduction.base) redirect_descriptor(loop, reduction);
  tree offset = fold_convert(sizetype, build2(POINTER_DIFF_EXPR, ssizetype, reduction.start, base));
  tree address = reduction.is_at_base ? base : build2(POINTER_PLUS_EXPR, TREE_TYPE(reduction.start), base, offset);
  tree array = build_array_type(element, build_index_type(last));
  OMP_CLAUSE_DECL(clause) = build2(MEM_REF, array, address, build_int_cst(ptr_type_node, 0));
  return clause;
}

} // namespace heddle
