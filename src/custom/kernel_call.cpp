#include "custom/kernel_call.h"

#include <algorithm>
#include <bit>
#include <deque>

#include "custom/templates/firn_op_entry.h"
#include "host/process.h"
#include "support/records.h"

namespace firn::custom {
namespace {

void put_type(const Type& type, RecordWriter& records) {
  records.put(static_cast<int64_t>(type.dtype));
  records.put(type.rank());
  for (const int64_t size : type.shape) records.put(size);
  records.put(type.is_quantized() ? std::bit_cast<int32_t>(type.quant.scale()) : 0);
  records.put(type.is_quantized() ? type.quant.zero_point() : 0);
}

/// The arguments of a firn_op_entry, and the arrays that they point to.
class HostArguments {
 public:
  explicit HostArguments(RecordReader& records) {
    for (int64_t left = records.number(); left > 0; --left) values_.push_back(value(records));
    for (int64_t left = records.number(); left > 0; --left) {
      inputs_.push_back(view<firn_op_input>(records, input_data_));
      std::ranges::copy(records.text(), input_data_.back().mutable_bytes().begin());
    }
    for (int64_t left = records.number(); left > 0; --left) outputs_.push_back(view<firn_op_output>(records, results_));
  }

  int call(firn_op_entry* entry, int kernel) const {
    return entry(kernel, inputs_.data(), outputs_.data(), values_.data());
  }
  [[nodiscard]] const std::deque<Tensor>& results() const { return results_; }

 private:
  /// Of a new tensor in `tensors`.
  template <typename View>
  View view(RecordReader& records, std::deque<Tensor>& tensors) {
    Type type{static_cast<DType>(records.number())};
    for (int64_t left = records.number(); left > 0; --left) type.shape.push_back(records.number());
    const auto scale = std::bit_cast<float>(static_cast<int32_t>(records.number()));
    const auto zero_point = static_cast<int32_t>(records.number());
    const std::vector<int32_t>& shape = integers_.emplace_back(type.shape.begin(), type.shape.end());
    return {tensors.emplace_back(type).mutable_bytes().data(), shape.data(), static_cast<int32_t>(type.rank()), scale,
            zero_point};
  }

  firn_op_value value(RecordReader& records) {
    const auto type = static_cast<AttributeType>(records.number());
    const std::string& text = texts_.emplace_back(records.text());
    std::vector<double> numbers(records.number());
    for (double& number : numbers) number = std::bit_cast<double>(records.number());
    const auto count = static_cast<int32_t>(numbers.size());
    switch (type) {
      case AttributeType::text:
        return {.as_string = text.c_str()};
      case AttributeType::real:
        return {.as_float = static_cast<float>(numbers.front())};
      case AttributeType::integers:
        return {.as_ints = {integers_.emplace_back(numbers.begin(), numbers.end()).data(), count}};
      case AttributeType::reals:
        return {.as_floats = {reals_.emplace_back(numbers.begin(), numbers.end()).data(), count}};
      default:
        return {.as_int = static_cast<int32_t>(numbers.front())};
    }
  }

  std::deque<std::string> texts_;
  std::deque<Tensor> input_data_;
  std::deque<Tensor> results_;
  std::deque<std::vector<int32_t>> integers_;
  std::deque<std::vector<float>> reals_;
  std::vector<firn_op_input> inputs_;
  std::vector<firn_op_output> outputs_;
  std::vector<firn_op_value> values_;
};

}  // namespace

std::string kernel_call(const Path& library, int kernel, std::string_view function,
                        const std::vector<AttributeValue>& attributes, Tensors inputs, Tensors outputs) {
  RecordWriter records;
  records.put(library.string());
  records.put(kernel);
  records.put(function);
  records.put(std::ssize(attributes));
  for (const AttributeValue& attribute : attributes) {
    records.put(static_cast<int64_t>(attribute.type));
    records.put(attribute.text);
    records.put(std::ssize(attribute.numbers));
    for (const double number : attribute.numbers) records.put(std::bit_cast<int64_t>(number));
  }
  records.put(std::ssize(inputs));
  for (const Tensor& input : inputs) {
    put_type(input.type(), records);
    records.put(input.bytes());
  }
  records.put(std::ssize(outputs));
  for (const Tensor& output : outputs) put_type(output.type(), records);
  return std::move(records.bytes);
}

std::string serve_kernel_call(std::string_view call) {
  RecordReader records(call);
  const Path library = records.text();
  const auto kernel = static_cast<int>(records.number());
  const std::string_view function = records.text();
  firn_op_entry* entry = nullptr;
  try {
    entry = reinterpret_cast<firn_op_entry*>(host::load_function(library, kHostEntry));
  } catch (const std::runtime_error& failure) {
    throw error("bad-kernel", "cannot load the kernel {}: {}", function, failure.what());
  }
  const HostArguments arguments(records);
  if (const int status = arguments.call(entry, kernel); status != 0) {
    throw error("kernel-failed", "the kernel {} returned {}", function, status);
  }
  std::string bytes;
  for (const Tensor& result : arguments.results()) bytes += result.bytes();
  return bytes;
}

}  // namespace firn::custom
