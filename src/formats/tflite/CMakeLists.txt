set(generated ${CMAKE_CURRENT_BINARY_DIR}/wire_generated.h)
add_custom_command(
  OUTPUT ${generated}
  COMMAND flatbuffers::flatc --cpp -o ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/wire.fbs
  DEPENDS wire.fbs)

firn_library(formats_tflite USES firn_ir PRIVATE flatbuffers::flatbuffers)
target_sources(firn_formats_tflite PRIVATE ${generated})
target_include_directories(firn_formats_tflite SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
