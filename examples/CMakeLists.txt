cmake_minimum_required(VERSION 3.22)
project(heat C)

# An installed cgdist, or with -DCGDIST_GIT=URL one that is fetched and built here.
if(CGDIST_GIT)
    include(FetchContent)
    FetchContent_Declare(cgdist GIT_REPOSITORY ${CGDIST_GIT} GIT_TAG main)
    FetchContent_MakeAvailable(cgdist)
else()
    find_package(cgdist 1 REQUIRED)
endif()

add_executable(heat heat.c)
target_link_libraries(heat PRIVATE cgdist::cgdist)
add_executable(borrow borrow.c)
target_link_libraries(borrow PRIVATE cgdist::cgdist)
