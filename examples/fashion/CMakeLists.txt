cmake_minimum_required(VERSION 3.16)
project(classify C)

find_package(firn REQUIRED)
firn_add_model(fashion MODEL model.onnx TARGET cortex-m4 CALIBRATE ${CMAKE_BINARY_DIR}/samples OPTIONS --std 255 --ram 32K)

add_executable(classify main.c startup.c)
target_link_libraries(classify PRIVATE fashion)
# Semihosting gives the firmware the host's files and terminal.
target_link_options(classify PRIVATE --specs=rdimon.specs -Wl,--section-start=.vectors=0)
