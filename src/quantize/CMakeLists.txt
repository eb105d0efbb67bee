firn_library(quantize NUMERIC USES firn_data firn_ops PRIVATE firn_custom Eigen3::Eigen Threads::Threads)
