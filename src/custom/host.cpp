#include "custom/host.h"

#include <cstdlib>
#include <mutex>

#include "custom/c_code.h"
#include "custom/kernel_call.h"
#include "support/diagnostics.h"
#include "support/isolate.h"
#include "support/process.h"
#include "support/text.h"

namespace firn::custom {
namespace {

const IsolatedTask kRunKernel("kernel", serve_kernel_call, /*cpu_seconds=*/10);

void compile_for_host(const Definition& definition, const TemporaryFolder& folder) {
  const char* chosen = std::getenv("CC");
  std::vector<std::string> command = split(chosen != nullptr ? chosen : "", ' ');
  std::erase(command, "");
  if (command.empty()) command = {"cc"};
  if (!is_installed(command[0])) {
    throw error("no-compiler", "running the custom operator {} needs a C compiler, and \"{}\" is not installed",
                definition.name, command[0])
        .help("install one, or name it in the environment variable CC");
  }
  folder.write("kernel.c", entry_source(definition, kHostEntry));
  command.insert(command.end(), {"-std=c99", "-O2", "-ffp-contract=off", "-fPIC", "-shared", "-Wl,--no-undefined",
                                 "kernel.c", "-lm", "-o", "kernel.so"});
  const ProcessResult result = run_process(command, folder.path());
  if (result.ok()) return;

  constexpr size_t kMostLines = 20;
  Diagnostic problem = error("bad-kernel", "the kernels of {} do not compile", definition.name);
  for (const std::string& line : split(result.output, '\n')) {
    if (!line.empty() && problem.notes.size() < kMostLines) problem.note(line);
  }
  throw problem.in(definition.source.path.string())
      .help("a kernel takes the definition's inputs, outputs and attributes, in that order");
}

}  // namespace

class HostLibrary {
 public:
  /// Calibration runs on several threads, which take turns with the worker.
  std::mutex mutex;
  IsolatedWorker worker{kRunKernel};

  Path path(const Definition& definition) {
    if (!folder_) {
      auto folder = std::make_unique<TemporaryFolder>();
      compile_for_host(definition, *folder);
      folder_ = std::move(folder);
    }
    return folder_->path() / "kernel.so";
  }

 private:
  std::unique_ptr<TemporaryFolder> folder_;
};

std::shared_ptr<HostLibrary> make_host_library() { return std::make_shared<HostLibrary>(); }

void run_on_host(const Definition& definition, const std::vector<AttributeValue>& attributes, Tensors inputs,
                 std::span<Tensor> outputs) {
  const KernelSpec* kernel = definition.kernel_for(inputs[definition.selecting_input()].dtype());
  const std::scoped_lock lock(definition.host->mutex);
  const Path library = definition.host->path(definition);
  const auto index = static_cast<int>(kernel - definition.kernels.data());
  const std::optional<std::string> bytes =
      definition.host->worker.run(kernel_call(library, index, kernel->function, attributes, inputs, outputs));
  if (!bytes) {
    throw error("kernel-failed", "the kernel {} crashed, or did not finish", kernel->function)
        .in(definition.source.path.string())
        .help("check it against the definition's shape rules, and run its test under a sanitizer");
  }
  std::string_view rest = *bytes;
  for (Tensor& output : outputs) {
    output = Tensor::from_bytes(output.type(), rest.substr(0, output.bytes().size()));
    rest.remove_prefix(output.bytes().size());
  }
}

}  // namespace firn::custom
