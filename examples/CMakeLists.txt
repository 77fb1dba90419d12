# Builds as part of the project, or by itself against an installed texelrt.
cmake_minimum_required(VERSION 3.22)
project(texelrt_examples LANGUAGES CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(texelrt REQUIRED)
  enable_testing()
endif()
find_package(GTest REQUIRED)
find_package(glfw3 REQUIRED)
find_library(GLES_LIBRARY GLESv2 REQUIRED)
find_program(XVFB_RUN xvfb-run REQUIRED)

add_executable(run_model run_model.cpp)
target_link_libraries(run_model PRIVATE texelrt::texelrt)

add_library(upscaling_renderer STATIC upscaling_renderer.cpp)
target_link_libraries(upscaling_renderer PUBLIC texelrt::texelrt ${GLES_LIBRARY})

add_executable(upscaling_window upscaling_window.cpp)
target_link_libraries(upscaling_window PRIVATE upscaling_renderer glfw)

add_executable(upscaling_renderer_test upscaling_renderer_test.cpp)
target_link_libraries(upscaling_renderer_test PRIVATE upscaling_renderer texelrt::testing GTest::gmock_main)

add_executable(segment_frame segment_frame.cpp)
target_link_libraries(segment_frame PRIVATE texelrt::texelrt ${GLES_LIBRARY})

add_test(NAME example_run_model
         COMMAND run_model demo/upscale2x.onnx demo/picture.png ${CMAKE_CURRENT_BINARY_DIR}/upscaled.png)
add_test(NAME example_window COMMAND ${XVFB_RUN} -a $<TARGET_FILE:upscaling_window> demo/upscale2x.onnx 2)
add_test(NAME example_rendering_test COMMAND upscaling_renderer_test)
set_tests_properties(example_run_model example_window example_rendering_test
                     PROPERTIES WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/..)

# Only as part of the project, which has found ONNX Runtime's headers.
if(TARGET texelrt_onnxruntime_ep)
  find_library(ONNXRUNTIME_LIBRARY onnxruntime HINTS ${ONNXRUNTIME_INCLUDE_DIR}/../lib)
  if(ONNXRUNTIME_LIBRARY)
    add_executable(onnxruntime_provider onnxruntime_provider.cpp)
    target_link_libraries(onnxruntime_provider PRIVATE onnxruntime::headers ${ONNXRUNTIME_LIBRARY})
    add_test(NAME example_onnxruntime_provider
             COMMAND onnxruntime_provider $<TARGET_FILE:texelrt_onnxruntime_ep> demo/upscale2x.onnx
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/..)
  endif()
endif()
