firn_library(custom USES firn_ops)
