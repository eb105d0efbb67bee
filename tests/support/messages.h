// For tests of the stages that report to a Diagnostics. `work` takes that as its argument.
#pragma once

#include <gtest/gtest.h>

#include <stdexcept>
#include <string>

#include "support/diagnostics.h"

namespace firn {

/// All that `work` reports or throws, whether or not it succeeds.
template <typename Work>
std::string messages_of(const Work& work) {
  Diagnostics diagnostics;
  try {
    diagnostics.attempt([&] { work(diagnostics); });
  } catch (const AlreadyReported&) {
    EXPECT_TRUE(diagnostics.has_errors());
  }
  return diagnostics.render();
}

/// What `work` returns. If it gives up, the exception holds its messages, so that a failing test shows them.
template <typename Work>
auto result_of(const Work& work) {
  Diagnostics diagnostics;
  try {
    return work(diagnostics);
  } catch (const AlreadyReported&) {
    throw std::runtime_error(diagnostics.render());
  }
}

}  // namespace firn
