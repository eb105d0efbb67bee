#include "support/isolate.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <system_error>

#include "host/ceilings.h"
#include "support/ceilings.h"
#include "support/diagnostics.h"
#include "support/records.h"

namespace firn {
namespace {

constexpr std::string_view kServeOption = "--serve-isolated-task";  // followed by its name, and bytes of memory
// An answer's last byte says what the others are.
constexpr char kEndsResult = 'R';
constexpr char kEndsDiagnostic = 'D';

/// Without this, the second process would do all that the first one does, and start a third.
constinit bool program_serves_tasks = false;

std::map<std::string_view, const IsolatedTask*>& isolated_tasks() {
  static std::map<std::string_view, const IsolatedTask*> tasks;
  return tasks;
}

std::string answer_to(const IsolatedTask& task, std::string_view request) {
  try {
    return task.work(request) + kEndsResult;
  } catch (const Diagnostic& problem) {
    RecordWriter records;
    for (const std::string& part : {problem.code, problem.message, problem.advice}) records.put(part);
    return records.bytes + kEndsDiagnostic;
  }
}

std::unique_ptr<host::Channel> start_worker(const IsolatedTask& task) {
  if (!program_serves_tasks) throw internal_error("the program did not call serve_isolated_task()");
  const int64_t memory = std::min(memory_left(), int64_t{1} << 33);
  try {
    return host::Channel::to_new_copy({std::string(kServeOption), task.name, std::to_string(memory)});
  } catch (const std::system_error& failure) {
    throw error("cannot-run", "cannot start a process: {}", failure.what());
  }
}

}  // namespace

IsolatedTask::IsolatedTask(const char* name, Work work, int cpu_seconds)
    : name(name), work(work), cpu_seconds(cpu_seconds) {
  isolated_tasks()[name] = this;
}

std::optional<std::string> IsolatedWorker::run(std::string_view request) {
  if (!channel_) channel_ = start_worker(task_);
  std::unique_ptr<host::Channel> channel = std::move(channel_);  // only a process that has answered is used again
  channel->send(request);
  std::optional<std::string> answer = channel->receive();
  if (!answer || answer->empty()) return std::nullopt;
  channel_ = std::move(channel);

  const char kind = answer->back();
  answer->pop_back();
  if (kind == kEndsResult) return answer;
  RecordReader records(*answer);
  const std::string_view code = records.text();
  Diagnostic problem(Severity::error, code, std::string(records.text()));
  throw problem.help(std::string(records.text()));
}

bool serve_isolated_task(int argc, const char* const* argv) {
  program_serves_tasks = true;
  if (argc != 4 || argv[1] != kServeOption || !isolated_tasks().contains(argv[2])) return false;
  const IsolatedTask& task = *isolated_tasks().at(argv[2]);
  host::confine_memory(std::strtoll(argv[3], nullptr, 10));
  const std::unique_ptr<host::Channel> parent = host::Channel::to_parent();
  while (const std::optional<std::string> request = parent->receive()) {
    host::end_after_computing(task.cpu_seconds, nullptr);
    host::end_after_waiting(30 * task.cpu_seconds);  // generous, because the machine may be busy
    const std::string answer = answer_to(task, *request);
    host::end_after_waiting(0);
    parent->send(answer);
  }
  return true;
}

}  // namespace firn
