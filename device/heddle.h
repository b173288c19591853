// What the compiler provides to the device library, and what all its files share.
#pragma once

typedef __SIZE_TYPE__ size_t;
typedef __UINTPTR_TYPE__ uintptr_t;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long u64;

#include <stdbool.h>

#define NULL ((void *)0)
#define NORETURN __attribute__((noreturn))
// Keeps large or rare code out of the kernels that call it.
#define NOINLINE __attribute__((noinline))
#define UNUSED __attribute__((unused))
// The runtime finds such a variable by its name, and fills it in when it loads the program.
#define VISIBLE __attribute__((section("heddle.visible")))
// One for each team.
#define SHARED __attribute__((section("heddle.shared")))
// Gives `function`, defined in the same file, another name.
#define ALIAS(name, function) extern __typeof__(function) name __attribute__((alias(#function)))

// The import turns these into operations of the IR.
int __heddle_team_num(void);
int __heddle_num_teams(void);
int __heddle_thread_num(void);
int __heddle_num_threads(void);
void *__heddle_context(void);
void __heddle_barrier(void);
NORETURN void __heddle_trap(void);
void __heddle_fence_system(void);
void __heddle_yield(void);
long __heddle_clock(void);
int __heddle_thread_index(void);
int __heddle_block_size(void);
int __heddle_block_index(void);

NORETURN void __heddle_fault(const char *message);
void *malloc(size_t bytes);
void *aligned_alloc(size_t alignment, size_t bytes);
void free(void *pointer);
size_t strlen(const char *text);
size_t strnlen(const char *text, size_t most);
