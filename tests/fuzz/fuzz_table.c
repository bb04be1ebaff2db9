/* Lists of angles and of vectors, for a scan whose frames are still to come. */
#include "fuzz.h"
#include "readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char header[] = "[XTekCT]\nDetectorPixelsX=8\nDetectorPixelsY=2\n"
                               "DetectorPixelSizeX=1\nSrcToObject=50\nSrcToDetector=100\n";
  const char *scan = fuzz_file("scan.xtekct", header, strlen(header)),
             *table = fuzz_file("table.txt", data, size);
  fuzz_open_scan(scan, SINO_SET_ANGLES, table);
  fuzz_open_scan(scan, SINO_SET_VECTORS, table);
  return 0;
}
