/* sinoflow simulate pulsar, to a live input. */
#include "net/intake.h"
#include "net/spectra.h"
#include "simulate.h"

#include <math.h>
#include <stdio.h>

#define UDP_BYTES_PER_S 8e6

enum {
  MESSAGE_BYTES = 256 << 10,
  UNFRAGMENTED_BYTES = 1452, /* of a datagram, on Ethernet with either version of IP */
  END_REPEATS = 3,
};

static void put_number(JsonObject *description, const char *name, double value) {
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  if (isfinite(value))
    sino_json_text(description, name, g_ascii_dtostr(text, sizeof text, value));
}

/* The header's values as text, under the names of their options. */
static JsonObject *describe(const SinoRadioStream *radio) {
  JsonObject *description = json_object_new();
  put_number(description, "nchans", radio->band.nchans);
  put_number(description, "nbits", radio->samples.nbits);
  put_number(description, "tsamp", radio->band.tsamp_s);
  put_number(description, "fch1", radio->band.fch1_mhz > 0 ? radio->band.fch1_mhz : NAN);
  put_number(description, "foff", radio->band.foff_mhz);
  put_number(description, "refdm", radio->band.nchans == 1 ? radio->dm : NAN);
  put_number(description, "tstart", sino_mjd_after(radio->start, 0));
  put_number(description, "ra", radio->ra_deg);
  put_number(description, "dec", radio->dec_deg);
  sino_json_text(description, "time-frame", radio->barycentric ? "barycentric" : "topocentric");
  if (*radio->target)
    sino_json_text(description, "target", radio->target);
  return description;
}

static void add_option(JsonObject *description, const char *name, JsonNode *value,
                       gpointer options) {
  (void)description;
  g_autofree char *option = g_strdup_printf("--%s=%s", name, json_node_get_string(value));
  json_array_add_string_element(options, option);
}

/* `description` is NULL where the stream carries its own. */
static void print_truth(const SinoRecording *recording, JsonObject *description) {
  const SinoPulsarScene *scene = &recording->scene;
  g_autoptr(JsonObject) truth = sino_pulsar_truth(recording), search = json_object_new();
  put_number(search, "window", (double)scene->spectra * scene->band.tsamp_s);
  put_number(search, "dm", scene->band.nchans > 1 ? scene->dm : NAN);
  JsonArray *options = sino_json_array(truth, "options");
  json_object_foreach_member(search, add_option, options);
  if (description)
    json_object_foreach_member(description, add_option, options);
  g_autofree char *json = sino_json_print(truth, FALSE);
  g_print("%s\n", json);
  (void)fflush(stdout); /* the receiver may be started from it */
}

static size_t spectrum_bytes(const SinoRecording *recording) {
  return sino_spectrum_bits(&recording->radio.samples) / 8;
}

typedef struct {
  SinoNativeSender *sender;
  JsonObject *header;
} Native;

static bool send_message(void *user, uint64_t first, size_t count, const void *samples,
                         size_t bytes, SinoError *error) {
  Native *native = user;
  sino_json_count(native->header, "first", first);
  sino_json_count(native->header, "count", count);
  return sino_native_send(native->sender, native->header, samples, bytes, error);
}

static bool feed_native(const char *address, const SinoRecording *recording, SinoError *error) {
  g_autoptr(SinoNativeSender) sender = sino_native_sender_new(address, error);
  if (!sender)
    return false;
  g_autoptr(JsonObject) header = json_object_new(), end = json_object_new();
  g_autofree char *series = g_uuid_string_random();
  sino_json_text(header, "type", "spectra");
  sino_json_text(header, "series", series);
  json_object_set_object_member(header, "description", describe(&recording->radio));
  sino_json_text(end, "type", "end");
  print_truth(recording, NULL);
  SinoSampleSink sink = {send_message, &(Native){sender, header},
                         MAX(MESSAGE_BYTES / spectrum_bytes(recording), 1)};
  return sino_play_pulsar(recording, &sink, error) && sino_native_send(sender, end, NULL, 0, error);
}

typedef struct {
  const char *address;
  GSocket *socket;
  GSocketAddress *place;
} Udp;

static bool send_datagram(void *user, uint64_t first, size_t count, const void *samples,
                          size_t bytes, SinoError *error) {
  (void)count;
  Udp *udp = user;
  uint64_t counter = GUINT64_TO_LE(first);
  GOutputVector parts[] = {{&counter, sizeof counter}, {samples, bytes}};
  g_autoptr(GError) why = NULL;
  return g_socket_send_message(udp->socket, udp->place, parts, bytes ? 2 : 1, NULL, 0, 0, NULL,
                               &why) >= 0 ||
         SINO_FAIL(error, "cannot send to %s: %s.", udp->address, why->message);
}

static bool feed_udp(const char *address, SinoRecording recording, SinoError *error) {
  size_t each = spectrum_bytes(&recording);
  if (sizeof(uint64_t) + each > SINO_MAX_DATAGRAM_BYTES)
    return SINO_REFUSE(error, "a spectrum of %zu bytes does not fit in a datagram. Use sino://.",
                       each);
  g_autoptr(GInetSocketAddress) place = sino_resolve(address + strlen("udp://"), error);
  if (!place)
    return false;
  g_autoptr(GError) why = NULL;
  g_autoptr(GSocket) socket = g_socket_new(g_socket_address_get_family(G_SOCKET_ADDRESS(place)),
                                           G_SOCKET_TYPE_DATAGRAM, G_SOCKET_PROTOCOL_UDP, &why);
  if (!socket)
    return SINO_FAIL(error, "cannot send to %s: %s.", address, why->message);
  if (recording.pace == 0) /* nothing else holds a sender of datagrams back */
    recording.pace = UDP_BYTES_PER_S * recording.scene.band.tsamp_s / (double)each;
  g_autoptr(JsonObject) description = describe(&recording.radio);
  print_truth(&recording, description);
  Udp udp = {address, socket, G_SOCKET_ADDRESS(place)};
  SinoSampleSink sink = {send_datagram, &udp,
                         MAX((UNFRAGMENTED_BYTES - sizeof(uint64_t)) / each, 1)};
  bool ok = sino_play_pulsar(&recording, &sink, error);
  for (int i = 0; ok && i < END_REPEATS; i++)
    ok = send_datagram(&udp, recording.scene.spectra, 0, NULL, 0, error);
  return ok;
}

bool sino_feed_pulsar(const char *address, const SinoRecording *recording, SinoError *error) {
  if (g_str_has_prefix(address, "udp://"))
    return feed_udp(address, *recording, error);
  return g_str_has_prefix(address, "sino://")
             ? feed_native(address, recording, error)
             : SINO_REFUSE(error,
                           "%.200s: a pulsar is sent on sino://HOST:PORT or udp://ADDRESS:PORT.",
                           address);
}
