// Keeps the shim in every program that the subject starts, even one that it gives a new environment.

#include <alloca.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/clocks/warp/shim/shim.h"

static const char preload_prefix[] = "LD_PRELOAD=";
static const char page_prefix[] = WARP_PAGE_VARIABLE "=";
static char asan_options[] = "ASAN_OPTIONS=verify_asan_link_order=0";

static bool begins(const char* text, const char* prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char* value_in(char* const* environment, const char* prefix) {
  for (; environment && *environment; ++environment) {
    if (begins(*environment, prefix)) return *environment + strlen(prefix);
  }
  return "";
}

static bool preloads_shim(const struct warp_page* page, char* const* environment) {
  return strstr(value_in(environment, preload_prefix), page->shim_path) != NULL;
}

static bool is_complete(char* const* environment) {
  const struct warp_page* page = shared_page();
  return !page || (preloads_shim(page, environment) && *value_in(environment, page_prefix) != '\0');
}

static size_t count_of(char* const* environment) {
  size_t count = 0;
  while (environment && environment[count]) ++count;
  return count;
}

static size_t room_for(char* const* environment) {
  return (count_of(environment) + 4) * sizeof(char*) + strlen(value_in(environment, preload_prefix)) +
         sizeof preload_prefix + sizeof page_prefix + sizeof shared_page()->shim_path +
         sizeof shared_page()->page_path;
}

static char* const* complete(char* const* environment, void* room) {
  const struct warp_page* page = shared_page();
  char** entry = (char**)room;
  char* text = (char*)(entry + count_of(environment) + 4);
  const char* own = value_in(environment, preload_prefix);
  *entry++ = text;
  text = stpcpy(stpcpy(text, preload_prefix), own);
  if (!preloads_shim(page, environment)) text = stpcpy(stpcpy(text, *own ? ":" : ""), page->shim_path);
  *entry++ = ++text;
  stpcpy(stpcpy(text, page_prefix), page->page_path);
  // A program built with AddressSanitizer would otherwise refuse to start behind the shim.
  if (*value_in(environment, "ASAN_OPTIONS=") == '\0') *entry++ = asan_options;
  for (; environment && *environment; ++environment) {
    if (!begins(*environment, preload_prefix) && !begins(*environment, page_prefix)) *entry++ = *environment;
  }
  *entry = NULL;
  return (char**)room;
}

// On the caller's stack, because these calls are made after vfork.
#define WITH_SHIM(environment) \
  (is_complete(environment) ? (environment) : complete((environment), alloca(room_for(environment))))

static int run_file(const char* path, char* const* arguments, char* const* environment) {
  inspect_program(path);
  return NEXT(execve)(path, arguments, WITH_SHIM(environment));
}

static int run_command(const char* name, char* const* arguments, char* const* environment) {
  inspect_command(name);
  return NEXT(execvpe)(name, arguments, WITH_SHIM(environment));
}

HOOK int execve(const char* path, char* const arguments[], char* const environment[]) {
  return run_file(path, arguments, environment);
}

HOOK int execvpe(const char* name, char* const arguments[], char* const environment[]) {
  return run_command(name, arguments, environment);
}

HOOK int execv(const char* path, char* const arguments[]) { return run_file(path, arguments, environ); }

HOOK int execvp(const char* name, char* const arguments[]) { return run_command(name, arguments, environ); }

HOOK int fexecve(int fd, char* const arguments[], char* const environment[]) {
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
  inspect_program(path);
  return NEXT(fexecve)(fd, arguments, WITH_SHIM(environment));
}

/// The execl family, whose arguments are a list that ends in null.
static int run_list(__typeof__(run_file) run, const char* name, const char* first, va_list rest,
                    bool environment_follows) {
  size_t count = 1;
  va_list counted;
  va_copy(counted, rest);
  for (const char* argument = first; argument; argument = va_arg(counted, const char*)) ++count;
  va_end(counted);
  char* arguments[count];
  arguments[0] = (char*)first;
  for (size_t index = 1; index < count; ++index) arguments[index] = va_arg(rest, char*);
  return run(name, arguments, environment_follows ? va_arg(rest, char**) : environ);
}

#define LIST_HOOK(symbol, run, environment_follows)                             \
  HOOK int symbol(const char* name, const char* first, ...) {                   \
    va_list rest;                                                               \
    va_start(rest, first);                                                      \
    const int result = run_list(run, name, first, rest, (environment_follows)); \
    va_end(rest);                                                               \
    return result;                                                              \
  }

LIST_HOOK(execl, run_file, false)
LIST_HOOK(execle, run_file, true)
LIST_HOOK(execlp, run_command, false)

HOOK int posix_spawn(pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions,
                     const posix_spawnattr_t* attributes, char* const arguments[],
                     char* const environment[]) {
  inspect_program(path);
  return NEXT(posix_spawn)(pid, path, actions, attributes, arguments, WITH_SHIM(environment));
}

HOOK int posix_spawnp(pid_t* pid, const char* name, const posix_spawn_file_actions_t* actions,
                      const posix_spawnattr_t* attributes, char* const arguments[],
                      char* const environment[]) {
  inspect_command(name);
  return NEXT(posix_spawnp)(pid, name, actions, attributes, arguments, WITH_SHIM(environment));
}

/// libc starts the shell of system and popen itself, with the environment as it is.
static void check_shell(void) {
  if (!is_complete(environ)) veto("starts a shell without LD_PRELOAD, which then reads the real clock");
}

HOOK int system(const char* command) {
  check_shell();
  return NEXT(system)(command);
}

HOOK FILE* popen(const char* command, const char* mode) {
  check_shell();
  return NEXT(popen)(command, mode);
}
