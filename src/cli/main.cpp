#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <new>

#include "cli/program.h"
#include "host/process.h"
#include "support/ceilings.h"
#include "support/isolate.h"

namespace {

constexpr int kBadInput = 1;
constexpr int kBadCommandLine = 2;

firn::cli::Stream standard_stream(std::ostream& text, std::FILE* file) {
  const char* no_colour = std::getenv("NO_COLOR");
  const bool is_terminal = firn::host::is_terminal(file);
  return {text, is_terminal, is_terminal && (no_colour == nullptr || *no_colour == '\0')};
}

/// Runs the command, and turns whatever stops it into a diagnostic.
bool succeeds(const firn::cli::Command& command, int64_t memory_bytes, firn::Diagnostics& diagnostics) {
  try {
    const firn::MemoryCeiling ceiling(memory_bytes);
    command.run();
  } catch (firn::Diagnostic& problem) {
    diagnostics.add(std::move(problem));
  } catch (const firn::AlreadyReported&) {
    return false;
  } catch (const firn::MemoryCeilingReached&) {
    diagnostics.add(firn::error("limit", "the model or its data needs more memory than firn allows itself")
                        .help("use a smaller model; if you trust this one, raise --host-memory, for example to 8G"));
  } catch (const std::bad_alloc&) {
    diagnostics.add(firn::error("limit", "out of memory").help("use a smaller model or fewer samples"));
  } catch (const std::filesystem::filesystem_error& problem) {
    diagnostics.add(firn::error("cannot-read", "{}", problem.code().message()).in(problem.path1().string()));
  } catch (const std::exception& problem) {
    diagnostics.add(firn::internal_error("{}", problem.what()));
  }
  return !diagnostics.has_errors();
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if printing an error fails
  if (firn::serve_isolated_task(argc, argv)) return 0;
  firn::cli::Request request;
  firn::cli::Console console(standard_stream(std::cout, stdout), standard_stream(std::cerr, stderr));
  const firn::cli::Program program = firn::cli::firn_program(request, console);
  const firn::cli::Command* command = nullptr;
  try {
    command = firn::cli::parse(program, argc, argv);
  } catch (const firn::cli::UsageError& problem) {
    console.diagnostics.add(
        firn::error("usage", "{}", problem.what()).help("see `firn --help` and `firn COMMAND --help`"));
    console.flush_diagnostics();
    return kBadCommandLine;
  }
  if (command == nullptr) return 0;
  console.subject = request.model.string();
  const bool succeeded = succeeds(*command, request.host_memory_bytes, console.diagnostics);
  console.flush_diagnostics();
  return succeeded ? 0 : kBadInput;
}
