#include "job/program.h"
#include "formats/file.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GLANCE_US = 5000, LAST_WORDS_US = 300000 };

GStrv sino_program_find(const char *text, SinoError *error) {
  g_auto(GStrv) words = NULL;
  if (g_file_test(text, G_FILE_TEST_EXISTS))
    words = g_strdupv((char *[]){(char *)text, NULL});
  else if (!g_shell_parse_argv(text, NULL, &words, NULL)) {
    sino_error_set(error, SINO_ERROR_INPUT, "%.200s: it is blank, or a quote is not closed.", text);
    return NULL;
  }
  g_autofree char *path = g_find_program_in_path(words[0]);
  if (!path) {
    sino_error_set(error, SINO_ERROR_INPUT, "%.200s: %s.", words[0],
                   g_file_test(words[0], G_FILE_TEST_IS_REGULAR)
                       ? "cannot run this file. It must be executable, and named with a /"
                       : "no such program");
    return NULL;
  }
  g_free(words[0]);
  words[0] = g_canonicalize_filename(path, NULL);
  return g_steal_pointer(&words);
}

/* Returns an error number. GLib's spawning would fork, which is slow for a process this large. */
static int spawn(GPid *pid, GStrv words, GStrv environment, int input) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  sigset_t all, none;
  sigfillset(&all);
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  int cause = posix_spawn(pid, words[0], &actions, &attributes, words, environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return cause;
}

/* The input is a file in memory. Unlike a pipe, that needs no reader. */
GPid sino_program_start(GStrv words, GStrv environment, const char *input, SinoError *error) {
  int fd = memfd_create("sinoflow-input", MFD_CLOEXEC);
  bool is_ready = fd >= 0 && sino_write_all(fd, "input", input, strlen(input), NULL) &&
                  lseek(fd, 0, SEEK_SET) == 0;
  GPid pid = 0;
  int cause = is_ready ? spawn(&pid, words, environment, fd) : errno;
  if (fd >= 0)
    close(fd);
  if (cause)
    sino_error_set(error, SINO_ERROR_SYSTEM, "could not be started: %s", g_strerror(cause));
  return cause ? 0 : pid;
}

/* It is left uncollected, so that its number cannot pass to another group. */
bool sino_program_await(GPid pid, gint64 until_us) {
  for (;; g_usleep(GLANCE_US)) {
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid)
      return true;
    if (g_get_monotonic_time() >= until_us)
      return false;
  }
}

bool sino_program_collect(GPid pid, SinoError *error) {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  if (WIFSIGNALED(status))
    return SINO_FAIL(error, "was ended by signal %d", WTERMSIG(status));
  return !WEXITSTATUS(status) || SINO_FAIL(error, "exited with status %d", WEXITSTATUS(status));
}

void sino_program_kill(GPid pid) {
  kill(-pid, SIGTERM);
  sino_program_await(pid, g_get_monotonic_time() + LAST_WORDS_US);
  kill(-pid, SIGKILL);
  sino_program_collect(pid, NULL);
}
