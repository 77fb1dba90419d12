cmake_minimum_required(VERSION 4.4)
project(texelrt VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "ONNX models on OpenGL ES 3.0 fragment shaders and WebGPU")

option(TEXELRT_BUILD_TESTS "Build the tests and examples" OFF)
option(TEXELRT_BUILD_PYTHON "Build the Python module" OFF)
option(TEXELRT_BUILD_FUZZERS "Build the libFuzzer targets; see scripts/fuzz.sh" OFF)
option(TEXELRT_WARNINGS_AS_ERRORS "Fail the build on a warning" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
# Compiling each directory as one file more than halves a clean build. Other build types are for editing.
if(NOT DEFINED CMAKE_UNITY_BUILD AND "${CMAKE_BUILD_TYPE}" MATCHES "^(Release)?$")
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # No source uses modules, and a scanned source is left out of a unity build.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(third_party/common.cmake)

add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wall> $<$<COMPILE_LANGUAGE:CXX>:-Wextra> -Wno-sign-compare
                    -Wno-missing-field-initializers $<$<BOOL:${TEXELRT_WARNINGS_AS_ERRORS}>:-Werror>)

add_subdirectory(src)
add_subdirectory(src/cli)
add_subdirectory(src/provider)
if(TEXELRT_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(TEXELRT_BUILD_FUZZERS)
  add_subdirectory(tests/fuzz)
endif()
add_subdirectory(src/testing/gtest)
if(TEXELRT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
include(cmake/install.cmake)
