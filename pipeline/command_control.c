#include "arguments.h"
#include "commands.h"
#include "control.h"
#include "job/obey.h"
#include "local_socket.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { OUT, CONTROL, OPTIONS };
enum { PATIENCE_S = 10 };

static const SinoOptionSpec SPECS[OPTIONS] = {
    [OUT] = {"out", 1, SINO_OPTION_TEXT, "DIR", SINO_DEFAULT_OUT, 0, 0, "The job's results folder"},
    [CONTROL] = {"control", 1, SINO_OPTION_TEXT, "PATH", NULL, 0, 0,
                 "The job's socket, if it is not DIR/control.sock"},
};

/* A job that refuses the connection says why first, so its reply is read even if sending failed. */
static JsonObject *exchange(int fd, const char *order) {
  g_autofree char *line = g_strconcat(order, "\n", NULL);
  (void)send(fd, line, strlen(line), MSG_NOSIGNAL);
  g_autoptr(GString) reply = g_string_new(NULL);
  char bytes[4096];
  ssize_t count = 0;
  while (!strchr(reply->str, '\n') && (count = recv(fd, bytes, sizeof bytes, 0)) > 0)
    g_string_append_len(reply, bytes, count);
  return reply->len ? sino_json_parse(reply->str, reply->len) : NULL;
}

static bool give_order(const char *path, const char *order, SinoError *error) {
  int fd = sino_local_connect(path, PATIENCE_S);
  if (fd < 0)
    return SINO_FAIL(error, "%s: cannot reach a job there: %s. Give its --out or --control.", path,
                     g_strerror(errno));
  g_autoptr(JsonObject) reply = exchange(fd, order);
  close(fd);
  if (!reply)
    return SINO_FAIL(error, "%s: the job ended, or did not answer in %d s.", path, PATIENCE_S);
  if (!json_object_get_boolean_member_with_default(reply, "ok", FALSE))
    return SINO_REFUSE(error, "%s",
                       json_object_get_string_member_with_default(reply, "error", "refused."));
  if (json_object_has_member(reply, "status")) {
    g_autofree char *json = sino_json_print(json_object_get_object_member(reply, "status"), TRUE);
    g_print("%s\n", json);
  }
  return true;
}

bool sino_command_control(char **argv, SinoError *error) {
  g_autoptr(SinoOptions) options = sino_options_new(SPECS, OPTIONS);
  g_autofree char *order = NULL;
  SinoUsage usage = {"control", "ORDER",
                     "Gives an order to a running job. The orders are\n" SINO_ORDERS ".", 1,
                     .operand_is_words = true};
  if (!sino_parse_arguments(argv, &usage, options, &order, error))
    return false;
  if (strchr(order, '\n') || strlen(order) >= SINO_MAX_ORDER_BYTES)
    return SINO_REFUSE(error, "an order is one line, of under %d bytes.", SINO_MAX_ORDER_BYTES);
  g_autofree char *path = sino_control_path(options->at[CONTROL].text, options->at[OUT].text);
  return give_order(path, order, error);
}
