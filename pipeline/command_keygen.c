#include "arguments.h"
#include "commands.h"
#include "net/keys.h"

bool sino_command_keygen(char **argv, SinoError *error) {
  g_autoptr(SinoOptions) options = sino_options_new(NULL, 0);
  g_autofree char *name = NULL;
  SinoUsage usage = {
      "keygen", "NAME",
      "Writes a pair of CURVE keys: NAME.secret, which only you can read, and NAME.public.\n"
      "Each end takes its own secret as --key. A publisher takes its clients' public files,\n"
      "joined into one, as --allow. A client takes the publisher's as --server-key."};
  if (!sino_parse_arguments(argv, &usage, options, &name, error) ||
      !sino_keys_generate(name, error))
    return false;
  g_print("Keep %s.secret on this machine, and give %s.public to the other end.\n", name, name);
  return true;
}
