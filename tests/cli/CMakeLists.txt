firn_tests(cli firn_data firn_ops firn_emit_onnx nlohmann_json::nlohmann_json)
add_dependencies(test_cli firn manual)
target_compile_definitions(test_cli PRIVATE FIRN_PROGRAM="$<TARGET_FILE:firn>")
