// What the stages share.
#pragma once

#include <functional>

#include "ir/verify.h"
#include "ops/work.h"
#include "passes/passes.h"
#include "pipeline/observer.h"

namespace firn::pipeline {

inline passes::PassObserver pass_observer(Observer& observer) { return std::bind_front(&Observer::graph, &observer); }

/// Ends a stage: stops on its errors, and checks what it made.
inline Graph finished(std::string_view stage, Graph graph, Observer& observer) {
  observer.diagnostics.stop_on_errors();
  verify(graph);
  ops::require_bounded_work(graph);
  observer.graph(stage, graph);
  return graph;
}

}  // namespace firn::pipeline
