firn_tests(import_tflite firn_import_tflite firn_emit_tflm firn_passes firn_codegen firn_bench)
target_sources(test_import_tflite PRIVATE ../codegen/on_host.cpp)
