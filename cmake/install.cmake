# The manual page, `cmake --install` and CPack.
add_executable(cgdist_manual src/cli/manual/main.c src/cli/table.c)
target_link_libraries(cgdist_manual PRIVATE cgdist_flags)
add_custom_command(OUTPUT cgdist.1 COMMAND cgdist_manual > cgdist.1 DEPENDS cgdist_manual)
add_custom_target(cgdist_man ALL DEPENDS cgdist.1)
add_dependencies(cgdist_program cgdist_man) # so that a build of the program alone can be installed

# The program finds the library beside it, and the library finds a site's MPI and HDF5 where they were at build time.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(cgdist_program PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
set_target_properties(cgdist cgdist_program PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cgdist)
install(TARGETS cgdist EXPORT cgdist-targets)
install(TARGETS cgdist_program)
install(EXPORT cgdist-targets NAMESPACE cgdist:: DESTINATION ${package_dir})
install(FILES src/cgdist.h TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/cgdist.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(DIRECTORY jobs examples DESTINATION ${CMAKE_INSTALL_DATADIR}/cgdist USE_SOURCE_PERMISSIONS)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/cgdist)
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/cgdist)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(cgdist-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/cgdist-config.cmake ${PROJECT_BINARY_DIR}/cgdist-config-version.cmake DESTINATION ${package_dir})

# Paths in the pkg-config file start from its own place, so that it holds under any prefix.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE pc_mpi_flags)
list(JOIN pc_mpi_flags " " pc_mpi_flags)
list(JOIN MPI_C_LIBRARIES " " pc_mpi_libraries)
# A site's MPI may have the same library name as the system's.
foreach(library IN LISTS MPI_C_LIBRARIES)
    get_filename_component(folder ${library} DIRECTORY)
    if(folder AND NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
        string(APPEND pc_mpi_libraries " -Wl,-rpath,${folder}")
    endif()
endforeach()
configure_file(cmake/cgdist.pc.in cgdist.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cgdist.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR DEB)
    set(CPACK_PACKAGE_CONTACT "The cgdist authors")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION science)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libopenblas0, libopenmpi-dev")
    include(CPack)
endif()
