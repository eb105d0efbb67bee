#include "import/tensorflow/operators/rules.h"

#include <algorithm>

namespace firn::tensorflow {
namespace {

const Item& input_item(const Call& call, size_t index) {
  if (index >= call.inputs.size()) throw invalid_node(fmt::format("input {} is missing", index));
  return call.inputs[index];
}

const Tensor& single_constant(const Call& call, size_t index, std::string_view what) {
  const Tensor& tensor = ops::require_constant(call.in(index), what);
  if (tensor.count() != 1) throw invalid_node(fmt::format("{} must be one number", what));
  return tensor;
}

/// The attributes that cannot change a result, or that only repeat what the inputs show.
bool is_harmless(std::string_view attribute) {
  static constexpr std::string_view kHarmless[] = {
      // Counts of inputs and outputs.
      "N", "num_elements",
      // Training, and hints for devices.
      "exponential_avg_factor", "grad_a", "grad_b", "grad_x", "grad_y", "use_cudnn_on_gpu",
      // Checks that firn makes anyway, or leave to skip work that it does anyway.
      "incompatible_shape_error", "sorted", "validate_indices", "clear_after_read", "identical_element_shapes",
      // Of the names and the declared shapes of lists.
      "element_shape", "tensor_array_name",
      // Of what firn lacks: floats of 16 bits, and diagonals beside the main one.
      "Truncate", "align"};
  return attribute.starts_with('_') || std::ranges::count(kHarmless, attribute) > 0;
}

/// The IR holds uint16 and uint32 in wider types, in which they would not wrap around.
Value within_declared_type(const Call& call, Value result) {
  const DataType type = call.node.output_type(0);
  const bool may_wrap = call.node.is({"Add", "AddN", "AddV2", "Cast", "Cumsum", "Mul", "Neg", "Pow", "Prod", "Square",
                                      "SquaredDifference", "Sub", "Sum"});
  if (!may_wrap || (type != DataType::u16 && type != DataType::u32)) return result;
  const DataType source = call.attributes().type("SrcT");
  if (source == DataType::u8 || source == DataType::u16 || source == DataType::boolean) return result;
  if (type == DataType::u32 && result.constant() == nullptr)
    throw unsupported_use("uint32 values that may wrap around");
  return ops::binary(call.b, ops::Binary::Kind::floor_mod, result, type == DataType::u16 ? 0x1p16 : 0x1p32);
}

}  // namespace

Value Call::in(size_t index) const {
  const Value value = input_item(*this, index).value;
  if (!value) throw unsupported_use(fmt::format("a list as input {}", index));
  return value;
}

Values Call::ins(size_t first, size_t last) const {
  Values values = {in(first)};
  for (size_t index = first + 1; index < last; ++index) values.push_back(in(index));
  return values;
}

const List& Call::list(size_t index) const {
  const List* found = input_item(*this, index).list.get();
  if (found == nullptr) throw invalid_node(fmt::format("input {} must be a list", index));
  if (found->sealed) throw unsupported_use("this use of a list that the loop is filling");
  return *found;
}

std::vector<int64_t> Call::ints(size_t index, std::string_view what) const {
  return ops::require_constant(in(index), what).to_ints();
}

int64_t Call::integer(size_t index, std::string_view what) const {
  return single_constant(*this, index, what).to_ints().front();
}

float Call::real(size_t index, std::string_view what) const {
  return single_constant(*this, index, what).to_floats().front();
}

DType Call::dtype(std::string_view attribute, DataType otherwise) const {
  return require_ir_type(attributes().type(attribute, otherwise));
}

bool Call::channels_first() const {
  const std::string format = attributes().text("data_format");
  if (format == "NCHW_VECT_C") throw unsupported_use("the data_format NCHW_VECT_C");
  return format.starts_with("NC");
}

Value Call::channels_last(size_t index) const {
  return channels_first() ? ops::move_axis(b, in(index), 1, -1) : in(index);
}

Value Call::in_node_layout(Value channels_last) const {
  return channels_first() ? ops::move_axis(b, channels_last, -1, 1) : channels_last;
}

Call Call::of(Ref other) const {
  Call call{b, graph[other], {}, graph, item_of};
  for (const Ref input : call.node.inputs) call.inputs.push_back(item_of(input));
  return call;
}

Results::Results(const Values& values) {
  for (const Value value : values) items.push_back(Item::of(value));
}

OperatorRule find_rule(std::string_view op) {
  static const RuleTable kAll = [] {
    RuleTable all;
    for (const auto family : {elementwise_rules, shape_rules, indexing_rules, reduction_rules, layer_rules,
                              resizing_rules, fake_quant_rules, detection_rules, list_rules, signal_rules}) {
      all.merge(family());
    }
    return all;
  }();
  const auto found = kAll.find(op);
  return found != kAll.end() ? found->second : nullptr;
}

Items apply_whole(OperatorRule rule, const Call& call) {
  call.attributes().forget_reads();
  Items results = rule(call).items;
  for (const std::string& attribute : call.attributes().unread()) {
    if (!is_harmless(attribute)) throw unsupported_use(fmt::format("the attribute {} of {}", attribute, call.node.op));
  }
  if (!results.empty() && results[0].value) results[0].value = within_declared_type(call, results[0].value);
  return results;
}

Diagnostic invalid_node(std::string_view what) {
  return error("bad-node", "{}", what).help("check the inputs' shapes (--shape); if they are right, export it again");
}

Diagnostic unsupported_use(std::string_view what) {
  return error("unsupported-op", "firn cannot compile {}", what)
      .help("change the model, or leave this part out with --inputs or --outputs");
}

}  // namespace firn::tensorflow
