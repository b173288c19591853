#define CHARACTER u32
#define NAME(name) _gfortran_##name##_char4
#include "fortran_string.h"

void _gfortran_convert_char1_to_char4(u32 **result, size_t length, const u8 *text) {
  *result = __heddle_allocate(length * sizeof(u32));
  for (size_t i = 0; i < length; i++) (*result)[i] = text[i];
}

void _gfortran_convert_char4_to_char1(u8 **result, size_t length, const u32 *text) {
  *result = __heddle_allocate(length);
  for (size_t i = 0; i < length; i++) (*result)[i] = text[i];
}
