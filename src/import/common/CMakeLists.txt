# Debian's CMake package for libzip needs tools that nothing else does.
find_library(ZIP_LIBRARY zip REQUIRED)

firn_library(import_common USES firn_ops PRIVATE ${ZIP_LIBRARY})
