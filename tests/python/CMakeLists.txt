# Debian's own Python, which has its numpy and onnx. frameworks_test.py needs the frameworks, so tools/check-wheel runs it.
add_test(NAME python COMMAND /usr/bin/python3 -B tests/python/api_test.py WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(python PROPERTIES ENVIRONMENT "FIRN=$<TARGET_FILE:firn>;PYTHONPATH=${PROJECT_SOURCE_DIR}/python")
