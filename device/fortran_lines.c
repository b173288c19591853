#include "fortran_reduce.h"

NOINLINE long __heddle_begin_lines(struct array *result, size_t result_bytes, input array, long dim) {
  int removed = __heddle_axis(dim, array->rank, "a reduction");
  long extents[MAX_RANK];
  for (int axis = 0; axis < array->rank - 1; axis++) extents[axis] = extent(array, axis + (axis >= removed));
  __heddle_provide(result, array->rank - 1, extents, result_bytes);
  return _gfortran_size0(result);
}

void __heddle_get_line(struct line *line, input array, int axis, struct mask mask, long n) {
  line->data = __heddle_line(array, axis, n);
  line->stride = stride_bytes(array, axis);
  line->length = mask.scalar && !*mask.scalar ? 0 : extent(array, axis);
  line->mask = mask.array ? __heddle_line(mask.array, axis, n) : NULL;
  line->mask_stride = mask.array ? stride_bytes(mask.array, axis) : 0;
}
