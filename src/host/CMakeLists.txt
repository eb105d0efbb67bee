# The headers say what firn needs of an operating system, and posix/ is the one implementation so far.
firn_library(host PRIVATE ${CMAKE_DL_LIBS})
