#include "net/outlet.h"
#include "support/check.h"

enum { MESSAGES = 3000, PATIENCE_MS = 60000 };

static void subscribe(SinoOutlet *outlet, SinoSocket *subscriber, JsonObject *body) {
  g_autoptr(JsonObject) heard = NULL;
  while (!heard) {
    sino_outlet_send_one(outlet, SINO_TOPIC_STATUS, body, NULL, &error);
    heard = sino_subscriber_receive(subscriber, 10);
  }
}

static void count_release(gpointer count) {
  g_atomic_int_inc((gint *)count);
}

static void a_stalled_subscriber_holds_little_and_holds_up_no_one(void **state) {
  static const char picture[32 << 10];
  static gint released;
  g_autoptr(SinoOptions) options = sino_settings_new();
  assert_ok(sino_options_set(options, SINO_SET_PUBLISH, "tcp://127.0.0.1:*", &error));
  g_autoptr(SinoOutlet) outlet = sino_outlet_open(options, &error);
  assert_ok(outlet);
  g_autoptr(JsonObject) body = json_object_new();
  g_autoptr(SinoSocket) stalled =
                            sino_subscriber_new(sino_outlet_endpoint(outlet), "", NULL, &error),
                        keen = sino_subscriber_new(sino_outlet_endpoint(outlet), "", NULL, &error);
  subscribe(outlet, stalled, body);
  subscribe(outlet, keen, body);
  for (int seq = 1; seq <= MESSAGES; seq++) {
    g_autoptr(GBytes) bytes =
        g_bytes_new_with_free_func(picture, sizeof picture, count_release, &released);
    assert_ok(sino_outlet_send_one(outlet, SINO_TOPIC_PREVIEW, body, bytes, &error));
    for (bool has_come = false; !has_come;) {
      g_autoptr(JsonObject) heard = sino_subscriber_receive(keen, PATIENCE_MS);
      assert_non_null(heard);
      has_come = g_str_equal(json_object_get_string_member(heard, "topic"), "preview");
      assert_true(!has_come || json_object_get_int_member(heard, "seq") == seq);
    }
  }
  assert_in_range(MESSAGES - g_atomic_int_get(&released), 1, 256 + 2); /* two may be leaving */
}

CHECK_MAIN(cmocka_unit_test(a_stalled_subscriber_holds_little_and_holds_up_no_one))
