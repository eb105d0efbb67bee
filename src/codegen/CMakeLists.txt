firn_library(codegen USES firn_ops PRIVATE firn_custom firn_passes firn_plan)
# The C that goes into generated files. Its headers end in .c.h, to tell them from firn's own.
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS *.c *.c.h)
firn_embed(firn_codegen kernel_files ${CMAKE_CURRENT_SOURCE_DIR} ${kernels})
