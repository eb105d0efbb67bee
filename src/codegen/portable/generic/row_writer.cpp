#include "codegen/portable/generic/row_writer.h"

#include <algorithm>

#include "ops/movement.h"
#include "ops/unary.h"
#include "support/text.h"

namespace firn::codegen {
namespace {

class RowWriter {
 public:
  RowWriter(const Graph& body, const RowLayout& layout, int64_t length, const Context& context)
      : body_(body), layout_(layout), context_(context), rows_(layout.count() / length), result_{.length = length} {}

  RowFunction write() {
    for (const std::vector<const Node*>& pass : reductions_by_pass()) write_reductions(pass);
    write_results();

    std::vector<std::string> parameters;
    std::string advances;
    if (result_.reads_sigmoids) parameters.emplace_back("const int16_t *sigmoids");
    const auto declare = [&](const std::string& name, std::string_view qualifier, Value value) {
      parameters.push_back(fmt::format("{}{} *{}", qualifier, c_type(value.dtype()), name));
      if (layout_.place(value)->has_rows()) advances += fmt::format(", {} += {}", name, value.type().count() / rows_);
    };
    for (const Port& input : body_.inputs()) declare(pointer_to(input.value), "const ", input.value);
    for (size_t i = 0; i < body_.outputs().size(); ++i) declare(fmt::format("out{}", i), "", body_.outputs()[i].value);
    result_.text = fmt::format("({}, int32_t count) {{\n{}  for (; count > 0; --count{}) {{\n{}  }}\n}}\n",
                               join(parameters), once_.text, advances, row_.text);
    result_.cycles += 30 + rows_ * (row_.cycles + 2 + std::ssize(parameters));
    result_.code_bytes += 16 + once_.bytes + row_.bytes + 4 * std::ssize(parameters);
    result_.stack_bytes += 64 + 8 * std::ssize(parameters) + 8 * std::ssize(body_.nodes());
    return std::move(result_);
  }

 private:
  /// Statements that run equally often, and the variables that they define, by value id and column offset.
  struct Block {
    size_t indent = 0;
    std::string text;
    int64_t cycles = 0;
    int64_t bytes = 0;
    std::map<std::pair<size_t, int64_t>, Term> terms;

    void line(const std::string& statement) { text += std::string(indent, ' ') + statement + "\n"; }
  };

  [[nodiscard]] std::vector<std::vector<const Node*>> reductions_by_pass() const {
    std::vector<std::vector<const Node*>> passes;
    std::vector<size_t> ready(body_.value_count());  // after so many passes
    for (const Node* node : body_.nodes()) {
      size_t& pass = ready[node->output().id()];
      for (const Value input : node->inputs) pass = std::max(pass, ready[input.id()]);
      if (node->op.as<ops::Reduce>() == nullptr) continue;
      passes.resize(std::max(passes.size(), pass + 1));
      passes[pass++].push_back(node);
    }
    return passes;
  }

  [[nodiscard]] std::string pointer_to(Value input) const {
    return fmt::format("in{}", std::ranges::find(body_.inputs(), input, &Port::value) - body_.inputs().begin());
  }

  void count(Block& block, const Formula& formula) {
    block.cycles += formula.cycles_on(context_);
    block.bytes += formula.code_bytes() - formula.library_bytes;
    if (libraries_.insert(formula.library_bytes).second) result_.code_bytes += formula.library_bytes;
    result_.stack_bytes =
        std::max(result_.stack_bytes, formula.helpers == Helpers::integers ? 16 : formula.stack_bytes());
    result_.helpers.insert(formula.helpers);
    result_.reads_sigmoids |= formula.reads_sigmoids;
  }

  /// Every variable has 32 bits.
  Term define(Block& block, DType dtype, const Formula& formula) {
    count(block, formula);
    Term term = Term::of(fmt::format("v{}", variables_++), dtype);
    if (formula.bounds) std::tie(term.low, term.high) = *formula.bounds;
    const std::string text = formula.bounds ? formula.text : fmt::format("({})({})", c_type(dtype), formula.text);
    block.line(fmt::format("const {} {} = {};", size_of(dtype) == 4 ? c_type(dtype) : "int32_t", term.text, text));
    return term;
  }

  static Formula literal(const Tensor& constant) {
    if (constant.type().is_float()) return {.text = Text(constant.to_floats()[0]).text, .cycles = 0};
    const int64_t value = constant.to_ints()[0];
    return Formula::of({std::to_string(value), value, value});
  }

  Term term_of(Value value, int64_t offset) {
    const Place place = *layout_.place(value);
    Block& block = place.has_columns() ? element_ : place.has_rows() ? row_ : once_;
    if (!place.has_columns()) offset = 0;
    if (const auto known = block.terms.find({value.id(), offset}); known != block.terms.end()) return known->second;
    const Node* node = value.producer();
    if (value.made_by<ops::Reshape>() != nullptr) return term_of(node->inputs[0], offset);
    if (const auto* slice = value.made_by<ops::Slice>()) return term_of(node->inputs[0], offset + slice->starts.back());

    Formula formula;
    if (node != nullptr) {
      formula = *element_formula(*node, operands_of(*node, offset, block), context_);
    } else if (value.constant() != nullptr) {
      formula = literal(*value.constant());
    } else {
      const std::string index = !place.has_columns() ? "0" : offset == 0 ? "i" : fmt::format("i + {}", offset);
      formula.text = fmt::format("{}[{}]", pointer_to(value), index);
    }
    return block.terms[{value.id(), offset}] = define(block, value.dtype(), formula);
  }

  std::vector<Term> operands_of(const Node& node, int64_t offset, Block& block) {
    if (node.op.as<ops::Lookup>() != nullptr) return {term_of(node.inputs[0], offset), {pointer_to(node.inputs[1])}};
    std::vector<Term> operands;
    for (const Value input : node.inputs) operands.push_back(term_of(input, offset));
    // Compilers warn of a variable that is compared with itself.
    if (node.output().dtype() == DType::boolean && operands.size() == 2 && operands[0].text == operands[1].text) {
      operands[1] = define(block, node.inputs[1].dtype(), {.text = operands[0].text, .cycles = 0});
    }
    return operands;
  }

  /// Ends a pass: the statements for one element become a loop over the row.
  void close_loop() {
    constexpr int64_t kLoopCycles = 4;
    constexpr int64_t kLongestUnrolled = 16;  // in cycles for one element
    constexpr int64_t kFewestUnrolled = 512;  // elements
    const int64_t length = result_.length;
    result_.is_worth_unrolling =
        element_.cycles <= kLongestUnrolled && layout_.count() >= kFewestUnrolled && !context_.save_flash;
    const int64_t copies = result_.is_worth_unrolling && length % 4 == 0 ? 4 : 1;
    // Told to unroll one long loop, GCC adds code for a remainder that cannot occur.
    if (copies > 1) row_.line(fmt::format("for (int32_t at = 0; at < {}; at += 4) FIRN_UNROLL(4)", length));
    const std::string range = copies > 1 ? "at; i < at + 4" : fmt::format("0; i < {}", length);
    row_.line(fmt::format("for (int32_t i = {}; ++i) {{\n{}    }}", range, element_.text));
    row_.cycles += length * element_.cycles + (length > copies ? kLoopCycles * length / copies : 0);
    row_.bytes += copies * element_.bytes + 8;
    element_ = {element_.indent};
  }

  void write_reductions(const std::vector<const Node*>& nodes) {
    std::vector<Accumulation> sums;
    for (const Node* node : nodes) {
      const std::string sum = fmt::format("sum{}", variables_++);
      const Accumulation& accumulation = sums.emplace_back(reduction_of(*node, sum, term_of(node->inputs[0], 0).text));
      row_.line(fmt::format("{} {} = {};", c_type(accumulation.sum), sum, accumulation.start));
      element_.line(fmt::format("{} = {};", sum, accumulation.combine.text));
      count(element_, accumulation.combine);
    }
    close_loop();
    for (size_t i = 0; i < nodes.size(); ++i) {
      const Value result = nodes[i]->output();
      row_.terms[{result.id(), 0}] = define(row_, result.dtype(), {sums[i].finish, sums[i].combine.helpers, 14});
    }
  }

  /// All is read before anything is written, since the results may lie where the inputs do.
  void write_results() {
    std::vector<Term> terms;
    for (const Port& output : body_.outputs()) terms.push_back(term_of(output.value, 0));
    for (size_t i = 0; i < terms.size(); ++i) {
      const Value value = body_.outputs()[i].value;
      const bool has_columns = layout_.place(value)->has_columns();
      Block& block = has_columns ? element_ : row_;
      block.line(fmt::format("out{}[{}] = ({}){};", i, has_columns ? "i" : "0", c_type(value.dtype()), terms[i].text));
      count(block, {.cycles = 1});
    }
    if (!element_.text.empty()) close_loop();
  }

  const Graph& body_;
  const RowLayout& layout_;
  const Context& context_;
  int64_t rows_;
  RowFunction result_;
  Block once_{2};
  Block row_{4};
  Block element_{6};
  std::set<int64_t> libraries_;  // by their size
  int variables_ = 0;
};

}  // namespace

std::string RowFunction::call(Module& module, const std::string& arguments) const {
  for (const Helpers header : helpers) Formula{.helpers = header}.in(module);
  const std::string name = module.generated("rows", text, code_bytes);
  return fmt::format("{}({}{})", name, reads_sigmoids ? sigmoid_array(module) + ", " : "", arguments);
}

RowFunction write_rows(const Graph& body, const RowLayout& layout, int64_t length, const Context& context) {
  return RowWriter(body, layout, length, context).write();
}

}  // namespace firn::codegen
