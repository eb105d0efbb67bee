// The libFuzzer target for every reader: fuzz_reader --reader=NAME [libFuzzer's arguments]
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <optional>

#include "fuzz/readers.h"
#include "support/isolate.h"

namespace {
std::optional<firn::fuzz::Harness> harness;
}

// libFuzzer leaves arguments with two dashes alone. Without a reader, this lists them.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  if (firn::serve_isolated_task(*argc, *argv)) std::_Exit(0);
  for (const firn::fuzz::Reader& reader : firn::fuzz::readers()) {
    if (*argc > 1 && (*argv)[1] == "--reader=" + reader.name) harness.emplace(reader);
  }
  if (harness) return 0;
  for (const firn::fuzz::Reader& reader : firn::fuzz::readers()) std::cout << reader.name << '\n';
  std::exit(*argc > 1 ? 2 : 0);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static_cast<void>(harness->accepts({reinterpret_cast<const char*>(data), size}));
  return 0;
}
