firn_library(import_common USES firn_ops PRIVATE ${ZIP_LIBRARY})
