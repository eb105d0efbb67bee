// The text of the functions that rows.h describes.
#pragma once

#include <set>

#include "codegen/portable/generic/accumulation.h"
#include "codegen/portable/generic/row_layout.h"

namespace firn::codegen {

/// It takes pointers to the body's inputs and outputs, and a number of rows.
struct RowFunction {
  std::string text;  // from after its name
  std::set<Helpers> helpers;
  bool reads_sigmoids = false;
  bool is_worth_unrolling = false;
  int64_t length = 1;
  int64_t cycles = 0;
  int64_t code_bytes = 0;
  int64_t stack_bytes = 0;

  /// Adds the function, unless an equal one is there, and returns its call.
  std::string call(Module& module, const std::string& arguments) const;
};

/// A row is gone through once for each reduction that needs an earlier one, and once for the results. Whatever two
/// passes need is computed twice.
RowFunction write_rows(const Graph& body, const RowLayout& layout, int64_t length, const Context& context);

}  // namespace firn::codegen
