#include "codegen/program/invoke.h"

#include <algorithm>
#include <bit>

#include "codegen/program/step.h"
#include "support/text.h"

namespace firn::codegen {
namespace {

/// The part of its work that one call does, as C expressions.
struct Share {
  std::string first;
  std::string end;
  std::string count;
  bool by_rows = false;  // pointers then depend on the variable `row`
};

std::string scaled(const std::string& expression, int64_t factor) {
  return factor == 1 ? expression : fmt::format("{} * {}", expression, factor);
}

class InvokeWriter {
 public:
  InvokeWriter(const Actions& actions, const plan::Plan& plan, const std::string& hook, Module& module)
      : actions_(actions), plan_(plan), hook_(hook), module_(module) {}

  InvokeBody write() {
    for (const plan::Stage& stage : plan_.stages) {
      stage_ = &stage;
      if (stage.is_fused()) {
        write_fused(stage);
      } else {
        write_alone(stage.first_step);
      }
      if (stage.move) write_move(*stage.move);
    }
    if (!hook_.empty()) line(hook_ + "(-1);");
    return std::move(body_);
  }

 private:
  void line(const std::string& text) { body_.text += std::string(2 * indent_, ' ') + text + "\n"; }
  void open(const std::string& text) {
    line(text);
    ++indent_;
  }
  void close() {
    --indent_;
    line("}");
  }

  void write_alone(size_t index) {
    const Action& action = actions_.actions[index];
    if (action.role == Action::Role::loop_start || action.role == Action::Role::loop_end) {
      body_.constant_bytes.push_back(0);
      return action.role == Action::Role::loop_start ? open(action.kernel.define(module_)) : close();
    }
    const auto* rows = std::get_if<Rows>(&action.kernel.access);
    const std::string total = std::to_string(rows != nullptr ? rows->rows : actions_.problem.steps[index].items);
    const bool has_images = rows != nullptr && rows->images > 1;
    if (has_images) open(fmt::format("for (int32_t image = 0; image < {}; ++image) {{", rows->images));
    write_call(index, {"0", total, total});
    if (has_images) close();
  }

  void write_move(const plan::Move& move) {
    const plan::Placement& place = plan_.buffers[move.buffer];
    line(fmt::format("{}(memory + {}, memory + {}, {});", module_.function("program/move.c", {}, 120), place.offset,
                     move.from, place.bytes));
  }

  /// A table lists the turns: the step in the low bits, and its first row above them.
  void write_fused(const plan::Stage& stage) {
    const int bits = std::bit_width(stage.last_step - stage.first_step);
    std::vector<int64_t> turns;
    for (const plan::Turn& turn : stage.turns) turns.push_back(turn.first_row << bits | (turn.step - stage.first_step));
    const int64_t largest = *std::ranges::max_element(turns);
    const std::string table = module_.array(largest <= 255     ? DType::u8
                                            : largest <= 32767 ? DType::i16
                                                               : DType::i32,
                                            turns);

    line("/* These layers take turns, row by row, so that only a few rows between them are in memory. */");
    open(fmt::format("for (int32_t turn = 0; turn < {}; ++turn) {{", turns.size()));
    line(fmt::format("const int32_t row = {}[turn] >> {};", table, bits));
    open(fmt::format("switch ({}[turn] & {}) {{", table, (1 << bits) - 1));
    for (size_t index = stage.first_step; index <= stage.last_step; ++index) {
      open(index == stage.last_step ? "default:" : fmt::format("case {}:", index - stage.first_step));
      write_call(index, share_of_turn(actions_.problem.steps[index], stage.rows_per_turn));
      line("break;");
      --indent_;
    }
    close();
    close();
  }

  static Share share_of_turn(const plan::Step& step, int64_t rows) {
    const int64_t unit = step.access == plan::Access::window ? 1 : step.items / step.rows;
    const std::string taken =
        step.rows % rows == 0 ? std::to_string(rows) : fmt::format("firn_min({}, {} - row)", rows, step.rows);
    return {scaled("row", unit), scaled(fmt::format("(row + {})", taken), unit),
            step.rows % rows == 0 ? std::to_string(rows * unit) : scaled(taken, unit), true};
  }

  void write_call(size_t index, const Share& share) {
    const Action& action = actions_.actions[index];
    const int64_t bytes_before = module_.data_bytes();
    const std::string call = fill_in(action.kernel.define(module_), index, share);
    body_.constant_bytes.push_back(module_.data_bytes() - bytes_before);
    if (action.node != nullptr) {
      line(fmt::format("/* {}: {} {} */", index, action.node->op.name(), comment_text(action.node->origin.name())));
    }
    if (!hook_.empty()) line(fmt::format("{}({});", hook_, index));
    line("FIRN_FORGET(memory);");
    line(action.kernel.can_fail ? fmt::format("if ({} != 0) return 1;", call) : call + ";");
  }

  /// Replaces the placeholders that kernel.h describes.
  std::string fill_in(std::string_view call, size_t index, const Share& share) {
    return with_placeholders(call, [&](const std::string& name) { return placeholder(name, index, share); });
  }

  std::string placeholder(const std::string& name, size_t index, const Share& share) {
    const Action& action = actions_.actions[index];
    const plan::Step& step = actions_.problem.steps[index];
    const auto* rows = std::get_if<Rows>(&action.kernel.access);
    if (name == "first") return share.first;
    if (name == "end") return share.end;
    if (name == "count") return share.count;
    if (name == "scratch") return fmt::format("(void *)(memory + {})", plan_.scratch_offsets[index]);
    if (name == "ring" && rows != nullptr) {
      const int64_t ring = ring_rows(action.inputs[0]);
      return std::to_string(ring > 0 ? ring : rows->input_rows);
    }
    const bool is_input = name.starts_with("in");
    if (!is_input && !name.starts_with("out")) throw internal_error("{} uses ${}", action.kernel.name, name);
    const size_t number = std::stoul(name.substr(is_input ? 2 : 3));
    const Operand& operand = (is_input ? action.inputs : action.outputs).at(number);
    const bool streamed = is_input ? is_streamed(action.kernel, number) : step.access != plan::Access::fold;
    std::string advance;
    if (streamed && rows != nullptr && rows->images > 1) {
      advance = " + " + scaled("image", operand.view.bytes / rows->images);
    } else if (streamed && share.by_rows && !(is_input && rows != nullptr) && ring_rows(operand) != 1) {
      const int64_t ring = ring_rows(operand);
      advance =
          " + " + scaled(ring > 0 ? fmt::format("(uint32_t)row % {}", ring) : "row", operand.view.bytes / step.rows);
    }
    return pointer(operand, is_input, operand.advance + advance);
  }

  [[nodiscard]] int64_t ring_rows(const Operand& operand) const {
    return operand.constant ? 0 : plan_.buffers[operand.view.buffer].ring_rows;
  }

  std::string pointer(const Operand& operand, bool is_input, const std::string& advance) {
    if (operand.constant && advance.empty()) return module_.array(*operand.constant);
    const std::string address =
        operand.constant
            ? "(const uint8_t *)" + module_.array(*operand.constant)
            : fmt::format("memory + {}", plan_.placement(operand.view.buffer, *stage_).offset + operand.view.offset);
    return fmt::format("({}{} *)({}{})", is_input ? "const " : "", c_type(operand.dtype), address, advance);
  }

  const Actions& actions_;
  const plan::Plan& plan_;
  const std::string& hook_;
  Module& module_;
  InvokeBody body_;
  const plan::Stage* stage_ = nullptr;
  size_t indent_ = 1;
};

}  // namespace

InvokeBody write_invoke_body(const Actions& actions, const plan::Plan& plan, const std::string& hook, Module& module) {
  return InvokeWriter(actions, plan, hook, module).write();
}

}  // namespace firn::codegen
