// The frame of the kernels that compute each channel of a pixel from that channel of the pixels under a window. It goes
// through a run of pixels for sweep.c, a vector of channels at a time. Layers of any size share its code.
#pragma once

#include "codegen/helium/stream.h"

namespace firn::codegen::helium {

struct SweepShape {
  ops::Geometry geometry;
  Access input;
  int64_t output_bytes = 1;  // of an element
  int32_t padding = 0;       // the bits of an element
  int64_t group = 1;         // taps that are taken together
  bool counts = false;       // see cells()
};

class Sweep {
 public:
  /// `to` gets the vector of the `tap`th of a group. A tap may be loaded again until `done` is set.
  using LoadTap = std::function<void(const Reg& to, int64_t tap, bool done)>;
  /// Takes `count` taps, from the window's tap `first`.
  using TakeTaps = std::function<void(int64_t first, int64_t count, const LoadTap& load)>;

  static bool serves(const ops::Geometry& geometry);

  /// It leaves one register free. A kernel may then load what all channels share.
  Sweep(const std::string& name, const SweepShape& shape, const Context& context);

  /// Takes those that take_taps() will need, and last the one that is left free.
  Regs working_registers();
  /// The number of taps inside the image; only before run().
  void cells(const Reg& to);
  /// `block` calls take_taps() and store().
  void run(const std::function<void()>& block);
  void take_taps(const TakeTaps& take);
  void store(const Reg& results, Access access);
  std::optional<Kernel> kernel(std::string name);

  Mve a;
  Stream stream;

 private:
  void take_listed(const Reg& next, int64_t first, int64_t count, const TakeTaps& take);

  SweepShape shape_;
  Reg list_;
  Reg output_;
  Reg left_;  // channels
  bool save_flash_;
  /// Pixels follow each other and fill a vector evenly, so that a run is one long pixel.
  bool is_flat_;
  bool is_ragged_;
  Regs held_;   // the pointers, if all fit in registers
  Reg offset_;  // else what to add to them
  std::optional<AsmOperand> pixels_left_;
};

}  // namespace firn::codegen::helium
