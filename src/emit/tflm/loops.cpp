// The operands of the WHILE are the loop's results, then its computed sequences and invariants, then the step's index.
// The body reads its slices with SLICE, and stores its results with DYNAMIC_UPDATE_SLICE.
#include "emit/tflm/loops.h"

#include <algorithm>

#include "emit/tflm/graph_writer.h"
#include "formats/tflite/tflm_kernels.h"
#include "ir/rewrite.h"
#include "passes/loops/unroll_loops.h"

namespace firn::tflm {
namespace {

/// A WHILE, its two subgraphs and their tensors take about as much as this many operators.
constexpr int64_t kLoopOverheadNodes = 24;

bool fits_while(const Node& node, const Loop& loop) {
  const auto fit = [](tflite::Builtin code, std::span<const Value> sequences) {
    return std::ranges::all_of(sequences, [code](Value sequence) {
      // SLICE and BROADCAST_TO stop at the same rank.
      return tflite::find_kernel(code)->takes(tflite::tensor_type(sequence.dtype())) && sequence.type().count() > 0 &&
             sequence.rank() <= tflite::find_kernel(tflite::Builtin::SLICE)->max_rank();
    });
  };
  return (loop.steps - 1) * std::ssize(loop.body.nodes()) > kLoopOverheadNodes &&
         std::ranges::all_of(node.inputs, [](Value x) { return x.rank() <= tflite::kMaxRank; }) &&
         fit(tflite::Builtin::SLICE, std::span(node.inputs).subspan(loop.carried, loop.scanned)) &&
         fit(tflite::Builtin::DYNAMIC_UPDATE_SLICE, std::span(node.outputs).subspan(loop.carried));
}

Shape one_step_of(Shape sequence) {
  sequence[0] = 1;
  return sequence;
}

class LoopWriter {
 public:
  LoopWriter(ModelBuilder& out, const Node& node, Diagnostics& diagnostics)
      : out_(out), node_(node), loop_(*node.op.as<Loop>()), diagnostics_(diagnostics), types_(types_of(node.outputs)) {}

  void write(const Operands& operands) {
    TensorIndices firsts;
    for (size_t i = 0; i < node_.outputs.size(); ++i) {
      firsts.push_back(i < loop_.carried ? operands.tensor_of(node_.inputs[i]) : blank(types_[i]));
    }
    // Constants stand in the body, since TFLM would copy an operand to RAM.
    for (const Value input : std::span(node_.inputs).subspan(loop_.carried)) {
      if (input.constant() != nullptr) continue;
      firsts.push_back(operands.tensor_of(input));
      types_.push_back(input.type());
    }
    firsts.push_back(out_.int32_list({loop_.reverse ? loop_.steps - 1 : 0}));
    types_.push_back({DType::i32, {1}});
    TensorIndices lasts = operands.outputs;
    for (size_t i = lasts.size(); i < types_.size(); ++i) lasts.push_back(out_.tensor(types_[i]));

    const int32_t condition = out_.add_subgraph("condition", [&] { write_condition(); });
    const int32_t body = out_.add_subgraph("body", [&] { write_body(); });
    out_.add(tflite::Builtin::WHILE, firsts, lasts, {.subgraph = condition, .second_subgraph = body});
  }

 private:
  int32_t computed(tflite::Builtin code, TensorIndices inputs, const Type& type) {
    const int32_t result = out_.tensor(type);
    out_.add(code, std::move(inputs), {result});
    return result;
  }

  int32_t reshaped(int32_t tensor, const Type& type) {
    const int32_t result = out_.tensor(type);
    out_.add_reshape(tensor, result);
    return result;
  }

  int32_t blank(const Type& type) {
    return computed(tflite::Builtin::BROADCAST_TO,
                    {out_.constant(Tensor(type.with_shape({}))), out_.int32_list(type.shape)}, type);
  }

  TensorIndices declare_inputs() {
    TensorIndices inputs;
    for (const Type& type : types_) inputs.push_back(out_.tensor(type));
    return out_.subgraph().inputs = inputs;
  }

  void write_condition() {
    using enum tflite::Builtin;
    const int32_t index = declare_inputs().back();
    const int32_t end = out_.int32_list({loop_.reverse ? -1 : loop_.steps});
    const int32_t goes_on =
        computed(LESS, loop_.reverse ? TensorIndices{end, index} : TensorIndices{index, end}, {DType::boolean, {1}});
    out_.subgraph().outputs = {goes_on};
  }

  /// Where this step's slice starts in a sequence of this rank.
  int32_t start_of_step(int64_t rank) {
    const int32_t index = out_.subgraph().inputs.back();
    if (rank == 1) return index;
    const auto [start, is_new] = starts_.try_emplace(rank);
    if (is_new)
      start->second =
          computed(tflite::Builtin::CONCATENATION, {index, out_.int32_list(Shape(rank - 1))}, {DType::i32, {rank}});
    return start->second;
  }

  int32_t read_step(int32_t sequence, const Type& whole, const Type& part) {
    const Shape size = one_step_of(whole.shape);
    const TensorIndices inputs = {sequence, start_of_step(whole.rank()), out_.int32_list(size)};
    return reshaped(computed(tflite::Builtin::SLICE, inputs, whole.with_shape(size)), part);
  }

  int32_t store_step(int32_t sequence, const Type& whole, int32_t part) {
    const TensorIndices inputs = {sequence, reshaped(part, whole.with_shape(one_step_of(whole.shape))),
                                  start_of_step(whole.rank())};
    return computed(tflite::Builtin::DYNAMIC_UPDATE_SLICE, inputs, whole);
  }

  void write_body() {
    const TensorIndices operands = declare_inputs();
    const Graph& body = loop_.body;
    GraphWriter writer(out_, body, diagnostics_);
    size_t passed = node_.outputs.size();
    for (size_t i = 0; i < node_.inputs.size(); ++i) {
      const Value outside = node_.inputs[i];
      const Value inside = body.inputs()[i].value;
      if (i < loop_.carried) {
        writer.bind(inside, operands[i]);
        continue;
      }
      const int32_t tensor = outside.constant() != nullptr ? out_.constant(*outside.constant()) : operands[passed++];
      writer.bind(inside,
                  i < loop_.carried + loop_.scanned ? read_step(tensor, outside.type(), inside.type()) : tensor);
    }
    writer.write_nodes();
    for (size_t i = 0; i < loop_.carried; ++i) writer.write_output(body.outputs()[i]);
    out_.set_origin(node_.origin);
    TensorIndices nexts = out_.subgraph().outputs;
    for (size_t i = loop_.carried; i < body.outputs().size(); ++i) {
      nexts.push_back(store_step(operands[i], types_[i], writer.tensor_of(body.outputs()[i].value)));
    }
    nexts.insert(nexts.end(), operands.begin() + std::ssize(nexts), operands.end() - 1);
    nexts.push_back(
        computed(tflite::Builtin::ADD, {operands.back(), out_.int32_list({loop_.reverse ? -1 : 1})}, types_.back()));
    out_.subgraph().outputs = nexts;
  }

  ModelBuilder& out_;
  const Node& node_;
  const Loop& loop_;
  Diagnostics& diagnostics_;
  std::vector<Type> types_;            // of the operands
  std::map<int64_t, int32_t> starts_;  // by rank
};

}  // namespace

Graph unroll_unfit_loops(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> std::optional<Values> {
    const Loop* loop = node.op.as<Loop>();
    if (loop == nullptr || fits_while(node, *loop)) return std::nullopt;
    return passes::add_unrolled(rewriter.builder(), *loop, rewriter[node.inputs]);
  });
}

void write_loop(ModelBuilder& out, const Node& node, const Operands& operands, Diagnostics& diagnostics) {
  LoopWriter(out, node, diagnostics).write(operands);
}

}  // namespace firn::tflm
