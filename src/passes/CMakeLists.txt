firn_library(passes USES firn_ops)
