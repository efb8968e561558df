find_package(GTest QUIET)
if(NOT GTest_FOUND)
  include(FetchContent)
  set(INSTALL_GTEST OFF)
  FetchContent_Declare(googletest
                       URL https://github.com/google/googletest/archive/refs/tags/v1.15.2.tar.gz)
  FetchContent_MakeAvailable(googletest)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(engine_tests ${sources})
set_target_properties(engine_tests PROPERTIES UNITY_BUILD ${LIUSHUI_UNITY})
# Compiled alone, it shows that liushui.h is enough for all that the manual names.
set_source_files_properties(interface_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_options(engine_tests PRIVATE ${LIUSHUI_WARNINGS})
target_include_directories(engine_tests SYSTEM PRIVATE ${LIUSHUI_ARROW_INCLUDE})
target_link_libraries(engine_tests PRIVATE liushui::engine GTest::gtest_main
                                           ${LIUSHUI_ARROW_LIBRARIES})
if(NOT MSVC)
  target_compile_options(engine_tests PRIVATE -O0) # the tests' own code is not worth optimizing
endif()
add_test(NAME engine_tests COMMAND engine_tests)
