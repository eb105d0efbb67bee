// A chain of elementwise nodes, with any slices and reductions along the last axes, four elements at a time: an
// addition, a recurrent cell, a normalization. There is a pass over the row for each round of reductions, and one for
// the results. What is the same along a row is computed between the passes, and kept in the frame.
#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <set>

#include "codegen/helium/formulas.h"
#include "codegen/helium/helium.h"
#include "codegen/portable/generic/rows.h"
#include "ops/movement.h"
#include "ops/reduce.h"
#include "ops/unary.h"
#include "plan/allocator.h"

namespace firn::codegen::helium {
namespace {

class VectorRows {
 public:
  VectorRows(const RowWork& work, const Context& context)
      : work_(work),
        body_(work.excerpt.body),
        context_(context),
        length_(work.layout.length()),
        a_("rows", context),
        math_(a_, kept_high(a_.argument("const void *constants"), 11)),
        count_(kept_high(a_.argument("int32_t count"), 10)) {}

  std::optional<Kernel> kernel() {
    take_pointers();
    if (length_ == 0) {
      write_results();
    } else {
      a_.loop(static_cast<double>(work_.layout.count()) / static_cast<double>(length_), "bgt", [&] { write_row(); });
    }
    const std::optional<Code> code = a_.finish();
    if (!code || declined_ || code->bytes > kLongestLoop) return std::nullopt;
    Kernel kernel =
        work_.kernel(std::max<int64_t>(length_, 1),
                     [code = *code, words = math_.constants.words(), tables = math_.constants.tables()](
                         Module& module, const std::string& pointers, const std::string& count) {
                       const std::string function = module.function(code);
                       const std::string constants = words(module);
                       return fmt::format("{}({}, {}, {}{})", function, constants, count, pointers, tables(module));
                     });
    kernel.name = "helium " + kernel.name;
    kernel.stack_bytes = code->stack_bytes + plan::round_up(4 * (std::ssize(code->parameters) - 4), 8);
    kernel.cycles = std::llround(code->cycles);
    kernel.code_bytes = code->bytes;
    return kernel;
  }

 private:
  /// A value, from so many columns into its rows.
  using Key = std::pair<size_t, int64_t>;
  struct Pointer {
    Value value;
    Reg reg;
    bool used = false;   // in this pass
    bool moved = false;  // in this round of it
  };

  /// Loads that widen need the low registers.
  Reg kept_high(const Reg& argument, int number) {
    Reg reg = a_.take_number("", number);
    a_("mov", reg, argument);
    return reg;
  }

  [[nodiscard]] Place place(Value value) const { return *work_.layout.place(value); }

  [[nodiscard]] bool is_table(Value value) const {
    return std::ranges::any_of(body_.readers(value), [&](const Node* reader) {
      return reader->op.as<ops::Lookup>() != nullptr && reader->inputs[1] == value;
    });
  }

  void take_pointers() {
    Values values = values_of(body_.inputs());
    for (const Port& output : body_.outputs()) values.push_back(output.value);
    for (size_t i = 0; i < values.size(); ++i) {
      const bool is_input = i < body_.inputs().size();
      const std::string declaration = fmt::format("{}{}", is_input ? "const void *in" : "void *out", i);
      const std::optional<AsmOperand> on_stack = i < 2 ? std::nullopt : std::optional(a_.stack_argument(declaration));
      Reg reg = on_stack ? nullptr : a_.argument(declaration);
      if (is_input && is_table(values[i])) reg = {};
      if (on_stack && !(is_input && is_table(values[i]))) a_("ldr", reg = a_.take(""), *on_stack);
      declined_ |= !fits_in_lanes(values[i].type()) || (reg && reg->number > 7);
      pointers_.push_back({values[i], reg});
    }
  }

  [[nodiscard]] size_t input_index(Value input) const {
    return std::ranges::find(body_.inputs(), input, &Port::value) - body_.inputs().begin();
  }

  /// Past slices and reshapes.
  static std::pair<Value, int64_t> source_of(Value value, int64_t offset) {
    if (const auto* slice = value.made_by<ops::Slice>()) offset += slice->starts.back();
    const bool moves = value.made_by<ops::Slice>() != nullptr || value.made_by<ops::Reshape>() != nullptr;
    return moves ? source_of(value.producer()->inputs[0], offset) : std::pair(value, offset);
  }

  static std::span<const Value> operands_of(const Node& node) {
    return std::span(node.inputs).first(node.op.as<ops::Lookup>() != nullptr ? 1 : node.inputs.size());
  }

  void count_use(Value used, int64_t columns) {
    const auto [value, offset] = source_of(used, columns);
    if (!place(value).has_columns() || uses_[{value.id(), offset}]++ > 0 || value.producer() == nullptr) return;
    for (const Value input : operands_of(*value.producer())) count_use(input, offset);
  }

  /// A value with columns stays in its register until its last use.
  Vector use(Value used, int64_t columns) {
    const auto [value, offset] = source_of(used, columns);
    if (!place(value).has_columns()) return Vector::of(math_.broadcast(scalar(value)), value.dtype());
    const Key key(value.id(), offset);
    if (!live_.contains(key)) {
      Vector made = value.producer() != nullptr ? compute(*value.producer(), offset) : load(value, offset);
      live_[key] = std::move(made);
    }
    return --uses_[key] > 0 ? live_[key] : std::move(live_.extract(key).mapped());
  }

  Reg scalar(Value value) {
    if (const Tensor* constant = value.constant()) {
      declined_ |= !fits_in_lanes(value.type());
      return value.type().is_float() ? math_.constants.real(constant->to_floats()[0])
                                     : math_.constants.integer(constant->to_ints()[0]);
    }
    Reg reg = a_.take("");
    if (const auto kept = row_values_.find(value.id()); kept != row_values_.end()) {
      a_("ldr", reg, kept->second);
    } else if (value.producer() == nullptr) {
      const int64_t size = size_of(value.dtype());
      a_(size == 1 ? "ldrsb" : size == 2 ? "ldrsh" : "ldr", reg, at(pointers_[input_index(value)].reg));
    } else {
      declined_ = true;
    }
    return reg;
  }

  static Access access_of(Value value) { return {size_of(value.dtype()), 4}; }

  Vector load(Value input, int64_t offset) {
    Pointer& pointer = pointers_[input_index(input)];
    const Access access = access_of(input);
    const int64_t bytes = (offset - (pointer.moved ? 4 : 0)) * access.element_bytes;
    Reg to = a_.vector("");
    pointer.used = true;
    if (declined_) return {to};
    if (offset == 0 && !pointer.moved) {
      a_.load(to, access, then_step(pointer.reg, access.bytes()));
      pointer.moved = true;
    } else if (bytes <= access.reach()) {
      a_.load(to, access, at(pointer.reg, bytes));
    } else {
      a_.add(pointer.reg, pointer.reg, bytes);
      a_.load(to, access, at(pointer.reg));
      a_.add(pointer.reg, pointer.reg, -bytes);
    }
    return Vector::of(std::move(to), input.dtype());
  }

  Vector compute(const Node& node, int64_t offset) {
    std::vector<Vector> operands;
    for (const Value input : operands_of(node)) operands.push_back(use(input, offset));
    std::optional<Vector> result;
    if (declined_ || !fits_in_lanes(node.output().type())) {
      result.reset();
    } else if (node.op.as<ops::Lookup>() != nullptr) {
      const size_t index = input_index(node.inputs[1]);
      const Tensor* table = index < body_.inputs().size() ? work_.excerpt.inputs[index].constant() : nullptr;
      if (table != nullptr) result = math_.looked_up(std::move(operands[0]), *table);
    } else if (node.inputs[0].type().is_float()) {
      result = float_lanes(math_, node, std::move(operands), context_);
    } else {
      result = quantized_lanes(math_, node, std::move(operands));
    }
    declined_ |= !result;
    return result ? std::move(*result) : Vector{a_.vector("")};
  }

  /// `body` must use() each of the values once.
  void pass(const Values& values, const std::function<void()>& body) {
    for (const Value value : values) count_use(value, 0);
    const int64_t columns = length_ > 0 ? length_ : work_.layout.count();
    math_.constants.hold_during([&] {
      const Reg lr = length_ > 0 ? a_.take_number("", kLoopRegister) : count_;
      if (length_ > 0) a_.constant(lr, length_);
      a_.for_lanes(lr, {4}, std::ceil(static_cast<double>(columns) / 4), [&] {
        body();
        for (const Pointer& pointer : pointers_) {
          if (pointer.used && !pointer.moved) a_.add(pointer.reg, pointer.reg, access_of(pointer.value).bytes());
        }
      });
    });
    for (Pointer& pointer : pointers_) {
      if (pointer.used) a_.add(pointer.reg, pointer.reg, -plan::round_up(length_, 4) * size_of(pointer.value.dtype()));
      pointer.used = pointer.moved = false;
    }
  }

  void keep_for_row(Value value, Vector lanes) {
    const Reg same = math_.settled(std::move(lanes));
    const Reg reg = a_.take("");
    a_("vmov", reg, float_lane(same, 0));
    row_values_.emplace(value.id(), a_.saved(reg));
  }

  /// Floats add up lane by lane; all else goes into a core register.
  void reduce(const Node& node) {
    using Kind = ops::Reduce::Kind;
    const Kind kind = node.op.as<ops::Reduce>()->kind;
    const bool is_float = node.inputs[0].type().is_float();
    const bool adds = kind == Kind::sum || kind == Kind::mean;
    declined_ |= kind == Kind::product || !fits_in_lanes(node.output().type());
    declined_ |= adds && is_float && context_.rounds_floats;  // the order of the sum would show
    Reg total = adds && is_float ? a_.vector("total") : a_.take_number("total", 12);
    if (adds) {
      is_float ? a_.fill(total, 4, 0) : a_.constant(total, 0);
    } else if (is_float) {
      a_.constant(total, std::bit_cast<int32_t>(kind == Kind::max ? -INFINITY : INFINITY));
    } else {
      a_.constant(total, kind == Kind::max ? INT32_MIN : INT32_MAX);
    }
    pass({node.inputs[0]}, [&] {
      const Reg x = math_.settled(use(node.inputs[0], 0));
      if (!adds) return a_(fmt::format("v{}{}32", to_string(kind), is_float ? "nmv.f" : "v.s"), total, x);
      is_float ? a_("vadd.f32", total, total, x) : a_("vaddva.s32", total, x);
    });
    if (adds && is_float) {
      a_.add_float_lanes(total);
    } else {
      total = math_.broadcast(total);
    }
    if (!declined_) keep_for_row(node.output(), reduced_lanes(math_, node, std::move(total)));
  }

  /// All is read before anything is written, since the results may lie where the inputs do.
  void write_results() {
    const Values results = values_of(body_.outputs());
    const std::span<Pointer> outputs = std::span(pointers_).last(results.size());
    if (!place(results[0]).has_columns()) {
      declined_ |= results.size() > 1;
      const int64_t size = size_of(results[0].dtype());
      return a_(size == 1   ? "strb"
                : size == 2 ? "strh"
                            : "str",
                scalar(source_of(results[0], 0).first), at(outputs[0].reg));
    }
    pass(results, [&] {
      Regs lanes;
      for (const Value result : results) lanes.push_back(math_.settled(use(result, 0)));
      for (size_t i = 0; i < results.size() && !declined_; ++i) {
        a_.store(lanes[i], access_of(results[i]), then_step(outputs[i].reg, access_of(results[i]).bytes()));
        outputs[i].used = outputs[i].moved = true;
      }
    });
  }

  void write_row() {
    // The results may lie on these.
    for (const Port& input : body_.inputs()) {
      if (place(input.value).kind != Place::Kind::row) continue;
      const AsmOperand kept = a_.saved(scalar(input.value));
      row_values_.emplace(input.value.id(), kept);
    }
    for (const Node* node : body_.nodes()) {
      const Value value = node->output();
      if (node->op.as<ops::Reduce>() != nullptr) {
        reduce(*node);
      } else if (!place(value).has_columns() && source_of(value, 0).first == value) {
        keep_for_row(value, compute(*node, 0));
      }
    }
    write_results();
    const int64_t rows = work_.layout.count() / length_;
    for (const Pointer& pointer : pointers_) {
      if (place(pointer.value).has_rows()) a_.add(pointer.reg, pointer.reg, pointer.value.type().bytes() / rows);
    }
    a_("subs", count_, count_, 1);
  }

  const RowWork& work_;
  const Graph& body_;
  const Context& context_;
  int64_t length_;  // 0 if all elements are alike
  Mve a_;
  LaneMath math_;
  Reg count_;
  std::vector<Pointer> pointers_;  // the inputs', then the outputs'
  std::map<size_t, AsmOperand> row_values_;
  std::map<Key, int64_t> uses_;  // that are left in this pass
  std::map<Key, Vector> live_;
  bool declined_ = false;  // something has no vector form
};

}  // namespace

std::optional<Kernel> select_rows(const Node& node, const Context& context) {
  const std::optional<RowWork> work = RowWork::of(node, context);
  return work ? VectorRows(*work, context).kernel() : std::nullopt;
}

}  // namespace firn::codegen::helium
