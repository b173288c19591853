// Passes an array in place if it turns out to have the layout that its dummy needs, as other compilers do.
//
// gfortran copies it to a temporary unless the source shows that. The temporary is not present on the device, so a
// region would work on the host's values and the result would be lost.

#include "fortran.h"

namespace heddle {

// gfortran's loops that copy one array to another.
class CopyLoops {
  // What their temporaries hold. For an index, that is its first value.
  std::map<tree, tree> values;
  // Each index, with the test that ends its loop.
  std::map<tree, tree, ByUid> indices;

  // One of `-fcheck=bounds`.
  static bool is_check(tree choice) {
    return find_in(COND_EXPR_THEN(choice), [](tree it) { return calls(it, "_gfortran_runtime_error_at"); });
  }

  // Fails for what is assigned twice or used before, as a constructor's offset is.
  bool define(tree variable, tree value) {
    auto uses_it = [&](auto &other) { return mentions(other.second, variable); };
    return DECL_ARTIFICIAL(variable) && values.emplace(variable, value).second &&
           std::none_of(values.begin(), values.end(), uses_it);
  }

  bool read(tree code) {
    switch (TREE_CODE(code)) {
    case LABEL_EXPR: return true;
    case BIND_EXPR: return read(BIND_EXPR_BODY(code));
    case LOOP_EXPR: return read(LOOP_EXPR_BODY(code));
    case STATEMENT_LIST:
      for (tree statement : tsi_range(code))
        if (!read(statement)) return false;
      return true;
    case COND_EXPR: {
      tree test = COND_EXPR_COND(code);
      if (is_check(code)) return true;
      bool is_exit = TREE_CODE(COND_EXPR_THEN(code)) == GOTO_EXPR && TREE_CODE(test) == GT_EXPR;
      return is_exit && values.count(TREE_OPERAND(test, 0)) && indices.emplace(TREE_OPERAND(test, 0), test).second;
    }
    case MODIFY_EXPR: {
      tree left = TREE_OPERAND(code, 0), right = TREE_OPERAND(code, 1);
      if (TREE_SIDE_EFFECTS(right)) return false;
      if (VAR_P(left)) return indices.count(left) || define(left, right);
      return REFERENCE_CLASS_P(right) && !std::exchange(target, left) && (source = right);
    }
    default: return false;
    }
  }

  // In terms of the indices, and of what is known before the loops.
  tree expanded(tree expr) const {
    auto visit = [](tree *at, int *descends, void *data) {
      const CopyLoops &loops = *static_cast<const CopyLoops *>(data);
      if (loops.values.count(*at) && !loops.indices.count(*at))
        *at = loops.expanded(loops.values.at(*at)), *descends = false;
      return NULL_TREE;
    };
    expr = unshare_expr(expr);
    walk_tree(&expr, visit, const_cast<CopyLoops *>(this), nullptr);
    return expr;
  }

  // In the first iteration, or with one index a step further.
  tree at_start(tree expr, tree stepped = NULL_TREE) const {
    std::map<tree, tree> starts;
    for (auto [index, _] : indices) {
      tree step = build_int_cst(TREE_TYPE(index), index == stepped);
      starts[index] = fold_build2(PLUS_EXPR, TREE_TYPE(index), expanded(values.at(index)), step);
    }
    expr = expanded(expr);
    substitute(&expr, starts);
    return unshare_expr(expr);
  }

  tree stride(tree element, tree index) const {
    return build2(POINTER_DIFF_EXPR, ssizetype, first(element, index), first(element));
  }

  bool has_vector_subscript(tree element) const {
    auto is_index = [&](tree it) { return indices.count(it); };
    auto is_indexed = [&](tree it) { return REFERENCE_CLASS_P(it) && find_in(it, is_index); };
    for (element = expanded(element); handled_component_p(element); element = TREE_OPERAND(element, 0))
      if (TREE_CODE(element) == ARRAY_REF && find_in(TREE_OPERAND(element, 1), is_indexed)) return true;
    return INDIRECT_REF_P(element) && find_in(TREE_OPERAND(element, 0), is_indexed);
  }

public:
  tree target = NULL_TREE, source = NULL_TREE;

  // `earlier` are assignments that lead up to the loops, but have not run where the answers are used.
  static std::optional<CopyLoops> of(tree code, const std::vector<tree> &earlier) {
    CopyLoops loops;
    if (TREE_CODE(code) != BIND_EXPR) return {};
    for (tree it : earlier)
      if (!loops.read(it)) return {};
    if (!loops.read(code) || !loops.source || loops.indices.empty()) return {};
    bool is_strided = !loops.has_vector_subscript(loops.source) && !loops.has_vector_subscript(loops.target);
    return is_strided ? std::optional(loops) : std::nullopt;
  }

  tree first(tree element, tree stepped = NULL_TREE) const {
    mark_addressable(element);
    return fold_convert(ptr_type_node, build_fold_addr_expr(at_start(element, stepped)));
  }

  // Whether both arrays have the same layout.
  tree have_same_strides() const {
    tree holds = boolean_true_node;
    for (auto [index, exit] : indices) {
      tree is_same = build2(EQ_EXPR, boolean_type_node, stride(source, index), stride(target, index));
      tree is_single = fold_convert(boolean_type_node, at_start(exit, index));
      holds = build2(TRUTH_AND_EXPR, boolean_type_node, holds,
                     build2(TRUTH_OR_EXPR, boolean_type_node, is_single, is_same));
    }
    return holds;
  }
};

// One of gfortran's statements, with the temporaries of its calls.
class TemporaryArguments {
  tree list;

  // What the statement gives one of its nameless variables, or null.
  tree value_of(tree variable) const {
    for (tree it : tsi_range(list))
      if (VAR_P(variable) && !DECL_NAME(variable) && TREE_CODE(it) == MODIFY_EXPR && TREE_OPERAND(it, 0) == variable)
        return TREE_OPERAND(it, 1);
    return NULL_TREE;
  }

  // An optional argument is chosen by an earlier assignment.
  bool is_address_of(tree argument, tree temporary) const {
    STRIP_NOPS(argument);
    if (TREE_CODE(argument) == COND_EXPR) return is_address_of(COND_EXPR_THEN(argument), temporary);
    if (tree value = value_of(argument)) return is_address_of(value, temporary);
    return TREE_CODE(argument) == ADDR_EXPR && TREE_OPERAND(argument, 0) == temporary;
  }

  // The type of the assumed-shape or assumed-rank dummy that gets the temporary, or null.
  tree dummy_for(tree call, tree temporary) const {
    if (TREE_CODE(call) != CALL_EXPR || !CALL_EXPR_FN(call)) return NULL_TREE;
    tree types = TYPE_ARG_TYPES(TREE_TYPE(TREE_TYPE(CALL_EXPR_FN(call))));
    for (int n = 0; types && n < call_expr_nargs(call); n++, types = TREE_CHAIN(types))
      if (POINTER_TYPE_P(TREE_VALUE(types)) && takes_shape(TREE_TYPE(TREE_VALUE(types))) &&
          is_address_of(CALL_EXPR_ARG(call, n), temporary))
        return TREE_TYPE(TREE_VALUE(types));
    return NULL_TREE;
  }

  // Those of the components that lead to an element, and then the variable's.
  std::vector<std::string> names_leading_to(tree element) const {
    std::vector<std::string> names;
    for (; EXPR_P(element); element = TREE_OPERAND(element, 0))
      if (TREE_CODE(element) == COMPONENT_REF) names.push_back(name_of(TREE_OPERAND(element, 1)));
    if (!DECL_P(element)) return names;
    std::vector<std::string> rest =
        value_of(element) ? names_leading_to(value_of(element)) : std::vector{name_of(element)};
    return names.insert(names.end(), rest.begin(), rest.end()), names;
  }

  // Whether a copy that does not come back is of a variable. That of an expression must stay, since the callee may
  // change the operand. For a `contiguous` dummy gfortran packs those, unless an intrinsic function gives them.
  bool is_variable(const CopyLoops &loops, tree temporary, tree dummy) const {
    std::vector<std::string> names = names_leading_to(loops.first(loops.source));
    std::string line = std::to_string(DECL_SOURCE_LINE(temporary)) + ":";
    auto is_converted = [&](const std::string &name) { return unit.converted.count(line + name); };
    auto packs = [&](tree it) { return calls(it, "_gfortran_internal_pack") && mentions(it, temporary); };
    return is_contiguous_dummy(dummy) && !find_in(list, packs) &&
           std::none_of(names.begin(), names.end(), is_converted);
  }

public:
  explicit TemporaryArguments(tree list) : list(list) {}

  void pass_in_place(tree temporary) {
    tree call = NULL_TREE, dummy = NULL_TREE, *copy_in = nullptr, *copy_out = nullptr;
    std::optional<CopyLoops> in, out;
    std::vector<tree> after_call;
    tree_stmt_iterator start = tsi_start(list);
    for (tree_stmt_iterator at = start; !tsi_end_p(at); tsi_next(&at)) {
      tree it = tsi_stmt(at);
      if (std::optional<CopyLoops> loops = CopyLoops::of(it, after_call)) {
        if (!call && root_of(loops->target) == temporary) in = loops, copy_in = tsi_stmt_ptr(at), start = at;
        if (call && root_of(loops->source) == temporary) out = loops, copy_out = tsi_stmt_ptr(at);
      } else if (!call) {
        call = find_in(it, [&](tree part) { return dummy = dummy_for(part, temporary); });
        if (!in) start = at;
      } else if (TREE_CODE(it) == MODIFY_EXPR && VAR_P(TREE_OPERAND(it, 0)) && !DECL_NAME(TREE_OPERAND(it, 0))) {
        after_call.push_back(it);
      }
    }
    // A function's result is copied out too, but never to a `contiguous` dummy.
    bool is_argument = in ? out || (call && is_variable(*in, temporary, dummy)) : out && is_contiguous_dummy(dummy);
    if (!is_argument) return;
    tree first = in ? in->first(in->source) : out->first(out->target);
    tree is_contiguous = (in ? in : out)->have_same_strides();
    if (find_in(is_contiguous, [](tree it) { return TREE_CODE(it) == CALL_EXPR || TREE_CODE(it) == SAVE_EXPR; }))
      return;

    auto data = [&] { return member(temporary, "data"); };
    tree is_in_place = create_tmp_var_raw(boolean_type_node), own = create_tmp_var_raw(ptr_type_node);
    for (tree *copy : {copy_in, copy_out})
      if (copy) *copy = build3(COND_EXPR, void_type_node, is_in_place, build_empty_stmt(UNKNOWN_LOCATION), *copy);
    find_in(list, [&](tree it) {
      if (calls(it, "__builtin_free") && root_of(CALL_EXPR_ARG(it, 0)) == temporary) CALL_EXPR_ARG(it, 0) = own;
      return false;
    });
    tree choice = build3(COND_EXPR, ptr_type_node, is_in_place, first, own);
    for (tree it : {assignment(own, data()), assignment(is_in_place, is_contiguous), assignment(data(), choice)})
      tsi_link_before(&start, it, TSI_SAME_STMT);
    added.insert(added.end(), {is_in_place, own});
  }

  // The variables that the statement now needs.
  std::vector<tree> added;
};

// gfortran's own test, before it packs an array for an explicit-shape dummy, minds the strides of single elements.
static tree is_contiguous(tree descriptor) {
  tree holds = boolean_true_node, count = ssize_int(1);
  for (int n = 0; n < rank_of(TREE_TYPE(descriptor)); n++) {
    tree follows = build2(EQ_EXPR, boolean_type_node, bound(descriptor, n, "stride"), unshare_expr(count));
    tree is_single = build2(EQ_EXPR, boolean_type_node, extent(descriptor, n), ssize_int(1));
    holds =
        build2(TRUTH_AND_EXPR, boolean_type_node, holds, build2(TRUTH_OR_EXPR, boolean_type_node, follows, is_single));
    count = build2(MULT_EXPR, ssizetype, count, extent(descriptor, n));
  }
  tree bytes = member(member(unshare_expr(descriptor), "dtype"), "elem_len"),
       span = member(unshare_expr(descriptor), "span");
  return build2(TRUTH_AND_EXPR, boolean_type_node, holds,
                build2(EQ_EXPR, boolean_type_node, span, fold_convert(TREE_TYPE(span), bytes)));
}

static void spare_packing(tree statement) {
  if (TREE_CODE(statement) != MODIFY_EXPR || !VAR_P(TREE_OPERAND(statement, 0))) return;
  tree target = TREE_OPERAND(statement, 0), &value = TREE_OPERAND(statement, 1);
  bool is_test = is_compiler_temporary(target) && name_of(target) == "contiguous";
  if (!is_test && !calls(value, "_gfortran_internal_pack")) return;
  tree descriptor = find_in(value, [](tree it) { return VAR_P(it) && is_descriptor(TREE_TYPE(it)); });
  if (!descriptor || !DECL_ARTIFICIAL(descriptor) || rank_of(TREE_TYPE(descriptor)) < 2 ||
      name_of(descriptor) == "atmp")
    return;
  tree in_place = fold_convert(TREE_TYPE(target), is_test ? boolean_true_node : member(descriptor, "data"));
  value = build3(COND_EXPR, TREE_TYPE(target), is_contiguous(descriptor), in_place, value);
}

void pass_contiguous_in_place(tree scope) {
  TemporaryArguments arguments(BIND_EXPR_BODY(scope));
  for (tree it = BIND_EXPR_VARS(scope); it; it = DECL_CHAIN(it))
    if (is_compiler_temporary(it) && name_of(it) == "atmp") arguments.pass_in_place(it);
  for (tree it : arguments.added) add_variable(scope, it);
  for (tree it : tsi_range(BIND_EXPR_BODY(scope))) spare_packing(it);
}

} // namespace heddle
