// What the directive reader asks of the device's code and GCC's directives cannot say. crates/directives writes these
// marks. They are applied just before a function is exported. What is for the device alone is undone just after.
#pragma once

#include "heddle.h"

#include "omp-low.h"

namespace heddle {

// code_marks.cc
// `PROCEDURE:BOUND`
void read_binding(const std::string &pair);
void apply_marks(function *fun);
void undo_marks(function *fun);
void skip_host_parallelization(void *gate, void *);

// pure_regions.cc
// Sees each statement before it is gimplified.
void make_marked_construct(tree *statement);

// reductions.cc
// A reduction that marks announce, for the loop that follows them.
struct Reduction {
  location_t location;
  tree_code code;
  // Whether the item is a variable's name alone.
  bool is_whole;
  // The address of the variable or of its descriptor, or the variable that holds that address.
  tree holder;
  // Whether the item starts where the holder points.
  bool is_at_base;
  // The address of its first element, and the index of its last.
  tree start, last;
  // For an array that has a descriptor: the descriptor's address, and its pointer to the elements.
  tree descriptor, base;
};

// The assignments that compute a mark's arguments.
using Definitions = std::vector<std::pair<tree, gassign *>>;

// Appends what must be computed at the mark. New variables go to `scope`.
Reduction read_reduction(gcall *mark, const Definitions &definitions, gimple_seq *code, gbind *scope);
// Null after an error.
tree reduction_clause(const Reduction &reduction, gomp_for *loop);

} // namespace heddle
