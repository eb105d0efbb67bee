// Where a command's results, diagnostics and progress go.
#pragma once

#include <array>
#include <cstdint>
#include <iosfwd>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/observer.h"

namespace firn::cli {

enum class Verbosity { quiet, normal, verbose };

struct Stream {
  std::ostream& text;
  bool is_terminal = false;
  bool colour = false;
};

class Console : public pipeline::Observer {
 public:
  Console(Stream out, Stream err) : out_(out), err_(err) {}

  Verbosity verbosity = Verbosity::normal;
  bool print_graphs = false;   // after each stage and pass, on the error stream
  bool json_messages = false;  // each diagnostic as a line of JSON
  bool json_progress = false;  // likewise, on any stream

  [[nodiscard]] bool colour() const { return out_.colour; }
  /// What the command was asked for; --quiet does not hide it. Throws if it cannot be written.
  void result(std::string_view text);
  /// What the command did; --quiet hides it.
  void summary(std::string_view text);
  /// Announces a stage: in passing on a terminal, and as a line with --verbose.
  void stage(std::string_view activity) override;
  /// Shows how far a long stage has come, on a terminal only.
  void progress(std::string_view activity, int64_t done, int64_t total) override;
  void graph(std::string_view after, const Graph& graph) override;
  void input(const Path& file) override { inputs_.push_back(file); }
  [[nodiscard]] const std::vector<Path>& inputs() const { return inputs_; }
  /// Prints the diagnostics that are new.
  void flush_diagnostics();
  /// What a process that ends at once must write to the error stream to show `reason`.
  [[nodiscard]] std::string last_words(const Diagnostic& reason) const;

  /// The file that diagnostics are about unless they say otherwise.
  std::string subject;

 private:
  [[nodiscard]] std::string rendered(const Diagnostic& message) const;
  void show_progress(const std::string& text);
  void clear_progress();

  Stream out_;
  Stream err_;
  std::vector<Path> inputs_;
  size_t printed_ = 0;
  std::set<std::string> shown_;
  std::array<int64_t, 3> distinct_{};  // messages so far, by severity
  bool shows_progress_ = false;
};

}  // namespace firn::cli
