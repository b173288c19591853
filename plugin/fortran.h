// What the files share that mend gfortran's translation of a function.
#pragma once

#include "data.h"

namespace heddle {

// fortran.cc
tree assignment(tree target, tree value);
// Null if the type has no such field.
tree member(tree object, const char *name);
// The `lbound`, `ubound` or `stride` of a descriptor's dimension.
tree bound(tree descriptor, int dimension, const char *name);
tree extent(tree descriptor, int dimension);
void add_variable(tree scope, tree variable);

// types.cc
// Whether it is the descriptor of an assumed-shape or assumed-rank dummy.
bool takes_shape(tree type);
bool is_contiguous_dummy(tree type);
// The container of a `class` argument that is neither allocatable nor a pointer.
bool is_borrowed_class(tree type);

// lost_privates.cc
void recognize_hosts_arrays();
void share_teams_members(tree function);
void refuse_private_classes(tree function);
void restore_copied_variable(tree *expr);

// mixed_models.cc
void join_split_constructs(tree function);

// private_pointers.cc
void give_private_pointers_targets(tree function);

// pure_regions.cc
void take_copied_addresses(tree function);

// These take a scope of the host's code whose body is a list of statements.
// contiguous_arguments.cc
void pass_contiguous_in_place(tree scope);
// kept_storage.cc
void keep_storage(tree scope);

} // namespace heddle
