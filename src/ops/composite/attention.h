// Scaled dot-product attention. It is built from its parts at once: its time is in the two matrix products, which
// have tuned kernels and a grid each, and its scale and its transposes fold into the layers around it.
#pragma once

#include "ir/builder.h"

namespace firn::ops {

/// The operands are [..., steps, size]. With four axes the second counts heads, and neighbouring query heads may
/// share a key and a value head.
struct Attention {
  Value queries;
  Value keys;
  Value values;
  float scale = 1;
  float cap = 0;             // if positive, the scores become cap * tanh(scores / cap)
  Value bias;                // optional; added to the scores. A query whose bias is all -infinity gets zeros
  Value mask;                // optional; see masked_softmax()
  bool zero_masked = false;  // a query whose mask is all false gets zeros, not the mean of the values
};

/// All but `output` are [..., queries, keys].
struct AttentionResults {
  Value output;
  Value products;  // scaled
  Value capped;
  Value scores;  // with the bias
  Value weights;
};

AttentionResults attention(Builder& b, const Attention& layer);

/// A softmax over the last axis in which the places where `mask` is false take no part, unless all are. The mask is
/// optional.
Value masked_softmax(Builder& b, Value scores, Value mask);

}  // namespace firn::ops
