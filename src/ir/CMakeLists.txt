firn_library(ir USES firn_support)
