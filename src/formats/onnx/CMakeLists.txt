# Generated below the build's src/, so that the header is "formats/onnx/onnx.pb.h".
set(generated ${CMAKE_CURRENT_BINARY_DIR}/onnx.pb)
add_custom_command(
  OUTPUT ${generated}.cc ${generated}.h
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/src --cpp_out ${PROJECT_BINARY_DIR}/src
          ${CMAKE_CURRENT_SOURCE_DIR}/onnx.proto
  DEPENDS onnx.proto)
add_library(firn_onnx_messages STATIC ${generated}.cc ${generated}.h)
target_include_directories(firn_onnx_messages SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/src)
target_link_libraries(firn_onnx_messages PUBLIC protobuf::libprotobuf)

firn_library(format_onnx USES firn_ir firn_onnx_messages)
