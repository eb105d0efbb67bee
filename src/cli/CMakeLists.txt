file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(firn ${sources})
firn_compile_settings(firn)
target_link_libraries(firn PRIVATE firn_custom firn_emit_onnx firn_package firn_pipeline firn_registrations
                                   firn_report CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(firn PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(firn PRIVATE FIRN_VERSION="${PROJECT_VERSION}")
# Parsing a command line needs no speed, and CLI11 takes long to optimize.
target_compile_options(firn PRIVATE -O0)
set_source_files_properties(allocator.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_UNITY_BUILD_INCLUSION ON)
