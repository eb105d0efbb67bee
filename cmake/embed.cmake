# firn_embed(TARGET FUNCTION BASE FILES...)
#
# Compiles text files into TARGET. `std::span<const firn::EmbeddedFile> firn::FUNCTION()` (support/embedded.h)
# returns them, named by their paths below BASE.
function(firn_embed target function base)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} -DBASE=${base} "-DFILES=${ARGN}" -DOUTPUT=${output} -P
            ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
  set_source_files_properties(${output} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

if(CMAKE_SCRIPT_MODE_FILE STREQUAL CMAKE_CURRENT_LIST_FILE)
  set(code "#include \"support/embedded.h\"\nnamespace firn {\nstd::span<const EmbeddedFile> ${FUNCTION}() {\n")
  string(APPEND code "  static const EmbeddedFile files[] = {\n")
  foreach(path IN LISTS FILES)
    file(RELATIVE_PATH name ${BASE} ${path})
    file(READ ${path} text)
    string(APPEND code "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(WRITE ${OUTPUT} "${code}  };\n  return files;\n}\n}\n")
endif()
