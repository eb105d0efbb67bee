firn_library(ops NUMERIC USES firn_ir PRIVATE Eigen3::Eigen)
target_compile_options(firn_ops PRIVATE -ftree-vectorize)
