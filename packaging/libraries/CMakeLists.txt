# Static builds of the libraries that firn links, for one toolchain, from the Debian source packages in SOURCES.
# Debian's own archives are for its own C library. Each is built with only what firn uses.
cmake_minimum_required(VERSION 3.25)
project(firn_libraries LANGUAGES C)
include(ExternalProject)

set(prefix ${CMAKE_INSTALL_PREFIX})

function(from_debian name)
  ExternalProject_Add(${name}
    SOURCE_DIR ${SOURCES}/${name}
    USES_TERMINAL_BUILD ON # one at a time, since each takes all cores
    CMAKE_ARGS --toolchain ${CMAKE_TOOLCHAIN_FILE} --log-level=WARNING -Wno-dev -DCMAKE_BUILD_TYPE=MinSizeRel
               -DCMAKE_INSTALL_PREFIX=${prefix} -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_INSTALL_MESSAGE=NEVER
               -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF -DZLIB_INCLUDE_DIR=${prefix}/include
               -DZLIB_LIBRARY=${prefix}/lib/libz.a --no-warn-unused-cli ${ARGN})
endfunction()

# zlib is the one whose archive serves as Debian builds it.
file(COPY ${DEBIAN_ZLIB} DESTINATION ${prefix}/lib)
file(COPY /usr/include/zlib.h /usr/include/zconf.h DESTINATION ${prefix}/include)

# These two have no CMake build.
file(GLOB_RECURSE exif_sources ${SOURCES}/libexif/libexif/*.c)
add_library(exif STATIC ${exif_sources})
file(CONFIGURE OUTPUT exif/config.h CONTENT "#define GETTEXT_PACKAGE \"libexif\"\n")
file(CONFIGURE OUTPUT ${prefix}/include/libexif/_stdint.h CONTENT "#include <stdint.h>\n")
file(COPY ${SOURCES}/libexif/libexif DESTINATION ${prefix}/include FILES_MATCHING PATTERN "*.h")
target_include_directories(exif PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/exif ${prefix}/include)

file(CONFIGURE OUTPUT stb.c CONTENT "#include <stb_image.h>\n#include <stb_image_resize.h>\n")
add_library(stb STATIC ${CMAKE_CURRENT_BINARY_DIR}/stb.c)
target_compile_definitions(stb PRIVATE STB_IMAGE_IMPLEMENTATION STB_IMAGE_RESIZE_IMPLEMENTATION)
target_include_directories(stb SYSTEM PRIVATE ${prefix}/include/stb)
set_target_properties(exif stb PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${prefix}/lib)

if(MINGW) # HDF5 1.10.8 includes this header, which MinGW lacks, and uses nothing of it
  file(CONFIGURE OUTPUT lacking/sys/wait.h CONTENT "")
endif()
from_debian(hdf5 -DCMAKE_C_STANDARD_INCLUDE_DIRECTORIES=${CMAKE_CURRENT_BINARY_DIR}/lacking
            -DHDF5_BUILD_TOOLS=OFF -DHDF5_BUILD_UTILS=OFF -DHDF5_BUILD_EXAMPLES=OFF -DHDF5_BUILD_HL_LIB=OFF
            -DHDF5_BUILD_CPP_LIB=OFF -DHDF5_ENABLE_Z_LIB_SUPPORT=ON -DHDF5_DISABLE_COMPILER_WARNINGS=ON
            -DHDF5_ENABLE_EMBEDDED_LIBINFO=OFF)
from_debian(protobuf -Dprotobuf_BUILD_TESTS=OFF -Dprotobuf_BUILD_PROTOC_BINARIES=OFF -Dprotobuf_WITH_ZLIB=OFF
            BUILD_COMMAND ${CMAKE_COMMAND} --build . --target libprotobuf
            INSTALL_COMMAND ${CMAKE_COMMAND} -E copy libprotobuf.a ${prefix}/lib)
file(COPY ${SOURCES}/protobuf/src/google DESTINATION ${prefix}/include FILES_MATCHING REGEX "\\.(h|inc)$")
from_debian(snappy -DSNAPPY_BUILD_TESTS=OFF -DSNAPPY_BUILD_BENCHMARKS=OFF
            -DBUILD_SHARED_LIBS=ON # Debian's patch adds the static one beside it, which alone is built
            BUILD_COMMAND ${CMAKE_COMMAND} --build . --target snappy-static
            INSTALL_COMMAND ${CMAKE_COMMAND} -E copy libsnappy.a ${prefix}/lib
            COMMAND ${CMAKE_COMMAND} -E copy snappy-stubs-public.h <SOURCE_DIR>/snappy.h ${prefix}/include)
from_debian(libsndfile -DBUILD_PROGRAMS=OFF -DBUILD_EXAMPLES=OFF -DENABLE_EXTERNAL_LIBS=OFF -DENABLE_MPEG=OFF
            -DENABLE_CPACK=OFF -DINSTALL_MANPAGES=OFF)
set(without_zip_extras BUILD_TOOLS BUILD_REGRESS BUILD_EXAMPLES BUILD_DOC ENABLE_BZIP2 ENABLE_LZMA ENABLE_GNUTLS
                       ENABLE_MBEDTLS ENABLE_OPENSSL ENABLE_WINDOWS_CRYPTO)
list(TRANSFORM without_zip_extras REPLACE "(.+)" "-D\\1=OFF")
from_debian(libzip ${without_zip_extras})

# Of the rest firn needs only the headers, which are the same for every system.
foreach(headers CLI eigen3/Eigen flatbuffers fmt nlohmann stb toml++)
  file(COPY /usr/include/${headers} DESTINATION ${prefix}/include)
endforeach()
