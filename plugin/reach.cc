// Finds what a region really reaches: which variables, which of their components, and whether it may change them.

#include "data.h"

namespace heddle {

bool Reach::may_change() const {
  auto changes = [](auto &member) {
    return member.second.is_holder ? member.second.is_replaced : member.second.may_change();
  };
  return escapes || is_written || std::any_of(members.begin(), members.end(), changes);
}

bool Reach::may_change_deeply() const {
  auto changes = [](auto &member) { return member.second.may_change_deeply(); };
  return escapes || is_written || std::any_of(members.begin(), members.end(), changes);
}

bool Reach::may_be_read() const {
  auto is_used = [](auto &member) { return member.second.is_holder || member.second.may_be_read(); };
  return escapes || is_read || std::any_of(members.begin(), members.end(), is_used);
}

bool calls_procedure(tree code) {
  return find_in(code, [](tree it) {
    if (TREE_CODE(it) != CALL_EXPR || !CALL_EXPR_FN(it)) return false;
    tree callee = get_callee_fndecl(it);
    return !callee || !(fndecl_built_in_p(callee) || startswith(name_of(callee).c_str(), "_gfortran_"));
  });
}

class Reaching {
  // gfortran keeps the addresses of an array expression's operands in temporaries.
  std::map<tree, Reach *> temporaries;

  static bool holds_address(tree type) { return POINTER_TYPE_P(type) || is_descriptor(type) || is_class(type); }

  // Whether it is a bound or a type's table, rather than a way to the data.
  static bool is_bookkeeping(tree expr) {
    for (; handled_component_p(expr); expr = TREE_OPERAND(expr, 0)) {
      tree outer = TREE_TYPE(TREE_OPERAND(expr, 0));
      if (TREE_CODE(expr) == COMPONENT_REF && (is_descriptor(outer) || is_class(outer)))
        return int_byte_position(TREE_OPERAND(expr, 1)) != 0;
    }
    return false;
  }

  Reach *locate_variable(tree decl) {
    // A lambda's captures and the members of `this`, unless GCC passes them as variables of their own.
    bool stands_for_other = VAR_P(decl) && DECL_HAS_VALUE_EXPR_P(decl) && lang_GNU_CXX() &&
                            !lang_hooks.decls.omp_disregard_value_expr(decl, !is_openacc);
    if (stands_for_other && TREE_CODE(DECL_SIZE(decl) ? DECL_SIZE(decl) : size_zero_node) == INTEGER_CST)
      return locate(DECL_VALUE_EXPR(decl));
    Reach *own = &reached[decl];
    return temporaries.count(decl) ? temporaries[decl] : own;
  }

  Reach *locate_component(tree reference) {
    tree object = TREE_OPERAND(reference, 0), field = TREE_OPERAND(reference, 1), type = TREE_TYPE(object);
    Reach *whole = locate(object);
    if (!whole || is_descriptor(type) || is_class(type) || TREE_CODE(type) != RECORD_TYPE) return whole;
    if (TREE_CODE(DECL_FIELD_OFFSET(field)) != INTEGER_CST) return escape(whole), nullptr;
    Reach *member = &whole->members[int_byte_position(field)];
    member->is_holder = holds_address(TREE_TYPE(field));
    return member;
  }

  // What an object is a part of, or what an address points into. Null if that is no variable.
  Reach *locate(tree expr) {
    Reach *it;
    switch (TREE_CODE(expr)) {
    case VAR_DECL:
    case PARM_DECL:
    case RESULT_DECL: return locate_variable(expr);
    case COMPONENT_REF: return locate_component(expr);
    case ARRAY_REF:
    case ARRAY_RANGE_REF: read(TREE_OPERAND(expr, 1)); return locate(TREE_OPERAND(expr, 0));
    case POINTER_PLUS_EXPR:
      read(TREE_OPERAND(expr, 1));
      if ((it = locate(TREE_OPERAND(expr, 0)))) it->is_indexed = true;
      return it;
    case MEM_REF:
    case INDIRECT_REF:
      if (is_bookkeeping(tree_strip_nop_conversions(TREE_OPERAND(expr, 0))))
        return read(TREE_OPERAND(expr, 0)), nullptr;
      if ((it = locate(TREE_OPERAND(expr, 0)))) it->is_followed = true;
      if (TREE_CODE(expr) == MEM_REF && !integer_zerop(TREE_OPERAND(expr, 1))) return escape(it), nullptr;
      return it;
    case NOP_EXPR:
    case CONVERT_EXPR:
      if (!POINTER_TYPE_P(TREE_TYPE(TREE_OPERAND(expr, 0)))) return read(TREE_OPERAND(expr, 0)), nullptr;
      [[fallthrough]];
    case ADDR_EXPR:
    case VIEW_CONVERT_EXPR:
    case NON_LVALUE_EXPR:
    case REALPART_EXPR:
    case IMAGPART_EXPR:
    case BIT_FIELD_REF: return locate(TREE_OPERAND(expr, 0));
    default: return read_operands(expr), nullptr;
    }
  }

  static void escape(Reach *it) {
    if (it) it->escapes = true;
  }

  // An address, or an object that may hold one.
  static bool leads_further(tree type) {
    return POINTER_TYPE_P(type) || RECORD_OR_UNION_TYPE_P(strip_array_types(type)) ||
           POINTER_TYPE_P(strip_array_types(type));
  }

  void write(tree target) {
    Reach *it = locate(target);
    if (!it) return;
    bool is_holder = holds_address(TREE_TYPE(target)) || is_bookkeeping(target);
    it->is_replaced |= is_holder;
    // In an array of pointers, and for `type(c_ptr)`, the pointer is the data.
    it->is_written |= !is_bookkeeping(target);
    it->escapes |= RECORD_OR_UNION_TYPE_P(TREE_TYPE(target));
  }

  void assign(tree target, tree source) {
    bool is_temporary = VAR_P(target) && !DECL_NAME(target) && POINTER_TYPE_P(TREE_TYPE(target)) && lang_GNU_Fortran();
    if (is_temporary && !reached.count(target) && !is_bookkeeping(tree_strip_nop_conversions(source))) {
      reached[target];
      temporaries[target] = locate(source);
      return;
    }
    if (is_temporary && temporaries.count(target)) escape(temporaries[target]);
    write(target), read(source);
  }

  void read_clause(tree clause) {
    switch (OMP_CLAUSE_CODE(clause)) {
    case OMP_CLAUSE_PRIVATE:
    case OMP_CLAUSE_SHARED:
    case OMP_CLAUSE_MAP: locate(OMP_CLAUSE_DECL(clause)); return;
    case OMP_CLAUSE_FIRSTPRIVATE:
      if (Reach *it = locate(OMP_CLAUSE_DECL(clause))) it->escapes |= leads_further(TREE_TYPE(OMP_CLAUSE_DECL(clause)));
      return;
    case OMP_CLAUSE_REDUCTION:
    case OMP_CLAUSE_IN_REDUCTION:
    case OMP_CLAUSE_TASK_REDUCTION:
    case OMP_CLAUSE_LASTPRIVATE:
    case OMP_CLAUSE_LINEAR:
    case OMP_CLAUSE_COPYPRIVATE:
    case OMP_CLAUSE_DETACH:
      if (Reach *it = locate(OMP_CLAUSE_DECL(clause))) {
        it->is_written = it->is_followed = true;
        it->is_reduced |= OMP_CLAUSE_CODE(clause) == OMP_CLAUSE_REDUCTION;
      }
      break;
    default: break;
    }
    for (int n = 0; n < omp_clause_num_ops[OMP_CLAUSE_CODE(clause)]; n++) read(OMP_CLAUSE_OPERAND(clause, n));
  }

  void read_operands(tree expr) {
    auto visit = [](tree *operand, int *descends, void *data) {
      auto [self, whole] = *static_cast<std::pair<Reaching *, tree> *>(data);
      if (*operand != whole) self->read(*operand), *descends = false;
      return NULL_TREE;
    };
    std::pair<Reaching *, tree> data{this, expr};
    walk_tree(&expr, visit, &data, nullptr);
  }

  std::set<tree> evaluated;

public:
  bool is_openacc;
  Reached reached;

  void read(tree expr) {
    if (!expr || TYPE_P(expr) || CONSTANT_CLASS_P(expr)) return;
    switch (TREE_CODE(expr)) {
    case MODIFY_EXPR:
    case INIT_EXPR: return assign(TREE_OPERAND(expr, 0), TREE_OPERAND(expr, 1));
    case PREINCREMENT_EXPR:
    case PREDECREMENT_EXPR:
    case POSTINCREMENT_EXPR:
    case POSTDECREMENT_EXPR: write(TREE_OPERAND(expr, 0)); break;
    case EQ_EXPR:
    case NE_EXPR:
      if (!POINTER_TYPE_P(TREE_TYPE(TREE_OPERAND(expr, 0)))) break;
      locate(TREE_OPERAND(expr, 0)), locate(TREE_OPERAND(expr, 1));
      return;
    case OMP_CLAUSE:
      for (; expr; expr = OMP_CLAUSE_CHAIN(expr)) read_clause(expr);
      return;
    case DECL_EXPR:
      if (VAR_P(DECL_EXPR_DECL(expr))) read(DECL_INITIAL(DECL_EXPR_DECL(expr)));
      return;
#if GCCPLUGIN_VERSION_MAJOR >= 15
    case OMP_METADIRECTIVE:
      for (tree it = OMP_METADIRECTIVE_VARIANTS(expr); it; it = TREE_CHAIN(it))
        read(OMP_METADIRECTIVE_VARIANT_DIRECTIVE(it)), read(OMP_METADIRECTIVE_VARIANT_BODY(it));
      return;
#endif
    case ASM_EXPR:
      for (tree it = ASM_OUTPUTS(expr); it; it = TREE_CHAIN(it)) write(TREE_VALUE(it));
      break;
    case SAVE_EXPR:
    case TARGET_EXPR:
      if (!evaluated.insert(expr).second) return;
      break;
    default: break;
    }
    tree type = EXPR_P(expr) || DECL_P(expr) ? TREE_TYPE(expr) : NULL_TREE;
    bool is_address =
        type && POINTER_TYPE_P(type) && (TREE_CODE(expr) == ADDR_EXPR || TREE_CODE(expr) == POINTER_PLUS_EXPR);
    if (!(is_address || REFERENCE_CLASS_P(expr) || VAR_P(expr) || TREE_CODE(expr) == PARM_DECL ||
          TREE_CODE(expr) == RESULT_DECL))
      return read_operands(expr);
    Reach *it = locate(expr);
    if (it && !is_bookkeeping(expr)) it->is_read = true;
    if (type && leads_further(type) && !is_bookkeeping(expr)) escape(it);
  }
};

Reached reach_of(tree code, bool is_openacc) {
  Reaching reaching;
  reaching.is_openacc = is_openacc;
  reaching.read(code);
  return std::move(reaching.reached);
}

static bool loop_lists(tree loop, omp_clause_code code, tree variable) {
  for (tree it = TREE_CODE(loop) == OACC_LOOP ? OMP_FOR_CLAUSES(loop) : NULL_TREE; it; it = OMP_CLAUSE_CHAIN(it))
    if (OMP_CLAUSE_CODE(it) == code && (!variable || OMP_CLAUSE_DECL(it) == variable)) return true;
  return false;
}

// Like `find_in`, but looks neither at nor into what `is_skipped`.
static tree find_outside(tree code, std::function<bool(tree)> is_skipped, std::function<bool(tree)> test) {
  auto tests = std::pair(is_skipped, test);
  auto visit = [](tree *it, int *descends, void *data) {
    auto &[is_skipped, test] = *static_cast<decltype(tests) *>(data);
    if (is_skipped(*it)) return *descends = false, NULL_TREE;
    return test(*it) ? *it : NULL_TREE;
  };
  return walk_tree_without_duplicates(&code, visit, &tests);
}

bool is_reduced_within_iterations(tree code, tree variable) {
  auto reduces = [&](tree it) { return loop_lists(it, OMP_CLAUSE_REDUCTION, variable); };
  auto is_number = [&](tree it) { return root_of(it) == variable && !POINTER_TYPE_P(TREE_TYPE(it)); };
  auto resets = [&](tree it) {
    // A procedure that gets its address may do that.
    for (int n = 0; TREE_CODE(it) == CALL_EXPR && n < call_expr_nargs(it); n++)
      if (tree argument = CALL_EXPR_ARG(it, n); POINTER_TYPE_P(TREE_TYPE(argument)) && root_of(argument) == variable)
        return true;
    if (TREE_CODE(it) == ADDR_EXPR) return is_number(TREE_OPERAND(it, 0));
    return TREE_CODE(it) == MODIFY_EXPR && is_number(TREE_OPERAND(it, 0)) && !mentions(TREE_OPERAND(it, 1), variable);
  };
  auto restarts_in_each_iteration = [&](tree it) {
    bool is_parallel = TREE_CODE(it) == OACC_LOOP && !loop_lists(it, OMP_CLAUSE_SEQ, NULL_TREE) &&
                       !loop_lists(it, OMP_CLAUSE_AUTO, NULL_TREE);
    return is_parallel && !reduces(it) && find_outside(OMP_FOR_BODY(it), reduces, resets);
  };
  auto owns = [&](tree it) {
    return loop_lists(it, OMP_CLAUSE_PRIVATE, variable) ||
           (TREE_CODE(it) == BIND_EXPR && chain_member(variable, BIND_EXPR_VARS(it)));
  };
  return find_outside(code, owns, reduces) && !find_outside(code, restarts_in_each_iteration, reduces);
}

} // namespace heddle
