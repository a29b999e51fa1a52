# The shared library, the Python package and `cmake --install`.

# Every module and program that is defined by now is part of each install. tools/bundle.py reads this list.
get_directory_property(targets BUILDSYSTEM_TARGETS)
set(modules "")
set(products "")
set(listing "")
foreach(target ${targets})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "MODULE_LIBRARY")
    list(APPEND modules ${target})
  endif()
  if(type MATCHES "^(MODULE_LIBRARY|EXECUTABLE)$")
    list(APPEND products ${target})
    string(APPEND listing "$<TARGET_FILE:${target}>\n")
  endif()
endforeach()
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/products.txt CONTENT ${listing})

# tools/build.py writes the paths of Python and nanobind there. Another Python then rebuilds only the bindings.
include(${PROJECT_BINARY_DIR}/python_paths.cmake)
set(bundle ${CMAKE_COMMAND} -E chdir ${PROJECT_SOURCE_DIR} ${LAKELET_PYTHON} -m tools.bundle)

add_library(library SHARED $<TARGET_OBJECTS:lakelet_api>)
target_link_libraries(library PRIVATE lakelet_api)
separate_arguments(linker_flags UNIX_COMMAND ${CMAKE_MODULE_LINKER_FLAGS})
target_link_options(library PRIVATE ${linker_flags} LINKER:--no-undefined LINKER:--exclude-libs,ALL)
set_target_properties(library PROPERTIES OUTPUT_NAME lakelet LINKER_LANGUAGE CXX
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(library ${products})

include(CMakePackageConfigHelpers)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/lakeletConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(DIRECTORY include/lakelet DESTINATION include)
install(FILES cmake/lakeletConfig.cmake ${PROJECT_BINARY_DIR}/lakeletConfigVersion.cmake DESTINATION lib/cmake/lakelet)
install(CODE [[get_filename_component(destination "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}" ABSOLUTE)]])
install(CODE "execute_process(
  COMMAND \"${LAKELET_PYTHON}\" -m tools.bundle install \"${PROJECT_BINARY_DIR}\" \"\${destination}\"
  WORKING_DIRECTORY \"${PROJECT_SOURCE_DIR}\" COMMAND_ERROR_IS_FATAL ANY)")

add_library(nanobind STATIC ${LAKELET_NANOBIND}/src/nb_combined.cpp)
target_include_directories(nanobind SYSTEM PUBLIC ${LAKELET_NANOBIND}/include ${LAKELET_PYTHON_INCLUDE}
                           PRIVATE ${LAKELET_NANOBIND}/ext/robin_map/include)
target_compile_definitions(nanobind PRIVATE NB_BUILD NB_COMPACT_ASSERTIONS)
target_compile_options(nanobind PUBLIC -fno-strict-aliasing PRIVATE -w)

file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/native/*.cpp)
add_library(python_native MODULE ${sources})
target_link_libraries(python_native PRIVATE lakelet_api nanobind)
target_link_options(python_native PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/python/native/exports.map)
set_target_properties(python_native PROPERTIES PREFIX "" OUTPUT_NAME _native
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
lakelet_precompiled(python_native STANDARD)

# python/ in the build folder holds the package, with links to its sources. python_package adds the programs.
file(GLOB entries CONFIGURE_DEPENDS LIST_DIRECTORIES true ${PROJECT_SOURCE_DIR}/python/lakelet/*)
add_custom_command(OUTPUT python.stamp
                   COMMAND ${bundle} stage ${PROJECT_BINARY_DIR}
                   COMMAND ${CMAKE_COMMAND} -E touch python.stamp
                   DEPENDS python_native ${modules} ${entries} ${PROJECT_SOURCE_DIR}/tools/bundle.py
                   VERBATIM)
add_custom_target(python ALL DEPENDS python.stamp)
add_custom_target(python_package COMMAND ${bundle} stage-all ${PROJECT_BINARY_DIR} VERBATIM)
add_dependencies(python_package python ${products})
