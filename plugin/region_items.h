// The items of a compute construct: those that its clauses name, and those that only its region reaches.
#pragma once

#include "data.h"

namespace heddle {

class RegionItems {
  const std::vector<Visible> &visible;
  // Those that the walk over the region has seen. Others are mentioned only by types.
  std::set<tree> mentioned;
  // The item that each variable reaches the region by.
  std::map<tree, unsigned> items;
  std::set<tree> complete;
  // Where the section starts that a clause names through a pointer of C, as in `p[0][5:n]`.
  std::map<tree, tree> section_starts;

  Place place_reached_by(tree variable);
  Depth depth_for(tree variable);
  void add_named(const Named &item);
  void add_parents();
  void look_for_flexible_room(tree pointer, Place &object);
  void add_flexible_structures();
  Request implicit_request(tree variable, const Place &place, unsigned kind);

public:
  tree region;
  Marks &marks;
  Description &description;
  gimple_seq *before;
  bool is_openacc, demands_presence;
  Reached reached;

  RegionItems(tree region, Marks &marks, const std::vector<Visible> &visible, Description &description,
              gimple_seq *before);

  // The clause's item for the variable's own data, or else one for a component.
  const Named *named(tree variable) const;
  const Visible *enclosing(tree variable) const;
  bool has_item(tree variable) const { return items.count(variable); }
  // Whether all of the variable is sure to be on the device.
  bool is_complete(tree variable) const { return complete.count(variable); }

  void add_named_items();
  // Adds one unless a clause names the variable's own data. `kind` is GCC's default.
  unsigned item_for(tree variable, unsigned kind);
  // For an array whose values the region gets, whatever is present.
  void add_private_copy(tree array);
  // For a pointer of C that no clause of OpenACC names.
  void add_pointee(tree pointer);
  // For a variable that reaches the region without a binding: only to find what it leads to.
  void follow(tree variable);
};

bool is_reduced_by(tree construct, tree variable);
// `this`, or the closure in a lambda's body.
bool is_own_object(tree variable);
// The object of a lambda, or a reference to one.
bool is_closure(tree variable);

} // namespace heddle
