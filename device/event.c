// The events of tasks with `detach`. Such a task runs at once like any other, but what waits for it also waits for its
// event. Each implicit task lists the events that it and its explicit tasks have made.
#include "openmp.h"

struct event {
  struct event *next;
  // Of the task that made the detached one.
  int task_depth;
  bool maker_has_ended;
  int fulfilled;
};

uintptr_t __heddle_new_event(void) {
  struct event *event = malloc(sizeof *event);
  if (!event) __heddle_fault("there is no memory for the event of a detached task");
  *event = (struct event){.next = context()->events, .task_depth = context()->task_depth};
  context()->events = event;
  return (uintptr_t)event;
}

void omp_fulfill_event(uintptr_t event) { __atomic_store_n(&((struct event *)event)->fulfilled, 1, __ATOMIC_RELEASE); }
ALIAS(omp_fulfill_event_, omp_fulfill_event);

// Comes before `__heddle_end_task`, and hands the list back to the task that goes on.
void __heddle_pass_events(struct context *saved) {
  for (struct event *event = context()->events; event; event = event->next)
    event->maker_has_ended |= event->task_depth >= context()->task_depth;
  saved->events = context()->events;
}

// Waits for the current task's children, or for all its descendants.
void __heddle_await_events(int descendants) {
  for (struct event **link = &context()->events, *event; (event = *link);) {
    if (event->task_depth < context()->task_depth || (event->maker_has_ended && !descendants)) {
      link = &event->next;
      continue;
    }
    while (!__atomic_load_n(&event->fulfilled, __ATOMIC_ACQUIRE)) __heddle_yield();
    *link = event->next;
    free(event);
  }
}
