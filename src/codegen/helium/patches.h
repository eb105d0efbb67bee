// Copies the patches under a convolution's window into scratch, pixel after pixel.
#pragma once

#include "codegen/helium/mve.h"

namespace firn::codegen::helium {

class Patches {
 public:
  /// Whether the state, a word for each row of the window, is small enough for the stack.
  static bool serves(const Product& layer);
  /// From one patch to the next. Copies go in whole vectors, which run over on both sides.
  static int64_t pitch(const Product& layer);

  /// Takes the parameters `ring`, `first` and `end` of a Rows kernel, and leaves the number of its pixels in `scratch`.
  Patches(Mve& a, const Product& layer, const Reg& scratch, const Reg& input);

  /// Gathers the next `count` patches, and points `patch` to the first. Those past the last pixel hold anything.
  void gather(const Reg& patch, int64_t count);

 private:
  /// `body` moves `next` past an entry of `rows_`.
  void over_row_list(const std::function<void(const Reg& next)>& body);
  void next_row(const Reg& left);
  /// Where the window lies wholly inside the image.
  void copy_inside(const Reg& patch, const Reg& left, int64_t count);
  void copy_anywhere(const Reg& patch, const Reg& left);
  /// For a sequence that runs down the rows, whose windows all lie inside but at its ends.
  void copy_column(const Reg& patch, const Reg& left);
  void copy_run(const Reg& from, const Reg& to, int64_t from_offset, int64_t to_offset);
  /// `body` gets the window's rows in turn, with `to` at their place in the patch. It may change the first register.
  void for_rows(const Reg& to, bool unrolled, const std::function<void(const Reg& row, int64_t to_offset)>& body);

  Mve& a_;
  const Product& layer_;
  // In bytes. A row of the window is `runs_` unbroken runs.
  int64_t pixel_;
  int64_t row_;
  int64_t step_;
  int64_t runs_;
  int64_t run_;
  AsmOperand ring_;
  AsmOperand top_;    // the next output row; then the input row of the window's top
  AsmOperand left_;   // the end of the rows; then the window's place in the row, in bytes
  AsmOperand limit_;  // of `left_` for copy_inside()
  AsmOperand scratch_;
  AsmOperand input_;
  AsmOperands rows_;  // pointers; null in the padding
};

}  // namespace firn::codegen::helium
