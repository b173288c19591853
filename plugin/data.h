// What the files of the data environment share. crates/runtime/src/mapping reads what they write.
#pragma once

#include "heddle.h"

namespace heddle {

// An item's header, as description.rs defines it.
constexpr unsigned TO = 1, FROM = 2, ALWAYS = 4, PRESENT = 8, FORCED = 0x10, IMPLICIT = 0x20, PARTIAL = 0x40,
                   ZERO = 0x80;
constexpr unsigned HELD = 0x100, WHOLE = 0x200, MEMBER = 0x400, OPEN = 0x800;
constexpr unsigned KEEPS_HOLDER = 1u << 29, NULL_IF_EMPTY = 1u << 30, ONLY_APART = 1u << 31;
enum class Action {
  map,
  declare,
  if_present,
  pointer,
  on_device,
  attach,
  use_device,
  private_copy,
  queue,
  list,
  calls
};

// What a clause asks for.
struct Request {
  Action action = Action::map;
  unsigned flags = 0;
};

// types.cc
// A *holder* is a pointer, a descriptor or the container of a `class` variable. Its *owner* is the variable or field.
bool is_descriptor(tree type);
bool is_class(tree type);
// An array without a descriptor, or a pointer to one.
bool is_plain_array(tree type);
bool is_holder(tree type, tree owner);
bool is_allocatable(tree type, tree owner);
bool is_associate_name(tree decl);
bool is_scalar_pointer(tree decl);
bool is_in_static_equivalence(tree decl);
bool is_on_device(tree decl);
bool is_linked(tree decl);
// Whether a descriptor's strides count in its `span`.
bool counts_in_spans(tree owner);
// Sees each assignment, to learn which associate names do.
void note_span(tree assignment);
// What a holder leads to; for an array, one element.
tree target_type(tree holder_type);
// -1 for an assumed rank.
int rank_of(tree descriptor_type);
tree find_field(tree record, const std::string &name);
// The field that holds the length of a component of deferred length, or null.
tree length_field(tree field);
// gfortran reaches an assumed-shape argument through a second variable. Both give the argument here.
tree user_variable(tree decl);
bool is_compiler_temporary(tree decl);
std::string name_of(tree decl);

struct Dimension {
  // The extent is null for the last of an assumed-size array. The stride is in bytes.
  tree lower, extent, stride;
};
// Of an array without a descriptor, with strides in elements. Empty for any other type.
std::vector<Dimension> declared_dimensions(tree type);

// places.cc
// Statements that compute an item. They jump to `absent` on meeting a null pointer.
struct Evaluation {
  gimple_seq code = nullptr;
  tree absent = NULL_TREE;

  tree value(tree expr);
  void require(tree pointer);
};

// Some data, as expressions that the host can evaluate once the `guards` have proved not null.
struct Place {
  tree first, type, bytes;
  std::vector<Dimension> dimensions = {};
  // How many dimensions come from earlier parts of the designator, as in `a(:)%x`.
  size_t outer_rank = 0;
  std::vector<tree> guards = {};
  // The address from which the program reaches it.
  tree base = NULL_TREE;
  tree holder = NULL_TREE, owner = NULL_TREE;
  // Nothing has been selected from what a descriptor or container leads to.
  bool is_whole = false;
  bool is_open = false;
  tree parent = NULL_TREE, parent_bytes = NULL_TREE;
};

// What a variable stands for.
Place place_of(tree decl);
// The bytes of an object, even if it is a holder.
Place storage_of(tree object);
void check_guards(Evaluation &evaluation, Place &place);
// Emits loops over the elements of a place, around the code that `body` emits for the address of one.
void for_each_element(Evaluation &evaluation, Place place, const std::function<void(tree)> &body);
// Follows a path as marks.cc describes it. Returns an error, or nothing.
std::string follow(Evaluation &evaluation, Place &place, const std::string &path, const std::vector<tree> &subscripts);

// reach.cc
// What a region does with a variable or a component. Subscripts are ignored, and a holder stands for its target too.
struct Reach {
  bool is_holder = false, is_followed = false, is_indexed = false, is_read = false, is_written = false;
  // The holder itself is assigned.
  bool is_replaced = false;
  // Anything may be done with it and with all that it leads to.
  bool escapes = false;
  bool is_reduced = false;
  // By their offsets.
  std::map<HOST_WIDE_INT, Reach> members;

  // Its own bytes, apart from what its holders lead to.
  bool may_change() const;
  bool may_change_deeply() const;
  bool may_be_read() const;
};
// Not by address, so that the object is the same in every compile.
struct ByUid {
  bool operator()(tree a, tree b) const { return DECL_UID(a) < DECL_UID(b); }
};
using Reached = std::map<tree, Reach, ByUid>;
Reached reach_of(tree code, bool is_openacc);
// Whether OpenACC's loops reduce this variable from outside the code, all in parallel loops that assign it anew.
bool is_reduced_within_iterations(tree code, tree variable);
// Whether it calls code of the program, which may reach any variable that is declared for the device.
bool calls_procedure(tree code);

template <typename Test> tree find_in(tree code, Test test) {
  auto visit = [](tree *it, int *, void *test) { return (*static_cast<Test *>(test))(*it) ? *it : NULL_TREE; };
  return walk_tree_without_duplicates(&code, visit, &test);
}

inline bool mentions(tree code, tree variable) {
  return find_in(code, [&](tree it) { return it == variable; });
}

inline bool makes_private(tree clause) {
  omp_clause_code code = OMP_CLAUSE_CODE(clause);
  return code == OMP_CLAUSE_PRIVATE || code == OMP_CLAUSE_FIRSTPRIVATE || code == OMP_CLAUSE_LASTPRIVATE ||
         code == OMP_CLAUSE_REDUCTION || code == OMP_CLAUSE_LINEAR;
}

// forms.cc
// Which components go with an item.
struct Depth {
  // Those that a region reaches, if it is one.
  const Reach *reach = nullptr;
  // All allocatable ones, with the item's own motion: OpenMP's deep copy.
  bool inherits = false;
  bool is_openacc = false;
  // Nothing is copied: what the region reaches is present.
  bool only_attaches = false;
  // A pointer of C++ to nothing mapped becomes null.
  bool nulls_absent = false;
};
// The bytes of a table, or none if the runtime needs none.
std::string form_of(const Place &place, const Depth &depth);
bool has_components(tree type, const Depth &depth);

// items.cc
// The words that describe a directive's items, and the code that fills them.
class Description {
  tree words;
  size_t length = 0;
  gimple_seq code = nullptr;
  unsigned count = 0;

  tree word(size_t number) const;
  void append(gimple_seq *to, tree value);

public:
  // For messages. Those of a list's items come first.
  std::vector<std::string> names;

  Description();
  bool is_empty() const { return !length; }
  // Returns the item's number. `evaluation` has what led to the place.
  unsigned add(Request request, const std::string &name, Place place, const Depth &depth, Evaluation evaluation = {});
  void add_value(Action action, tree value);
  // Where the runtime answers the `use_device` item that is added next.
  tree next_answer() const { return word(length + 2); }
  // Emits the code, and gives the directive a slot for the words. `condition` may be null.
  void pass_to(gomp_target *directive, tree condition, gimple_seq *before);
  void append_to(tree list, gimple_seq *before);
  // Lets the words share their place on the stack with those of other directives.
  void release(gimple_seq *after) const;
};

enum class Role { description, base, holder };
// The size by which the runtime knows one of the plugin's slots.
tree slot_size(Role role, unsigned item, HOST_WIDE_INT bytes);
// A clause for a slot that holds this address.
tree address_slot(location_t location, tree address, tree size);
tree runtime_call(const char *name, tree result, const std::vector<tree> &arguments);

// marks.cc
bool calls(tree expr, const char *name);
// An item that the programmer named.
struct Named {
  Request request;
  tree variable;
  std::string path, name;
  std::vector<tree> subscripts;
  location_t location;
  // It has been put in the list.
  bool is_listed = false;
  std::string mapper = "default";
  // From `use_device_addr`, where a pointer stands for itself.
  bool is_about_address = false;

  // Whether it is the variable or a section of it, rather than a component.
  bool is_own_data() const {
    return DECL_P(variable) && path.find('%') == std::string::npos && request.action != Action::attach;
  }
  // The variable as a region knows it: for what a lambda captures by reference, that reference.
  tree subject() const {
    tree inner = INDIRECT_REF_P(variable) ? tree_strip_nop_conversions(TREE_OPERAND(variable, 0)) : NULL_TREE;
    return inner && DECL_P(inner) && TREE_CODE(TREE_TYPE(inner)) == REFERENCE_TYPE ? inner : variable;
  }
};
// A `declare mapper`: marks, in terms of a pointer to the object.
struct Mapper {
  std::string name;
  tree pointer, marks;
};
// What the marks have said of the next directive.
struct Marks {
  std::vector<Named> items;
  tree queue = NULL_TREE, list = NULL_TREE;
  std::vector<std::string> listed_names;
  std::vector<Mapper> mappers;
  // Stands for `defaultmap(present)`.
  bool alloc_means_present = false;
  bool is_declare = false;
  // The names in a region of C that OpenACC's `declare` lists. GCC treats them like those of `declare target`.
  std::set<std::string> declared_names;
};
Marks take_marks();
bool is_in_next_directive(tree variable);
// The last mark for a `declare` directive, if the statement is or ends with one. It is found only once.
tree closing_declare_mark(tree statement);
// Returns whether the statement was a mark, which has then been replaced.
bool read_mark(tree *statement, gimple_seq *before);
// Null, after an error, if there is no such thing.
std::optional<Place> place_of(const Named &item, Evaluation &evaluation);
Depth depth_of(const Named &item, bool is_openacc);

// Lists the items that default mappers give a variable which no clause names.
void apply_default_mapper(Marks &marks, tree variable, Request request, location_t location, gimple_seq *before);

// aliases.cc
// A copy that can be gimplified apart from the original, with variables and labels of its own.
tree clone(tree code, std::map<tree, tree> replacements);
// A variable or parameter of the same name and kind.
tree copy_of(tree decl, tree_code code, tree type, tree function);
// Replaces variables. One whose replacement is a reference to it is reached through that.
void substitute(tree *code, const std::map<tree, tree> &replacements);

// contained.cc
void lift_contained_procedures(tree function);
// Returns whether it has put the region in a scope with new variables.
bool localize_indices(tree *region);
// Null unless the statement is a construct that is outlined.
tree *clauses_of(gimple *it);

// private_copies.cc
// Whether a Fortran variable is allocatable, or has such components.
bool owns_memory(tree variable);
// An argument or automatic array without a descriptor.
bool is_array_by_address(tree variable);
// A number: a variable of its own, a part of a common block, or what an argument or a reference stands for.
bool is_plain_number(tree variable);
bool is_optional_by_address(tree variable);
void copy_for_each_gang(tree region, Reached &reached);
// Gives each gang its own array of C, unless an inner clause names it.
bool copy_variable_length(tree region, tree array);

// results.cc
// The whole variables that data directives of the current function have named without copying them in.
extern std::set<tree> created_variables;
void watch_results(tree list);

// use_device.cc
// Adds the items, and makes the body use their answers once the returned statements have run.
tree use_device_addresses(const std::vector<Named> &items, tree construct, Description &description,
                          gimple_seq *before);

// open_sections.cc
struct OpenSection {
  // The pointer as the clause names it, and variables for its value and for the section's start.
  tree variable, base, first;
  bool has_offset = false;
  // A variable for the pointer's address, if a region reaches it through other data.
  tree holder = NULL_TREE;
  std::string name = "";
};
extern std::vector<OpenSection> open_sections;
// A variable that keeps a value of a directive's item for its body.
tree remember(tree value, tree if_absent, Evaluation &evaluation, gimple_seq *before);
void share_remembered_values();
void open_section(const Named &item, const Place &place, Evaluation &evaluation, gimple_seq *before);
bool may_have_offset(tree pointer);
// An expression that asks the directive's device.
tree is_present(tree address, tree directive, gimple_seq *before);
// Where the directive is to look for the data of a pointer that has this value.
tree start_of_section(tree pointer, tree value, tree directive, gimple_seq *before);
// For a region: attaches the members and captures that point before their sections.
void attach_open_sections(const Reached &reached, Description &description);

// parents.cc
// The flexible array member of a structure of C, if a region that does this with it may use that.
tree reached_flexible_member(tree record, const Reach &reach);
bool is_flexible_section(const Named &item);
// Lets the place share a block with a section of its structure's flexible member that the directive names.
void share_flexible_room(const std::vector<Named> &items, tree variable, Place &place, bool is_reached);
// If the item is such a section, keeps room before it for the structure.
void reserve_flexible_room(const Named &item, const Place &section, Description &description);

// bindings.cc
// An item of a `data` construct around the current statement.
struct Visible {
  tree variable;
  Action action;
  // Where a section starts. Other parts of the array may be present too, apart from it.
  tree first;
  bool is_whole;
  // GCC has its clause, and so deals with the regions in the construct itself.
  bool is_with_gcc = false;
  // The section's, if the array has a known size.
  std::optional<std::vector<Dimension>> dimensions = {};
};
// Gimplifies a compute construct, and describes all the data that it needs.
// Its data keep GCC's own map kinds, since the device could not build a description.
void gimplify_host_region(tree region, gimple_seq *before);
gomp_target *gimplify_region(tree region, Marks &marks, const std::vector<Visible> &visible, Description &description,
                             gimple_seq *before);

// environment.cc
gomp_target *gimplify_by_gcc(tree directive, gimple_seq *before);
// `bits` are those of a GCC's map kind. Null if Heddle leaves the kind to GCC.
std::optional<Request> request_of(unsigned kind);

// bare_pointers.cc
// Whether it is a pointer that nothing puts on the device.
bool stands_for_target(tree variable);
void note_pointers_on_device(tree function);
void take_pointers_for_targets(tree_code directive, tree clauses, std::vector<Named> &items);

} // namespace heddle
