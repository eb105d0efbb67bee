# Makes a library of each component, which is named by its folder.
set(stand_in ${CMAKE_CURRENT_LIST_DIR}/../..)

macro(idf_component_register)
  cmake_parse_arguments(ARG "" "" "SRCS;INCLUDE_DIRS;PRIV_REQUIRES" ${ARGN})
  get_filename_component(COMPONENT_LIB ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  add_library(${COMPONENT_LIB} STATIC ${ARG_SRCS})
  target_include_directories(${COMPONENT_LIB} PUBLIC ${ARG_INCLUDE_DIRS} ${stand_in}/include)
  target_link_libraries(${COMPONENT_LIB} PRIVATE ${ARG_PRIV_REQUIRES})
endmacro()

macro(project name)
  _project(${name} C)
  add_subdirectory(${EXTRA_COMPONENT_DIRS} component)
  add_subdirectory(main)
  add_executable(app ${stand_in}/start.c)
  target_link_libraries(app PRIVATE main m)
endmacro()
