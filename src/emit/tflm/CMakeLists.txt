firn_library(emit_tflm USES firn_formats_tflite firn_ops PRIVATE firn_custom firn_passes firn_plan flatbuffers::flatbuffers)
