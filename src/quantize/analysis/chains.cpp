#include "quantize/analysis/chains.h"

#include <algorithm>

#include "ir/builder.h"
#include "quantize/graphs.h"
#include "quantize/nodes.h"

namespace firn::quantize {
namespace {

constexpr int64_t kLongestChain = 64;

bool is_uniform(const Tensor& constant) {
  const std::string_view bytes = constant.bytes();
  const auto size = static_cast<size_t>(size_of(constant.dtype()));
  return constant.count() > 0 && !constant.type().is_quantized() &&
         bytes.substr(size) == bytes.substr(0, bytes.size() - size);
}

/// The chain that ends at `node`. It continues those of the operands if `extend`, else it starts at the operand.
std::optional<Chain> chain_through(const Node& node, const ValueMap<Chain>& chains, bool extend) {
  Chain chain{.is_sensitive = sensitive_operand(node).has_value(),
              .has_int16_kernels = has_integer_form(node, DType::i16)};
  for (const Value input : node.inputs) {
    if (const Tensor* constant = input.constant()) {
      if (!is_uniform(*constant)) return std::nullopt;
      continue;
    }
    const Chain* before = extend ? find_entry(chains, input) : nullptr;
    const Value root = before != nullptr ? before->root : input;
    if ((chain.root && chain.root != root) || !root.type().is_float() || root.shape() != node.output().shape()) {
      return std::nullopt;
    }
    chain.root = root;
    if (before == nullptr) continue;
    chain.length = std::max(chain.length, before->length + 1);
    chain.is_sensitive = chain.is_sensitive || before->is_sensitive;
    chain.has_int16_kernels = chain.has_int16_kernels && before->has_int16_kernels;
  }
  return chain.length <= kLongestChain ? std::optional(chain) : std::nullopt;
}

Value fold_chain(Builder& builder, ValueMap<Value>& folded, Value value) {
  if (const Value* known = find_entry(folded, value)) return *known;
  if (const Tensor* constant = value.constant()) {
    const DType dtype = constant->dtype();
    return builder.constant(Tensor::from_bytes({dtype, {}}, constant->bytes().substr(0, size_of(dtype))));
  }
  Values inputs;
  for (const Value input : value.producer()->inputs) inputs.push_back(fold_chain(builder, folded, input));
  return folded[value] = builder.add(value.producer()->op, inputs);
}

}  // namespace

ValueMap<Chain> find_chains(const Graph& graph) {
  ValueMap<Chain> chains;
  for_each_graph(graph, [&](const Graph& part) {
    for (const Node* node : part.nodes()) {
      if (!is_elementwise(*node)) continue;
      std::optional<Chain> chain = chain_through(*node, chains, true);
      if (!chain) chain = chain_through(*node, chains, false);
      if (chain) chains[node->output()] = *chain;
    }
    for (const Node* node : part.nodes()) {
      const auto own = chains.find(node->output());
      if (own == chains.end() || part.is_result(node->output())) continue;
      own->second.is_inner = std::ranges::all_of(part.readers(node->output()), [&](const Node* reader) {
        const Chain* longer = find_entry(chains, reader->output());
        return longer != nullptr && longer->root == own->second.root;
      });
    }
  });
  return chains;
}

std::vector<float> tabulate(Value root, Value end, const std::vector<float>& points) {
  Builder builder;
  ValueMap<Value> folded{{root, builder.constant(Tensor::from_floats({std::ssize(points)}, points))}};
  return fold_chain(builder, folded, end).constant()->to_floats();
}

}  // namespace firn::quantize
