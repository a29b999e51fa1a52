# Defines the target lakelet::lakelet. The installed folder can be moved.
if(TARGET lakelet::lakelet)
  return()
endif()

get_filename_component(_lakelet_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
add_library(lakelet::lakelet SHARED IMPORTED)
set_target_properties(lakelet::lakelet PROPERTIES
  IMPORTED_LOCATION "${_lakelet_prefix}/lib/liblakelet.so"
  IMPORTED_SONAME liblakelet.so
  INTERFACE_INCLUDE_DIRECTORIES "${_lakelet_prefix}/include"
  INTERFACE_COMPILE_FEATURES cxx_std_20)

# A process has one libstdc++, and a newer one serves code that was built for an older. So the program takes Lakelet's,
# unless its compiler's is newer. That lies in a folder of its own, so that the program's RPATH shadows nothing else.
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libstdc++.so.6
                OUTPUT_VARIABLE _lakelet_theirs OUTPUT_STRIP_TRAILING_WHITESPACE)
get_filename_component(_lakelet_theirs "${_lakelet_theirs}" REALPATH)
get_filename_component(_lakelet_ours "${_lakelet_prefix}/lib/lakelet/standard/libstdc++.so.6" REALPATH)
string(REGEX MATCH "[0-9]+$" _lakelet_their_version "${_lakelet_theirs}")
string(REGEX MATCH "[0-9]+$" _lakelet_our_version "${_lakelet_ours}")
if(NOT _lakelet_their_version GREATER_EQUAL _lakelet_our_version)
  set_property(TARGET lakelet::lakelet PROPERTY INTERFACE_LINK_LIBRARIES
               "${_lakelet_prefix}/lib/lakelet/standard/libstdc++.so.6")
endif()

foreach(_lakelet_name prefix theirs ours their_version our_version)
  unset(_lakelet_${_lakelet_name})
endforeach()
