// Each way in which C code on the device ends a program gives the right status and message, and loses no output.
// { dg-require-effective-target offload_device }
#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum ending { EXIT, EXIT_ZERO, ABORT, ASSERT, DOUBLE_FREE, BAD_FORMAT, ENDINGS };

static const struct {
  int signal, status;
  const char *text;
} expected[ENDINGS] = {
    [EXIT] = {0, 42, "handler"},
    [EXIT_ZERO] = {0, 0, "handler"},
    [ABORT] = {SIGABRT, 0, "called abort in the region at"},
    [ASSERT] = {SIGABRT, 0, "Assertion `ending != ASSERT' failed on the device"},
    [DOUBLE_FREE] = {0, 1, "frees memory twice"},
    [BAD_FORMAT] = {0, 1, "%n"},
};

static void handler(void) { puts("handler"); }

static void end(enum ending ending) {
  atexit(handler);
  printf("host, ");
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 200; i++) {
    if (i != 77) continue;
    printf("device %d\n", i);
    if (ending == EXIT || ending == EXIT_ZERO) exit(ending == EXIT ? 42 : 0);
    if (ending == ABORT) abort();
    assert(ending != ASSERT);
    int *volatile block = malloc(sizeof *block);
    if (ending == BAD_FORMAT) printf("%n", block);
    free(block);
    free(block);
  }
  exit(99);
}

static int ends_rightly(enum ending ending) {
  FILE *output = tmpfile();
  if (fork() == 0) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    dup2(fileno(output), STDOUT_FILENO);
    dup2(fileno(output), STDERR_FILENO);
    end(ending);
  }
  int status;
  char text[4000] = "";
  wait(&status);
  rewind(output);
  int is_right = fread(text, 1, sizeof text - 1, output) && strstr(text, "host, device 77\n") &&
                 strstr(text, expected[ending].text) &&
                 (WIFSIGNALED(status) ? WTERMSIG(status) == expected[ending].signal
                                      : !expected[ending].signal && WEXITSTATUS(status) == expected[ending].status);
  if (!is_right) fprintf(stderr, "Ending %d has the wait status %#x, and prints:\n%s\n", ending, status, text);
  return is_right;
}

int main(void) {
  int wrong = 0;
  for (enum ending ending = 0; ending < ENDINGS; ending++) wrong += !ends_rightly(ending);
  return wrong;
}
