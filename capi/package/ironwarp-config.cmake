# Defines ironwarp::shared, and ironwarp::static for a private copy inside a program or a plugin.

if(TARGET ironwarp::shared)
  return()
endif()
get_filename_component(_ironwarp_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(ironwarp::shared SHARED IMPORTED)
set_target_properties(ironwarp::shared PROPERTIES
  IMPORTED_LOCATION "${_ironwarp_prefix}/lib/@SONAME@"
  IMPORTED_SONAME @SONAME@
  INTERFACE_INCLUDE_DIRECTORIES "${_ironwarp_prefix}/include")

add_library(ironwarp::static STATIC IMPORTED)
set_target_properties(ironwarp::static PROPERTIES
  IMPORTED_LOCATION "${_ironwarp_prefix}/lib/libironwarp_capi.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_ironwarp_prefix}/include"
  INTERFACE_LINK_LIBRARIES "dl;pthread;m"
  INTERFACE_LINK_OPTIONS "LINKER:--exclude-libs,libironwarp_capi.a;LINKER:--gc-sections")

unset(_ironwarp_prefix)
