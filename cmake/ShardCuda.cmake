# The cuda build. The runtime is linked statically, so programs start on a machine that has no GPU or driver.
if(NOT CMAKE_CUDA_COMPILER)
    message(FATAL_ERROR "SHARD_GPU=cuda needs nvcc: put it on PATH, or set CMAKE_CUDA_COMPILER")
endif()

if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    if(shard_nvidia_gpus)
        string(REPLACE "." "" shard_architectures "${shard_nvidia_gpus}")
    else()
        set(shard_architectures 75-virtual 80-real 90) # any GPU from Turing on can load one of these
    endif()
    set(CMAKE_CUDA_ARCHITECTURES ${shard_architectures} CACHE STRING "NVIDIA architectures to compile for")
endif()

set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
message(STATUS "GPU back end: cuda ${CUDAToolkit_VERSION}, for ${CMAKE_CUDA_ARCHITECTURES}")

set(shard_gpu_language CUDA)
set(shard_nvcc_flags --extended-lambda --expt-relaxed-constexpr -lineinfo -Xcompiler=-Wall,-Wextra)
if(SHARD_WERROR)
    list(APPEND shard_nvcc_flags --Werror=all-warnings -Xcompiler=-Werror)
endif()
target_compile_options(shard_gpu_runtime INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:${shard_nvcc_flags}>")
target_link_libraries(shard_gpu_runtime INTERFACE CUDA::cudart_static stdc++)
