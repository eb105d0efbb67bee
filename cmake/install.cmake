# What `cmake --install` and `cpack` deliver: the program, its CMake package, manual and completion.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Writes the files for find_package(firn) to `folder`. The firmware that uses them is for another architecture.
function(firn_write_package folder program_from_package)
  configure_file(cmake/package/firnConfig.cmake.in ${folder}/firnConfig.cmake @ONLY)
  configure_file(cmake/package/firnAddModel.cmake ${folder}/firnAddModel.cmake COPYONLY)
  write_basic_package_version_file(${folder}/firnConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
endfunction()

# A wheel holds the program, the CMake package and the terms of the libraries in the program.
if(SKBUILD)
  install(TARGETS firn DESTINATION ${SKBUILD_SCRIPTS_DIR})
  if(WIN32)
    firn_write_package(${PROJECT_BINARY_DIR}/installed_package ../../../Scripts/firn.exe)
  else()
    firn_write_package(${PROJECT_BINARY_DIR}/installed_package ../../../bin/firn)
  endif()
  install(DIRECTORY ${PROJECT_BINARY_DIR}/installed_package/ DESTINATION ${SKBUILD_DATA_DIR}/share/cmake/firn)
  if(FIRN_LIBRARIES)
    install(DIRECTORY ${FIRN_LIBRARIES}/licenses DESTINATION ${SKBUILD_METADATA_DIR})
  endif()
  return()
endif()

install(TARGETS firn)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS)

# The program prints its own manual page and completion script.
add_custom_command(
  OUTPUT firn.1 firn.bash
  COMMAND firn man > firn.1
  COMMAND firn completion > firn.bash
  DEPENDS firn)
add_custom_target(manual ALL DEPENDS firn.1 firn.bash)
install(FILES ${PROJECT_BINARY_DIR}/firn.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/firn.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME firn)

firn_write_package(${PROJECT_BINARY_DIR} firn) # for -Dfirn_DIR=build/release
file(RELATIVE_PATH installed_program ${CMAKE_INSTALL_FULL_DATADIR}/cmake/firn ${CMAKE_INSTALL_FULL_BINDIR}/firn)
firn_write_package(${PROJECT_BINARY_DIR}/installed_package ${installed_program})
install(DIRECTORY ${PROJECT_BINARY_DIR}/installed_package/ DESTINATION ${CMAKE_INSTALL_DATADIR}/cmake/firn)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The firn project")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Compiles PyTorch, Keras, TensorFlow, ONNX and .tflite models to standalone C,
or to a bundle for TensorFlow Lite Micro.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gcc-arm-none-eabi, libnewlib-arm-none-eabi, qemu-system-arm, gcc")
include(CPack)
