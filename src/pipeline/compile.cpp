#include "pipeline/compile.h"

#include "emit/tflm/emit_tflm.h"
#include "passes/rewrites.h"
#include "pipeline/stage.h"

namespace firn::pipeline {
namespace {

Graph graph_for_writer(const Model& model, const CompileOptions& options, bool lookup_tables, Observer& observer) {
  const passes::IntegerOptions integer{
      .fold_channels = !options.keep_channels, .lookup_tables = lookup_tables, .observer = pass_observer(observer)};
  return finished("narrow_int64", passes::narrow_int64(passes::optimize_integer(model.graph, integer)), observer);
}

Build streaming_build(const Graph& whole, passes::Slide slide, const codegen::Options& code, Observer& observer) {
  const auto build = [&](passes::OldestRows oldest) {
    passes::Streamed streamed = passes::stream(whole, slide, oldest);
    const Graph graph = finished("stream", streamed.graph, observer);
    return Build{graph, code, codegen::emit(graph, code), std::move(streamed.streaming)};
  };
  std::optional<Build> faster;
  try {
    faster = build(passes::OldestRows::kept);
  } catch (const Diagnostic& problem) {
    if (problem.code != "ram-budget") throw;
    return build(passes::OldestRows::recomputed);
  }
  std::optional<Build> other;
  if (code.goal == codegen::Goal::ram) Diagnostics().attempt([&] { other = build(passes::OldestRows::recomputed); });
  return *std::move(other && other->program.arena_bytes < faster->program.arena_bytes ? other : faster);
}

}  // namespace

Graph reference_graph(const Model& model) { return passes::join_front_end_conversions(model.graph); }

Build compile(const Model& model, const CompileOptions& options, Observer& observer) {
  const Graph graph = graph_for_writer(model, options, /*lookup_tables=*/true, observer);
  codegen::Options code = options.code;
  code.name = model.name;
  code.classes = model.classes;
  observer.stage(fmt::format("generating C for {}", code.target.name));
  return options.stream ? streaming_build(graph, *options.stream, code, observer)
                        : Build{graph, code, codegen::emit(graph, code)};
}

TflmBuild lower_for_tflm(const Model& model, const CompileOptions& options, Observer& observer) {
  const Graph graph = graph_for_writer(model, options, /*lookup_tables=*/false, observer);
  observer.stage("lowering for TFLM");
  TflmBuild build{graph, tflm::lower(graph, observer.diagnostics)};
  build.arena_bytes = tflm::arena_sizes(build.model).reference;
  return build;
}

}  // namespace firn::pipeline
