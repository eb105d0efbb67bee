#include "custom/host.h"

#include <dlfcn.h>

#include <cstdlib>
#include <deque>
#include <mutex>

#include "custom/c_code.h"
#include "custom/templates/firn_op_entry.h"
#include "support/diagnostics.h"
#include "support/isolate.h"
#include "support/process.h"
#include "support/text.h"

namespace firn::custom {
namespace {

constexpr const char* kHostEntry = "firn_op_run";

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

/// The arguments of a firn_op_entry, and the arrays that they point to.
class HostArguments {
 public:
  HostArguments(const std::vector<AttributeValue>& attributes, Tensors inputs, std::span<Tensor> outputs) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size goes with the type
    for (const Tensor& tensor : inputs) inputs_.push_back(view<firn_op_input>(tensor.bytes().data(), tensor.type()));
    for (Tensor& tensor : outputs)
      outputs_.push_back(view<firn_op_output>(tensor.mutable_bytes().data(), tensor.type()));
    for (const AttributeValue& attribute : attributes) values_.push_back(value(attribute));
  }

  int call(firn_op_entry* entry, int kernel) const {
    return entry(kernel, inputs_.data(), outputs_.data(), values_.data());
  }

 private:
  template <typename View, typename Byte>
  View view(Byte* data, const Type& type) {
    const std::vector<int32_t>& shape = integers_.emplace_back(type.shape.begin(), type.shape.end());
    return {data, shape.data(), static_cast<int32_t>(type.rank()), type.is_quantized() ? type.quant.scale() : 0,
            type.is_quantized() ? type.quant.zero_point() : 0};
  }

  firn_op_value value(const AttributeValue& attribute) {
    const std::vector<double>& numbers = attribute.numbers;
    const auto count = static_cast<int32_t>(numbers.size());
    switch (attribute.type) {
      case AttributeType::text:
        return {.as_string = attribute.text.c_str()};
      case AttributeType::real:
        return {.as_float = static_cast<float>(numbers.front())};
      case AttributeType::integers:
        return {.as_ints = {integers_.emplace_back(numbers.begin(), numbers.end()).data(), count}};
      case AttributeType::reals:
        return {.as_floats = {reals_.emplace_back(numbers.begin(), numbers.end()).data(), count}};
      default:
        return {.as_int = static_cast<int32_t>(numbers.front())};
    }
  }

  std::deque<std::vector<int32_t>> integers_;
  std::deque<std::vector<float>> reals_;
  std::vector<firn_op_input> inputs_;
  std::vector<firn_op_output> outputs_;
  std::vector<firn_op_value> values_;
};

}  // namespace

class HostLibrary {
 public:
  /// Calibration runs on several threads. One child at a time also keeps them from inheriting each other's pipes.
  std::mutex mutex;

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
  const HostArguments arguments(attributes, inputs, outputs);
  const auto run = [&] {
    void* handle = dlopen(library.c_str(), RTLD_NOW);
    if (handle == nullptr) throw error("bad-kernel", "cannot load the kernels of {}: {}", definition.name, dlerror());
    const int status = arguments.call(reinterpret_cast<firn_op_entry*>(dlsym(handle, kHostEntry)),
                                      static_cast<int>(kernel - definition.kernels.data()));
    if (status != 0) throw error("kernel-failed", "the kernel {} returned {}", kernel->function, status);
    std::string bytes;
    for (const Tensor& output : outputs) bytes += output.bytes();
    return bytes;
  };
  const std::optional<std::string> bytes = run_isolated(run);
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
