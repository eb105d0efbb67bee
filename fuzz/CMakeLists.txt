include(seeds.cmake)

add_library(firn_fuzz STATIC EXCLUDE_FROM_ALL readers.cpp)
firn_compile_settings(firn_fuzz)
target_include_directories(firn_fuzz PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(firn_fuzz PRIVATE FIRN_FUZZ_FILES="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(firn_fuzz PUBLIC firn_pipeline PRIVATE firn_custom firn_import_tensorflow firn_registrations)

if(FIRN_FUZZ)
  add_executable(fuzz_reader fuzz_reader.cpp)
  firn_compile_settings(fuzz_reader)
  target_link_libraries(fuzz_reader PRIVATE firn_fuzz)
  target_link_options(fuzz_reader PRIVATE -fsanitize=fuzzer)
endif()
