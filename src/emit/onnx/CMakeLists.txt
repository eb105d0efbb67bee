firn_library(emit_onnx USES firn_ir PRIVATE firn_format_onnx firn_passes)
