#include "custom/opaque.h"

#include "support/diagnostics.h"
#include "support/text.h"

namespace firn::custom {

std::string Opaque::attributes() const {
  std::string text = fmt::format("{} version={} options=", printable(name), version);
  for (const char byte : options) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

void Opaque::evaluate(Tensors /*inputs*/, std::span<Tensor> /*outputs*/) const {
  throw error("unknown-custom-op", "the custom operator \"{}\" cannot run without a definition", name)
      .help(fmt::format("start one with `firn op new {} -o DIR`, and pass --ops DIR", name));
}

}  // namespace firn::custom
