firn_library(data USES firn_ir PRIVATE firn_ops PkgConfig::DATA_FORMATS)
