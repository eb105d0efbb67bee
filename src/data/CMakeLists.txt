find_package(PkgConfig REQUIRED)
pkg_check_modules(DATA_FORMATS REQUIRED IMPORTED_TARGET libzip stb)
firn_library(data USES firn_ir PRIVATE PkgConfig::DATA_FORMATS)
