# The Python package: in the build tree under python/, or as a wheel when scikit-build-core drives the build.
if(NOT CGDIST_PYTHON OR (CGDIST_PYTHON STREQUAL "AUTO" AND NOT PROJECT_IS_TOP_LEVEL))
    return()
endif()
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND AND CGDIST_PYTHON STREQUAL "AUTO")
    message(STATUS "cgdist: no headers of Python 3.10 or later, so the Python package is not built")
    return()
endif()
cgdist_require(Python_FOUND "the headers of Python 3.10 or later")

cgdist_objects(cgdist_python_core python/core/*.c)
target_include_directories(cgdist_python_core SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_link_libraries(cgdist_python_core PRIVATE MPI::MPI_C)

# `folder`/cgdist gets the module and links to the Python files. The module runs the program's commands, so it has all of
# the program but what belongs to a process of its own.
function(cgdist_python_package name folder)
    add_library(${name} MODULE $<TARGET_OBJECTS:cgdist_python_core>
                "$<FILTER:$<TARGET_OBJECTS:cgdist_cli>,EXCLUDE,/(main|process|signals)\\.c\\.o$>")
    target_link_libraries(${name} PRIVATE cgdist_flags ${ARGN})
    target_link_options(${name} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/python.map)
    set_target_properties(${name} PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so LINKER_LANGUAGE C
                          LIBRARY_OUTPUT_DIRECTORY ${folder}/cgdist)
    file(GLOB files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python ${PROJECT_SOURCE_DIR}/python/cgdist/*.py)
    file(MAKE_DIRECTORY ${folder}/cgdist)
    foreach(file IN LISTS files)
        file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/${file} ${folder}/${file} SYMBOLIC COPY_ON_ERROR)
    endforeach()
endfunction()

cgdist_python_package(cgdist_python ${PROJECT_BINARY_DIR}/python cgdist)
target_sources(cgdist_python PRIVATE $<TARGET_OBJECTS:cgdist_base>)

if(SKBUILD)
    # A wheel holds no links, so the library goes by one name. It finds a site's MPI and HDF5 where they are now.
    set_property(TARGET cgdist PROPERTY VERSION)
    set_target_properties(cgdist cgdist_program cgdist_python PROPERTIES INSTALL_RPATH $ORIGIN
                          INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS cgdist LIBRARY DESTINATION cgdist NAMELINK_SKIP)
    install(TARGETS cgdist_program cgdist_python DESTINATION cgdist)
    install(FILES src/cgdist.h DESTINATION cgdist)
    install(FILES python/_cgdist_program.py DESTINATION .)
endif()
