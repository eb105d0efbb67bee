// Evaluates one while loop: as an IR Loop where it can, else by unrolling it.
#pragma once

#include "import/tensorflow/evaluate/evaluator.h"

namespace firn::tensorflow {

class LoopRunner {
 public:
  LoopRunner(Evaluator& evaluator, const Frame& frame) : e_(evaluator), frame_(frame) {}

  /// Sets the loop's Exit nodes.
  void run();

 private:
  void survey();
  Items last_values();
  Items unroll(const Diagnostic& reason);

  Evaluator& e_;
  const Frame& frame_;
};

/// How a loop is named in messages and reports.
Origin loop_origin(const Frame& frame);

}  // namespace firn::tensorflow
