#include "import/keras/call.h"

#include <algorithm>

#include "import/keras/convert.h"

namespace firn::keras {
namespace {

bool concerns_training_only(std::string_view name) {
  for (const std::string_view ending : {"initializer", "regularizer", "constraint", "dropout"}) {
    if (name.ends_with(ending)) return true;
  }
  return name == "name" || name == "trainable" || name == "seed" || name == "training" || name == "batch_input_shape" ||
         name == "input_shape" || name == "autocast";
}

/// A nested list of numbers.
struct Literal {
  Shape shape;
  std::vector<double> numbers;
  DType dtype = DType::boolean;

  explicit Literal(const Config& config) {
    for (const Config* level = &config; level->is_list(); level = &level->items.front()) {
      shape.push_back(std::ssize(level->items));
      if (level->items.empty()) break;
    }
    collect(config, 0);
  }

  void collect(const Config& config, size_t axis) {
    if (axis < shape.size()) {
      if (std::ssize(config.list()) != shape[axis]) config.expected("a rectangular array");
      for (const Config& item : config.items) collect(item, axis + 1);
      return;
    }
    if (config.kind != Config::Kind::flag && !config.is_number()) config.expected("a tensor or numbers");
    if (config.kind == Config::Kind::real) dtype = DType::f32;
    if (config.kind == Config::Kind::integer && dtype != DType::f32) dtype = DType::i32;
    numbers.push_back(config.value);
  }

  [[nodiscard]] Tensor as(DType type) const {
    if (type == DType::f32) return Tensor::from_floats(shape, std::vector<float>(numbers.begin(), numbers.end()));
    std::vector<int64_t> integers;
    for (const double number : numbers) integers.push_back(saturate_to_int64(number));
    return Tensor::from_ints({type, shape}, integers);
  }
};

}  // namespace

DType parse_dtype(const Config& dtype) {
  const std::string name = dtype.is_map() ? dtype["config"]["name"].text() : dtype.text_or("float32");
  if (name.ends_with("float16") || name == "float32" || name == "float64") return DType::f32;
  for (const DType type : {DType::i8, DType::u8, DType::i16, DType::i32, DType::i64, DType::boolean}) {
    if (name == to_string(type)) return type;
  }
  throw error("unsupported", "the type \"{}\" is not supported", name)
      .help("save the model in float32; firn quantizes it with --calibrate");
}

Call::Call(Conversion& conversion, const Layer& layer, const CallSite& site, Signals tensors)
    : conversion(conversion), b(conversion.builder), layer(layer), site_(site), tensors_(std::move(tensors)) {
  option("function");  // what a TFOpLambda is, and no option of it
  // A layer's own type, unlike the argument of an operation, which Keras 3 stores by the same name.
  if (layer.role != Layer::Role::operation || !is_keras3() || layer.config["dtype"].is_map()) option("dtype");
  for (Signal& tensor : tensors_) {
    if (conversion.stripped_of_mask.contains(tensor.value.id())) tensor.mask = {};
  }
}

const Config& Call::noted(const Config& entry) {
  read_.insert(&entry);
  return entry;  // NOLINT(bugprone-return-const-ref-from-parameter): entries live as long as the model
}

const Config& Call::option(std::string_view name) { return noted(layer.config[name]); }

const Config& Call::required(std::string_view name) {
  const Config& entry = option(name);
  if (entry.is_null()) Config{.key = std::string(name)}.expected("given");
  return entry;
}

const Config& Call::keyword(std::string_view name) { return noted(site_.named[name]); }

const Config& Call::argument(size_t position, Names names) {
  const Config* found =
      position < site_.positional.size() ? &noted(site_.positional[position]) : &noted(site_.named[""]);
  for (const std::string_view name : names) {
    for (const Config* candidate : {&keyword(name), &option(name)}) {
      if (found->is_null()) found = candidate;
    }
  }
  return *found;
}

void Call::ignore(Names names) {
  for (const std::string_view name : names) {
    option(name);
    keyword(name);
  }
}

void Call::ignore_all_options() {
  for (const Config& entry : layer.config.items) noted(entry);
}

bool Call::is_training() { return argument(1, {"training"}).flag_or(conversion.in_training); }

Signals Call::forward_to(const Layer& inner) {
  for (const auto* entries : {&site_.named.items, &site_.positional}) {
    for (const Config& entry : *entries) noted(entry);
  }
  return convert_call(conversion, inner, site_, tensors_);
}

Signals Call::signals(const Config& argument) const {
  if (argument.is_tensor()) return {tensors_.at(static_cast<size_t>(argument.value))};
  Signals all;
  for (const Config& item : argument.items) std::ranges::copy(signals(item), std::back_inserter(all));
  return all;
}

Value Call::tensor(const Config& argument, std::optional<DType> like) {
  if (argument.is_tensor()) return signals(argument).front().value;
  if (const std::string kind = argument.class_name(); kind == "__tensor__" || kind == "__numpy__") {
    return b.constant(Literal(argument["config"]["value"]).as(parse_dtype(argument["config"]["dtype"])));
  }
  if (const Signals inside = signals(argument); !inside.empty()) {
    Values parts;
    for (const Config& item : argument.list()) parts.push_back(tensor(item, inside.front().value.dtype()));
    return ops::stack(b, parts, 0);
  }
  const Literal literal(argument);
  const bool keeps_own = !like || literal.dtype == DType::f32 || *like == DType::boolean;
  return b.constant(literal.as(keeps_own ? literal.dtype : *like));
}

Shape Call::integers(const Config& argument) {
  return ops::require_constant(tensor(argument), argument.key.empty() ? "an argument" : argument.key).to_ints();
}

Signals Call::inputs() {
  const Config& first = argument(0, {"inputs", "x", "sequences"});
  if (!first.is_list()) return signals(first);
  Signals all;
  for (const Config& item : first.items) {
    const Signals inside = signals(item);
    all.insert(all.end(), inside.begin(), inside.end());
    if (inside.empty()) all.emplace_back(tensor(item));
  }
  return all;
}

Signal Call::only_input() {
  const Signals all = inputs();
  if (all.size() != 1) throw error("bad-model", "the layer takes one input, but is given {}", all.size());
  return all.front();
}

Value Call::input(int64_t rank) {
  const Value x = only_input().value;
  if (rank == 0 ? x.rank() == 0 : x.rank() != rank) {
    throw error("bad-shape", "the layer cannot take an input of shape {}", to_string(x.shape()));
  }
  if (parse_dtype(layer.config["dtype"]) != DType::f32) throw unsupported("an integer \"dtype\"");
  return ops::cast(b, x, DType::f32);
}

Value Call::mask() {
  const Config& given = keyword("mask");
  if (const Signals masks = signals(given); !masks.empty()) return ops::cast(b, masks.front().value, DType::boolean);
  const Signals all = inputs();
  return all.empty() ? Value() : all.front().mask;
}

Value Call::weight(const Shape& shape) {
  if (next_weight_ >= layer.weights.size()) {
    throw error("bad-weights", "the file has only {} weights for this layer, which needs more", layer.weights.size())
        .help("build or train the model before saving it");
  }
  const Tensor& stored = layer.weights[next_weight_++];
  const auto fits = [](int64_t size, int64_t wanted) { return wanted == -1 || size == wanted; };
  if (!std::ranges::equal(stored.shape(), shape, fits)) {
    throw error("bad-weights", "weight {} of the layer has the shape {}, but its input and options need {}",
                next_weight_ - 1, to_string(stored.shape()), to_string(shape))
        .help("if you gave --shape, use the shape that the model was built for");
  }
  return b.constant(stored);
}

Value Call::bias(const Shape& shape) { return option("use_bias").flag_or(true) ? weight(shape) : Value(); }

Diagnostic Call::unsupported(std::string_view what) const {
  return error("unsupported", "{} is not supported in {}", what, layer.class_name).help(std::string(kExportAdvice));
}

void Call::check_all_read() const {
  for (const auto* entries : {&layer.config.items, &site_.named.items, &site_.positional}) {
    for (const Config& entry : *entries) {
      if (read_.contains(&entry) || entry.is_off() || concerns_training_only(entry.key)) continue;
      throw unsupported(entries == &site_.positional ? "a further argument"
                                                     : fmt::format("the option \"{}\"", entry.key));
    }
  }
  if (next_weight_ < layer.weights.size()) {
    throw error("bad-weights", "the file has {} weights for this layer, which needs {}", layer.weights.size(),
                next_weight_)
        .help(std::string(kExportAdvice));
  }
}

}  // namespace firn::keras
