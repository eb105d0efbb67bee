firn_library(package USES firn_codegen PRIVATE ${ZIP_LIBRARY})
file(GLOB_RECURSE templates CONFIGURE_DEPENDS templates/*.in)
firn_embed(firn_package package_templates ${CMAKE_CURRENT_SOURCE_DIR}/templates ${templates})
