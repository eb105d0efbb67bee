// How the pipeline's functions tell of their work. They print nothing themselves.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "ir/graph.h"
#include "support/diagnostics.h"
#include "support/file.h"

namespace firn::pipeline {

/// As it is, it collects diagnostics and ignores the rest. A function that fails throws a Diagnostic, or
/// AlreadyReported if its errors are here.
class Observer {
 public:
  virtual ~Observer() = default;

  /// A stage begins, such as "optimizing".
  virtual void stage(std::string_view /*activity*/) {}
  /// How far a long stage has come. Called from one thread at a time.
  virtual void progress(std::string_view /*activity*/, int64_t /*done*/, int64_t /*total*/) {}
  /// The graph after a stage or a pass.
  virtual void graph(std::string_view /*after*/, const Graph& /*graph*/) {}
  /// A file is read, so no output may replace it.
  virtual void input(const Path& /*file*/) {}

  Diagnostics diagnostics;
};

struct Trial {
  bool succeeded = false;
  Diagnostics diagnostics;
};

/// Runs `work`, whose failure need not be the caller's. `observer` follows it, but does not get its diagnostics.
Trial try_out(const std::function<void(Observer&)>& work, Observer& observer);

/// Runs `work`, which the caller can do without. If it fails, its errors become the notes of `consolation`.
void attempt_optional(const std::function<void(Observer&)>& work, Diagnostic consolation, Observer& observer);

}  // namespace firn::pipeline
