#include "cli/console.h"

#include <nlohmann/json.hpp>
#include <ostream>

#include "ir/print.h"
#include "pipeline/advice.h"
#include "support/text.h"

namespace firn::cli {
namespace {

constexpr int64_t kMostMessages = 100;  // of each severity
constexpr const char* kClearLine = "\r\x1b[K";

using Json = nlohmann::ordered_json;

std::string as_line(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

}  // namespace

void Console::result(std::string_view text) {
  flush_diagnostics();
  if (!(out_.text << text << std::flush)) throw error("cannot-write", "cannot write to standard output");
}

void Console::summary(std::string_view text) {
  if (verbosity != Verbosity::quiet) result(text);
}

void Console::stage(std::string_view activity) {
  flush_diagnostics();
  if (verbosity == Verbosity::verbose) {
    err_.text << "firn: " << activity << '\n';
  } else {
    show_progress(fmt::format("{}...", activity));
  }
}

void Console::progress(std::string_view activity, int64_t done, int64_t total) {
  if (total > 0 && 100 * done / total != 100 * (done - 1) / total)
    show_progress(fmt::format("{} {}%", activity, 100 * done / total));
}

void Console::graph(std::string_view after, const Graph& graph) {
  if (!print_graphs) return;
  flush_diagnostics();
  err_.text << "# after " << after << '\n' << to_string(graph) << '\n';
}

void Console::flush_diagnostics() {
  clear_progress();
  int64_t left_out = 0;
  for (; printed_ < diagnostics.all().size(); ++printed_) {
    Diagnostic message = diagnostics.all()[printed_];
    if (verbosity == Verbosity::quiet && message.severity == Severity::remark) continue;
    int64_t& count = distinct_[static_cast<size_t>(message.severity)];
    if (count == kMostMessages && verbosity != Verbosity::verbose) {
      ++left_out;
      continue;
    }
    const bool about_the_model = message.severity == Severity::error || !message.place.empty();
    if (about_the_model) message.in(subject);
    if (message.severity == Severity::error && message.advice.empty())
      message.advice = pipeline::usual_advice(message.code);
    // A file that is opened twice would warn twice.
    const auto [text, is_new] = shown_.insert(rendered(message));
    if (!is_new) continue;
    err_.text << *text;
    ++count;
  }
  if (left_out == 0) return;
  err_.text << rendered(remark("more", "{} more messages are left out; --verbose shows all", with_commas(left_out)));
}

std::string Console::last_words(const Diagnostic& reason) const {
  return std::string(err_.is_terminal ? kClearLine : "") + rendered(reason);
}

std::string Console::rendered(const Diagnostic& message) const {
  if (!json_messages) return message.render(err_.colour);
  static constexpr const char* kSeverities[] = {"note", "warning", "error"};
  const Json json = {{"severity", kSeverities[static_cast<size_t>(message.severity)]},
                     {"code", message.code},
                     {"message", message.message},
                     {"file", message.file},
                     {"place", message.place},
                     {"notes", message.notes},
                     {"help", message.advice}};
  return as_line(json);
}

void Console::show_progress(const std::string& text) {
  if (verbosity == Verbosity::quiet) return;
  if (json_progress) {
    err_.text << as_line({{"progress", text}}) << std::flush;
  } else if (err_.is_terminal) {
    clear_progress();
    err_.text << text << std::flush;
    shows_progress_ = true;
  }
}

void Console::clear_progress() {
  if (shows_progress_) err_.text << kClearLine << std::flush;
  shows_progress_ = false;
}

}  // namespace firn::cli
