# FindHDF5 compiles test programs.

firn_library(import_keras USES firn_import_common
             PRIVATE firn_import_tensorflow ${HDF5_LIBRARY} nlohmann_json::nlohmann_json)
target_include_directories(firn_import_keras SYSTEM PRIVATE ${HDF5_INCLUDE_DIR})
