# The compiler settings that all of firn's own code shares.
function(firn_compile_settings target)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  # Contracted multiply-adds would make results depend on the host's CPU.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)
  if(FIRN_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()

# firn_library(NAME [NUMERIC] [USES libraries...] [PRIVATE libraries...])
#
# Makes the library firn_NAME from the .cpp files in and below this folder. NUMERIC keeps it optimized in every
# preset. Release builds and the linter see a library as one unit, so its file-local names must not clash.
function(firn_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "NUMERIC" "" "USES;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(firn_${name} STATIC ${sources})
  firn_compile_settings(firn_${name})
  target_link_libraries(firn_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE})
  if(ARG_NUMERIC)
    target_compile_options(firn_${name} PRIVATE -O2)
  endif()
endfunction()
