#include "net/spectra.h"
#include "formats/radio.h"

static bool lay_out_datagrams(SinoSpectraProtocol *protocol, SinoError *error) {
  const SinoOptionValue *at = protocol->settings->at;
  SinoStream stream;
  if (!sino_spectra_describe(protocol, NULL, &stream, error))
    return false;
  protocol->is_big_endian = at[SINO_SET_COUNTER_ORDER].value != 0;
  protocol->counter_offset = (size_t)at[SINO_SET_COUNTER_OFFSET].value;
  size_t counter_end = protocol->counter_offset + sizeof(uint64_t);
  protocol->header_bytes =
      (size_t)sino_option_or(protocol->settings, SINO_SET_HEADER_BYTES, (double)counter_end);
  protocol->spectrum_bytes = sino_spectrum_bits(&stream.radio.samples) / 8;
  if (protocol->header_bytes < counter_end)
    return SINO_REFUSE(error, "--header-bytes must be at least %zu, to hold the counter.",
                       counter_end);
  return protocol->header_bytes + protocol->spectrum_bytes <= SINO_MAX_DATAGRAM_BYTES ||
         SINO_REFUSE(error, "%s: a spectrum of %zu bytes does not fit in a datagram. Use sino://.",
                     stream.name, protocol->spectrum_bytes);
}

bool sino_spectra_protocol(const SinoOptions *settings, SinoSpectraProtocol *protocol,
                           SinoError *error) {
  const char *input = settings->at[SINO_SET_INPUT].text;
  if (!input)
    return SINO_REFUSE(error, "no input was given.");
  *protocol = (SinoSpectraProtocol){settings, g_str_has_prefix(input, "udp://")};
  if (protocol->is_udp)
    return lay_out_datagrams(protocol, error);
  return g_str_has_prefix(input, "sino://") ||
         SINO_REFUSE(error, "%.200s: spectra come from sino://HOST:PORT or udp://ADDRESS:PORT.",
                     input);
}

static bool read_datagram(const SinoSpectraProtocol *protocol, GBytes *datagram,
                          SinoSpectraMessage *message, SinoError *error) {
  gsize bytes = 0, header = protocol->header_bytes;
  const uint8_t *data = g_bytes_get_data(datagram, &bytes);
  if (bytes < header || (bytes - header) % protocol->spectrum_bytes)
    return SINO_REFUSE(error, "its %zu bytes are not a header of %zu and whole spectra of %zu.",
                       bytes, header, protocol->spectrum_bytes);
  uint64_t counter = 0;
  memcpy(&counter, data + protocol->counter_offset, sizeof counter);
  message->first = protocol->is_big_endian ? GUINT64_FROM_BE(counter) : GUINT64_FROM_LE(counter);
  message->count = (bytes - header) / protocol->spectrum_bytes;
  message->spectra = g_bytes_new_from_bytes(datagram, header, bytes - header);
  return message->first <= INT64_MAX ||
         SINO_REFUSE(error, "its counter is 2^63 or more. Check --counter-order.");
}

static bool read_native(const GPtrArray *parts, SinoSpectraMessage *message, SinoError *error) {
  const SinoNativeMessage *native = &message->native;
  if (!sino_native_read(parts, &message->native, error))
    return false;
  if (!native->payload)
    return true;
  message->identity = sino_native_identity(native);
  message->first = native->first, message->count = native->count;
  message->spectra = g_bytes_ref(native->payload);
  return g_str_equal(native->type, "spectra") ||
         SINO_REFUSE(error, "its type is \"%.40s\", and not \"spectra\".", native->type);
}

bool sino_spectra_read(const SinoSpectraProtocol *protocol, const GPtrArray *parts,
                       SinoSpectraMessage *message, SinoError *error) {
  *message = (SinoSpectraMessage){0};
  return protocol->is_udp ? read_datagram(protocol, parts->pdata[0], message, error)
                          : read_native(parts, message, error);
}

void sino_spectra_clear(SinoSpectraMessage *message) {
  sino_native_clear(&message->native);
  g_clear_pointer(&message->identity, g_free);
  g_clear_pointer(&message->spectra, g_bytes_unref);
}

uint64_t sino_spectra_weigh(const GPtrArray *parts, void *protocol) {
  const SinoSpectraProtocol *layout = protocol;
  if (!layout->is_udp)
    return sino_native_weigh(parts, NULL);
  size_t bytes = g_bytes_get_size(parts->pdata[0]);
  return (bytes - MIN(bytes, layout->header_bytes)) / layout->spectrum_bytes;
}

bool sino_spectra_describe(const SinoSpectraProtocol *protocol, const SinoSpectraMessage *message,
                           SinoStream *stream, SinoError *error) {
  g_autoptr(SinoOptions) settings = sino_settings_new();
  sino_options_merge(settings, protocol->settings);
  *stream = (SinoStream){.kind = SINO_JOB_PULSAR, .format = protocol->is_udp ? "udp" : "sino"};
  g_strlcpy(stream->name, settings->at[SINO_SET_INPUT].text, sizeof stream->name);
  if ((message && !protocol->is_udp &&
       !sino_native_describe(&message->native, SINO_OF_RADIO_NET, settings, error)) ||
      !sino_radio_from_settings(settings, stream, error))
    return false;
  stream->radio.is_live = true;
  size_t bits = sino_spectrum_bits(&stream->radio.samples);
  return bits % 8 == 0 ||
         SINO_REFUSE(error, "%s: a spectrum of %zu bits does not fill whole bytes. Check nchans.",
                     stream->name, bits);
}

bool sino_spectra_check_size(const SinoSpectraMessage *message, const SinoStream *stream,
                             SinoError *error) {
  size_t bytes = g_bytes_get_size(message->spectra),
         wanted = message->count * (sino_spectrum_bits(&stream->radio.samples) / 8);
  return bytes == wanted ||
         SINO_REFUSE(error, "it has %zu bytes of samples, where its header calls for %zu.", bytes,
                     wanted);
}
