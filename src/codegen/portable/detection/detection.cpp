// Non-maximum suppression, alone and as a detector's last operator. The cycles depend on the data; the estimates are
// for a few candidates for each box that is kept.
#include <algorithm>

#include "codegen/portable/generic/formula.h"
#include "codegen/portable/portable.h"
#include "ops/detection/postprocess.h"
#include "ops/detection/suppression.h"
#include "support/text.h"

namespace firn::codegen {
namespace {

/// How many candidates one pass over the scores finds. One more than all boxes shows that no further pass is needed.
int64_t shortlist_size(int64_t boxes) { return std::min<int64_t>(boxes + 1, 48); }

/// For `kept` firn_box and `picks` firn_pick.
int64_t suppression_scratch(int64_t kept, int64_t picks) { return 16 * kept + 12 * picks; }

int64_t suppression_cycles(const Node& node, const Context& context, int64_t kept, int64_t per_candidate) {
  constexpr int64_t kCandidatesPerBox = 3;
  const int64_t cycles = 8 * node.inputs[1].type().count() + kCandidatesPerBox * kept * (per_candidate + 20 * kept);
  return Formula{.helpers = Helpers::floats, .cycles = cycles}.cycles_on(context);
}

std::optional<Kernel> select_suppression(const Node& node, const Context& context) {
  const auto* op = node.op.as<ops::NonMaxSuppression>();
  if (op == nullptr) return std::nullopt;
  const Shape& scores = node.inputs[1].shape();
  const bool soft = op->sigma > 0;
  const int64_t shortlist = soft ? scores[2] : shortlist_size(scores[2]);
  const Bindings macros = {{"FIRN_IMAGES", scores[0]},
                           {"FIRN_CLASSES", scores[1]},
                           {"FIRN_BOXES", scores[2]},
                           {"FIRN_SHARES_BOXES", node.inputs[0].size(1) == 1 ? 1 : 0},
                           {"FIRN_CENTRED", op->centred ? 1 : 0},
                           {"FIRN_PER_CLASS", op->per_class},
                           {"FIRN_ROWS", op->rows},
                           {"FIRN_RANKS_ALL", op->ranks_all ? 1 : 0},
                           {"FIRN_LIMIT", op->overlap_limit},
                           {"FIRN_FLOOR", op->score_floor},
                           {"FIRN_FILLER", op->filler},
                           {"FIRN_SHORTLIST", shortlist},
                           {"FIRN_SOFT", soft ? 1 : 0},
                           {"FIRN_DECAY", soft ? -0.5F / op->sigma : 0.0F}};
  const auto define = [macros, soft](Module& module) {
    return module.function("portable/detection/suppression.c", macros, soft ? 1700 : 1000) +
           "($in0, $in1, $out0, $out1, $out2, $scratch)";
  };
  return Kernel{
      .name = std::string(node.op.name()),
      .define = define,
      .scratch_bytes = suppression_scratch(op->per_class, shortlist + (op->ranks_all ? op->rows : op->per_class)),
      .stack_bytes = 384,
      .cycles = suppression_cycles(node, context, op->per_class, 200)};
}

/// The least stored value of `type` that stands for at least `real`; past the type's range if none does.
Text least_stored(const Type& type, float real) {
  if (type.is_float()) return real;
  auto [stored, greatest] = range_of(type.dtype);
  while (stored <= greatest && !(static_cast<float>(stored - type.quant.zero_point()) * type.quant.scale() >= real)) {
    ++stored;
  }
  return stored;
}

std::optional<Kernel> select_postprocess(const Node& node, const Context& context) {
  const auto* op = node.op.as<ops::DetectionPostProcess>();
  if (op == nullptr) return std::nullopt;
  const Type& offsets = node.inputs[0].type();
  const Type& scores = node.inputs[1].type();
  const auto scale = [](const Type& type) { return type.is_float() ? 1.0F : type.quant.scale(); };
  const auto zero = [](const Type& type) { return type.is_float() ? 0 : type.quant.zero_point(); };
  const int64_t per_class = std::min({op->regular ? op->per_class : op->most, op->most, scores.shape[1]});
  const int64_t shortlist = std::max(shortlist_size(scores.shape[1]), op->classes_per_box);
  std::vector<std::string> divisors;
  for (const float divisor : op->scales) divisors.push_back(Text(divisor).text);
  const Bindings macros = {{"FIRN_BOXES", scores.shape[1]},
                           {"FIRN_CLASSES", op->classes},
                           {"FIRN_OFFSET", c_type(offsets.dtype)},
                           {"FIRN_OFFSET_STRIDE", offsets.shape[2]},
                           {"FIRN_OFFSET_SCALE", scale(offsets)},
                           {"FIRN_OFFSET_ZERO", zero(offsets)},
                           {"FIRN_SCORE", c_type(scores.dtype)},
                           {"FIRN_SCORE_STRIDE", scores.shape[2]},
                           {"FIRN_SCORE_SCALE", scale(scores)},
                           {"FIRN_SCORE_ZERO", zero(scores)},
                           {"FIRN_LEAST", least_stored(scores, op->least_score)},
                           {"FIRN_WIDE_SCORE", c_type(scores.is_float() ? DType::f32 : DType::i32)},
                           {"FIRN_DIVISORS", join(divisors)},
                           {"FIRN_REGULAR", op->regular ? 1 : 0},
                           {"FIRN_MOST", op->most},
                           {"FIRN_PER_CLASS", per_class},
                           {"FIRN_CLASSES_PER_BOX", op->classes_per_box},
                           {"FIRN_LIMIT", op->overlap_limit},
                           {"FIRN_SHORTLIST", shortlist}};
  const auto define = [macros](Module& module) {
    return module.function("portable/detection/postprocess.c", macros, 5200) +
           "($in0, $in1, $in2, $out0, $out1, $out2, $out3, $scratch)";
  };
  return Kernel{.name = std::string(node.op.name()),
                .define = define,
                .scratch_bytes = suppression_scratch(per_class, shortlist + op->most),
                .stack_bytes = 448,
                .cycles = suppression_cycles(node, context, per_class, 8000)};
}

}  // namespace

const Family& detection_family() {
  static const Family family{.selectors = {select_suppression, select_postprocess}};
  return family;
}

}  // namespace firn::codegen
