cmake_minimum_required(VERSION 3.24)
project(liushui VERSION 0.1.0 LANGUAGES CXX)

option(LIUSHUI_PYTHON "Build the Python extension" OFF)
option(LIUSHUI_TESTS "Build the C++ tests" OFF)
option(LIUSHUI_WARNINGS_AS_ERRORS "Fail on a compiler warning" OFF)
set(LIUSHUI_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CMAKE_COMMAND}" -E env
      CCACHE_SLOPPINESS=pch_defines,time_macros "${CCACHE}")
endif()

if(LIUSHUI_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
endif()

include(cmake/compiler.cmake)
include(cmake/arrow.cmake)
add_subdirectory(engine)
include(cmake/package.cmake)

if(LIUSHUI_PYTHON)
  add_subdirectory(bindings)
endif()

if(LIUSHUI_TESTS)
  enable_testing()
  add_subdirectory(tests/engine)
endif()
