// operator new (_Znwm), new[] (_Znam), delete (_ZdlPv) and delete[] (_ZdaPv), with their aligned, sized and nothrow
// forms.
#include "heddle.h"

NORETURN void _ZSt17__throw_bad_allocv(void);

const char _ZSt7nothrow = 0;

void *_ZnwmSt11align_val_tRKSt9nothrow_t(size_t bytes, size_t alignment, const void *nothrow UNUSED) {
  return aligned_alloc(alignment, bytes);
}

void *_ZnwmRKSt9nothrow_t(size_t bytes, const void *nothrow UNUSED) { return malloc(bytes); }

void *_ZnwmSt11align_val_t(size_t bytes, size_t alignment) {
  void *memory = aligned_alloc(alignment, bytes);
  if (!memory) _ZSt17__throw_bad_allocv();
  return memory;
}

void *_Znwm(size_t bytes) { return _ZnwmSt11align_val_t(bytes, 1); }

ALIAS(_ZnamSt11align_val_tRKSt9nothrow_t, _ZnwmSt11align_val_tRKSt9nothrow_t);
ALIAS(_ZnamRKSt9nothrow_t, _ZnwmRKSt9nothrow_t);
ALIAS(_ZnamSt11align_val_t, _ZnwmSt11align_val_t);
ALIAS(_Znam, _Znwm);

#define DELETE(suffix, parameters)                                                                                     \
  void _ZdlPv##suffix parameters { free(memory); }                                                                     \
  ALIAS(_ZdaPv##suffix, _ZdlPv##suffix)

DELETE(, (void *memory));
DELETE(m, (void *memory, size_t bytes UNUSED));
DELETE(RKSt9nothrow_t, (void *memory, const void *nothrow UNUSED));
DELETE(St11align_val_t, (void *memory, size_t alignment UNUSED));
DELETE(mSt11align_val_t, (void *memory, size_t bytes UNUSED, size_t alignment UNUSED));
DELETE(St11align_val_tRKSt9nothrow_t, (void *memory, size_t alignment UNUSED, const void *nothrow UNUSED));
