cmake_minimum_required(VERSION 3.22)

file(STRINGS src/cgdist.h version_line REGEX "#define CGDIST_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(cgdist VERSION ${version} LANGUAGES C
        DESCRIPTION "Arithmetic, exact reductions and Poisson solvers on HDF5 arrays, across GPUs or CPUs")

set(CGDIST_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO where nvcc is found")
option(CGDIST_TESTS "Build the tests, where cmocka is found" ${PROJECT_IS_TOP_LEVEL})
option(CGDIST_WERROR "Treat warnings as errors" OFF)
option(CGDIST_SANITIZE "Build the host code with ASan and UBSan" OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include(GNUInstallDirs)
include(cmake/dependencies.cmake)

# What all our code is compiled with. The same bits everywhere need every FMA to be one that the source asks for.
add_library(cgdist_flags INTERFACE)
target_include_directories(cgdist_flags INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
# Inside a project that names no build type, the kernels still need optimizing. Assertions stay on in every build.
set(c_flags $<$<CONFIG:>:-O3> -D_GNU_SOURCE -ffp-contract=off -fno-fast-math -fno-math-errno -fno-trapping-math
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes
    -Wno-missing-field-initializers -UNDEBUG)
if(CGDIST_WERROR)
    list(APPEND c_flags -Werror)
endif()
if(CGDIST_SANITIZE)
    list(APPEND c_flags -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_link_options(cgdist_flags INTERFACE -fsanitize=address,undefined)
endif()
target_compile_options(cgdist_flags INTERFACE "$<$<COMPILE_LANGUAGE:C>:${c_flags}>")
target_link_libraries(cgdist_flags INTERFACE m)

function(cgdist_objects name)
    list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
    file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
    add_library(${name} OBJECT ${sources})
    target_link_libraries(${name} PRIVATE cgdist_flags)
endfunction()

include(cmake/kernels.cmake)

# Everything but a GPU back end, of which the library and the tests each link their own.
cgdist_objects(cgdist_base src/base/*.c)
file(GLOB_RECURSE drivers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.c mpi/*.c io/*.c)
list(FILTER drivers EXCLUDE REGEX "^src/(base|cli)/")
# The folders of a library that is optional each have an absent.c, which stands in for their other sources.
function(cgdist_optional found)
    foreach(folder IN LISTS ARGN)
        list(REMOVE_ITEM drivers ${folder}/absent.c)
        if(NOT found)
            list(FILTER drivers EXCLUDE REGEX "^${folder}/")
            list(APPEND drivers ${folder}/absent.c)
        endif()
    endforeach()
    set(drivers ${drivers} PARENT_SCOPE)
endfunction()
cgdist_optional("${TIFF_FOUND}" io/read/tiff)
cgdist_optional("${netcdf_file}" io/netcdf io/read/netcdf3 io/write/netcdf)
add_library(cgdist_drivers OBJECT ${drivers})
target_link_libraries(cgdist_drivers PRIVATE cgdist_flags cgdist_dependencies)
add_library(cgdist_core INTERFACE)
foreach(objects IN ITEMS cgdist_base cgdist_drivers ${cgdist_cpu_objects})
    target_sources(cgdist_core INTERFACE $<TARGET_OBJECTS:${objects}>)
endforeach()
target_link_libraries(cgdist_core INTERFACE cgdist_flags cgdist_dependencies)

add_library(cgdist SHARED)
add_library(cgdist::cgdist ALIAS cgdist)
target_link_libraries(cgdist PRIVATE cgdist_core cgdist_gpu PUBLIC MPI::MPI_C)
target_include_directories(cgdist INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(cgdist PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(cgdist PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINKER_LANGUAGE C)

cgdist_objects(cgdist_cli src/cli/*.c src/cli/commands/*.c)
add_executable(cgdist_program $<TARGET_OBJECTS:cgdist_cli> $<TARGET_OBJECTS:cgdist_base>)
target_link_libraries(cgdist_program PRIVATE cgdist cgdist_flags)
set_target_properties(cgdist_program PROPERTIES OUTPUT_NAME cgdist LINKER_LANGUAGE C)

include(cmake/install.cmake)
if(CGDIST_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
