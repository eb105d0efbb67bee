firn_library(plan NUMERIC USES firn_support)
