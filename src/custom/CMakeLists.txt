firn_library(custom USES firn_ops PRIVATE firn_formats_tflite flatbuffers::flatbuffers tomlplusplus::tomlplusplus)
file(GLOB templates CONFIGURE_DEPENDS templates/*)
firn_embed(firn_custom custom_templates ${CMAKE_CURRENT_SOURCE_DIR}/templates ${templates})
