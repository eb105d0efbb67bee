// Checks a node against the inputs and attributes that its row declares.
#pragma once

#include "import/onnx/model/graphs.h"
#include "import/onnx/table.h"

namespace firn::onnx_import {

/// Everything that is wrong with the number of a node's inputs and outputs, and with its attributes.
std::vector<Diagnostic> check_signature(const OperatorRow& row, const NodeProto& node, int64_t opset);

/// The kind letter of each of the node's inputs. Throws if their element types do not fit. The signature must hold.
std::string check_input_types(const OperatorRow& row, const Site& site);

/// Throws if the node has an attribute or an optional input that its import did not ask `site` for.
void check_all_read(const OperatorRow& row, const Site& site);

/// Whether inputs of this kind share one element type.
inline bool is_shared_kind(char kind) { return std::string_view("FNTM").find(kind) != std::string_view::npos; }

}  // namespace firn::onnx_import
