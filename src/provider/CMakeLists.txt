# The execution provider, a library that ONNX Runtime opens at run time.
include(${PROJECT_SOURCE_DIR}/third_party/onnxruntime.cmake)
if(NOT TARGET onnxruntime::headers)
  return()
endif()
include(${PROJECT_SOURCE_DIR}/third_party/onnx.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(texelrt_onnxruntime_ep MODULE ${sources})
target_include_directories(texelrt_onnxruntime_ep PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(texelrt_onnxruntime_ep PRIVATE TEXELRT_VERSION="${PROJECT_VERSION}")
target_link_libraries(texelrt_onnxruntime_ep PRIVATE texelrt onnxruntime::headers onnx_proto fmt::fmt)
# nodelete: drivers' exit handlers and protobuf's schema registry do not survive unloading.
target_link_options(texelrt_onnxruntime_ep PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                                   LINKER:-z,nodelete)
set_target_properties(texelrt_onnxruntime_ep PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
