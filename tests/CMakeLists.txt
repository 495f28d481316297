find_path(CMOCKA_INCLUDE cmocka.h)
find_library(CMOCKA_LIBRARY cmocka)

# The program on the strict back end, which the command-line tests use as a GPU that every machine has.
cgdist_objects(cgdist_strict tests/strict/*.c)
add_executable(cgdist-strict $<TARGET_OBJECTS:cgdist_cli>)
target_link_libraries(cgdist-strict PRIVATE cgdist_core cgdist_strict)

add_executable(batch cli/batch.c)
target_link_libraries(batch PRIVATE cgdist_core cgdist_strict)

add_executable(need-gpu need_gpu.c)
target_link_libraries(need-gpu PRIVATE cgdist cgdist_flags)

set(mpi_env ${CMAKE_CURRENT_SOURCE_DIR}/mpi-env)
set(missing ${CMAKE_CURRENT_SOURCE_DIR}/missing)

function(cgdist_test name)
    cmake_parse_arguments(PARSE_ARGV 1 test "" "RANKS;LABEL;CORES" "COMMAND;ENV")
    if(test_RANKS)
        list(POP_FRONT test_COMMAND program)
        list(PREPEND test_COMMAND ${mpi_env} ${MPIEXEC_EXECUTABLE} -n ${test_RANKS} $<TARGET_FILE:${program}>)
    endif()
    # Tests that start mpirun at the same moment must not share its session folder.
    list(APPEND test_ENV OMPI_MCA_orte_tmpdir_base=${CMAKE_CURRENT_BINARY_DIR}/sessions/${name})
    add_test(NAME ${name} COMMAND ${test_COMMAND})
    set_tests_properties(${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77 ENVIRONMENT "${test_ENV}"
                         LABELS "${test_LABEL}")
    # Waiting ranks spin, so tests that share cores take many times as long.
    if(test_RANKS OR test_CORES)
        set_tests_properties(${name} PROPERTIES PROCESSORS ${test_RANKS}${test_CORES})
    endif()
endfunction()

function(cgdist_test_program name)
    cmake_parse_arguments(PARSE_ARGV 1 program "" "" "SOURCES;LINK")
    add_executable(${name} ${program_SOURCES})
    target_include_directories(${name} SYSTEM PRIVATE ${CMOCKA_INCLUDE})
    target_compile_options(${name} PRIVATE -Wno-sign-conversion -Wno-deprecated-declarations) # in cmocka's macros
    target_link_libraries(${name} PRIVATE cgdist_core ${program_LINK} ${CMOCKA_LIBRARY})
endfunction()

cgdist_test(required_names LABEL gpu COMMAND ${missing})

# It sees only the released header, and only what the shared library exports.
add_executable(released_program ranks/released_program.c)
target_link_libraries(released_program PRIVATE cgdist cgdist_flags)
cgdist_test(released_program_own_mpi RANKS 3 COMMAND released_program own)
cgdist_test(released_program_world RANKS 1 COMMAND released_program world)

# A Python that has what the command-line tests need, which is often the system's and not the first on the PATH.
foreach(candidate IN ITEMS python3 /usr/bin/python3)
    if(NOT python)
        execute_process(COMMAND ${candidate} -c "import h5py, pytest, scipy, xdist, sys; print(sys.executable)"
                        OUTPUT_VARIABLE python OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    endif()
endforeach()
if(python)
    cmake_host_system_information(RESULT workers QUERY NUMBER_OF_LOGICAL_CORES)
    if(workers GREATER 8)
        set(workers 8)
    endif()
    if(CGDIST_SANITIZE)
        # The C tests cover the operations; what only these reach is the handling of files.
        set(selection -m "not large" -k "(test_reading or test_selections or test_series or test_plot or test_npy or test_tiff or test_writing or test_checkpoints) and not types_and")
    endif()
    cgdist_test(command_line CORES ${workers} ENV CGDIST_BUILD=${PROJECT_BINARY_DIR} PYTHONDONTWRITEBYTECODE=1
                COMMAND ${mpi_env} ${python} -m pytest -q -rs -n ${workers} -p no:cacheprovider ${selection}
                        ${CMAKE_CURRENT_SOURCE_DIR}/cli)
else()
    cgdist_test(command_line COMMAND ${missing} python "needs Python with h5py, pytest, pytest-xdist and scipy")
endif()

# The package's tests run on the CPU, on the strict back end, and on a GPU if there is one.
if(python AND TARGET cgdist_python AND NOT CGDIST_SANITIZE)
    cgdist_python_package(cgdist_python_strict ${CMAKE_CURRENT_BINARY_DIR}/python cgdist_core cgdist_strict)
    set(pytest ${mpi_env} ${python} -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/python)
    set(settings CGDIST_BUILD=${PROJECT_BINARY_DIR} PYTHONDONTWRITEBYTECODE=1)
    cgdist_test(python ENV ${settings} CGDIST_TEST_DEVICE=cpu COMMAND ${pytest} -m "not gpu")
    cgdist_test(python_strict ENV ${settings} CGDIST_TEST_DEVICE=strict COMMAND ${pytest} -m "not gpu and not once")
    cgdist_test(python_gpu LABEL gpu ENV ${settings} CGDIST_TEST_DEVICE=gpu COMMAND ${pytest} -m "not once")
elseif(NOT CGDIST_SANITIZE)
    cgdist_test(python COMMAND ${missing} python "needs Python's headers, and what the command-line tests need")
endif()

if(NOT CMOCKA_INCLUDE OR NOT CMOCKA_LIBRARY)
    cgdist_test(unit COMMAND ${missing} cmocka "needs cmocka")
    cgdist_test(unit_gpu LABEL gpu COMMAND ${missing} gpu "needs cmocka")
    return()
endif()

foreach(name IN ITEMS calendar exact partition parsers sine)
    cgdist_test_program(test_${name} SOURCES unit/test_${name}.c LINK cgdist_strict)
    cgdist_test(${name} COMMAND test_${name})
endforeach()
target_sources(test_parsers PRIVATE ../src/cli/arguments.c ../src/cli/table.c)

foreach(name IN ITEMS array_kernels axis_kernel calc_kernel grid_kernels multigrid_kernels sliced_kernel)
    cgdist_test_program(test_${name} SOURCES kernels/test_${name}.c kernels/harness.c LINK cgdist_gpu)
    set_target_properties(test_${name} PROPERTIES LINKER_LANGUAGE C)
    cgdist_test(${name}_cpu COMMAND test_${name} cpu)
    cgdist_test(${name}_cpu_base COMMAND test_${name} cpu ENV CGDIST_CPU_ISA=base)
    cgdist_test(${name}_gpu LABEL gpu COMMAND test_${name} gpu)
endforeach()

cgdist_test_program(test_objects SOURCES ranks/test_objects.c ranks/cases.c LINK cgdist_strict)
cgdist_test(objects_staged RANKS 3 COMMAND test_objects)
cgdist_test(objects_direct RANKS 2 COMMAND test_objects ENV CGDIST_STRICT_AWARE=1)

cgdist_test_program(test_views SOURCES ranks/test_views.c ranks/cases.c LINK cgdist_strict)
cgdist_test(views RANKS 4 COMMAND test_views)

cgdist_test_program(test_api SOURCES ranks/test_api.c ranks/cases.c LINK cgdist_gpu)
cgdist_test_program(test_seams SOURCES ranks/test_seams.c ranks/cases.c LINK cgdist_strict)
cgdist_test_program(test_faults SOURCES ranks/test_faults.c ranks/cases.c LINK cgdist_strict)
cgdist_test_program(test_same_bits SOURCES ranks/test_same_bits.c ranks/cases.c ranks/released.c LINK cgdist_gpu)
cgdist_test_program(test_same_bits_strict SOURCES ranks/test_same_bits.c ranks/cases.c ranks/released.c LINK cgdist_strict)
set_target_properties(test_api test_same_bits PROPERTIES LINKER_LANGUAGE C)

cgdist_test_program(test_borrowing SOURCES ranks/test_borrowing.c ranks/cases.c LINK cgdist_strict)
cgdist_test(borrowing RANKS 3 COMMAND test_borrowing)

cgdist_test(api RANKS 3 COMMAND test_api)
cgdist_test(seams RANKS 3 COMMAND test_seams)
cgdist_test(faults_staged RANKS 3 COMMAND test_faults)
cgdist_test(faults_direct RANKS 2 COMMAND test_faults ENV CGDIST_STRICT_AWARE=1)
if(CGDIST_SANITIZE)
    set(cases small) # the strict back end's tests take the large ones through the CPU's kernels
endif()
foreach(ranks IN ITEMS 1 2 3 5 7)
    cgdist_test(same_bits_cpu_${ranks} RANKS ${ranks} COMMAND test_same_bits cpu auto ${cases})
endforeach()
cgdist_test(same_bits_strict_staged RANKS 4 COMMAND test_same_bits_strict gpu staged)
cgdist_test(same_bits_strict_direct RANKS 3 COMMAND test_same_bits_strict gpu cuda-aware ENV CGDIST_STRICT_AWARE=1)

foreach(ranks IN ITEMS 1 4)
    foreach(transport IN ITEMS staged cuda-aware)
        cgdist_test(same_bits_gpu_${ranks}_${transport} LABEL gpu RANKS ${ranks} COMMAND test_same_bits gpu ${transport})
    endforeach()
endforeach()
foreach(size IN ITEMS 32K 99K)
    cgdist_test(same_bits_gpu_shared_${size} LABEL gpu RANKS 1 COMMAND test_same_bits gpu staged
                ENV CGDIST_SHARED_MEMORY=${size})
endforeach()
foreach(tool IN ITEMS memcheck racecheck)
    cgdist_test(${tool} LABEL gpu COMMAND ${mpi_env} ${CMAKE_CURRENT_SOURCE_DIR}/sanitize-gpu ${tool} ${PROJECT_BINARY_DIR})
endforeach()

# Built only so that it keeps building, and the linter knows its flags.
add_executable(heat ../examples/heat.c)
target_link_libraries(heat PRIVATE cgdist cgdist_flags)

add_executable(borrow ../examples/borrow.c)
target_link_libraries(borrow PRIVATE cgdist cgdist_flags)
cgdist_test(borrow_example RANKS 2 COMMAND borrow)
set_tests_properties(borrow_example PROPERTIES PASS_REGULAR_EXPRESSION "sum after 15 sweeps: 1.*rank 0 has 32 rows")
