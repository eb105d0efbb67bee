// One node of TensorFlow outside a graph, as early versions of tf.keras store the code between layers.
#pragma once

#include <map>
#include <string>

#include "ir/builder.h"

namespace firn::tensorflow {

/// The node's results. Each attribute is in protobuf's JSON form. Throws if firn has no rule for the operator.
Values import_lone_node(Builder& b, const std::string& op, const std::map<std::string, std::string>& attributes,
                        const Values& inputs);

}  // namespace firn::tensorflow
