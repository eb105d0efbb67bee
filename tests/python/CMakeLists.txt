# With Debian's own Python, which has its numpy and onnx. tools/check-wheel runs the tests that need the frameworks.
set(python /usr/bin/python3 -B)
add_test(NAME python COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/api_test.py)
add_test(NAME walkthrough COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/walkthroughs_test.py -k tflite)
set_tests_properties(python walkthrough PROPERTIES ENVIRONMENT "FIRN=$<TARGET_FILE:firn>;PYTHONPATH=${PROJECT_SOURCE_DIR}/python")
