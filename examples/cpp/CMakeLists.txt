# A project of its own, which builds against an installed Lakelet. See docs/cpp.md.
cmake_minimum_required(VERSION 3.20)
project(copy_table LANGUAGES CXX)

find_package(lakelet 0.1 REQUIRED)

add_executable(copy_table main.cpp)
target_link_libraries(copy_table PRIVATE lakelet::lakelet)
