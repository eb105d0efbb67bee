firn_tests(import_keras firn_import_keras firn_data ${HDF5_LIBRARY})
target_include_directories(test_import_keras SYSTEM PRIVATE ${HDF5_INCLUDE_DIR})
