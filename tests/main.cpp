#include <gtest/gtest.h>

#include "support/isolate.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  if (firn::serve_isolated_task(argc, argv)) return 0;
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
