find_package(fmt REQUIRED)
firn_library(support USES fmt::fmt)
