// Operators that combine the elements along axes.
#pragma once

#include "ir/op.h"

namespace firn::ops {

/// The reduced axes stay, with size 1. On booleans, max is any and min is all. Sum and mean rescale.
struct Reduce {
  static constexpr std::string_view kName = "reduce";

  enum class Kind : uint8_t { sum, mean, max, min, product };

  Kind kind = Kind::sum;
  Axes axes;  // ascending, none negative

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Traits traits() const;
  [[nodiscard]] auto parts() const { return std::tuple(&Reduce::axes); }
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
  [[nodiscard]] bool rescales() const;
};

std::string_view to_string(Reduce::Kind kind);

/// The int32 index of the first greatest or least element. The axis stays, with size 1.
struct ArgReduce {
  static constexpr std::string_view kName = "arg_reduce";

  bool greatest = true;
  int64_t axis = 0;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Traits traits() const { return {Grid::own, Reach::axes, axis_bit(axis)}; }
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
};

/// Running sums along an axis.
struct CumSum {
  static constexpr std::string_view kName = "cumsum";

  int64_t axis = 0;
  bool exclusive = false;
  bool reverse = false;

  [[nodiscard]] std::string attributes() const;
  [[nodiscard]] Traits traits() const { return {Grid::none, Reach::axes, axis_bit(axis)}; }
  [[nodiscard]] Type infer(Types inputs) const;
  void evaluate(Tensors inputs, Tensor& output) const;
  [[nodiscard]] bool rescales() const { return true; }
};

}  // namespace firn::ops
