// Fortran's character operations, for the type CHARACTER, whose functions NAME names.
#include "fortran.h"
#include <stdarg.h>

typedef CHARACTER character;

static void copy_padded(character *to, size_t room, const character *from, size_t length) {
  for (size_t i = 0; i < room; i++) to[i] = i < length ? from[i] : ' ';
}

// The caller frees a result unless it is empty.
static character *duplicate(size_t room, const character *from, size_t length) {
  static character empty;
  character *copy = room ? __heddle_allocate(room * sizeof(character)) : &empty;
  copy_padded(copy, room, from, length);
  return copy;
}

int NAME(compare_string)(size_t a_length, const character *a, size_t b_length, const character *b) {
  for (size_t i = 0; i < a_length || i < b_length; i++) {
    character left = i < a_length ? a[i] : ' ', right = i < b_length ? b[i] : ' ';
    if (left != right) return left < right ? -1 : 1;
  }
  return 0;
}

void NAME(concat_string)(size_t room, character *to, size_t a_length, const character *a, size_t b_length,
                         const character *b) {
  size_t first = a_length < room ? a_length : room;
  copy_padded(to, first, a, first);
  copy_padded(to + first, room - first, b, b_length);
}

size_t NAME(string_len_trim)(size_t length, const character *text) {
  while (length && text[length - 1] == ' ') length--;
  return length;
}

void NAME(string_trim)(size_t *result_length, character **result, size_t length, const character *text) {
  *result_length = NAME(string_len_trim)(length, text);
  *result = duplicate(*result_length, text, length);
}

void NAME(adjustl)(character *to, size_t length, const character *text) {
  size_t blanks = 0;
  while (blanks < length && text[blanks] == ' ') blanks++;
  copy_padded(to, length, text + blanks, length - blanks);
}

void NAME(adjustr)(character *to, size_t length, const character *text) {
  size_t blanks = length - NAME(string_len_trim)(length, text);
  for (size_t i = length; i--;) to[i] = i < blanks ? ' ' : text[i - blanks];
}

size_t NAME(string_index)(size_t length, const character *text, size_t part_length, const character *part, int back) {
  for (size_t tried = 0; tried + part_length <= length; tried++) {
    size_t at = back ? length - part_length - tried : tried;
    if (!NAME(compare_string)(part_length, text + at, part_length, part)) return at + 1;
  }
  return 0;
}

static size_t find_member(size_t length, const character *text, size_t set_length, const character *set, bool back,
                          bool in_set) {
  for (size_t tried = 0; tried < length; tried++) {
    size_t at = back ? length - 1 - tried : tried;
    if ((NAME(string_index)(set_length, set, 1, text + at, false) != 0) == in_set) return at + 1;
  }
  return 0;
}

size_t NAME(string_scan)(size_t length, const character *text, size_t set_length, const character *set, int back) {
  return find_member(length, text, set_length, set, back, true);
}

size_t NAME(string_verify)(size_t length, const character *text, size_t set_length, const character *set, int back) {
  return find_member(length, text, set_length, set, back, false);
}

// `direction` is 1 for MAX and -1 for MIN. Each argument is a length and a text, which is null if it is absent.
void NAME(string_minmax)(size_t *result_length, character **result, int direction, int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  const character *best = NULL;
  size_t best_length = 0, longest = 0;
  while (count--) {
    size_t length = va_arg(arguments, size_t);
    const character *text = va_arg(arguments, const character *);
    if (text && length > longest) longest = length;
    if (text && (!best || NAME(compare_string)(length, text, best_length, best) == direction)) {
      best = text;
      best_length = length;
    }
  }
  va_end(arguments);
  *result_length = longest;
  *result = duplicate(longest, best, best_length);
}

// A bound that is left out is null, and `case default` has neither.
struct string_case {
  const character *low;
  size_t low_length;
  const character *high;
  size_t high_length;
  int number;
};

int NAME(select_string)(const struct string_case *cases, int count, const character *text, size_t length) {
  int otherwise = -1;
  for (const struct string_case *c = cases; c < cases + count; c++) {
    if (!c->low && !c->high)
      otherwise = c->number;
    else if ((!c->low || NAME(compare_string)(c->low_length, c->low, length, text) <= 0) &&
             (!c->high || NAME(compare_string)(length, text, c->high_length, c->high) <= 0))
      return c->number;
  }
  return otherwise;
}
