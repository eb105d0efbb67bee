firn_library(support USES firn_host fmt::fmt)
