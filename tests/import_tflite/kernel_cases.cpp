#include "import_tflite/kernel_cases.h"

#include <algorithm>
#include <numeric>

#include "ir/tensor.h"
#include "support/text.h"

namespace firn::tflite {
namespace {

/// The operands, then ">" and the results. Each is a letter and a shape:
///
///     x  of the type under test    v  the same, variable    c  an LSTM's cell    w  weights    b  bias
///     f  float    n  int32    ?  bool    q  int8    -  left out    i  an int32 constant, with "=" and its values
///
/// "@256,-128" gives int8 a scale of 1/256 and that zero point.
struct Recipe {
  std::vector<Builtin> codes;
  std::string operands;
  Options options = {};
};

/// The first recipe of each operator is also spoilt in every way that add_spoilt() knows.
std::vector<Recipe> recipes() {
  using enum Builtin;
  const Options window{.stride_x = 1, .stride_y = 1, .size_x = 2, .size_y = 2, .depth_multiplier = 1};
  const Options int32_result{.result_type = static_cast<int32_t>(TensorType::int32)};
  const std::vector<Builtin> binary = {
      ADD, SUB, MUL, DIV, FLOOR_DIV, FLOOR_MOD, MAXIMUM, MINIMUM, SQUARED_DIFFERENCE, LOGICAL_AND, LOGICAL_OR};
  const std::vector<Builtin> comparisons = {EQUAL, NOT_EQUAL, LESS, LESS_EQUAL, GREATER, GREATER_EQUAL};
  const std::vector<Builtin> reductions = {MEAN, SUM, REDUCE_MAX, REDUCE_MIN, REDUCE_ALL};
  const std::string lstm =
      "x1,2,2 w2,2 w2,2 w2,2 w2,2 w2,2 w2,2 w2,2 w2,2 - - - b2 b2 b2 b2 - - v1,2 c1,2 - - - - > x1,2,2";
  const std::string deep = "x2,1,2,1,1,2";
  return {
      {{ABS, CEIL, COS, ELU, EXP, FLOOR, HARD_SWISH, LOG, LOGICAL_NOT, NEG, RELU, ROUND, RSQRT, SIN, SQRT, SQUARE,
        ZEROS_LIKE, LEAKY_RELU},
       "x2,3 > x2,3"},
      {{RELU6}, "x2,3@16,3 > x2,3@16,3"},
      {{RELU6}, "x2,3 > x2,3"},
      {{HARD_SWISH}, "x2,3@1,0 > x2,3@256,0"},
      {{LOGISTIC, SOFTMAX}, "x2,3 > x2,3@256,-128", {.beta = 1}},
      {{SOFTMAX}, "x2,3 > x2,3@256,-128"},
      {{TANH, L2_NORMALIZATION}, "x2,3 > x2,3@128,0"},
      {{L2_NORMALIZATION}, "x2,3 > x2,3@128,0", {.activation = kRelu}},
      {{L2_NORMALIZATION}, "x1,1,1,2,3 > x1,1,1,2,3@128,0"},
      {{LOG_SOFTMAX}, "x2,3 > x2,3@16,127"},
      {binary, "x2,3 x3 > x2,3", {.power_of_two_scales = 0}},
      {binary, deep + " x1,1,1,2,1,1 > x2,1,2,2,1,2", {.power_of_two_scales = 0}},
      {{ADD, SUB, MUL, DIV}, "x2,3 x3 > x2,3", {.activation = kRelu1, .power_of_two_scales = 0}},
      {{ADD, SUB}, "x2,3@1,0 x3@1,0 > x2,3@4000000,0", {.power_of_two_scales = 0}},
      {comparisons, "x2,3 x3 > ?2,3"},
      {comparisons, "x2,3 x3@1,0 > ?2,3"},
      {comparisons, deep + " x2 > ?2,1,2,1,1,2"},
      {{PRELU}, "x2,3 w3 > x2,3"},
      {{PRELU}, "x1,1,1,2,3 w3 > x1,1,1,2,3"},
      {{ADD_N}, "x2,3 x2,3 > x2,3"},
      {{SELECT_V2}, "?2,3 x2,3 x3 > x2,3"},
      {{CAST, DEQUANTIZE}, "x2,3 > f2,3"},
      {{CAST}, "x2,3 > ?2,3"},
      {{QUANTIZE}, "x2,3 > q2,3"},
      {{QUANTIZE}, "q2,3 > x2,3"},
      {{ARG_MAX, ARG_MIN}, "x2,3 i=1 > n2", int32_result},
      {reductions, "x2,3 i1=1 > x2"},
      {reductions, deep + " i5=0,1,2,3,4 > x2"},
      {{CUMSUM}, "x2,3 i=1 > x2,3"},
      {{AVERAGE_POOL_2D, MAX_POOL_2D, L2_POOL_2D}, "x1,2,2,2 > x1,2,2,2", window},
      {{CONV_2D}, "x1,2,2,2 w2,1,1,2 b2 > x1,2,2,2", window},
      {{DEPTHWISE_CONV_2D}, "x1,2,2,2 w1,1,1,2 b2 > x1,2,2,2", window},
      {{DEPTHWISE_CONV_2D}, "x1,2,2,1 w1,1,1,2 b2 > x1,2,2,2", window},
      {{TRANSPOSE_CONV}, "i4=1,2,2,2 w2,1,1,2 x1,2,2,2 b2 > x1,2,2,2", window},
      {{FULLY_CONNECTED}, "x1,3 w2,3 b2 > x1,2"},
      {{FULLY_CONNECTED}, "x1,3 w2,3 b2 > x1,2", {.shuffled_weights = 1}},
      {{BATCH_MATMUL}, "x2,3 x3,2 > x2,2"},
      {{BATCH_MATMUL}, deep + " x2,2 > " + deep},
      {{SVDF}, "x1,2 w2,2 w2,2 b2 v1,4 > x1,2", {.activation = kRelu, .filters_per_unit = 1}},
      {{UNIDIRECTIONAL_SEQUENCE_LSTM}, lstm, {.activation = kTanh}},
      {{UNIDIRECTIONAL_SEQUENCE_LSTM}, lstm, {.activation = kRelu}},
      {{RESIZE_BILINEAR, RESIZE_NEAREST_NEIGHBOR}, "x1,2,2,1 i2=3,3 > x1,3,3,1"},
      {{RESIZE_BILINEAR}, "x1,2,2,1 i2=3,3 > x1,3,3,1", {.align_corners = 1, .half_pixel = 1}},
      {{RESHAPE}, "x2,3 i1=6 > x6"},
      {{SQUEEZE}, "x1,3 > x3"},
      {{EXPAND_DIMS}, "x3 i=0 > x1,3"},
      {{SHAPE}, "x2,3 > n2"},
      {{FILL}, "i2=2,3 x > x2,3"},
      {{BROADCAST_TO}, "x3 i2=2,3 > x2,3"},
      {{BROADCAST_TO}, "x2 i6=2,1,2,1,1,2 > " + deep},
      {{BROADCAST_ARGS}, "i2=2,1 i1=3 > n2"},
      {{CONCATENATION}, "x1,3 x2,3 > x3,3"},
      {{CONCATENATION}, "x1,3 x2,3 > x3,3", {.activation = kRelu}},
      {{CONCATENATION}, "x1 x1 x1 x1 x1 x1 x1 x1 x1 x1 x1 > x11"},
      {{PACK}, "x3 x3 > x2,3", {.parts = 2}},
      {{UNPACK}, "x2,3 > x3 x3", {.parts = 2}},
      {{SPLIT}, "i=0 x2,3 > x1,3 x1,3", {.parts = 2}},
      {{SPLIT_V}, "x3 i2=1,2 i=0 > x1 x2", {.parts = 2}},
      {{PAD, MIRROR_PAD}, "x2,3 i2,2=1,0,0,1 > x3,4"},
      {{PAD, MIRROR_PAD}, deep + " i6,2=1,0,0,0,0,0,0,0,0,0,0,0 > x3,1,2,1,1,2"},
      {{PADV2}, "x2,3 i2,2=1,0,0,1 x > x3,4"},
      {{SLICE}, "x2,3 i2=0,1 i2=2,2 > x2,2"},
      {{STRIDED_SLICE}, "x2,3 i2=0,1 i2=2,3 i2=1,1 > x2,2"},
      {{STRIDED_SLICE}, "x2,3 i2=0,1 i2=2,2 i2=1,1 > x2,2", {.end_is_offset = 1}},
      {{STRIDED_SLICE}, "x2,3 i1=1 i1=2 i1=1 > x1,3"},
      {{STRIDED_SLICE}, "x2,3 i2=0,1 i2=0,3 i2=1,1 > x2,2", {.ellipsis_mask = 1}},
      {{STRIDED_SLICE}, "x1,1,1,1,3 i5=0,0,0,0,1 i5=1,1,1,1,3 i5=1,1,1,1,1 > x1,1,1,1,2"},
      {{DYNAMIC_UPDATE_SLICE}, "x2,3 x1,3 i2=1,0 > x2,3"},
      {{GATHER}, "x3,2 i2=2,0 > x2,2"},
      {{GATHER_ND}, "x3,2 i2,1=2,0 > x2,2"},
      {{GATHER_ND}, deep + " i1,6=1,0,1,0,0,1 > x1"},
      {{EMBEDDING_LOOKUP}, "i2=2,0 x3,2 > x2,2"},
      {{EMBEDDING_LOOKUP}, "i2=2,0 w3,2 > f2,2"},
      {{TRANSPOSE}, "x2,3 i2=1,0 > x3,2"},
      {{TRANSPOSE}, "x2,3 i2=-1,0 > x3,2"},
      {{TRANSPOSE}, deep + " i6=5,1,2,3,4,0 > " + deep},
      {{REVERSE_V2}, "x2,3 i1=1 > x2,3"},
      {{REVERSE_V2}, "x2,2,2 i2=0,2 > x2,2,2"},
      {{DEPTH_TO_SPACE}, "x1,1,2,4 > x1,2,4,1", {.block_size = 2}},
      {{SPACE_TO_DEPTH}, "x1,2,4,1 > x1,1,2,4", {.block_size = 2}},
      {{SPACE_TO_BATCH_ND}, "x1,2,2,1 i2=2,2 i2,2=0,0,0,0 > x4,1,1,1"},
      {{SPACE_TO_BATCH_ND}, "x1,2,2,1 i2=2,2 i2,2=1,1,0,0 > x4,2,1,1"},
      {{BATCH_TO_SPACE_ND}, "x4,1,1,1 i2=2,2 i2,2=0,0,0,0 > x1,2,2,1"},
  };
}

std::vector<int64_t> numbers_in(std::string_view text) {
  std::vector<int64_t> numbers;
  for (const std::string& word : split(text, ',')) {
    if (!word.empty()) numbers.push_back(std::stoll(word));
  }
  return numbers;
}

Quant usual_grid(TensorType type) {
  if (type == TensorType::int16) return Quant::uniform(0x1p-15F, 0);
  return type == TensorType::int8 || type == TensorType::uint8
             ? Quant::uniform(0x1p-6F, type == TensorType::int8 ? -40 : 88)
             : Quant{};
}

void fill(Model& model, TensorInfo& tensor, const std::vector<int64_t>& values) {
  tensor.buffer = model.buffers.size();
  model.buffers.emplace_back(
      Tensor::from_ints({dtype_of(tensor.type).value_or(DType::i8), tensor.shape}, values).bytes());
}

TensorInfo operand_for(Model& model, const std::string& word, TensorType data) {
  using enum TensorType;
  const size_t end = std::min(word.find_first_of("=@"), word.size());
  const std::vector<int64_t> extra = numbers_in(word.substr(std::min(end + 1, word.size())));
  const bool is_float = data == float32;
  const std::map<char, TensorType> types = {{'x', data},
                                            {'v', data},
                                            {'f', float32},
                                            {'n', int32},
                                            {'i', int32},
                                            {'?', boolean},
                                            {'q', int8},
                                            {'c', is_float ? data : int16},
                                            {'w', is_float ? data : int8},
                                            {'b', is_float        ? data
                                                  : data == int16 ? int64
                                                                  : int32}};
  const char letter = word[0];
  TensorInfo tensor{word, types.at(letter), numbers_in(word.substr(1, end - 1))};
  tensor.quant = usual_grid(tensor.type);
  tensor.is_variable = letter == 'v' || letter == 'c';
  if (letter == 'i') fill(model, tensor, extra);
  if (letter == 'x' && data == int8 && !extra.empty())
    tensor.quant = Quant::uniform(1 / static_cast<float>(extra[0]), extra[1]);
  if (letter == 'c' && !is_float) tensor.quant = Quant::uniform(0x1p-11F, 0);
  if (letter == 'w' || letter == 'b') {
    std::vector<int64_t> values(element_count(tensor.shape));
    std::iota(values.begin(), values.end(), 1);
    fill(model, tensor, values);
    const float unit = letter == 'w' || usual_grid(data).empty() ? 1 : usual_grid(data).scale();
    if (!is_float) tensor.quant = Quant::uniform(unit / 16, 0);
  }
  return tensor;
}

Model model_for(Builtin code, const Recipe& recipe, TensorType data) {
  Model model;
  Subgraph graph{.operators = {{.code = code, .options = recipe.options}}};
  Operator& op = graph.operators[0];
  std::vector<int32_t>* list = &op.inputs;
  for (const std::string& word : split(recipe.operands, ' ')) {
    if (word == ">") {
      list = &op.outputs;
    } else if (word == "-") {
      list->push_back(kNoTensor);
    } else {
      list->push_back(static_cast<int32_t>(graph.tensors.size()));
      const TensorInfo& tensor = graph.tensors.emplace_back(operand_for(model, word, data));
      if (list == &op.inputs && tensor.buffer == 0 && !tensor.is_variable) graph.inputs.push_back(list->back());
    }
  }
  if (code == Builtin::BROADCAST_TO) op.version = 2;  // LiteRT knows no other
  graph.outputs = op.outputs;
  model.subgraphs.push_back(graph);
  return model;
}

/// Models that differ from `sound` in one respect of one tensor.
void add_spoilt(const Model& sound, int32_t index, std::vector<KernelCase>& cases) {
  const TensorInfo& before = sound.subgraphs[0].tensors[index];
  const auto spoilt = [&](const std::string& change) -> TensorInfo& {
    cases.push_back({fmt::format("tensor {}: {}", index, change), sound});
    return cases.back().model.subgraphs[0].tensors[index];
  };
  using enum TensorType;
  for (const TensorType type : {float32, int8, int16, int32, int64, int4}) {
    if (type == before.type || (type == int4 && before.name[0] != 'w')) continue;
    TensorInfo& tensor = spoilt(to_string(type));
    tensor.type = type;
    tensor.quant = type == float32 ? Quant{} : before.buffer != 0 ? before.quant : usual_grid(type);
    if (before.buffer == 0) continue;
    fill(cases.back().model, tensor,
         Tensor::from_bytes({*dtype_of(before.type), before.shape}, sound.data(before)).to_ints());
  }
  Shape& shape = spoilt("one more axis").shape;
  shape.insert(shape.begin(), 1);
  if (!before.quant.empty()) {
    spoilt("no scale").quant = {};
    spoilt("another scale").quant.scales[0] *= 4;
    spoilt("another zero point").quant.zero_points[0] += before.quant.zero_point() > 0 ? -30 : 30;
  }
  for (const TensorType type : {int8, int4}) {
    for (const int64_t axis : {int64_t{0}, before.rank() - 1}) {
      if (before.name[0] != 'w' || before.type != int8 || before.shape[axis] != 2) continue;
      TensorInfo& tensor = spoilt(fmt::format("{} with scales along axis {}", to_string(type), axis));
      tensor.type = type;
      tensor.quant = {{0.0625F, 0.25F}, {0, 0}, axis};
    }
  }
  if (std::ranges::count(sound.subgraphs[0].outputs, index) != 0) return;
  if (before.is_variable) spoilt("not variable").is_variable = false;
  spoilt("left out");
  std::ranges::replace(cases.back().model.subgraphs[0].operators[0].inputs, index, kNoTensor);
  if (before.name[0] == 'i') {
    spoilt("computed").buffer = 0;
    Subgraph& graph = cases.back().model.subgraphs[0];
    const Operator copy{Builtin::RESHAPE,
                        {static_cast<int32_t>(graph.tensors.size())},
                        {index},
                        {.shape = {before.shape.begin(), before.shape.end()}}};
    graph.tensors.push_back(before);
    graph.operators.insert(graph.operators.begin(), copy);
  }
}

}  // namespace

std::vector<KernelCases> kernel_cases() {
  using enum TensorType;
  std::vector<KernelCases> all;
  std::map<Builtin, int> uses;
  for (const Recipe& recipe : recipes()) {
    for (const Builtin code : recipe.codes) {
      const int use = uses[code]++;
      KernelCases& group = all.emplace_back(KernelCases{fmt::format("{}/{}", to_string(code), use)});
      for (const TensorType type : {float32, int8, int16, int32, int64, uint8, boolean}) {
        group.cases.push_back({to_string(type), model_for(code, recipe, type), true});
      }
      for (size_t sound = 0; sound < 3 && use == 0; ++sound) {
        const KernelCase source = group.cases[sound];
        const size_t first = group.cases.size();
        for (int32_t i = 0; i < std::ssize(source.model.subgraphs[0].tensors); ++i)
          add_spoilt(source.model, i, group.cases);
        for (KernelCase& each : std::span(group.cases).subspan(first)) each.name = source.name + ", " + each.name;
      }
    }
  }
  return all;
}

}  // namespace firn::tflite
