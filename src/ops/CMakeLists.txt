firn_library(ops NUMERIC USES firn_ir PRIVATE Eigen3::Eigen)
target_compile_options(firn_ops PRIVATE -ftree-vectorize)
# Eigen would otherwise split its sums to suit the caches of the machine, and so round differently on each.
target_compile_definitions(firn_ops PRIVATE EIGEN_NO_CPUID)
