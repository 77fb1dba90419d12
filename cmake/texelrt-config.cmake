# The library is shared and its headers need only the standard library, so there is nothing else to find.
include(${CMAKE_CURRENT_LIST_DIR}/texelrt-targets.cmake)

# texelrt::testing is defined only if GoogleTest is found.
if(NOT TARGET GTest::gmock)
  find_package(GTest QUIET)
endif()
if(TARGET GTest::gmock)
  include(${CMAKE_CURRENT_LIST_DIR}/texelrt-testing-targets.cmake OPTIONAL)
endif()
