find_package(PkgConfig REQUIRED)
pkg_check_modules(DATA_FORMATS REQUIRED IMPORTED_TARGET libexif libzip sndfile stb)
firn_library(data USES firn_ir PRIVATE firn_ops PkgConfig::DATA_FORMATS)
