# Not a test: record.py runs this program to make tests/ops/data/tflm_checksums.txt.
add_executable(export_operator_cases EXCLUDE_FROM_ALL export_cases.cpp ../ops/random_operators.cpp)
firn_compile_settings(export_operator_cases)
target_include_directories(export_operator_cases PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(export_operator_cases PRIVATE firn_emit_tflm)

# Likewise for verdicts.py and tests/import_tflite/data/verdicts.txt.
add_executable(export_kernel_cases EXCLUDE_FROM_ALL export_kernel_cases.cpp ../import_tflite/kernel_cases.cpp)
firn_compile_settings(export_kernel_cases)
target_include_directories(export_kernel_cases PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(export_kernel_cases PRIVATE firn_formats_tflite)
