#include "import/keras/layers/quantizers.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>
#include <set>

#include "import/keras/layers/shared.h"
#include "ops/trained_grid.h"
#include "ops/trained_rounding.h"
#include "support/text.h"

namespace firn::keras {
namespace {

constexpr double kEpsilon = 1e-7;  // Keras's

/// A quantizer's arguments, however they were given. Notes which have been read.
class Quantizer {
 public:
  Quantizer(Builder& b, const Config& function, std::string_view parameters);

  Builder& b;

  const Config& operator[](std::string_view key) {
    read_.emplace(key);
    return arguments_[key];
  }
  /// 2 to the power of the argument plus `offset`.
  double power(std::string_view key, int64_t fallback, int64_t offset = 0) {
    const int64_t exponent = (*this)[key].integer_or(fallback) + offset;
    if (std::abs(exponent) > 32) throw unsupported(key);
    return std::ldexp(1.0, static_cast<int>(exponent));
  }
  [[nodiscard]] Diagnostic unsupported(std::string_view key) const {
    return error("unsupported", "this \"{}\" is not supported in {}", key, name_).help(std::string(kExportAdvice));
  }
  void check_all_read() {
    // These only shape the training.
    read_.insert(
        {"use_stochastic_rounding", "use_ste", "use_variables", "var_name", "temperature", "use_real_sigmoid"});
    if ((*this)["qnoise_factor"].number_or(1) != 1) throw unsupported("qnoise_factor");
    for (const Config& entry : arguments_.items) {
      if (!read_.contains(entry.key) && !entry.is_off()) throw unsupported(entry.key);
    }
  }

 private:
  std::string name_;
  Config arguments_;
  std::set<std::string, std::less<>> read_;
};

std::string quantizer_name(const Config& function) {
  return function.is_text() ? function.string.substr(0, function.string.find('(')) : function.class_name();
}

Config python_literal(std::string text) {
  std::ranges::replace(text, '\'', '"');
  if (text == "None") return {};
  return parse_config(text == "True" || text == "False" ? to_lower(text) : text);
}

Quantizer::Quantizer(Builder& b, const Config& function, std::string_view parameters)
    : b(b), name_(quantizer_name(function)), arguments_(function["config"]) {
  arguments_.kind = Config::Kind::map;
  std::string list = function.is_text() ? function.string.substr(name_.size()) : "";
  std::erase_if(list, [](char letter) { return letter == ' ' || letter == '(' || letter == ')'; });
  if (list.empty()) return;
  const std::vector<std::string> names = split(parameters, ' ');
  for (const std::string& item : split(list, ',')) {
    const size_t equals = item.find('=');
    const size_t position = arguments_.items.size();
    if (position >= names.size()) throw unsupported(item);
    arguments_.items.push_back(python_literal(item.substr(equals + 1)));
    arguments_.items.back().key = equals == std::string::npos ? names[position] : item.substr(0, equals);
  }
}

Value where_below(Builder& b, Value x, double bound, double below, Value otherwise) {
  return ops::select(b, ops::binary(b, BinaryKind::less, x, bound), ops::filled(b, {}, below), otherwise);
}

Value sign_or_one(Builder& b, Value x) { return where_below(b, x, 0, -1, ops::filled(b, {}, 1)); }

Value binary_logarithm(Builder& b, Value x) { return ops::div(b, ops::unary(b, UnaryKind::log, x), std::numbers::ln2); }

/// `steps` times `scale`, where the steps are whole numbers from `least` to `most`.
Value scaled_steps(Builder& b, Value steps, Value scale, double least, double most) {
  const Value product = ops::mul(b, steps, scale);
  if (scale.constant() == nullptr || most - least > 255) return product;
  const std::vector<float> scales = scale.constant()->to_floats();
  if (!std::ranges::all_of(scales, [](float x) { return std::isnormal(x) && x > 0; })) return product;
  const int32_t zero = most > 127 ? -128 - static_cast<int32_t>(least) : 0;
  if (steps.constant() == nullptr) return ops::fake_quantize(b, product, {DType::i8, Quant::uniform(scales[0], zero)});
  if (steps.rank() < 2 || zero != 0) return product;
  const Quant grid{scales, std::vector<int32_t>(scales.size()), scales.size() > 1 ? steps.rank() - 1 : 0};
  return ops::trained_weights(b, steps.shape(), steps.constant()->to_ints(), grid, least >= -8 && most <= 7 ? 4 : 8);
}

/// The nearest multiple of `step`, from `least` to `most` times it. QKeras rounds ties to even, and on its grids they
/// are common. Integer kernels round otherwise, which at most an activation of a full 8 bits can afford.
Value nearest_multiple(Builder& b, Value x, double step, double least, double most, double factor = 1) {
  const auto [low, high] = std::pair(static_cast<float>(least), static_cast<float>(most));
  if (x.constant() == nullptr && factor == 1 && (most - least == 254 || most - least == 255)) {
    const auto scale = static_cast<float>(step);
    const Element grid{DType::i8, Quant::uniform(scale, 127 - static_cast<int32_t>(most))};
    x = ops::keep_rounding(b, x, scale, static_cast<int64_t>(most - least) + 1);
    return ops::fake_quantize(b, most - least == 255 ? x : ops::clamp(b, x, low * scale, high * scale), grid);
  }
  const Value steps = ops::clamp(b, ops::unary(b, UnaryKind::round, ops::mul(b, x, 1 / step)), low, high);
  return scaled_steps(b, steps, ops::filled(b, {}, step * factor), least, most);
}

/// For alpha="auto" and "auto_po2", which work out a scale for each index of the last axis.
class FittedScale {
 public:
  FittedScale(Quantizer& q, Value x) : b_(q.b), x_(x), in_powers_(q["alpha"].string == "auto_po2") {
    if (!in_powers_ && q["alpha"].string != "auto") throw q.unsupported("alpha");
    for (int64_t axis = 0; axis < x.rank() - 1; ++axis) axes_.push_back(axis);
  }

  [[nodiscard]] bool in_powers() const { return in_powers_; }
  /// The one with which the greatest magnitude is so many steps.
  [[nodiscard]] Value spanning(double steps) const {
    const Value sizes = ops::unary(b_, UnaryKind::abs, x_);
    return allowed(ops::div(b_, ops::reduce(b_, ReduceKind::max, sizes, axes_.empty() ? Axes{0} : axes_, true), steps));
  }
  /// The one with the least squared error for these steps.
  [[nodiscard]] Value best_for(Value steps) const {
    const auto mean = [&](Value y) { return axes_.empty() ? y : ops::reduce(b_, ReduceKind::mean, y, axes_, true); };
    const Value norm = ops::add(b_, mean(ops::mul(b_, steps, steps)), kEpsilon);
    return allowed(ops::div(b_, mean(ops::mul(b_, x_, steps)), norm));
  }

 private:
  [[nodiscard]] Value allowed(Value scale) const {
    if (!in_powers_) return scale;
    const Value exponent = ops::unary(b_, UnaryKind::round, binary_logarithm(b_, ops::add(b_, scale, kEpsilon)));
    return ops::binary(b_, BinaryKind::pow, 2.0, exponent);
  }

  Builder& b_;
  Value x_;
  bool in_powers_;
  Axes axes_;
};

Value quantized_bits(Quantizer& q, Value x) {
  Builder& b = q.b;
  const bool is_signed = q["keep_negative"].flag_or(true);
  const bool symmetric = q["symmetric"].flag_or(false);
  const double levels = q.power("bits", 8, is_signed ? -1 : 0);
  const double range = q.power("integer", 0);
  if (q["alpha"].is_text()) {
    const double most = q.power("bits", 8, -1) - 1;
    if (most < 1) throw q.unsupported("bits");
    x = ops::mul(b, x, 1 / range);
    const FittedScale fit(q, x);
    Value scale = fit.spanning(most);
    Value steps;
    for (int pass = 0; pass < (fit.in_powers() ? 5 : 1); ++pass) {
      const Value sizes = ops::div(b, ops::unary(b, UnaryKind::abs, x), ops::binary(b, BinaryKind::max, scale, 1e-30));
      const Value whole = ops::unary(b, UnaryKind::floor, ops::add(b, sizes, 0.5));
      steps = ops::mul(b, ops::unary(b, UnaryKind::sign, x), ops::binary(b, BinaryKind::min, whole, most));
      if (fit.in_powers()) scale = fit.best_for(steps);
    }
    return scaled_steps(b, steps, ops::mul(b, scale, range), -most, most);
  }
  const double alpha = q["alpha"].number_or(1);
  if (levels <= 1) return scaled_steps(b, sign_or_one(b, x), ops::filled(b, {}, alpha), -1, 1);
  return nearest_multiple(b, x, range / levels, is_signed ? (symmetric ? 1 : 0) - levels : 0, levels - 1, alpha);
}

Value quantized_relu(Quantizer& q, Value x) {
  const double slope = q["negative_slope"].number_or(0);
  const double levels = q.power("bits", 8, slope != 0 ? -1 : 0);
  if (q["use_sigmoid"].flag_or(false)) throw q.unsupported("use_sigmoid");
  if (slope < 0 || slope > 1 || slope * levels != std::floor(slope * levels)) throw q.unsupported("negative_slope");
  q["is_quantized_clip"];  // only matters with a relu_upper_bound, which is refused
  const Value rectified = slope == 0 ? ops::relu(q.b, x) : ops::leaky_relu(q.b, x, static_cast<float>(slope));
  return nearest_multiple(q.b, rectified, q.power("integer", 0) / levels, -slope * levels, levels - 1);
}

Value straight_sigmoid(Quantizer& q, Value x) {
  return ops::clamp(q.b, ops::add(q.b, ops::mul(q.b, x, 0.5), 0.5), 0, 1);
}

Value quantized_sigmoid(Quantizer& q, Value x) {
  const double levels = q.power("bits", 8);
  const Value y =
      q["use_real_sigmoid"].flag_or(false) ? ops::unary(q.b, UnaryKind::sigmoid, x) : straight_sigmoid(q, x);
  return nearest_multiple(q.b, y, 1 / levels, q["symmetric"].flag_or(false) ? 1 : 0, levels - 1);
}

Value quantized_tanh(Quantizer& q, Value x) {
  const double levels = q.power("bits", 8, -1);
  const Value y = q["use_real_tanh"].flag_or(false) ? ops::unary(q.b, UnaryKind::tanh, x) : x;
  return nearest_multiple(q.b, y, 1 / levels, (q["symmetric"].flag_or(false) ? 1 : 0) - levels, levels - 1);
}

Value binary_quantizer(Quantizer& q, Value x) {
  Builder& b = q.b;
  const Value steps = q["use_01"].flag_or(false) ? where_below(b, x, 0, 0, ops::filled(b, {}, 1)) : sign_or_one(b, x);
  const Config& alpha = q["alpha"];
  return scaled_steps(
      b, steps, alpha.is_text() ? FittedScale(q, x).best_for(steps) : ops::filled(b, {}, alpha.number_or(1)), -1, 1);
}

Value ternary_quantizer(Quantizer& q, Value x) {
  Builder& b = q.b;
  const Value sizes = ops::unary(b, UnaryKind::abs, x);
  const Value signs = ops::unary(b, UnaryKind::sign, x);
  const int64_t passes = q["number_of_unrolls"].integer_or(5);
  if (!q["alpha"].is_text()) {
    const Value steps = where_below(b, sizes, q["threshold"].number_or(0.33), 0, signs);
    return scaled_steps(b, steps, ops::filled(b, {}, q["alpha"].number_or(1)), -1, 1);
  }
  if (passes < 1 || passes > 32) throw q.unsupported("number_of_unrolls");
  const FittedScale fit(q, x);
  Value scale = fit.spanning(1.5);
  Value steps;
  for (int64_t pass = 0; pass < passes; ++pass) {
    const Value whole = ops::unary(b, UnaryKind::round, ops::div(b, sizes, scale));
    steps = where_below(b, scale, 1e-30, 0, where_below(b, whole, 1, 0, signs));
    scale = fit.best_for(steps);
  }
  return scaled_steps(b, steps, scale, -1, 1);
}

/// The power of two nearest to `size`, with an exponent of `bits` bits less `sign_bits`.
Value power_of_two(Quantizer& q, Value size, int64_t sign_bits) {
  Builder& b = q.b;
  const double greatest = q["max_value"].number_or(std::numeric_limits<double>::infinity());
  const bool even = q["quadratic_approximation"].flag_or(false);
  const auto reach = static_cast<float>(q.power("bits", 8, -sign_bits - (greatest > 1 ? 1 : 0)));
  const Value bounded = ops::clamp(b, size, static_cast<float>(kEpsilon), static_cast<float>(greatest));
  const Value exact = binary_logarithm(b, even ? ops::unary(b, UnaryKind::sqrt, bounded) : bounded);
  const Value whole = ops::unary(b, q["log2_rounding"].string == "floor" ? UnaryKind::floor : UnaryKind::round, exact);
  const Value exponent = ops::clamp(b, whole, -reach, even ? 2 * std::floor((reach - 1) / 2) : reach - 1);
  return ops::binary(b, BinaryKind::pow, 2.0,
                     where_below(b, size, kEpsilon, -reach, ops::mul(b, exponent, even ? 2.0 : 1.0)));
}

Value quantized_po2(Quantizer& q, Value x) {
  const Value sizes = power_of_two(q, ops::unary(q.b, UnaryKind::abs, x), 1);
  const Value y = ops::mul(q.b, sign_or_one(q.b, x), sizes);
  if (y.constant() == nullptr || y.type().count() == 0) return y;
  const auto [least, most] = std::ranges::minmax(sizes.constant()->data<float>());
  if (!(most <= 64 * least)) return y;
  return scaled_steps(q.b, ops::div(q.b, y, double{least}), ops::filled(q.b, {}, least), -most / least, most / least);
}

Value quantized_relu_po2(Quantizer& q, Value x) {
  if (q["negative_slope"].number_or(0) != 0) throw q.unsupported("negative_slope");
  return power_of_two(q, ops::relu(q.b, x), 0);
}

struct QuantizerKind {
  Value (*apply)(Quantizer&, Value);
  std::string_view parameters;
};

const std::map<std::string, QuantizerKind>& quantizer_kinds() {
  static const std::map<std::string, QuantizerKind> kinds = {
      {"quantized_bits",
       {quantized_bits, "bits integer symmetric keep_negative alpha use_stochastic_rounding scale_axis qnoise_factor"}},
      {"quantized_relu",
       {quantized_relu, "bits integer use_sigmoid negative_slope use_stochastic_rounding relu_upper_bound"}},
      {"quantized_sigmoid", {quantized_sigmoid, "bits symmetric use_real_sigmoid use_stochastic_rounding"}},
      {"quantized_tanh", {quantized_tanh, "bits use_stochastic_rounding symmetric use_real_tanh"}},
      {"quantized_po2",
       {quantized_po2, "bits max_value use_stochastic_rounding quadratic_approximation log2_rounding"}},
      {"quantized_relu_po2",
       {quantized_relu_po2,
        "bits max_value negative_slope use_stochastic_rounding quadratic_approximation log2_rounding"}},
      {"binary", {binary_quantizer, "use_01 alpha use_stochastic_rounding"}},
      {"stochastic_binary", {binary_quantizer, "alpha temperature use_real_sigmoid"}},
      {"ternary", {ternary_quantizer, "alpha threshold use_stochastic_rounding number_of_unrolls"}},
      {"stochastic_ternary", {ternary_quantizer, "alpha threshold temperature use_real_sigmoid number_of_unrolls"}},
      {"qkeras.hard_sigmoid", {straight_sigmoid, ""}},
  };
  return kinds;
}

}  // namespace

bool is_quantizer(const Config& function) { return quantizer_kinds().contains(quantizer_name(function)); }

Value apply_quantizer(Builder& b, const Config& function, Value x) {
  if (!is_quantizer(function)) {
    throw error("unsupported", "the quantizer {} is not supported", quantizer_name(function))
        .help(std::string(kExportAdvice));
  }
  const QuantizerKind& kind = quantizer_kinds().at(quantizer_name(function));
  Quantizer quantizer(b, function, kind.parameters);
  const Value y = kind.apply(quantizer, x);
  quantizer.check_all_read();
  return y;
}

}  // namespace firn::keras
