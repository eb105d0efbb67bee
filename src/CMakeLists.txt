file(GLOB_RECURSE folders CONFIGURE_DEPENDS CMakeLists.txt) # configures again when a folder appears
# In the order of the pipeline: a folder may use only those above it.
foreach(
  folder
  support
  ir
  ops
  data
  formats/onnx
  formats/tflite
  custom
  import/common
  import/onnx
  import/tensorflow
  import/keras
  import/tflite
  passes
  quantize
  plan
  emit/onnx
  emit/tflm
  emit/c
  registrations
  bench
  report
  driver
  cli)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
