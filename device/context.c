// How teams, parallel regions and tasks start. The compiler calls these.
#include "openmp.h"

void __heddle_begin_team(struct context *team, int thread_limit) {
  *team = (struct context){
      .active_team_size = 1,
      .thread_limit = thread_limit > 0 ? thread_limit : __heddle_block_size(),
      .max_active_levels = 1,
      .schedule = SCHEDULE_STATIC,
      .chunk = 1,
      .allocator = DEFAULT_ALLOCATOR,
  };
}

int __heddle_team_size(const struct context *parent, int requested, int available) {
  if (parent->active_level || !parent->max_active_levels) return 1;
  int most = available < parent->thread_limit ? available : parent->thread_limit;
  int wanted = requested > 0 ? requested : parent->num_threads;
  return wanted > 0 && wanted < most ? wanted : most;
}

void __heddle_begin_parallel(struct context *task, const struct context *parent, int thread_num, int num_threads) {
  *task = *parent;
  task->level++;
  task->final = false;
  task->events = NULL;
  if (num_threads > 1) {
    task->active_level = task->level;
    task->active_thread_num = thread_num;
    task->active_team_size = num_threads;
  }
}

// A task runs at once, in the context of the task that made it, which `saved` brings back afterwards.
void __heddle_begin_task(struct context *saved, int final) {
  *saved = *context();
  context()->task_depth++;
  context()->final |= final != 0;
}

void __heddle_end_task(const struct context *saved) { *context() = *saved; }
