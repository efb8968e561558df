cmake_minimum_required(VERSION 3.24)
project(average_cross LANGUAGES CXX)

find_package(liushui REQUIRED)

add_executable(average_cross average_cross.cpp)
target_link_libraries(average_cross PRIVATE liushui::engine)
