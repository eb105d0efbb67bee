cmake_minimum_required(VERSION 3.16)
project(listen C)

find_package(firn REQUIRED)
# `run` writes the calibration sounds. A step of 320 samples is 20 ms.
firn_add_model(keyword MODEL model.onnx TARGET cortex-m4 CALIBRATE ${CMAKE_BINARY_DIR}/calibration
               OPTIONS --stream 1:320 --ram 12K --flash 24K)

add_executable(listen main.c ../fashion/startup.c)
target_link_libraries(listen PRIVATE keyword)
# Semihosting gives the firmware the host's files and terminal.
target_link_options(listen PRIVATE --specs=rdimon.specs -Wl,--section-start=.vectors=0)
