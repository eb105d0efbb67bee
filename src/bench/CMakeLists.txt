firn_library(bench USES firn_codegen)
file(GLOB rig CONFIGURE_DEPENDS rig/*)
firn_embed(firn_bench bench_rig_files ${CMAKE_CURRENT_SOURCE_DIR}/rig ${rig})
