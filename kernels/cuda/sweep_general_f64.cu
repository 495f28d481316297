// The kernels are spread over four files, so that they compile side by side.
#include "kernels/cuda/sweep_general.cuh"

template cg::SweepKernel cg::general_2d<double>(const cg_device *, const cg_sweep_args &);
template cg::SweepKernel cg::general_3d<double>(const cg_device *, const cg_sweep_args &);
