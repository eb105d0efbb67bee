firn_library(
  pipeline
  USES firn_bench firn_codegen firn_data firn_emit_tflm firn_import_common firn_quantize
  PRIVATE firn_custom
          firn_import_keras
          firn_import_onnx
          firn_import_pytorch
          firn_import_tensorflow
          firn_import_tflite
          firn_passes)
