// Where each builtin operator's options stand in the file.
#pragma once

#include <variant>

#include "formats/tflite/model.h"

namespace firn::tflite {

/// A flag or an enumeration, which takes one byte in the file.
struct ByteField {
  int32_t Options::* member;
};

/// A field of an options table. std::monostate stands for one that firn skips.
using OptionField = std::variant<std::monostate, ByteField, int32_t Options::*, float Options::*,
                                 std::string Options::*, std::vector<int32_t> Options::*>;

struct OptionsLayout {
  std::vector<Builtin> operators;
  uint8_t tag = 0;                  // of the table, in the format's union
  std::vector<OptionField> fields;  // by id
};

/// Null if firn needs none of the operator's options.
const OptionsLayout* options_layout(Builtin code);

}  // namespace firn::tflite
