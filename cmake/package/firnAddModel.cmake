cmake_policy(PUSH)
cmake_policy(VERSION 3.16)

# Appends to the list `result` the files that an argument of firn stands for: all below a folder, or a file with
# those that extend its name, as external data and a checkpoint's shards do. Other words stand for none.
function(_firn_append_files result argument)
  string(REGEX REPLACE "^[^=/]+=" "" path "${argument}")
  get_filename_component(path "${path}" ABSOLUTE)
  string(REGEX REPLACE "\\.(meta|index)$" "" prefix "${path}")
  if(IS_DIRECTORY "${path}")
    file(GLOB_RECURSE files CONFIGURE_DEPENDS "${path}/*")
  elseif(EXISTS "${path}" OR EXISTS "${path}.index")
    file(GLOB files CONFIGURE_DEPENDS LIST_DIRECTORIES false "${path}" "${prefix}.*" "${prefix}_data")
  else()
    set(files "")
  endif()
  set(${result} ${${result}} ${files} PARENT_SCOPE)
endfunction()

# firn_add_model(NAME MODEL path [TARGET cpu] [CALIBRATE data...] [OPTIONS words...] [DEPENDS files...])
#
# Makes the static library NAME, with the header NAME.h, and compiles the model again when its files change.
# Paths are relative to the current source folder. DEPENDS names further files or targets, such as a generated model.
function(firn_add_model name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "MODEL;TARGET" "CALIBRATE;OPTIONS;DEPENDS")
  if(NOT ARG_MODEL OR ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: firn_add_model(NAME MODEL path [TARGET cpu] [CALIBRATE data...] [OPTIONS words...])")
  endif()
  string(MAKE_C_IDENTIFIER "${name}" symbol)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/firn/${name}")

  set(arguments "${ARG_MODEL}" --name ${symbol} -o "${folder}" ${ARG_OPTIONS})
  if(ARG_TARGET)
    list(APPEND arguments --target ${ARG_TARGET})
  endif()
  foreach(data IN LISTS ARG_CALIBRATE)
    list(APPEND arguments --calibrate "${data}")
  endforeach()

  get_target_property(program firn::firn IMPORTED_LOCATION)
  set(dependencies "${program}" ${ARG_DEPENDS})
  foreach(argument IN LISTS ARG_MODEL ARG_CALIBRATE ARG_OPTIONS)
    _firn_append_files(dependencies "${argument}")
  endforeach()

  add_custom_command(
    OUTPUT "${folder}/${symbol}.c" "${folder}/${symbol}.h"
    COMMAND "${program}" compile ${arguments}
    DEPENDS ${dependencies}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling the model ${ARG_MODEL}"
    VERBATIM)
  add_library(${name} STATIC "${folder}/${symbol}.c" "${folder}/${symbol}.h")
  target_include_directories(${name} PUBLIC "${folder}")
  if(CMAKE_C_COMPILER_ID MATCHES "^(GNU|Clang)$" AND NOT WIN32)
    target_link_libraries(${name} PUBLIC m)
  endif()
endfunction()

cmake_policy(POP)
