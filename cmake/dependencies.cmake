# The libraries that cgdist stands on, gathered in one target.
function(cgdist_require found what)
    if(NOT ${found})
        message(FATAL_ERROR "cgdist needs ${what}, which cannot be found. These install all that it needs.\n"
                "  Debian, Ubuntu: sudo apt install build-essential openmpi-bin libopenmpi-dev libhdf5-dev libpng-dev "
                "libdeflate-dev libtiff-dev libnetcdf-dev python3-dev\n"
                "  conda: conda install -c conda-forge c-compiler openmpi hdf5 libpng libdeflate libtiff libnetcdf\n"
                "  a cluster: module load gcc openmpi hdf5\n")
    endif()
endfunction()

find_package(MPI COMPONENTS C)
cgdist_require(MPI_C_FOUND MPI)
find_package(OpenMP COMPONENTS C)
cgdist_require(OpenMP_C_FOUND "a C compiler with OpenMP")
find_package(Threads REQUIRED)
find_package(HDF5 COMPONENTS C HL)
cgdist_require(HDF5_FOUND "HDF5 and its high-level library")
find_package(PNG)
cgdist_require(PNG_FOUND "libpng and zlib")
# H5Pset_file_locking came with 1.10.7 and 1.12.1.
if(HDF5_VERSION AND (HDF5_VERSION VERSION_LESS 1.10.7 OR HDF5_VERSION MATCHES "^1\\.(11|12\\.0)"))
    message(FATAL_ERROR "cgdist needs HDF5 1.10.7 or later, but not 1.12.0, and found ${HDF5_VERSION}")
endif()

add_library(cgdist_dependencies INTERFACE)
target_include_directories(cgdist_dependencies SYSTEM INTERFACE ${HDF5_INCLUDE_DIRS})
target_link_libraries(cgdist_dependencies INTERFACE ${HDF5_HL_LIBRARIES} ${HDF5_LIBRARIES} MPI::MPI_C OpenMP::OpenMP_C
                      Threads::Threads PNG::PNG ${CMAKE_DL_LIBS})

find_path(CGDIST_DEFLATE_INCLUDE libdeflate.h)
find_library(CGDIST_DEFLATE_LIBRARY deflate)
if(CGDIST_DEFLATE_INCLUDE AND CGDIST_DEFLATE_LIBRARY)
    target_compile_definitions(cgdist_dependencies INTERFACE CG_HAVE_LIBDEFLATE)
    target_include_directories(cgdist_dependencies SYSTEM INTERFACE ${CGDIST_DEFLATE_INCLUDE})
    target_link_libraries(cgdist_dependencies INTERFACE ${CGDIST_DEFLATE_LIBRARY})
else()
    message(STATUS "cgdist: no libdeflate, so gzip goes through zlib, which is slower")
    find_package(ZLIB REQUIRED)
    target_link_libraries(cgdist_dependencies INTERFACE ZLIB::ZLIB)
endif()

# 4.5 is the first that gives each handle its own error handlers, which threads and a library need.
find_package(TIFF 4.5 QUIET)
if(TIFF_FOUND)
    target_link_libraries(cgdist_dependencies INTERFACE TIFF::TIFF)
else()
    message(STATUS "cgdist: no libtiff 4.5 or later, so TIFF files cannot be read")
endif()

# netCDF-C is opened at run time, by the file of its soname.
option(CGDIST_NETCDF "Use netCDF-C, where it is found" ON)
find_path(CGDIST_NETCDF_INCLUDE netcdf_mem.h)
find_library(CGDIST_NETCDF_LIBRARY netcdf)
if(CGDIST_NETCDF AND CGDIST_NETCDF_INCLUDE AND CGDIST_NETCDF_LIBRARY MATCHES "\\.so")
    file(REAL_PATH ${CGDIST_NETCDF_LIBRARY} netcdf_file)
    string(REGEX REPLACE "(\\.so\\.[0-9]+)[.0-9]*$" "\\1" netcdf_file ${netcdf_file})
    target_include_directories(cgdist_dependencies SYSTEM INTERFACE ${CGDIST_NETCDF_INCLUDE})
    set_source_files_properties(io/netcdf/library.c PROPERTIES COMPILE_DEFINITIONS CG_NETCDF_PATH="${netcdf_file}")
else()
    message(STATUS "cgdist: no netCDF-C, so netCDF-3 cannot be read and .nc outputs are plain HDF5")
endif()

# OpenBLAS is opened at run time, by this path or else by its usual name.
find_library(CGDIST_OPENBLAS_LIBRARY openblas)
