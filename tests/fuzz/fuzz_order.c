#include "fuzz.h"
#include "job/order_line.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  for (SinoJobKind kind = SINO_JOB_PULSAR; kind <= SINO_JOB_CT; kind++) {
    g_autofree char *line = fuzz_text(data, size);
    SinoOrderLine order;
    SinoError error = {0};
    if (sino_order_parse(line, kind, &order, &error))
      g_assert_true(order.verb < SINO_ORDER_VERBS && order.count <= SINO_MOST_MARKS &&
                    strlen(order.name) < SINO_ORDER_NAME_BYTES &&
                    g_utf8_validate(order.name, -1, NULL));
    else
      g_assert_true(error.status == SINO_ERROR_INPUT);
  }
  return 0;
}
