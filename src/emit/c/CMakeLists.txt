firn_library(emit_c USES firn_ops PRIVATE firn_custom firn_plan)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*.c ${PROJECT_SOURCE_DIR}/kernels/*.h)
firn_embed(firn_emit_c kernel_files ${PROJECT_SOURCE_DIR}/kernels ${kernels})
