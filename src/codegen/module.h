// Collects the kernels and constants of one generated C file. Whatever is asked for twice stands there once.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/assembler/code.h"
#include "ir/tensor.h"

namespace firn::codegen {

/// The value of a kernel's macro, or of a field of a constant struct, as C text.
struct Text {
  std::string text;

  Text(std::string value) : text(std::move(value)) {}
  Text(std::string_view value) : text(value) {}
  Text(const char* value) : text(value) {}
  Text(float value);
  template <std::integral T>
  Text(T value) : text(std::to_string(value)) {}
};

using Bindings = std::vector<std::pair<std::string_view, Text>>;

/// "int8_t", "float"; booleans are uint8_t.
std::string_view c_type(DType dtype);

class Module {
 public:
  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  /// Adds an instance of the file codegen/`path`, and returns the name of its function.
  ///
  /// A kernel file compiles on its own. It names its function with `#define FIRN_SELF firn_something`, and any
  /// helpers with `#define FIRN_SELF_HELPER ...`; each instance gets names of its own. Its other one-line `#define`s
  /// are parameters, which `macros` may replace. All its macros end with the file. Its `#include`s are added once.
  /// `code_bytes` is its size on a Cortex-M4, library functions included; with 0, that is guessed from the text.
  std::string function(std::string_view path, const Bindings& macros = {}, int64_t code_bytes = 0);
  /// Adds a generated function, unless an equal one is there, and returns its name.
  std::string function(const Code& code);
  /// Likewise for a `void` function in C. `text` starts with its parameters.
  std::string generated(std::string_view kind, const std::string& text, int64_t code_bytes);
  /// Adds the header codegen/`path`.
  void include(std::string_view path);
  /// Adds C text as it is, such as a custom operator's kernel.
  void verbatim(const std::string& text, int64_t code_bytes = 0);

  // Each adds a `static const` object, aligned to 4, and returns its name.

  std::string array(const Tensor& tensor);
  std::string array(DType dtype, const std::vector<int64_t>& values);
  /// An array of uint32_t, from bytes in little-endian order; the last word is filled up with zeros.
  std::string words(std::string_view bytes);
  /// A struct of a type that an added file declares. Each field counts as four bytes of flash.
  std::string object(std::string_view type, const Bindings& fields);

  /// Adds all to `text`, with room for `more` bytes after it. The constants can be large, so nothing else copies them.
  void append_to(std::string& text, size_t more) const;
  /// The conditions of the generated functions.
  [[nodiscard]] const std::set<std::string>& needs() const { return needs_; }
  [[nodiscard]] int64_t compiled_bytes() const { return compiled_bytes_; }
  [[nodiscard]] int64_t assembly_bytes() const { return assembly_bytes_; }
  [[nodiscard]] int64_t data_bytes() const { return data_bytes_; }

 private:
  /// A constant's type and the items of its initializer.
  using Contents = std::pair<std::string, std::string>;

  std::string define(std::string_view type, std::string_view suffix, std::string items, int64_t bytes);
  /// `source` less its #include lines, whose files are added.
  std::string take_includes(std::string_view source);

  std::set<std::string> system_includes_;
  std::set<std::string> needs_;
  std::set<std::string, std::less<>> added_;      // headers and verbatim text
  std::map<std::string, std::string> functions_;  // names, by path and macros
  std::map<Contents, std::string> constants_;     // names
  /// In their order: the text before the items, and the items, which are in a key of `constants_`.
  std::vector<std::pair<std::string, std::string_view>> definitions_;
  std::string code_;
  int64_t compiled_bytes_ = 0;
  int64_t assembly_bytes_ = 0;
  int64_t data_bytes_ = 0;
};

}  // namespace firn::codegen
