// `copyprivate`
#include "heddle.h"

static SHARED void *mailbox;

// Every thread of the innermost `parallel` calls it, and gets thread 0's pointer.
void *__heddle_broadcast(void *pointer) {
  if (__heddle_num_threads() == 1) return pointer;
  if (__heddle_thread_num() == 0) mailbox = pointer;
  __heddle_barrier();
  pointer = mailbox;
  __heddle_barrier();
  return pointer;
}
