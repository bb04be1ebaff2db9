#include "formats/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SILENCE_MS = 250, PEEK_STEP = 1 << 16, PIPE_BYTES = 1 << 20, DADA_BYTES = 4096 };

struct SinoInput {
  char *name;
  int fd, cancel_fd;
  GCancellable *cancel;
  int64_t unread; /* of a regular file, or -1 */
  GByteArray *ahead;
  bool ended;
};

static bool open_checked(SinoInput *input, const char *path, SinoError *error) {
  /* Without O_NONBLOCK, opening a named pipe waits for its writer and cannot be cancelled. */
  input->fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                     : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat status;
  if (input->fd < 0 || fstat(input->fd, &status) != 0)
    return SINO_REFUSE(error, "%s: cannot open: %s.", input->name, g_strerror(errno));
  if (S_ISDIR(status.st_mode))
    return SINO_REFUSE(error, "%s: this is a folder. Name a file.", input->name);
  input->unread = S_ISREG(status.st_mode) ? status.st_size - lseek(input->fd, 0, SEEK_CUR) : -1;
  if (S_ISFIFO(status.st_mode))
    (void)fcntl(input->fd, F_SETPIPE_SZ, PIPE_BYTES);

  const guint8 *bytes = NULL;
  size_t length = 0;
  return sino_input_peek(input, 1, &bytes, &length, error) &&
         (length || SINO_REFUSE(error, "%s: it is empty.", input->name));
}

SinoInput *sino_input_open(const char *path, GCancellable *cancel, SinoError *error) {
  SinoInput *input = g_new0(SinoInput, 1);
  input->name = g_strdup(strcmp(path, "-") == 0 ? "standard input" : path);
  input->cancel = cancel ? g_object_ref(cancel) : NULL;
  input->cancel_fd = g_cancellable_get_fd(cancel);
  input->ahead = g_byte_array_new();
  if (!open_checked(input, path, error))
    g_clear_pointer(&input, sino_input_close);
  return input;
}

void sino_input_close(SinoInput *input) {
  if (input->fd >= 0)
    close(input->fd);
  if (input->cancel_fd >= 0)
    g_cancellable_release_fd(input->cancel);
  g_clear_object(&input->cancel);
  g_byte_array_unref(input->ahead);
  g_free(input->name);
  g_free(input);
}

const char *sino_input_name(const SinoInput *input) {
  return input->name;
}

int64_t sino_input_remaining(const SinoInput *input) {
  return input->unread < 0 ? -1 : input->unread + input->ahead->len;
}

/* Reads what has come, waiting up to `timeout_ms` for it, or for ever if that is negative. */
static bool read_some(SinoInput *input, void *to, size_t capacity, int timeout_ms, size_t *length,
                      SinoError *error) {
  *length = 0;
  for (;;) {
    struct pollfd waits[] = {{input->fd, POLLIN, 0}, {input->cancel_fd, POLLIN, 0}};
    int ready = poll(waits, G_N_ELEMENTS(waits), timeout_ms);
    input->ended = waits[1].revents != 0;
    if (ready == 0 || input->ended)
      return true;
    ssize_t got = ready < 0 ? -1 : read(input->fd, to, capacity);
    if (got >= 0) {
      input->ended = got == 0;
      input->unread = input->unread < 0 ? -1 : MAX(input->unread - got, 0);
      *length = (size_t)got;
      return true;
    }
    if (errno != EINTR && errno != EAGAIN)
      return SINO_FAIL(error, "%s: cannot read: %s.", input->name, g_strerror(errno));
  }
}

bool sino_input_peek(SinoInput *input, size_t wanted, const guint8 **bytes, size_t *length,
                     SinoError *error) {
  while (input->ahead->len < wanted && !input->ended) {
    guint8 part[PEEK_STEP];
    size_t got = 0;
    if (!read_some(input, part, sizeof part, -1, &got, error))
      return false;
    g_byte_array_append(input->ahead, part, (guint)got);
  }
  *bytes = input->ahead->data;
  *length = MIN(wanted, input->ahead->len);
  return true;
}

void sino_input_skip(SinoInput *input, size_t length) {
  if (length)
    g_byte_array_remove_range(input->ahead, 0, (guint)length);
}

bool sino_input_read(SinoInput *input, void *to, size_t capacity, size_t unit, size_t *length,
                     SinoError *error) {
  guint8 *bytes = to;
  *length = MIN(capacity, input->ahead->len);
  if (*length)
    memcpy(bytes, input->ahead->data, *length);
  sino_input_skip(input, *length);
  while (*length < capacity && !input->ended) {
    size_t got = 0;
    if (!read_some(input, bytes + *length, capacity - *length, *length < unit ? -1 : SILENCE_MS,
                   &got, error))
      return false;
    *length += got;
    if (!got && !input->ended) {
      size_t spare = unit ? *length % unit : 0;
      *length -= spare;
      g_byte_array_append(input->ahead, bytes + *length, (guint)spare);
      break;
    }
  }
  return true;
}

/* A PSRDADA header has no signature: it is text, with its keys in any order. */
static bool identify_dada(SinoInput *input, SinoFileKind *kind, const char **what,
                          SinoError *error) {
  const guint8 *bytes = NULL;
  size_t length = 0;
  if (!sino_input_peek(input, DADA_BYTES, &bytes, &length, error))
    return false;
  const char *text = (const char *)bytes;
  if (g_strstr_len(text, (gssize)length, "HDR_SIZE") ||
      g_strstr_len(text, (gssize)length, "HDR_VERSION") ||
      (length >= 7 && memcmp(text, "HEADER ", 7) == 0)) {
    *kind = SINO_FILE_DADA;
    *what = "a PSRDADA file";
  }
  return true;
}

bool sino_input_identify(SinoInput *input, SinoFileKind *kind, const char **what,
                         SinoError *error) {
  static const struct {
    const char *magic;
    size_t length;
    SinoFileKind kind;
    const char *what;
  } kinds[] = {
      {SINO_SIGPROC_START, 16, SINO_FILE_SIGPROC, "a SIGPROC file"},
      {"\0\0\0\x0cHEADER_START", 16, SINO_FILE_FOREIGN, "a big-endian SIGPROC file"},
      {"\x89HDF\r\n\x1a\n", 8, SINO_FILE_HDF5, "an HDF5 file"},
      {"SIMPLE  =", 9, SINO_FILE_FITS, "a FITS file"},
      {"II*\0", 4, SINO_FILE_TIFF, "a TIFF file"},
      {"MM\0*", 4, SINO_FILE_TIFF, "a TIFF file"},
      {"II+\0", 4, SINO_FILE_TIFF, "a TIFF file"},
      {"MM\0+", 4, SINO_FILE_TIFF, "a TIFF file"},
      {"\x89PNG", 4, SINO_FILE_FOREIGN, "a PNG picture"},
      {"PK\3\4", 4, SINO_FILE_FOREIGN, "a zip archive"},
      {"\x1f\x8b\x08", 3, SINO_FILE_FOREIGN, "a gzip archive"},
  };
  const guint8 *bytes = NULL;
  size_t length = 0;
  *kind = SINO_FILE_OTHER;
  *what = NULL;
  if (!sino_input_peek(input, 16, &bytes, &length, error))
    return false;
  for (size_t i = 0; i < G_N_ELEMENTS(kinds) && !*what; i++) {
    /* A file that ends inside its signature is still of that kind, and is reported as cut off. */
    bool whole = length >= kinds[i].length || kinds[i].kind == SINO_FILE_SIGPROC ||
                 kinds[i].kind == SINO_FILE_HDF5;
    if (whole && memcmp(bytes, kinds[i].magic, MIN(length, kinds[i].length)) == 0) {
      *kind = kinds[i].kind;
      *what = kinds[i].what;
    }
  }
  bool is_text = !*what;
  for (size_t i = 0; i < length; i++)
    is_text = is_text && (g_ascii_isprint(bytes[i]) || g_ascii_isspace(bytes[i]));
  return !is_text || identify_dada(input, kind, what, error);
}
