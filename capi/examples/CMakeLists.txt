# cmake -S capi/examples -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build

cmake_minimum_required(VERSION 3.16)
project(ironwarp_examples C)
find_package(ironwarp 0.1 REQUIRED)

add_executable(saxpy_static c/saxpy.c)
target_link_libraries(saxpy_static PRIVATE ironwarp::static)

add_executable(formula c/formula.c)
target_link_libraries(formula PRIVATE ironwarp::shared)

add_library(c_plugin MODULE c/plugin.c)
target_link_libraries(c_plugin PRIVATE ironwarp::static)

# These two are not linked with ironwarp.
add_executable(saxpy_dlopen c/dlopen.c)
target_link_libraries(saxpy_dlopen PRIVATE ${CMAKE_DL_LIBS})

add_executable(plugin_host c/host.c)
target_link_libraries(plugin_host PRIVATE ${CMAKE_DL_LIBS})

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  add_executable(saxpy_fortran fortran/saxpy.f90)
  target_link_libraries(saxpy_fortran PRIVATE ironwarp::shared)
endif()
