#include "pipeline/observer.h"

#include <utility>

namespace firn::pipeline {
namespace {

class Relay : public Observer {
 public:
  explicit Relay(Observer& outer) : outer_(outer) {}

  void stage(std::string_view activity) override { outer_.stage(activity); }
  void progress(std::string_view activity, int64_t done, int64_t total) override {
    outer_.progress(activity, done, total);
  }
  void graph(std::string_view after, const Graph& graph) override { outer_.graph(after, graph); }
  void input(const Path& file) override { outer_.input(file); }

 private:
  Observer& outer_;
};

}  // namespace

Trial try_out(const std::function<void(Observer&)>& work, Observer& observer) {
  Relay relay(observer);
  try {
    relay.diagnostics.attempt([&] { work(relay); });
  } catch (const AlreadyReported&) {
    return {false, std::move(relay.diagnostics)};
  }
  return {!relay.diagnostics.has_errors(), relay.diagnostics};
}

void attempt_optional(const std::function<void(Observer&)>& work, Diagnostic consolation, Observer& observer) {
  constexpr size_t kMostNotes = 8;
  const Trial trial = try_out(work, observer);
  for (const Diagnostic& message : trial.diagnostics.all()) {
    if (trial.succeeded) {
      observer.diagnostics.add(message);
    } else if (message.severity == Severity::error && consolation.notes.size() < kMostNotes) {
      consolation.notes.push_back((message.place.empty() ? "" : message.place + ": ") + message.message);
      if (consolation.advice.empty()) consolation.advice = message.advice;
    }
  }
  if (!trial.succeeded) observer.diagnostics.add(std::move(consolation));
}

}  // namespace firn::pipeline
