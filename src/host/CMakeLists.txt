# The headers say what firn needs of an operating system, and each folder gives it.
firn_library(host PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
get_target_property(sources firn_host SOURCES)
if(WIN32)
  list(FILTER sources EXCLUDE REGEX /host/posix/)
  enable_language(RC)
  target_sources(firn_host INTERFACE
                 $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:${CMAKE_CURRENT_SOURCE_DIR}/windows/program.rc>)
  target_link_options(firn_host INTERFACE LINKER:--stack,8388608) # as on Linux, which the limits on nesting assume
  set(decoder _ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_) # see utf8_paths.cpp
  target_compile_definitions(firn_host PRIVATE FIRN_DECODER=__wrap_${decoder})
  target_link_options(firn_host INTERFACE LINKER:--wrap=${decoder})
else()
  list(FILTER sources EXCLUDE REGEX /host/windows/)
endif()
set_target_properties(firn_host PROPERTIES SOURCES "${sources}")
