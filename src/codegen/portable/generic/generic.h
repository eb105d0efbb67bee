// The selectors of the generic family: portable kernels that cover every operator and element type.
#pragma once

#include "codegen/kernel.h"

namespace firn::codegen {

std::optional<Kernel> select_zip(const Node& node, const Context& context);

std::optional<Kernel> select_strided_copy(const Node& node, const Context& context);
std::optional<Kernel> select_concat(const Node& node, const Context& context);
std::optional<Kernel> select_pad(const Node& node, const Context& context);
std::optional<Kernel> select_gather(const Node& node, const Context& context);
std::optional<Kernel> select_resize(const Node& node, const Context& context);

std::optional<Kernel> select_reduce(const Node& node, const Context& context);
std::optional<Kernel> select_arg_reduce(const Node& node, const Context& context);
std::optional<Kernel> select_cumsum(const Node& node, const Context& context);
std::optional<Kernel> select_softmax(const Node& node, const Context& context);
std::optional<Kernel> select_top_k(const Node& node, const Context& context);
std::optional<Kernel> select_svdf_memory(const Node& node, const Context& context);
std::optional<Kernel> select_l2_normalize(const Node& node, const Context& context);

std::vector<Kernel> generic_products(const Product& layer, const Context& context);
std::optional<Kernel> select_generic_transposed(const Node& node, const Context& context);
std::optional<Kernel> select_pool(const Node& node, const Context& context);
std::optional<Kernel> select_matmul(const Node& node, const Context& context);

std::optional<Kernel> select_tflm_signal(const Node& node, const Context& context);

}  // namespace firn::codegen
