# Not a test: record.py runs this program to make tests/ops/data/tflm_checksums.txt.
add_executable(export_operator_cases EXCLUDE_FROM_ALL export_cases.cpp ../ops/random_operators.cpp)
firn_compile_settings(export_operator_cases)
target_include_directories(export_operator_cases PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(export_operator_cases PRIVATE firn_emit_tflm)
