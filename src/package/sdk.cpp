#include "package/sdk.h"

#include <algorithm>

#include "support/diagnostics.h"
#include "support/text.h"

namespace firn::package {
namespace {

constexpr std::string_view kLibraryHeaders[] = {
    "alloca", "assert",  "ctype",  "endian",  "errno",  "fcntl",    "features",  "float", "inttypes",
    "limits", "locale",  "malloc", "math",    "newlib", "picolibc", "pthread",   "reent", "sched",
    "setjmp", "signal",  "stdarg", "stdbool", "stddef", "stdint",   "stdatomic", "stdio", "stdlib",
    "string", "strings", "time",   "unistd",  "wchar",  "wctype"};

bool suits(const Sdk& sdk, const codegen::Target& target) {
  return sdk.only_toolchain.empty() || target.families.empty() || target.board.toolchain == sdk.only_toolchain;
}

}  // namespace

std::span<const Sdk> sdks() {
  static const std::vector<Sdk> all = {
      {.name = "zephyr", .headers = {"autoconf", "cmsis_core", "offsets", "soc", "syscall_list", "version"}},
      {.name = "esp-idf",
       .only_toolchain = "riscv64-unknown-elf",
       .chips = "RISC-V or Xtensa",
       .headers = {"esp_attr", "esp_err", "esp_log", "esp_system", "sdkconfig", "spinlock"}},
      {.name = "arduino",
       .longest_name = 58,  // a library's name has up to 63 characters
       .headers = {"arduino", "binary", "client", "pins_arduino", "print", "server", "spi", "stream", "variant",
                   "wire"},
       .archive = "firn_NAME.zip",
       .archive_has_folder = true},
      {.name = "cmsis-pack",
       .only_toolchain = "arm-none-eabi",
       .chips = "Arm",
       .longest_name = 32,  // of a component's Csub
       .headers = {"cmsis_compiler", "main", "rte_components"},
       .archive = "firn.NAME.1.0.0.pack"}};
  return all;
}

const Sdk* find_sdk(std::string_view name) {
  const auto found = std::ranges::find(sdks(), name, &Sdk::name);
  return found != sdks().end() ? &*found : nullptr;
}

void check_target(const Sdk& sdk, const codegen::Target& target) {
  if (suits(sdk, target)) return;
  std::vector<std::string> tuned;
  for (const codegen::Target& other : codegen::targets()) {
    if (!other.families.empty() && suits(sdk, other)) tuned.emplace_back(other.name);
  }
  throw error("bad-option", "--package {} is for {} chips, which cannot run the C for {}", sdk.name, sdk.chips,
              target.name)
      .help(fmt::format("give the --target of your chip: {}, or portable for any other", join(tuned)));
}

void check_name(const Sdk& sdk, std::string_view model) {
  if (sdk.longest_name > 0 && model.size() > sdk.longest_name) {
    throw error("bad-option", "--package {} takes a name of up to {} characters, and {} has {}", sdk.name,
                sdk.longest_name, model, model.size())
        .help("choose a shorter --name");
  }
  // Windows and macOS find a header in any case.
  const std::string header = to_lower(model);
  if (std::ranges::count(kLibraryHeaders, header) + std::ranges::count(sdk.headers, header) > 0) {
    throw error("bad-option", "with --package {}, {}.h would clash with a header of the SDK", sdk.name, model)
        .help(fmt::format("choose another --name, such as {}_model", model));
  }
}

}  // namespace firn::package
