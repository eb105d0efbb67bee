#include "import/onnx/operators/shared.h"

namespace firn::onnx_import {
namespace {

void require_float_product(const Site& n) {
  if (!n[0].type().is_float()) throw unsupported("matrix products of plain integers", "cast the operands to float");
}

Value import_gemm(Site& n) {
  require_float_product(n);
  const float beta = n.real("beta", 1);
  if (!n.has(2) || beta == 0) return general_matmul(n, n[0], n[1], {});
  return general_matmul(n, n[0], n[1], ops::mul(n.b, n[2], beta));
}

Value import_matmul(Site& n) {
  require_float_product(n);
  return ops::matmul(n.b, n[0], n[1]);
}

Value import_einsum(Site& n) {
  require_float_product(n);
  return ops::einsum(n.b, n.text("equation"), n.inputs());
}

constexpr OperatorRow kMatrixRows[] = {
    {"Einsum", 12, "Inputs:N*", "equation:string!", import_einsum, "float"},
    {"Gemm", 1, "A:N B:N C:N@-10 C:N?@11-", "alpha:float beta:float broadcast:int~@-6 transA:int transB:int",
     import_gemm, "float"},
    {"MatMul", 1, "A:N B:N", "", import_matmul, "float"},
};

}  // namespace

Value general_matmul(Site& n, Value a, Value b, Value c) {
  // From opset 29 on, the first operand may have any rank.
  if ((n.opset < 29 ? a.rank() != 2 : a.rank() == 0) || b.rank() != 2) {
    throw invalid("the operands must be matrices, but have shapes {} and {}", to_string(a.shape()),
                  to_string(b.shape()));
  }
  const Value x = n.flag("transA") && a.rank() > 1 ? ops::move_axis(n.b, a, -1, -2) : a;
  Value weights = n.flag("transB") ? b : ops::transpose(n.b, b, {1, 0});
  if (x.size(-1) != weights.size(1)) {
    throw error("bad-shape", "the input has {} features, but the weights of shape {} are for {}", x.size(-1),
                to_string(b.shape()), weights.size(1))
        .help("check the model's input shape, and the attributes transA and transB");
  }
  weights = ops::mul(n.b, weights, n.real("alpha", 1));
  Shape result = x.shape();
  result.back() = weights.size(0);
  if (!c) return ops::dense(n.b, x, weights, {});
  if (broadcast_shapes(result, c.shape()) != result) {
    throw invalid("C has shape {}, which does not fit the product's {}", to_string(c.shape()), to_string(result));
  }
  if (c.rank() > 1 && c.type().count() != c.size(-1)) return ops::add(n.b, ops::dense(n.b, x, weights, {}), c);
  return ops::dense(n.b, x, weights, ops::broadcast_to(n.b, ops::reshape(n.b, c, {c.type().count()}), {result.back()}));
}

OperatorRows matrix_operators() { return kMatrixRows; }

}  // namespace firn::onnx_import
