# Generated below the build's src/, so that the header is "import/tensorflow/graph/wire.pb.h".
set(generated ${CMAKE_CURRENT_BINARY_DIR}/graph/wire.pb)
add_custom_command(
  OUTPUT ${generated}.cc ${generated}.h
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/src --cpp_out ${PROJECT_BINARY_DIR}/src
          ${CMAKE_CURRENT_SOURCE_DIR}/graph/wire.proto
  DEPENDS graph/wire.proto)
add_library(firn_tensorflow_messages STATIC ${generated}.cc ${generated}.h)
target_include_directories(firn_tensorflow_messages SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/src)
target_link_libraries(firn_tensorflow_messages PUBLIC protobuf::libprotobuf)

firn_library(import_tensorflow USES firn_import_common PRIVATE firn_custom firn_tensorflow_messages Snappy::snappy)
