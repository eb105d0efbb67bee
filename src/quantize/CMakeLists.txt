find_package(Eigen3 REQUIRED NO_MODULE)
find_package(Threads REQUIRED)
firn_library(quantize NUMERIC USES firn_data firn_ops PRIVATE Eigen3::Eigen Threads::Threads)
