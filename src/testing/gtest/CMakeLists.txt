# An installed static library, so it can use only the public API.
find_package(GTest QUIET)
if(NOT TARGET GTest::gmock)
  return()
endif()

add_library(texelrt_testing STATIC assertions.cpp)
add_library(texelrt::testing ALIAS texelrt_testing)
set_target_properties(texelrt_testing PROPERTIES EXPORT_NAME testing)
target_link_libraries(texelrt_testing PUBLIC texelrt GTest::gmock GTest::gtest)
