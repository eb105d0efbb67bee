firn_library(
  driver
  USES firn_data firn_import_common firn_report
  PRIVATE firn_bench
          firn_custom
          firn_codegen
          firn_emit_onnx
          firn_emit_tflm
          firn_import_keras
          firn_import_onnx
          firn_import_tensorflow
          firn_import_tflite
          firn_passes
          firn_quantize
          firn_registrations)
