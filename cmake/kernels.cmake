# The back ends: cgdist_cpu_objects lists the CPU's object libraries, and cgdist_gpu is CUDA or its stand-in.
cgdist_objects(cgdist_cpu kernels/device.c kernels/cpu/*.c)
target_link_libraries(cgdist_cpu PRIVATE OpenMP::OpenMP_C)
target_compile_definitions(cgdist_cpu PRIVATE CG_OPENBLAS_PATH="${CGDIST_OPENBLAS_LIBRARY}")
set(cgdist_cpu_objects cgdist_cpu)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(avx2_flags -mavx2 -mfma)
    set(avx512_flags -mavx512f -mavx512dq -mfma -mprefer-vector-width=512)
    foreach(isa IN ITEMS avx2 avx512)
        cgdist_objects(cgdist_${isa} kernels/cpu/calc.c kernels/cpu/matmul.c kernels/cpu/reduce.c
                       kernels/cpu/axis.c kernels/cpu/bytes.c kernels/cpu/sweep.c)
        target_link_libraries(cgdist_${isa} PRIVATE OpenMP::OpenMP_C)
        target_compile_options(cgdist_${isa} PRIVATE -DCG_ISA=${isa} ${${isa}_flags})
        list(APPEND cgdist_cpu_objects cgdist_${isa})
    endforeach()
endif()

set(cgdist_with_cuda ${CGDIST_CUDA})
if(CGDIST_CUDA STREQUAL "AUTO")
    find_package(CUDAToolkit 12 QUIET)
    set(cgdist_with_cuda ${CUDAToolkit_FOUND})
endif()
if(NOT cgdist_with_cuda)
    message(STATUS "cgdist: building for the CPU only (the GPU needs CUDA 12 or later)")
    cgdist_objects(cgdist_gpu kernels/no_gpu.c)
    return()
endif()

find_package(CUDAToolkit 12 REQUIRED)
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 80-real 90) # with PTX for newer cards
endif()
enable_language(CUDA)
cgdist_objects(cgdist_gpu kernels/cuda/*.cu)
set_target_properties(cgdist_gpu PROPERTIES CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden)
target_compile_options(cgdist_gpu PRIVATE --fmad=false --threads=2 -Xcompiler=-Wall
                       $<$<BOOL:${CGDIST_WERROR}>:--Werror=all-warnings>)
target_compile_definitions(cgdist_gpu PRIVATE CG_CUBLAS_PATH="${CUDA_cublas_LIBRARY}")
# The runtime is linked in and cuBLAS is opened on first use, so the program starts where there is no CUDA at all.
target_link_libraries(cgdist_gpu INTERFACE CUDA::cudart_static stdc++)
