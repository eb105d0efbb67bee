# FindHDF5 compiles test programs.
find_path(HDF5_INCLUDE_DIR hdf5.h PATH_SUFFIXES hdf5/serial REQUIRED)
find_library(HDF5_LIBRARY NAMES hdf5_serial hdf5 REQUIRED)
find_package(nlohmann_json REQUIRED)

firn_library(import_keras USES firn_import_common
             PRIVATE firn_import_tensorflow ${HDF5_LIBRARY} nlohmann_json::nlohmann_json)
target_include_directories(firn_import_keras SYSTEM PRIVATE ${HDF5_INCLUDE_DIR})
