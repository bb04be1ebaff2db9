#include "net/keys.h"
#include "formats/file.h"
#include "formats/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zmq.h>

enum { KEY_CHARS = 40 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf" /* within a list, where files were joined */

static bool create(const char *path, mode_t mode, const char *text, SinoError *error) {
  int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (fd < 0)
    return errno == EEXIST
               ? SINO_REFUSE(error, "%s exists, and keys are never replaced. Choose another name.",
                             path)
               : sino_cannot_write(path, error);
  bool ok = sino_write_all(fd, path, text, strlen(text), error) &&
            (fsync(fd) == 0 || sino_cannot_write(path, error));
  close(fd);
  if (!ok)
    unlink(path);
  return ok;
}

bool sino_keys_generate(const char *name, SinoError *error) {
  char public[KEY_CHARS + 1], secret[KEY_CHARS + 1];
  if (zmq_curve_keypair(public, secret) != 0)
    return SINO_FAIL(error, "cannot make keys: this ZeroMQ was built without CURVE.");
  g_autofree char *secret_path = g_strconcat(name, ".secret", NULL),
                  *public_path = g_strconcat(name, ".public", NULL);
  g_autofree char *shared = g_strdup_printf("# A ZeroMQ CURVE certificate.\nmetadata\n    version "
                                            "= \"1\"\ncurve\n    public-key = \"%s\"\n",
                                            public);
  g_autofree char *own = g_strdup_printf("%s    secret-key = \"%s\"\n", shared, secret);
  if (!create(secret_path, 0600, own, error))
    return false;
  bool ok = create(public_path, 0644, shared, error);
  if (!ok)
    unlink(secret_path);
  return ok;
}

static bool check_private(const char *path, SinoError *error) {
  struct stat status;
  return (stat(path, &status) == 0 && !(status.st_mode & (S_IRWXG | S_IRWXO))) ||
         SINO_REFUSE(error, "%s: others can reach this secret. Run chmod 600 on it.", path);
}

/* A key may hold a #, so only its quotes tell it from a comment. Errors never quote a line, which
 * may be a secret. */
static bool parse_keys(const char *path, GStrv lines, const char *wanted, GArray *keys,
                       SinoError *error) {
  g_autoptr(GRegex) pattern = g_regex_new(
      "\\A(?:" BYTE_ORDER_MARK ")?\\s*(?:([\\w-]+)(?:\\s*=\\s*\"([^\"]*)\")?)?\\s*(?:#.*)?\\s*\\z",
      G_REGEX_RAW, 0, NULL);

  bool in_metadata = false;
  for (size_t i = 0; lines[i]; i++) {
    g_autoptr(GMatchInfo) match = NULL;
    bool is_valid = g_regex_match(pattern, lines[i], 0, &match);
    g_autofree char *name = is_valid ? g_match_info_fetch(match, 1) : NULL,
                    *value = is_valid ? g_match_info_fetch(match, 2) : NULL;
    SinoKey key;
    if (is_valid && (!name || !*name))
      continue;
    if (!g_strcmp0(name, "metadata") || !g_strcmp0(name, "curve")) {
      in_metadata = !g_strcmp0(name, "metadata");
    } else if (!g_strcmp0(name, wanted) && value && strlen(value) == KEY_CHARS &&
               zmq_z85_decode(key.bytes, value)) {
      g_array_append_val(keys, key);
    } else if (!g_strcmp0(name, "secret-key") && g_strcmp0(name, wanted) != 0) {
      return SINO_REFUSE(error, "%s:%zu: this is a secret key. Give the .public file.", path,
                         i + 1);
    } else if (!value || !*value || !g_strcmp0(name, wanted) ||
               !(in_metadata || !g_strcmp0(name, "public-key"))) {
      return SINO_REFUSE(error, "%s:%zu: expected %s = \"40 characters\", as keygen writes it.",
                         path, i + 1, wanted);
    }
  }
  return keys->len || SINO_REFUSE(error, "%s has no %s. `sinoflow keygen NAME` writes NAME.%.6s.",
                                  path, wanted, wanted);
}

static bool read_keys(const char *path, bool is_secret, bool is_single, GArray *keys,
                      SinoError *error) {
  g_auto(GStrv) lines = sino_text_lines(path, error);
  return lines && parse_keys(path, lines, is_secret ? "secret-key" : "public-key", keys, error) &&
         (!is_secret || check_private(path, error)) &&
         (!is_single || keys->len == 1 ||
          SINO_REFUSE(error, "%s has %u keys, where one is needed.", path, keys->len));
}

static bool read_own(const char *path, SinoKeys *keys, SinoError *error) {
  g_autoptr(GArray) secrets = g_array_new(FALSE, FALSE, sizeof(SinoKey));
  if (!read_keys(path, true, true, secrets, error))
    return false;
  char public[KEY_CHARS + 1], secret[KEY_CHARS + 1];
  keys->secret = g_array_index(secrets, SinoKey, 0);
  zmq_z85_encode(secret, keys->secret.bytes, SINO_KEY_BYTES);
  return (zmq_curve_public(public, secret) == 0 && zmq_z85_decode(keys->public.bytes, public)) ||
         SINO_FAIL(error, "cannot use %s: this ZeroMQ was built without CURVE.", path);
}

static bool load(const char *secret_path, const char *peers_path, bool is_client, SinoKeys **result,
                 SinoError *error) {
  *result = NULL;
  if (!secret_path && !peers_path)
    return true;
  if (!secret_path || !peers_path)
    return SINO_REFUSE(error, "--key and %s go together. Give both.",
                       is_client ? "--server-key" : "--allow");
  g_autoptr(SinoKeys) keys = g_new0(SinoKeys, 1);
  keys->peers = g_array_new(FALSE, FALSE, sizeof(SinoKey));
  if (!read_own(secret_path, keys, error) ||
      !read_keys(peers_path, false, is_client, keys->peers, error))
    return false;
  *result = g_steal_pointer(&keys);
  return true;
}

bool sino_keys_for_server(const char *secret_path, const char *allow_path, SinoKeys **keys,
                          SinoError *error) {
  return load(secret_path, allow_path, false, keys, error);
}

bool sino_keys_for_client(const char *secret_path, const char *server_path, SinoKeys **keys,
                          SinoError *error) {
  return load(secret_path, server_path, true, keys, error);
}

void sino_keys_free(SinoKeys *keys) {
  g_array_unref(keys->peers);
  g_free(keys);
}
