// What C++ needs of its run-time library, under the names that the Itanium ABI gives. A device has no exceptions, so
// whatever would throw one is a fault.
#include "heddle.h"

void __heddle_lock(int *word);
void __heddle_unlock(int *word);

// clang-format off
#define THROWS(name, exception) NORETURN void name(void) { __heddle_fault("std::" exception " was thrown"); }
#define THROWS_TEXT(name) NORETURN void name(const char *text) { __heddle_fault(text); }
// clang-format on

THROWS(_ZSt17__throw_bad_allocv, "bad_alloc")
THROWS(_ZSt16__throw_bad_castv, "bad_cast")
THROWS(__cxa_bad_cast, "bad_cast")
THROWS(__cxa_bad_typeid, "bad_typeid")
THROWS(_ZSt25__throw_bad_function_callv, "bad_function_call")
THROWS(_ZSt28__throw_bad_array_new_lengthv, "bad_array_new_length")
THROWS(__cxa_throw_bad_array_new_length, "bad_array_new_length")
THROWS(_ZSt27__throw_bad_optional_accessv, "bad_optional_access")
THROWS_TEXT(_ZSt26__throw_bad_variant_accessPKc)
THROWS_TEXT(_ZSt19__throw_logic_errorPKc)
THROWS_TEXT(_ZSt19__throw_range_errorPKc)
THROWS_TEXT(_ZSt20__throw_domain_errorPKc)
THROWS_TEXT(_ZSt20__throw_length_errorPKc)
THROWS_TEXT(_ZSt20__throw_out_of_rangePKc)
THROWS_TEXT(_ZSt21__throw_runtime_errorPKc)
THROWS_TEXT(_ZSt22__throw_overflow_errorPKc)
THROWS_TEXT(_ZSt23__throw_underflow_errorPKc)
THROWS_TEXT(_ZSt24__throw_invalid_argumentPKc)

void __heddle_void_vfprintf(void *stream, const char *format, __builtin_va_list arguments);
int fputc(int character, void *stream);
extern void *stderr;

NOINLINE NORETURN void _ZSt24__throw_out_of_range_fmtPKcz(const char *format, ...) {
  __builtin_va_list arguments;
  __builtin_va_start(arguments, format);
  __heddle_void_vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  __heddle_fault("std::out_of_range was thrown");
}

NORETURN void __assert_fail(const char *condition, const char *file, unsigned line, const char *function);

NORETURN void _ZSt21__glibcxx_assert_failPKciS0_S0_(const char *file, int line, const char *function,
                                                    const char *condition) {
  __assert_fail(condition, file, line, function);
}

NORETURN void _ZSt9terminatev(void) { __heddle_fault("std::terminate was called"); }

NORETURN void __cxa_pure_virtual(void) { __heddle_fault("a pure virtual function was called"); }

NORETURN void __cxa_deleted_virtual(void) { __heddle_fault("a deleted virtual function was called"); }

// The compiler itself tests `initialized`, before it calls these.
struct guard {
  u8 initialized;
  int lock;
};

int __cxa_guard_acquire(struct guard *guard) {
  __heddle_lock(&guard->lock);
  if (!guard->initialized) return true;
  __heddle_unlock(&guard->lock);
  return false;
}

void __cxa_guard_release(struct guard *guard) {
  __atomic_store_n(&guard->initialized, true, __ATOMIC_RELEASE);
  __heddle_unlock(&guard->lock);
}

void __cxa_guard_abort(struct guard *guard) { __heddle_unlock(&guard->lock); }

char __dso_handle;

// The device's globals go with its memory, and their destructors never run.
int __cxa_atexit(void *destructor UNUSED, void *object UNUSED, void *library UNUSED) { return 0; }
