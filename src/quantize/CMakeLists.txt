firn_library(quantize NUMERIC USES firn_data firn_ops PRIVATE firn_custom Eigen3::Eigen Threads::Threads)
target_compile_definitions(firn_quantize PRIVATE EIGEN_NO_CPUID)  # as for firn_ops
