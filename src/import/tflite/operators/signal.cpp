// TFLM's Signal operators. Those that only keep and move samples become state and plain operators.
#include "custom/flex_options.h"
#include "import/tflite/call.h"
#include "ops/tflm_signal.h"
#include "support/limits.h"

namespace firn::tflite {
namespace {

namespace signal_ops = ops::tflm_signal;

int32_t signal_option(const Call& call, const std::string& name, int64_t least = 0,
                      int64_t most = limits::kTensorBytes) {
  const custom::NamedAttributes options = custom::decode_options(call.op.custom_options.value_or(""));
  const auto found = options.find(name);
  if (found == options.end() || found->second.numbers.size() != 1) throw malformed("the option {} is missing", name);
  const double value = found->second.numbers[0];
  if (!(value >= static_cast<double>(least) && value <= static_cast<double>(most))) {
    throw malformed("the option {} is {}, but must be from {} to {}", name, value, least, most);
  }
  return static_cast<int32_t>(value);
}

/// The kernels work on the stored integers, whatever scale they have.
Value stored_input(const Call& call, size_t i = 0) { return relabel(call.b, call.raw(i), {call.raw(i).dtype()}); }

Handler signal_handler(Op (*op_for)(const Call&)) {
  return [op_for](Call& call) {
    Values inputs;
    for (size_t i = 0; i < call.count(); ++i) inputs.push_back(stored_input(call, i));
    return call.b.add_many(op_for(call), inputs);
  };
}

Op signal_fft(const Call& call) {
  if (signal_option(call, "T") != static_cast<int32_t>(tensor_type(call.raw(0).dtype())))
    throw malformed("the option T is not the input's type");
  return signal_ops::Fft{signal_option(call, "fft_length"), call.op.custom_name == "SignalIrfft"};
}

Op signal_energy(const Call& call) {
  return signal_ops::Energy{signal_option(call, "start_index"), signal_option(call, "end_index"),
                            call.declared().count()};
}

Op signal_filter_bank(const Call& call) {
  for (size_t i = 1; i < call.count(); ++i) ops::require_constant(call.raw(i), "a filter bank's table");
  const int32_t channels = signal_option(call, "num_channels", 1);
  const auto table = [&](size_t i) { return call.ints(i, "table of bands", channels + 1); };
  const Shape starts = table(3);
  const Shape weight_starts = table(4);
  const Shape widths = table(5);
  const int64_t weights = std::min(call.raw(1).type().count(), call.raw(2).type().count());
  for (int32_t band = 0; band <= channels; ++band) {
    if (widths[band] > 0 &&
        (std::min(starts[band], weight_starts[band]) < 0 || weight_starts[band] + widths[band] > weights ||
         starts[band] + widths[band] > call.raw(0).type().count())) {
      throw malformed("band {} lies outside the spectrum or the weights", band);
    }
  }
  return signal_ops::FilterBank{};
}

Values import_subtract_noise(Call& call) {
  const Value x = stored_input(call);
  signal_option(call, "num_channels", x.type().count(), x.type().count());
  const auto option = [&](const std::string& name) { return signal_option(call, name); };
  const signal_ops::SubtractNoise op{
      .new_weights = {option("smoothing"), option("alternate_smoothing")},
      .old_weights = {option("one_minus_smoothing"), option("alternate_one_minus_smoothing")},
      .least_share = option("min_signal_remaining"),
      .estimate_bits = option("smoothing_bits"),
      .weight_bits = option("spectral_subtraction_bits"),
      .clamps = option("clamping") != 0};
  Value& estimate = call.state("noise", Tensor(x.type()));
  const Values results = call.b.add_many(op, {x, estimate});
  estimate = results[1];
  return results;
}

Tensor zeros_of_length(Value like, int64_t length) {
  Shape shape = like.shape();
  shape.at(normalize_axis(-1, like.rank())) = length;
  return Tensor(like.type().with_shape(shape));
}

/// `x` after the `length` samples that came before it along the last axis.
Value after_history(const Call& call, Value x, int64_t length) {
  if (length == 0) return x;
  Value& history = call.state("history", zeros_of_length(x, length));
  const Value all = ops::concat(call.b, {history, x}, -1);
  history = ops::slice(call.b, all, -1, x.size(-1), all.size(-1));
  return all;
}

Value& counter_state(const Call& call, std::string_view what, int64_t initial) {
  return call.state(what, Tensor::from_ints({DType::i32, {}}, {initial}));
}

Values import_delay(Call& call) {
  const Value x = stored_input(call);
  return {ops::slice(call.b, after_history(call, x, signal_option(call, "delay_length")), -1, 0, x.size(-1))};
}

/// The second result says whether all frames are whole yet. TFLM does not write those that are not.
Values import_framer(Call& call) {
  Builder& b = call.b;
  const Value x = stored_input(call);
  const bool is_prefilled = signal_option(call, "prefill") != 0;
  const int64_t step = signal_option(call, "frame_step", 1, x.size(-1));
  const int64_t size = signal_option(call, "frame_size", is_prefilled ? step : 1);
  if (x.size(-1) % step != 0) throw malformed("{} samples are no whole number of steps of {}", x.size(-1), step);
  const int64_t waiting_steps = is_prefilled ? 0 : (size - 1) / step;
  const Value samples = after_history(call, x, is_prefilled ? size - step : waiting_steps * step);
  Values frames;
  for (int64_t start = 0; start < x.size(-1); start += step)
    frames.push_back(ops::slice(b, samples, -1, start, start + size));
  Value is_whole = ops::filled(b, {}, 1, DType::boolean);
  if (waiting_steps > 0) {
    Value& missing = counter_state(call, "missing", waiting_steps);
    is_whole = ops::binary(b, ops::Binary::Kind::equal, missing, 0.0);
    missing = ops::binary(b, ops::Binary::Kind::max, ops::sub(b, missing, static_cast<double>(frames.size())), 0.0);
  }
  return {ops::stack(b, frames, x.rank() - 1), is_whole};
}

/// The first frame stands in for those before it. The second result is true at every `step`-th call, once the
/// right context is in; at other calls TFLM does not write the first.
Values import_stacker(Call& call) {
  Builder& b = call.b;
  const Value x = stored_input(call);
  const int64_t channels = signal_option(call, "num_channels", x.type().count(), x.type().count());
  const int64_t right = signal_option(call, "stacker_right_context");
  const int64_t earlier = signal_option(call, "stacker_left_context") + right;
  const int64_t step = signal_option(call, "stacker_step", 1, earlier + 1);
  if (earlier == 0) return {x, ops::filled(b, {}, 1, DType::boolean)};
  Value& is_started = call.state("started", Tensor({DType::boolean, {}}));
  Value& history = call.state("history", Tensor({x.dtype(), {earlier, channels}}));
  const Value frame = ops::reshape(b, x, {1, channels});
  const Value frames = ops::concat(b, {ops::select(b, is_started, history, frame), frame}, 0);
  history = ops::slice(b, frames, 0, 1, earlier + 1);
  is_started = ops::filled(b, {}, 1, DType::boolean);
  Value& missing = counter_state(call, "missing", right);
  const Value is_due = ops::binary(b, ops::Binary::Kind::equal, missing, 0.0);
  const Value fewer = ops::sub(b, missing, 1.0);
  missing = ops::add(b, fewer, ops::mul(b, ops::cast(b, is_due, DType::i32), static_cast<double>(step)));
  return {ops::reshape(b, frames, {-1}), is_due};
}

Value saturating_sum(Builder& b, Value x, Value y) {
  if (x.type().is_float()) return ops::add(b, x, y);
  const auto [least, most] = range_of(x.dtype());
  const Value left = ops::cast(b, x, DType::i32);
  const Value sum = ops::add(b, left, ops::cast(b, y, DType::i32));
  return ops::cast(b, ops::clamp(b, sum, static_cast<float>(least), static_cast<float>(most)), x.dtype());
}

Values import_overlap_add(Call& call) {
  Builder& b = call.b;
  const Value x = stored_input(call);
  const int64_t size = x.size(-1);
  const int64_t step = signal_option(call, "frame_step", 1, size);
  Value& pending = call.state("pending", zeros_of_length(ops::take(b, x, -2, 0), size));
  const Value silence = b.constant(zeros_of_length(pending, step));
  Values done;
  for (int64_t frame = 0; frame < x.size(-2); ++frame) {
    const Value sums = saturating_sum(b, pending, ops::take(b, x, -2, frame));
    done.push_back(ops::slice(b, sums, -1, 0, step));
    pending = ops::concat(b, {ops::slice(b, sums, -1, step, size), silence}, -1);
  }
  return {ops::concat(b, done, -1)};
}

}  // namespace

void add_signal(Handlers& handlers) {
  handlers["SignalDelay"] = import_delay;
  handlers["SignalEnergy"] = signal_handler(signal_energy);
  handlers["SignalFftAutoScale"] = signal_handler([](const Call&) -> Op { return signal_ops::AutoScale{}; });
  handlers["SignalFilterBank"] = signal_handler(signal_filter_bank);
  handlers["SignalFilterBankLog"] = signal_handler([](const Call& call) -> Op {
    return signal_ops::Log{signal_option(call, "input_correction_bits"), signal_option(call, "output_scale")};
  });
  handlers["SignalFilterBankSpectralSubtraction"] = import_subtract_noise;
  handlers["SignalFilterBankSquareRoot"] = signal_handler([](const Call&) -> Op { return signal_ops::SquareRoot{}; });
  handlers["SignalFramer"] = import_framer;
  handlers["SignalIrfft"] = handlers["SignalRfft"] = signal_handler(signal_fft);
  handlers["SignalOverlapAdd"] = import_overlap_add;
  handlers["SignalPCAN"] =
      signal_handler([](const Call& call) -> Op { return signal_ops::Pcan{signal_option(call, "snr_shift")}; });
  handlers["SignalStacker"] = import_stacker;
  handlers["SignalWindow"] =
      signal_handler([](const Call& call) -> Op { return signal_ops::Window{signal_option(call, "shift")}; });
}

}  // namespace firn::tflite
