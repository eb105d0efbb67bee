#include "driver/console.h"

#include <ostream>

namespace firn::driver {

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
  } else if (verbosity == Verbosity::normal && err_.is_terminal) {
    err_.text << activity << "..." << std::flush;
    shows_progress_ = true;
  }
}

void Console::progress(std::string_view activity, int64_t done, int64_t total) {
  const int64_t percent = 100 * done / total;
  if (verbosity == Verbosity::quiet || !err_.is_terminal || percent == 100 * (done - 1) / total) return;
  clear_progress();
  err_.text << activity << ' ' << percent << '%' << std::flush;
  shows_progress_ = true;
}

void Console::trace(std::string_view text) {
  flush_diagnostics();
  err_.text << text;
}

void Console::flush_diagnostics() {
  clear_progress();
  for (; printed_ < diagnostics.all().size(); ++printed_) {
    Diagnostic message = diagnostics.all()[printed_];
    if (verbosity == Verbosity::quiet && message.severity == Severity::remark) continue;
    const bool about_the_model = message.severity == Severity::error || !message.place.empty();
    if (about_the_model) message.in(subject);
    // A file that is opened twice would warn twice.
    const auto [text, is_new] = shown_.insert(message.render(err_.colour));
    if (is_new) err_.text << *text;
  }
}

void Console::clear_progress() {
  if (shows_progress_) err_.text << "\r\x1b[K" << std::flush;
  shows_progress_ = false;
}

}  // namespace firn::driver
