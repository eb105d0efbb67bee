# conda-forge's GCC, whose programs run on glibc 2.28. tools/wheel puts it on the PATH.
set(CMAKE_C_COMPILER x86_64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER x86_64-conda-linux-gnu-g++)
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static-libstdc++ -static-libgcc -pthread -Wl,--gc-sections")
set(CMAKE_C_FLAGS_INIT "-ffunction-sections -fdata-sections")
set(CMAKE_CXX_FLAGS_INIT "${CMAKE_C_FLAGS_INIT} -w") # the usual build checks for warnings
set(DEBIAN_ZLIB /usr/lib/x86_64-linux-gnu/libz.a)
